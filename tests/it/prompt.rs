//! `ods init`, and the prompt integration from key press to model and back.

use crate::support::{Reply, Shell, World, eventually, in_every_shell, key};

in_every_shell!(
    words_become_a_command_that_teaches_the_next_suggestion,
    an_empty_line_becomes_a_fix_for_the_last_failure,
    a_question_is_answered_below_the_line,
    ctrl_c_hangs_up_on_the_model_and_keeps_the_line,
    an_accepted_cd_moves_the_users_shell,
    a_cd_after_rehearsed_changes_moves_the_users_shell,
    doctor_names_the_plugin_that_took_the_key,
);

fn words_become_a_command_that_teaches_the_next_suggestion(shell: Shell) {
    let world = World::new();
    world.server.reply(Reply::command("touch alpha.txt")).reply(Reply::command("touch beta.txt"));
    let prompt = shell.start(&world);
    prompt.send("make the alpha file").send(key::CTRL_G);
    prompt.wait_for_line("touch alpha.txt");
    assert!(!world.exists("alpha.txt"));
    assert!(world.server.prompt(0).contains(shell.name()));
    prompt.run("").send("make the beta file").send(key::CTRL_G);
    assert!(world.exists("alpha.txt"));
    assert!(world.server.prompt(1).contains("touch alpha.txt"), "{}", world.server.prompt(1));
}

fn an_empty_line_becomes_a_fix_for_the_last_failure(shell: Shell) {
    let world = World::new();
    world.server.reply(Reply::command("mkdir -p deep/folder"));
    let prompt = shell.start(&world);
    prompt.run("mkdir deep/folder").send(key::CTRL_G);
    prompt.wait_for_line("mkdir -p deep/folder").run("");
    assert!(world.server.prompt(0).contains("mkdir deep/folder") && world.exists("deep/folder"));
}

fn a_question_is_answered_below_the_line(shell: Shell) {
    let world = World::new();
    world.server.reply(Reply::text("It masks permissions.\n\nTry **022**."));
    let prompt = shell.start(&world);
    prompt.send("? what is umask").send(key::CTRL_G).wait_until("a prompt follows the answer", |text| {
        text.contains("\nIt masks permissions.\n\nTry 022.\n") && text.ends_with("]>")
    });
    assert!(world.server.prompt(0).contains("what is umask"));
}

fn ctrl_c_hangs_up_on_the_model_and_keeps_the_line(shell: Shell) {
    let world = World::new();
    world.server.reply(Reply::hang());
    let prompt = shell.start(&world);
    prompt.send("touch kept").send(key::CTRL_G);
    world.server.chat(0);
    prompt.send(key::CTRL_C);
    eventually("ods hangs up", || world.server.hang_ups() == 1);
    prompt.wait_for_line("touch kept").run("");
    assert!(world.exists("kept"), "{}", prompt.text());
}

fn an_accepted_cd_moves_the_users_shell(shell: Shell) {
    let world = World::new();
    world.mkdir("inner");
    world.server.reply(Reply::command("cd inner"));
    let prompt = shell.start(&world);
    prompt.enter("ods do go inside").wait_for("[c]opy");
    prompt.until_next_prompt("y").run("touch here");
    assert!(world.exists("inner/here"), "{}", prompt.text());
}

fn a_cd_after_rehearsed_changes_moves_the_users_shell(shell: Shell) {
    let world = World::new();
    world.server.reply(Reply::command("mkdir 'new one' && cd 'new one'"));
    let prompt = shell.start(&world);
    prompt.enter("ods do make one and go there").wait_for("1 created").wait_for("[l]ist");
    prompt.until_next_prompt("y").run("touch here");
    assert!(world.exists("new one/here"), "{}", prompt.text());
}

fn doctor_names_the_plugin_that_took_the_key(shell: Shell) {
    let world = World::new();
    let prompt = shell.start(&world);
    prompt.run("ods doctor --json >before");
    prompt.run(shell.pick("bindkey '^G' yank", r#"bind '"\C-g": yank'"#, r"bind \cg yank"));
    prompt.run("ods doctor --json >after");
    assert!(world.read("before").contains("Ctrl+G") && !world.read("before").contains("yank"));
    assert!(world.read("after").contains("yank"), "{}", world.read("after"));
}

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
