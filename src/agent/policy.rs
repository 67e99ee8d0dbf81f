//! Decides from an action's effects whether the user is asked.

use crate::contract::Effect;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Ask,
    /// Nothing is asked.
    Autonomous,
}

impl Mode {
    pub fn asks_about(self, effects: &[Effect]) -> bool {
        self == Self::Ask && effects.iter().any(|effect| !matches!(effect, Effect::Read(_)))
    }
}
