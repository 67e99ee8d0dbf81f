//! Checks the shell integration.
//!
//! Once loaded, the integration wraps `ods` in a function that reports its state in `_ODS_*` variables.
//! Without those, the shell's start-up files are all there is to go by.

use std::path::{Path, PathBuf};

use super::Check;

const NAME: &str = "shell";

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn check() -> Check {
    variable("_ODS_SHELL").map_or_else(not_loaded, |shell| loaded(&shell))
}

fn loaded(shell: &str) -> Check {
    let key = variable("_ODS_KEY").unwrap_or_else(|| "the key".into());
    let load_last = format!("move {} to the end of your {shell} start-up file", init_line(shell));
    if let Some(owner) = variable("_ODS_KEY_OWNER") {
        let other = if key == "ctrl-o" { "ctrl-g" } else { "ctrl-o" };
        let fix = format!("run \"ods config set shell.key {other}\" and open a new shell, or {load_last}");
        Check::fail(NAME, format!("{key} is bound to {owner}, not to ods"), fix)
    } else if variable("_ODS_HOOKS").as_deref() != Some("1") {
        Check::fail(
            NAME,
            format!("something removed the {shell} prompt hook, so failed commands go unnoticed"),
            load_last,
        )
    } else {
        Check::ok(NAME, format!("{shell}: {key} is bound and the prompt hook is live"))
    }
}

fn not_loaded() -> Check {
    let program = variable("SHELL").unwrap_or_default();
    let shell = program.rsplit('/').next().unwrap_or_default();
    let files = start_up_files(shell);
    let Some(usual) = files.first() else {
        return Check::warn(
            NAME,
            format!("there is no integration for SHELL={program}"),
            "use zsh, bash or fish for Ctrl+G",
        );
    };
    match files.iter().find(|file| loads_ods(file)) {
        Some(file) => Check::warn(
            NAME,
            format!("set up in {}, but not loaded here", file.display()),
            format!("open a new terminal, or run {}", init_line(shell)),
        ),
        None => {
            let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
            let prepare =
                usual.parent().filter(|folder| !folder.exists()).map(|folder| format!("mkdir -p {}; ", quoted(folder)));
            let fix = format!("{}echo '{}' >> {}", prepare.unwrap_or_default(), init_line(shell), quoted(usual));
            Check::warn(NAME, format!("the {shell} integration is not set up"), fix)
        }
    }
}

fn init_line(shell: &str) -> String {
    if shell == "fish" { "ods init fish | source".into() } else { format!("eval \"$(ods init {shell})\"") }
}

/// The usual one first.
fn start_up_files(shell: &str) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let (folder, names): (_, &[&str]) = match shell {
        "zsh" => (variable("ZDOTDIR").map_or(home, PathBuf::from), &[".zshrc", ".zprofile"]),
        // Terminals on macOS start login shells.
        "bash" if cfg!(target_os = "macos") => (home, &[".bash_profile", ".bashrc", ".profile"]),
        "bash" => (home, &[".bashrc", ".bash_profile", ".profile"]),
        "fish" => (
            variable("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from),
            &["fish/config.fish", "fish/conf.d/ods.fish"],
        ),
        _ => (home, &[]),
    };
    names.iter().map(|name| folder.join(name)).collect()
}

fn loads_ods(file: &Path) -> bool {
    let content = std::fs::read(file).unwrap_or_default();
    // The program's path may be in quotes.
    let text = String::from_utf8_lossy(&content).replace(['"', '\''], "");
    text.lines().any(|line| line.contains("ods init") && !line.trim_start().starts_with('#'))
}
