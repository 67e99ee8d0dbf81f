//! The integration scripts in real shells, around a stand-in `ods` that records what they pass to it.

use std::collections::HashMap;

use crate::support::{Shell, World, eventually, in_every_shell, key};

/// A world whose `ods` is real for `init` only. Otherwise it records its call, then runs `behaviour`.
fn with_stand_in(behaviour: &str) -> World {
    let world = World::new();
    world.link_program("real-ods", env!("CARGO_BIN_EXE_ods"));
    world.mkdir(world.home.join("calls"));
    world.script(
        "ods",
        &format!(
            r#"[ "$1" != init ] || exec real-ods "$@"
            for name in $(env | sed -n 's/^\(_ODS_[A-Z_]*\)=.*/\1/p'); do
              printf '%s=%s\0' "$name" "$(printenv "$name")"
            done >~/call
            (IFS='|'; printf 'args=%s' "$*") >>~/call
            mv ~/call ~/calls/$(($(ls ~/calls | wc -l)))
            {behaviour}"#
        ),
    );
    world
}

/// The `_ODS_*` variables of a call, and its `args` joined by `|`.
fn call(world: &World, index: usize) -> HashMap<String, String> {
    let file = world.home.join(format!("calls/{index}"));
    eventually("ods is called", || file.exists());
    world.read(file).split('\0').filter_map(|pair| pair.split_once('=')).map(|(k, v)| (k.into(), v.into())).collect()
}

fn last_command(world: &World, index: usize) -> Option<(String, String)> {
    let mut call = call(world, index);
    call.remove("_ODS_LAST_COMMAND").zip(call.remove("_ODS_LAST_STATUS"))
}

in_every_shell!(
    special_characters_and_newlines_pass_both_ways_unchanged,
    the_typed_line_survives_a_failure,
    the_typed_line_survives_ctrl_c,
    a_question_is_asked_and_cleared,
    the_key_works_in_both_vi_modes,
    the_key_is_a_setting,
    fix_gets_the_failed_command_however_often_it_is_asked,
    a_suggestion_is_learned_once_and_only_if_it_ran_well,
    a_handed_over_command_changes_the_shell_and_its_history,
    a_command_that_ods_ran_is_not_run_again,
    doctor_is_told_who_holds_the_key,
    an_unknown_command_gets_a_hint_and_the_users_handler,
    loading_twice_under_strict_options_works,
    aliases_and_functions_are_named_to_ods_alone,
);

fn special_characters_and_newlines_pass_both_ways_unchanged(shell: Shell) {
    let world = with_stand_in("cat ~/suggestion");
    let text = "a \"b\" !! $HOME \\n `c` é\n\tsecond * line";
    world.write(world.home.join("suggestion"), format!("printf %s '{text}' >out\n"));
    let prompt = shell.start(&world);
    let words = r#"-x it's "odd" !! $(touch ran); \n * é"#;
    prompt.send(words).send(key::CTRL_G);
    prompt.wait_for_line(">out");
    assert_eq!(call(&world, 0)["args"], format!("do|--print|--|{words}"));
    assert!(!world.exists("out") && !world.exists("ran"), "nothing runs before Enter");
    prompt.run("");
    assert_eq!(world.read("out"), text);
}

fn the_typed_line_survives_a_failure(shell: Shell) {
    let world = with_stand_in("echo half; echo 'error: no model' >&2; exit 1");
    let prompt = shell.start(&world);
    prompt.send("touch kept").send(key::CTRL_G).wait_for("error: no model");
    prompt.wait_for_line("touch kept").run("");
    assert!(world.exists("kept") && prompt.text().contains("error: no model"), "{}", prompt.text());
}

fn the_typed_line_survives_ctrl_c(shell: Shell) {
    // Like a spinner, it wipes its line on the way out.
    let world = with_stand_in(
        r#"trap 'sleep 0.1; printf "\r\033[2K" >&2; exit 130' INT; echo thinking >&2; while sleep 0.05; do :; done"#,
    );
    let prompt = shell.start(&world);
    prompt.send("touch kept").send(key::CTRL_G).wait_for("thinking").send(key::CTRL_C);
    eventually("the line is wiped", || prompt.raw().contains("\r\x1b[2K"));
    prompt.wait_for_line("touch kept").run("");
    assert!(world.exists("kept"), "{}", prompt.text());
    prompt.enter("sh -c 'echo $((6 * 7)); exec sleep 100'").wait_for("42");
    prompt.until_next_prompt(key::CTRL_C);
}

