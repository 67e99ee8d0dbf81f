//! The one error type: what went wrong, and what to do next.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The next step, as a command where there is one.
    pub hint: Option<String>,
}

/// What a caller may want to react to. Everything else is `Failed`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    Failed,
    Usage,
    /// The user or the policy refused an action.
    Declined,
    Interrupted,
    /// The reader of our output went away, as with `| head -1`.
    OutputClosed,
    /// The server refused a prompt larger than its context; some servers say how many tokens it had.
    Overflow {
        tokens: Option<usize>,
    },
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self { kind: ErrorKind::Failed, message: message.to_string(), hint: None }
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(message).of_kind(ErrorKind::Usage)
    }

    pub fn interrupted() -> Self {
        Self::new("interrupted").of_kind(ErrorKind::Interrupted)
    }

    pub fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }
}

/// The alternate form, `{:#}`, adds the hint.
impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hint {
            Some(hint) if f.alternate() => write!(f, "{}; {hint}", self.message),
            _ => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::BrokenPipe => Self::new(error).of_kind(ErrorKind::OutputClosed),
            _ => Self::new(error),
        }
    }
}

/// Says what was being attempted when a library's error came up.
pub trait Context<T> {
    fn context(self, attempt: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn context(self, attempt: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(format!("{attempt}: {cause}")))
    }
}
