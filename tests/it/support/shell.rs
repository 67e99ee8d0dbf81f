//! A real interactive shell with the integration loaded, for tests that type at its prompt.

use std::ops::Deref;

use super::{Terminal, World, key};

#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    Zsh,
    Bash,
    /// Bash 3.2 if `ODS_TEST_OLD_BASH` names one, else this machine's bash on the code paths for 3.2.
    OldBash,
    Fish,
}

impl Shell {
    pub fn name(self) -> &'static str {
        self.pick("zsh", "bash", "fish")
    }

    pub fn pick<T>(self, zsh: T, bash: T, fish: T) -> T {
        match self {
            Self::Zsh => zsh,
            Self::Bash | Self::OldBash => bash,
            Self::Fish => fish,
        }
    }

    /// The line that a user adds to the start-up file.
    pub fn init_line(self) -> &'static str {
        self.pick(r#"eval "$(ods init zsh)""#, r#"eval "$(ods init bash)""#, "ods init fish | source")
    }

    pub fn start(self, world: &World) -> Prompt {
        self.start_with(world, "", "")
    }

    /// `before` and `after` go around the line that loads the integration. Prompts are numbered: `[1]>`, `[2]>`.
    pub fn start_with(self, world: &World, before: &str, after: &str) -> Prompt {
        let mut prompt = self
            .pick(
                "setopt prompt_subst; count=0; precmd() { (( ++count )) }; PS1='[$count]> '; HISTSIZE=100",
                "count=0; PS1='[$((++count))]> '",
                "set fish_greeting; set fish_autosuggestion_enabled 0; set count 0
                 function step --on-event fish_prompt; set count (math $count + 1); end
                 function fish_prompt; echo \"[$count]> \"; end",
            )
            .to_owned();
        if self == Self::OldBash {
            match std::env::var_os("ODS_TEST_OLD_BASH") {
                Some(program) => world.link_program("bash", program),
                None => prompt += "; _ods_version=302",
            }
        }
        let file = self.pick(".zshrc", ".bashrc", ".config/fish/config.fish");
        world.write(world.home.join(file), format!("{prompt}\n{before}\n{}\n{after}\n", self.init_line()));
        // Without this folder, fish's first start reads every manual page.
        world.mkdir(world.home.join(".local/share/fish/generated_completions"));
        world.mkdir(world.home.join(".cache/fish/generated_completions"));
        let args = self.pick(&["--no-globalrcs", "-i"][..], &["-i"], &["-i"]);
        let terminal = world.program(self.name(), args).env("BASH_SILENCE_DEPRECATION_WARNING", "1").terminal();
        terminal.wait_for("[1]>");
        Prompt(terminal)
    }
}

pub struct Prompt(Terminal);

impl Prompt {
    /// Types a line, presses Enter, and waits for the next prompt.
    #[track_caller]
    pub fn run(&self, line: &str) -> &Self {
        self.until_next_prompt(&format!("{line}{}", key::ENTER))
    }

    #[track_caller]
    pub fn until_next_prompt(&self, keys: &str) -> &Self {
        let before = last_prompt(&self.text()).0;
        self.send(keys).wait_until("the next prompt shows", |text| last_prompt(text).0 > before);
        self
    }

    /// Waits until the line being edited ends with `text`.
    #[track_caller]
    pub fn wait_for_line(&self, text: &str) -> &Self {
        self.wait_until(&format!("the line ends with {text:?}"), |shown| last_prompt(shown).1.ends_with(text));
        self
    }
}

/// The last prompt's number, and everything after it.
fn last_prompt(text: &str) -> (u32, &str) {
    let (before, after) = text.rsplit_once("]>").unwrap_or_default();
    (before.rsplit('[').next().unwrap().parse().unwrap_or(0), after)
}

impl Deref for Prompt {
    type Target = Terminal;

    fn deref(&self) -> &Terminal {
        &self.0
    }
}

/// Makes one test for each shell out of each named `fn(Shell)`.
macro_rules! in_every_shell {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::support::Shell;
            #[test] fn zsh() { super::$test(Shell::Zsh) }
            #[test] fn bash() { super::$test(Shell::Bash) }
            #[test] fn old_bash() { super::$test(Shell::OldBash) }
            #[test] fn fish() { super::$test(Shell::Fish) }
        }
    )*};
}
pub(crate) use in_every_shell;
