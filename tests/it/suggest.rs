//! `ods do`, `ods fix` and `ods explain`.

use crate::support::{MODEL, Model, Reply, World, eventually, key};

#[test]
fn exactly_one_command_comes_out_of_any_reply() {
    for reply in [
        "ls -la",
        "`ls -la`",
        "ls -la\n```\nThis lists the files. Or:\n```bash\nls\n```",
        "$ ls -la\ntotal 0",
        "Sure! Here it is:\n```sh\n$ ls -la\n```\nIt lists everything.",
        "```\n# list them\nls -la\n# or\nfind .\n```",
        "You can use `ls -la` to list all of the files.",
        "Here is the command:\n\nls -la\n\nThis shows hidden files too.",
        "1. `ls -la`\n2. `find . -maxdepth 1`",
        "<think>maybe `rm -rf x`</think>```bash\nls -la\n```",
        "```bash ls -la```",
    ] {
        let world = World::new();
        world.server.reply(Reply::text(reply));
        let outcome = world.ods(&["do", "--print", "list files"]).run();
        assert_eq!((outcome.stdout.as_str(), outcome.status), ("ls -la\n", 0), "{reply}");
    }
}

#[test]
fn prose_and_half_a_command_are_never_run() {
    for reply in [
        Reply::text("I cannot help with that."),
        Reply::text("touch the file to make it exist"),
        Reply::text("```bash\ntouch the").done_reason("length"),
    ] {
        let world = World::new();
        world.server.always(reply);
        world.ods(&["do", "--yes", "make it"]).run().exits(1).stderr_has("no valid command");
        assert!(!world.exists("the"));
    }
}

#[test]
fn a_command_that_cannot_work_here_goes_back_to_the_model() {
    let foreign = if cfg!(target_os = "linux") { "date -v-1d" } else { "date -d yesterday" };
    for (shell, wrong, why) in [
        ("bash", "ls | xargs frobnicate", "frobnicate is not installed"),
        ("zsh", "echo \"open", "not valid zsh"),
        ("fish", "for f in *; do echo $f; done", "not valid fish"),
        ("bash", "ls /path/to/folder", "placeholder"),
        ("bash", foreign, "date has no"),
    ] {
        let world = World::new();
        world.server.reply(Reply::command(wrong)).reply(Reply::command("cd .. && ls"));
        world.ods(&["do", "--print", "go"]).env("SHELL", shell).run().ok().stdout_is("cd .. && ls\n");
        assert!(world.server.prompt(0).contains(&format!("one {shell} command")));
        assert!(world.server.prompt(1).contains(why), "{}", world.server.prompt(1));
    }
}

#[test]
fn generation_stops_when_the_command_is_complete() {
    let world = World::new();
    world.server.reply(Reply::command("pwd").and_text("\nThis prints").then_hang());
    world.ods(&["do", "--print", "where"]).run().ok().stdout_is("pwd\n");
    eventually("the hang-up", || world.server.hang_ups() == 1);
}

#[test]
fn only_a_command_that_worked_becomes_an_example() {
    let world = World::new();
    world.write("big report.txt", "");
    world
        .server
        .reply(Reply::command("echo worked"))
        .reply(Reply::command("sh -c 'exit 7'"))
        .reply(Reply::command("true"));
    world.ods(&["do", "--yes", "greet the build team"]).run().ok().stdout_is("worked\n");
    world.ods(&["do", "--yes", "greet the sales team"]).run().exits(7);
    world.ods(&["do", "--print", "greet the big report team"]).run().ok();
    let prompt = world.server.prompt(2);
    assert!(
        prompt.contains("echo worked") && !prompt.contains("exit 7") && prompt.contains("'big report.txt'"),
        "{prompt}"
    );
}

#[test]
fn nothing_runs_without_a_yes() {
    let world = World::new();
    world.server.always(Reply::command("touch made"));
    world.ods(&["do", "make it"]).run().exits(1).stderr_has("--yes");
    world.ods(&["--yes", "do", "make it"]).run().exits(2).stderr_has("after the subcommand");
    let mut terminal = world.ods(&["do", "make it"]).terminal();
    terminal.wait_for("[c]opy").send("n");
    terminal.exits(1);
    let mut terminal = world.ods(&["do", "make it"]).terminal();
    terminal.wait_for("[c]opy").send("c");
    assert!(terminal.exits(0).raw().contains("]52;c;dG91Y2ggbWFkZQ=="));
    assert!(!world.exists("made"));
}

#[test]
fn a_command_is_revised_explained_edited_and_run_with_both_ends_piped() {
    let world = World::new();
    world
        .server
        .reply(Reply::command("touch a"))
        .reply(Reply::command("touch b"))
        .reply(Reply::text("It makes a file."));
    let mut terminal = world.sh("echo listing | ods do make one | cat").terminal();
    terminal.choose(1, "r").wait_for("change what").enter("call it b");
    terminal.choose(2, "x").wait_for("It makes a file.");
    terminal.choose(3, "e").wait_for("edit> touch b").send("c").send(key::ENTER);
    terminal.choose(4, "y");
    terminal.exits(0);
    assert!(world.exists("bc") && !world.exists("a") && !world.exists("b"));
    assert!(world.server.prompt(1).contains("listing") && world.server.prompt(1).contains("call it b"));
}

