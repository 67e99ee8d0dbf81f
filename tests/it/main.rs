//! Tests that drive the `ods` binary as a user would.
