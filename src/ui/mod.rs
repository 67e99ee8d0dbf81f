//! Everything that is drawn on, or read from, a terminal.

pub mod markdown;
pub mod text;
pub mod theme;