#[test]
fn fix_points_at_slips_and_never_runs_or_repeats_the_failed_command() {
    let world = World::new();
    world.write("notes.txt", "");
    world.server.reply(Reply::command("touch again; cat ntoes.txt")).reply(Reply::command("cat notes.txt"));
    let fix = world
        .ods(&["fix", "--print"])
        .env("_ODS_LAST_COMMAND", "touch again; cat ntoes.txt")
        .env("_ODS_LAST_STATUS", "1");
    fix.run().ok().stdout_is("cat notes.txt\n");
    assert!(world.server.prompt(0).contains("but there is \"notes.txt\"") && !world.exists("again"));
    world.ods(&["fix"]).run().exits(1).stderr_has("no last command");
}

#[test]
fn explain_quotes_the_manual_on_the_options_used() {
    let world = World::new();
    world.script("man", "[ \"$2\" = zap ] && printf 'NAME\\n  zap - remove things\\n  -q, --quiet\\n  say less. More\\n  -z  unused\\n'");
    world.server.reply(Reply::text("It removes x."));
    world.ods(&["explain", "zap", "-q", "x"]).run().ok().stdout_is("It removes x.\n");
    let prompt = world.server.prompt(0);
    assert!(prompt.contains("zap - remove things\n  -q, --quiet say less\n") && !prompt.contains("unused"), "{prompt}");
    world.server.reply(Reply::empty());
    world.ods(&["explain", "zap"]).run().exits(1).stderr_has("empty answer");
}

#[test]
fn examples_use_the_file_and_column_that_a_task_names_loosely_and_never_delete_for_a_question() {
    let world = World::new();
    world.write("exports/Sales 2024.csv", "day,amount\n1,2\n");
    world.server.always(Reply::command("true"));
    for task in ["add up the amounts in the sales csv", "which files in exports are empty?"] {
        world.ods(&["do", "--print", task]).run().ok();
    }
    let (sum, question) = (world.server.prompt(0), world.server.prompt(1));
    assert!(sum.contains("{s += $2} END {print s}' 'exports/Sales 2024.csv'") && sum.contains("day,amount"), "{sum}");
    assert!(question.contains("-empty") && !question.contains("-delete") && !question.contains("rm "), "{question}");

    world.write(world.home.join("private.csv"), "not,shown\n");
    world.sh("ln -s ~/private.csv linked.csv && ods do --print count linked.csv").run().ok();
    assert!(!world.server.prompt(2).contains("not,shown"));
}

#[test]
fn a_printed_command_is_rehearsed_first_and_repaired_if_it_fails() {
    let world = World::new();
    world.write("a.txt", "");
    world.server.reply(Reply::command("rm b.txt")).reply(Reply::command("rm a.txt"));
    world.ods(&["do", "--print", "drop it"]).run().ok().stdout_is("rm a.txt\n");
    assert!(world.exists("a.txt") && world.server.prompt(1).contains("No such file"));
    world.server.always(Reply::command("rm c.txt"));
    world.ods(&["do", "--print", "drop it"]).run().ok().stdout_is("rm c.txt\n");
}

#[test]
fn only_a_weak_models_reply_is_begun_with_an_example_and_only_with_one_that_fits() {
    for (capabilities, task, opening) in [
        (&["completion"][..], "how many lines are in my notes", "wc -l < notes.txt"),
        (&["completion"], "translate my notes", ""),
        (&["completion", "tools"], "how many lines are in my notes", ""),
    ] {
        let world = World::new();
        world.write("notes.txt", "a\n");
        let template = include_str!("../../src/models/ollama/chatml.tmpl");
        world.server.models([Model { template, ..Model::named(MODEL).capabilities(capabilities) }]);
        world.server.always(Reply::text(if opening.is_empty() { "true\n```" } else { " | cat\nrm notes.txt\n```" }));
        let printed = world.ods(&["do", "--print", task]).run().ok().stdout;
        assert_eq!(
            world.server.chat(0)["messages"].as_array().unwrap().last().unwrap()["content"],
            format!("```bash\n{opening}")
        );
        assert!(opening.is_empty() || printed == "wc -l < notes.txt | cat\n", "{printed}");
    }
}

#[test]
fn a_printed_answer_to_a_question_does_not_change_files() {
    let world = World::new();
    world.write("a.txt", "#\n");
    world.server.reply(Reply::command("sed -i /#/d a.txt")).reply(Reply::command("grep -v '#' a.txt"));
    world.ods(&["do", "--print", "show a.txt minus comments"]).run().ok().stdout_is("grep -v '#' a.txt\n");
    world.server.always(Reply::command("sed -i /#/d a.txt"));
    world.ods(&["do", "--print", "show a.txt minus comments"]).run().exits(1).stdout_is("").stderr_has("changes files");
}

#[test]
fn an_order_about_a_files_content_is_shown_no_example_that_deletes_the_file() {
    let world = World::new();
    world.write("people.csv", "name\nAna\n");
    world.server.always(Reply::command("true"));
    world.ods(&["do", "--print", "drop ana from the csv"]).run().ok();
    let prompt = world.server.prompt(0);
    assert!(prompt.contains("people.csv") && !prompt.contains("rm people.csv"), "{prompt}");
}
