//! `ods init`, and the prompt integration from key press to model and back.

use crate::support::{Shell, World};

#[test]
fn a_mistake_in_the_settings_is_named_and_the_script_still_comes() {
    for (config, named) in [
        ("shell.key = 'ctrl-c'", "the terminal needs"),
        ("shell.key = \"$(x)\"", "ctrl-LETTER"),
        ("[[[", "config.toml"),
    ] {
        let world = World::new();
        world.config(config);
        world.ods(&["init", "zsh"]).run().ok().stderr_has(named).stdout_has("_ods_key=Ctrl+G");
    }
}

#[test]
fn an_unknown_shell_is_a_usage_error_that_lists_the_known_ones() {
    World::new().ods(&["init", "csh"]).run().exits(2).stderr_has("zsh, bash, fish");
}

#[test]
fn a_script_can_load_the_integration_without_a_word() {
    for shell in [Shell::Zsh, Shell::Bash, Shell::Fish] {
        let line = format!("{}; ods --version", shell.init_line());
        World::new().program(shell.name(), &["-c", &line]).run().ok().stderr_is("").stdout_has("ods ");
    }
}
