//! `ods init`: prints a shell's integration script, set up for the user's key.

use std::io::{self, Write};

use super::{Global, Status};
use crate::contract::{Error, Result};
use crate::ui::text::escape;

#[derive(clap::Args)]
#[command(after_help = "Add one line to the shell's start-up file:
  ~/.zshrc                     eval \"$(ods init zsh)\"
  ~/.bashrc                    eval \"$(ods init bash)\"
  ~/.config/fish/config.fish   ods init fish | source")]
pub struct Args {
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Zsh,
    Bash,
    Fish,
}

#[derive(Clone, Copy)]
pub enum Key {
    Ctrl(char),
    Alt(char),
}

impl Key {
    pub fn parse(name: &str) -> Result<Self> {
        let refuse =
            |why| Err(Error::new(format!("shell.key: {name:?} {why}")).hint("run \"ods config set shell.key ctrl-g\""));
        let lower = name.to_ascii_lowercase();
        match lower.split_once(['-', '+']).map(|(modifier, letter)| (modifier, letter.as_bytes())) {
            // Signals, end of input, Backspace, Tab, Enter, flow control, and the prefix of longer bindings.
            Some(("ctrl", [letter])) if b"czdhijmqsx".contains(letter) => refuse("is a key that the terminal needs"),
            Some(("ctrl", [letter @ b'a'..=b'z'])) => Ok(Self::Ctrl(char::from(*letter))),
            Some(("alt", [letter @ b'a'..=b'z'])) => Ok(Self::Alt(char::from(*letter))),
            _ => refuse("is not ctrl-LETTER or alt-LETTER"),
        }
    }

    fn label(self) -> String {
        match self {
            Self::Ctrl(letter) => format!("Ctrl+{}", letter.to_ascii_uppercase()),
            Self::Alt(letter) => format!("Alt+{}", letter.to_ascii_uppercase()),
        }
    }

    /// As the shell's own command for binding keys spells it.
    fn code(self, shell: Shell) -> String {
        match (self, shell) {
            (Self::Ctrl(letter), Shell::Zsh | Shell::Bash) => format!(r"\C-{letter}"),
            (Self::Ctrl(letter), Shell::Fish) => format!(r"\c{letter}"),
            (Self::Alt(letter), _) => format!(r"\e{letter}"),
        }
    }
}

pub fn run(Args { shell }: Args) -> Status {
    // This runs at every shell's start, which a mistake in the settings must not break.
    let key =
        Global::default().config().and_then(|config| Key::parse(&config.settings.shell.key)).unwrap_or_else(|error| {
            eprintln!("warning: ods uses Ctrl+G, because of {}", escape(&error.message));
            if let Some(hint) = error.hint {
                eprintln!("hint: {}", escape(&hint));
            }
            Key::Ctrl('g')
        });
    let (label, code) = (key.label(), key.code(shell));
    let settings = match shell {
        Shell::Zsh | Shell::Bash => format!("_ods_key={label} _ods_key_code='{code}'\n"),
        Shell::Fish => format!("set -g _ods_key {label}; set -g _ods_key_code {code}\n"),
    };
    let script = match shell {
        Shell::Zsh => include_str!("../../shell-integration/ods.zsh"),
        Shell::Bash => include_str!("../../shell-integration/ods.bash"),
        Shell::Fish => include_str!("../../shell-integration/ods.fish"),
    };
    io::stdout().write_all((settings + script).as_bytes())?;
    Ok(0)
}
