//! Everything that is drawn on, or read from, a terminal.
