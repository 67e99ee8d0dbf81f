//! `ods config`, and how settings are layered.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::{Outcome, World};

#[track_caller]
fn line<'a>(shown: &'a Outcome, key: &str) -> &'a str {
    shown.stdout.lines().find(|line| line.starts_with(&format!("{key} = "))).expect("the setting is shown")
}

#[test]
fn each_value_comes_from_the_strongest_layer_and_names_it() {
    let world = World::new();
    world.config("model = 'file'\ncontext = 4096\n[shell]\ntimeout = 5\nkey = 'ctrl-o'\n");
    let shown =
        world.ods(&["config", "-m", "flag"]).env("ODS_MODEL", "variable").env("ODS_SHELL__TIMEOUT", "7").run().ok();
    for (key, value, source) in [
        ("think", "false", "default"),
        ("context", "4096", "config.toml"),
        ("shell.key", "\"ctrl-o\"", "config.toml"),
        ("shell.timeout", "7", "ODS_SHELL__TIMEOUT"),
        ("model", "\"flag\"", "--model"),
        ("providers.ollama.url", "127.0.0.1", "OLLAMA_HOST"),
    ] {
        let line = line(&shown, key);
        assert!(line.contains(value) && line.ends_with(source), "{line}");
    }
}

#[test]
fn a_preset_keeps_the_fields_that_are_not_overridden() {
    let world = World::new();
    world.config("providers.vllm.tools = true");
    world.ods(&["config", "get", "providers.vllm.url"]).run().ok().stdout_is("http://127.0.0.1:8000/v1\n");
}

#[test]
fn a_typo_is_named_with_its_line_and_can_be_removed() {
    let world = World::new();
    world.config("think = true\n\n[shell]\ntimout = 5\n");
    world
        .ods(&["config"])
        .run()
        .exits(1)
        .stderr_has("config.toml:4: unknown setting \"timout\"")
        .stderr_has("\"timeout\"");
    world.ods(&["config", "unset", "shell.timout"]).run().ok();
    world.ods(&["config", "get", "think"]).run().ok().stdout_is("true\n");
}

#[test]
fn a_bad_value_is_named_where_it_was_given() {
    let world = World::new();
    world.ods(&["config"]).env("ODS_CONTEXT", "lots").run().exits(1).stderr_has("ODS_CONTEXT: expected a whole number");
    for broken in ["\nreply_tokens = 0", "\nthink = 'yes'", "\nmodel = \"open"] {
        world.config(broken);
        world.ods(&["config"]).run().exits(1).stderr_has("config.toml:2:");
    }
}

#[test]
fn unknown_and_empty_variables_change_nothing() {
    let world = World::new();
    world
        .ods(&["config", "get", "context"])
        .env("ODS_CONTXT", "1")
        .env("ODS_CONTEXT", "")
        .run()
        .ok()
        .stdout_is("8192\n");
    world.ods(&["config", "get", "model"]).run().exits(1).stdout_is("");
}

#[test]
fn a_write_keeps_the_link_the_comments_and_the_mode() {
    let world = World::new();
    let target =
        world.write("dotfiles/ods.toml", "# mine\ncontext = 4096 # small\n\n[shell]\n# slow disks\ntimeout = 5\n");
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    let link = world.ods_home.join("config.toml");
    symlink("../work/dotfiles/ods.toml", &link).unwrap();

    world.ods(&["config", "set", "context", "2048"]).run().ok();
    world.ods(&["config", "set", "shell.key", "ctrl-o"]).run().ok();

    assert!(link.is_symlink());
    assert_eq!(
        world.read(&target),
        "# mine\ncontext = 2048 # small\n\n[shell]\n# slow disks\ntimeout = 5\nkey = \"ctrl-o\"\n"
    );
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_refused_write_leaves_the_file_alone() {
    let world = World::new();
    let file = world.config("think = true\n");
    world.ods(&["config", "set", "modle", "x"]).run().exits(2).stderr_has("did you mean \"model\"");
    world.ods(&["config", "set", "context", "-3"]).run().exits(2).stderr_has("whole number");
    world.ods(&["config", "set", "shell", "x"]).run().exits(2);
    assert_eq!(world.read(file), "think = true\n");
}

#[test]
fn text_stays_text_whatever_it_looks_like() {
    let world = World::new();
    for name in ["7", "true", "a\"b'c", "x\nthink = true", "[1]"] {
        world.ods(&["config", "set", "model", name]).run().ok();
        world.ods(&["config", "get", "model"]).run().ok().stdout_is(&format!("{name}\n"));
    }
}

#[test]
fn writers_at_the_same_time_lose_nothing() {
    let world = World::new();
    world.sh("for n in 1 2 3 4 5 6 7 8; do ods config set providers.p$n.url http://kept & done; wait").run().ok();
    assert_eq!(world.read(world.ods_home.join("config.toml")).matches("http://kept").count(), 8);
}

#[test]
fn a_write_that_a_variable_hides_says_so() {
    World::new().ods(&["config", "set", "think", "true"]).env("ODS_THINK", "false").run().ok().stderr_has("ODS_THINK");
}

#[test]
fn without_ods_home_the_file_goes_in_a_private_folder_of_the_usual_place() {
    let world = World::new();
    world.ods(&["config", "set", "think", "true"]).env_remove("ODS_HOME").run().ok();
    let folder = world.home.join(".config/ods");
    assert_eq!(world.read(folder.join("config.toml")), "think = true\n");
    assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn an_edit_is_kept_and_its_mistake_named() {
    let world = World::new();
    world.script("append", "echo \"$1\" >>\"$2\"");
    world.ods(&["config", "edit"]).env("EDITOR", "append think=true").run().ok();
    world.ods(&["config", "edit"]).env("EDITOR", "append thnk=true").run().exits(1).stderr_has("config.toml:2:");
    assert_eq!(world.read(world.ods_home.join("config.toml")), "think=true\nthnk=true\n");
    world.ods(&["config", "edit"]).run().exits(1).stderr_has("no terminal");
}

#[test]
fn bash_completes_a_subcommand() {
    let complete =
        "eval \"$(ods completions bash)\"; COMP_WORDS=(ods doc); COMP_CWORD=1; _ods ods doc ods; echo $COMPREPLY";
    World::new().sh(complete).run().ok().stdout_is("doctor\n");
}

#[test]
fn there_is_a_manual_page_for_every_command() {
    let world = World::new();
    world.ods(&["man", "man1"]).run().ok();
    assert!(
        world.read("man1/ods.1").contains("ods\\-evolve")
            && world.read("man1/ods-evolve-run.1").contains("\\-\\-holdout")
    );
}

#[test]
fn a_password_in_an_address_is_hidden_and_a_key_that_cannot_work_is_refused() {
    let world = World::new();
    world.config("[providers.lab]\nurl = \"http://sam:hunter2hunter2@127.0.0.1:9/v1\"\n");
    world.ods(&["config"]).run().ok().stdout_has("127.0.0.1:9").stdout_lacks("hunter2");
    world.ods(&["config", "set", "shell.key", "ctrl-c"]).run().exits(1).stderr_has("the terminal needs");
    world.config("[shell]\ntimeot = 3\n");
    world.ods(&["config"]).run().stderr_has("\"timeot\" under [shell]");
}