fn a_question_is_asked_and_cleared(shell: Shell) {
    let world = with_stand_in("echo 'It lists files.'");
    let prompt = shell.start(&world);
    prompt.send("? what's ls");
    prompt.wait_for_line("ls").send(key::CTRL_G).wait_until("a prompt follows the answer", |text| {
        text.contains("what's ls") && text.contains("It lists files.") && text.ends_with("]>")
    });
    assert_eq!(call(&world, 0)["args"], "ask|--no-stdin|--|what's ls");
}

fn the_key_works_in_both_vi_modes(shell: Shell) {
    let world = with_stand_in(r#"echo "touch $4.done""#);
    let prompt = shell.start_with(&world, "", shell.pick("bindkey -v", "set -o vi", "fish_vi_key_bindings"));
    prompt.send("insert").send(key::CTRL_G);
    prompt.wait_for_line("touch insert.done").run("");
    prompt.send("normal");
    prompt.wait_for_line("normal");
    let column = prompt.screen().cursor_position().1;
    prompt.send(key::ESCAPE);
    eventually("the cursor steps back into normal mode", || prompt.screen().cursor_position().1 < column);
    prompt.send(key::CTRL_G);
    prompt.wait_for_line("touch normal.done").run("");
    assert!(world.exists("insert.done") && world.exists("normal.done"));
}

fn the_key_is_a_setting(shell: Shell) {
    let world = with_stand_in("echo suggested");
    world.config("shell.key = 'alt-o'");
    let prompt = shell.start(&world);
    prompt.run("ods doctor").send("words\x1bo");
    prompt.wait_for_line("suggested");
    assert_eq!([&call(&world, 0)["_ODS_KEY"], &call(&world, 0)["_ODS_KEY_OWNER"]], ["Alt+O", ""]);
}

fn fix_gets_the_failed_command_however_often_it_is_asked(shell: Shell) {
    let world = with_stand_in("[ $# = 2 ] && echo repaired");
    let failing = "echo once >>runs; sh -c 'exit 3'";
    let prompt = shell.start(&world);
    prompt.run("true").run(failing).run("").run("ods fix").run("ods -m other fix").send(key::CTRL_G);
    prompt.wait_for_line("repaired");
    assert_eq!(call(&world, 2)["args"], "fix|--print");
    for index in 0..3 {
        assert_eq!(last_command(&world, index), Some((failing.into(), "3".into())), "call {index}");
    }
    assert_eq!(world.read("runs"), "once\n");
}

fn a_suggestion_is_learned_once_and_only_if_it_ran_well(shell: Shell) {
    let world = with_stand_in(r#"echo "test -d $4""#);
    world.mkdir("there");
    let prompt = shell.start(&world);
    let suggest = |task: &str| {
        prompt.send(task).send(key::CTRL_G);
        prompt.wait_for_line(&format!("test -d {task}"))
    };
    suggest("missing").run("");
    suggest("there").send(key::CTRL_U);
    prompt.run("true");
    suggest("there").run("");
    suggest("missing").run("");
    suggest("missing");
    let learned = [0, 1, 2, 3, 4].map(|index| call(&world, index).remove("_ODS_LEARNED_COMMAND"));
    assert_eq!(learned, [None, None, None, Some("test -d there".into()), None]);
    assert_eq!(call(&world, 3)["_ODS_LEARNED_TASK"], "there");
}

fn a_handed_over_command_changes_the_shell_and_its_history(shell: Shell) {
    let world = with_stand_in(r#"cat ~/handoff >"$_ODS_HANDOFF""#);
    let command = shell.pick("export COLOUR=red", "export COLOUR=red", "set -x COLOUR red").to_owned();
    world.write(world.home.join("handoff"), format!("run\ncd inner\n{command}; sh -c 'exit 4'"));
    world.mkdir("inner");
    let prompt = shell.start(&world);
    if shell == Shell::Fish {
        // Fish 3 merges history no sooner than the second after its start.
        prompt.run("sleep 1");
    }
    prompt.run("ods do go in").run(shell.pick("echo $? >status", "echo $? >status", "echo $status >status"));
    prompt.run("printenv COLOUR >colour").run(shell.pick("fc -ln 1 >past", "history >past", "history >past"));
    assert_eq!([world.read("inner/status"), world.read("inner/colour")], ["4\n", "red\n"]);
    let past = world.read("inner/past");
    assert!(past.contains(&command) && past.matches("ods do go in").count() == 1, "{past}");
    assert!(!world.exists(&call(&world, 0)["_ODS_HANDOFF"]), "the file is removed");
}

fn a_command_that_ods_ran_is_not_run_again(shell: Shell) {
    let world = with_stand_in(r#"printf 'ran\ntouch again' >"$_ODS_HANDOFF"; exit 5"#);
    shell.start(&world).run("ods do something").run("ods fix");
    assert!(!world.exists("again"));
    assert_eq!(last_command(&world, 1), Some(("touch again".into(), "5".into())));
}

fn doctor_is_told_who_holds_the_key(shell: Shell) {
    let world = with_stand_in("");
    let prompt = shell.start(&world);
    prompt.run("ods doctor");
    prompt.run(shell.pick("bindkey '^G' yank", r#"bind '"\C-g": yank'"#, r"bind \cg yank"));
    prompt.run(shell.pick("precmd_functions=()", "PROMPT_COMMAND=", "functions -e _ods_postexec")).run("ods doctor");
    let told = |index| ["_ODS_SHELL", "_ODS_KEY_OWNER", "_ODS_HOOKS"].map(|name| call(&world, index)[name].clone());
    assert_eq!(told(0), [shell.name(), "", "1"]);
    assert_eq!(told(1), [shell.name(), "yank", "0"]);
}

fn an_unknown_command_gets_a_hint_and_the_users_handler(shell: Shell) {
    let world = with_stand_in("");
    let handler = shell.pick(
        "command_not_found_handler() { echo $1: command not found here; return 127 }",
        "command_not_found_handle() { echo $1: command not found here; return 127; }",
        "function fish_command_not_found; echo $argv[1]: command not found here; end",
    );
    let prompt = shell.start_with(&world, handler, "");
    let text = prompt.run("gti status").run("").run("false").text();
    // Bash has had handlers since 4.0.
    let handled = if prompt.run("echo v$BASH_VERSION").text().contains("v3.") { "found" } else { "found here" };
    assert!(text.contains(&format!("gti: command not {handled}")), "{text}");
    assert_eq!(text.matches("hint: press Ctrl+G for a fix").count(), 1, "{text}");
}

fn loading_twice_under_strict_options_works(shell: Shell) {
    let world = with_stand_in("echo suggested");
    let strict = shell.pick("setopt nounset noclobber ksh_arrays sh_word_split", "set -uC", "");
    let prompt = shell.start_with(&world, strict, shell.init_line());
    prompt.run("ods").run("ods doctor").run("ods do it").run("gti").send("two words").send(key::CTRL_G);
    let text = prompt.wait_for_line(" suggested").text();
    assert_eq!(call(&world, 3)["args"], "do|--print|--|two words");
    assert!(text.matches("hint:").count() == 1 && !text.contains("_ods"), "{text}");
}

fn aliases_and_functions_are_named_to_ods_alone(shell: Shell) {
    let world = with_stand_in("");
    let function = shell.pick("greet() { :; }", "greet() { :; }", "function greet; end");
    let prompt = shell.start_with(&world, &format!("alias lsx='ls -x'; {function}"), "");
    prompt.run("ods do it").run("env >environment");
    let names = &call(&world, 0)["_ODS_NAMES"];
    assert!(["lsx", "greet"].iter().all(|name| names.split(' ').any(|given| given == *name)), "{names}");
    assert!(!world.read("environment").contains("_ODS_"));
}

#[test]
fn bash_never_mistakes_an_older_entry_for_a_command_kept_out_of_history() {
    for (shell, control) in
        [(Shell::Bash, "ignoreboth"), (Shell::OldBash, "ignoreboth"), (Shell::Bash, "ignorespace:erasedups")]
    {
        let world = with_stand_in("");
        let prompt = shell.start_with(&world, &format!("HISTCONTROL={control} HISTTIMEFORMAT='%F '"), "");
        prompt.run("mkdir twice").run("mkdir twice").run("ods fix").run("ls old").run(" ls secret").run("ods fix");
        assert_eq!(last_command(&world, 0), Some(("mkdir twice".into(), "1".into())), "{control}");
        assert_eq!(last_command(&world, 1), None, "{control}");
    }
}

#[test]
fn bash_leaves_the_status_for_the_users_own_prompt_command() {
    let world = with_stand_in("");
    Shell::Bash.start_with(&world, "PROMPT_COMMAND='echo $? >seen'", "").run("(exit 7)");
    assert_eq!(world.read("seen"), "7\n");
}

#[test]
fn old_bash_does_not_run_the_typed_words_when_its_hook_is_gone() {
    let world = with_stand_in("");
    let prompt = Shell::OldBash.start_with(&world, "", "PROMPT_COMMAND=");
    prompt.until_next_prompt(&format!("touch typed{}", key::CTRL_G)).wait_for_line("touch typed");
    prompt.send(key::CTRL_U);
    prompt.run("touch later");
    eventually("the shell takes commands again", || world.exists("later"));
    assert!(!world.exists("typed"));
}
