//! Model back ends.
