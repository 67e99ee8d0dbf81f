//! What an action does, which is all that the policy judges.

use std::fmt::{self, Display};
use std::path::PathBuf;

use super::Changes;

#[derive(Clone)]
pub enum Effect {
    /// A file tool reads this path.
    Read(PathBuf),
    /// The dispatcher journals and applies these before the action's own work.
    Change(Changes),
    /// A command runs with all of the user's powers, and cannot be undone.
    Unconfined {
        need: Need,
        destructive: bool,
        /// Variables, functions and aliases that commands which nobody approved have left in the shell.
        inherits: String,
    },
    Declared(Declared),
}

/// Anything else that a tool does, by its own account.
#[derive(Debug, Clone, Default)]
pub struct Declared {
    /// Completes "This ...".
    pub what: String,
    pub asks: bool,
    /// Read-only mode refuses it.
    pub changes: bool,
    /// Offline mode refuses it.
    pub network: bool,
    pub grant: Grant,
}

/// What one approval covers, for the rest of the session.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Grant {
    /// "Always" covers the same call again.
    #[default]
    Call,
    /// "Always" covers every call of the tool.
    Tool,
    /// Any yes covers every call of the tool.
    FirstUse,
}

/// Why a command cannot run confined.
#[derive(Debug, Clone, PartialEq)]
pub enum Need {
    Network,
    Privileges,
    Processes,
    Terminal,
    Background,
    Service(PathBuf),
    Outside(PathBuf),
    Credentials(PathBuf),
    Unrehearsable(String),
    NoSandbox(String),
}

impl Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Network => f.write_str("needs the network"),
            Self::Privileges => f.write_str("needs privileges"),
            Self::Processes => f.write_str("reaches other processes"),
            Self::Terminal => f.write_str("needs the terminal"),
            Self::Background => f.write_str("keeps running in the background"),
            Self::Service(socket) => write!(f, "talks to another process, at {}", socket.display()),
            Self::Outside(path) => write!(f, "writes outside the rehearsed folder, to {}", path.display()),
            Self::Credentials(path) => write!(f, "reads credentials, in {}", path.display()),
            Self::Unrehearsable(why) => f.write_str(why),
            Self::NoSandbox(why) => write!(f, "would run with no sandbox ({why})"),
        }
    }
}
