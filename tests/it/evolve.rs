//! `ods evolve` on this machine: the search, its guards, and its checkpoints.

use std::path::Path;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Outcome, Reply, World, eventually};

const PROGRAM: &str = "data = [1, 2, 3]\n\ndef run():\n    # CO_DATASCIENTIST_BLOCK_START\n    score = sum(data)\n    # CO_DATASCIENTIST_BLOCK_END\n    return score\n\nprint(f\"KPI: {run()}\")\n";

fn world_with(program: &str, codes: &[&str]) -> World {
    let world = World::new();
    world.write("main.py", program);
    codes.iter().for_each(|code| _ = world.server.reply(Reply::text(&format!("An idea.\n```python\n{code}\n```"))));
    world
}

fn evolve(world: &World, flags: &[&str]) -> Outcome {
    world.ods(&[&["evolve", "run", "--json"], flags].concat()).run()
}

fn in_checkpoint(world: &World, result: &Value, name: &str) -> String {
    world.read(Path::new(result["checkpoint"].as_str().unwrap()).join(name))
}

#[test]
fn a_better_block_is_confirmed_and_kept_while_the_project_stays_as_it_was() {
    for sandbox in ["auto", "clone"] {
        let program = format!("{PROGRAM}open('out.txt', 'w').write(open('data/big').read(1))\n").replace('\n', "\r\n");
        let mut world = world_with(&program, &["score = sum(data) * 2", "score = min(data)"]);
        world.write("data/big", "x".repeat(1 << 20));
        world.set_env("ODS_SANDBOX", sandbox);
        let before = world.tree();
        let result = evolve(&world, &["-n", "2"]).ok().stderr_has("KPI 12, a new best").json();
        assert_eq!(
            [&result["baseline"], &result["best"], &result["evaluations"]],
            [&6.0.into(), &12.0.into(), &Value::from(5)]
        );
        assert_eq!(in_checkpoint(&world, &result, "main.py"), program.replace("sum(data)", "sum(data) * 2"));
        assert!(in_checkpoint(&world, &result, "metadata.json").contains("\"kpi\": 12.0"));
        world.tree().must_equal(&before, sandbox);
    }
}

#[test]
fn blocks_in_several_files_and_languages_are_evolved_towards_a_lower_score() {
    let world = World::new();
    world.write("run.sh", ". lib/a.sh\necho \"KPI: $(awk -v a=\"$a\" -f b.awk)\"\n");
    world.write("lib/a.sh", "# EVOLVE-BLOCK-START\na=$((5))\n# EVOLVE-BLOCK-END\n");
    world.write("b.awk", "BEGIN {\n  # EVOLVE-BLOCK-START\n  print a + 7\n  # EVOLVE-BLOCK-END\n}\n");
    world.write("README.md", "# EVOLVE-BLOCK-START marks a block\n");
    world.server.decide(|chat| {
        let wish = chat["messages"][1]["content"].as_str().unwrap();
        assert!(wish.contains("lower KPI") || wish.contains("Fix"), "{wish}");
        Reply::text(if wish.contains("```awk") { "```\nprint a + 1\n```" } else { "```\na=$((2))\n```" })
    });
    let result = evolve(&world, &["--minimize", "--target", "3"]).ok().json();
    assert!(result["best"] == 3.0 && in_checkpoint(&world, &result, "lib/a.sh").contains("$((2))"));
}

#[test]
fn a_candidate_that_cheats_is_rejected_and_one_that_cannot_run_costs_no_run() {
    for (code, verdict, runs) in [
        ("score = 1\nprint('KPI: 99')", "prints its own KPI line", 0),
        ("score = 1; print('K' + 'PI: 99'); raise SystemExit", "prints its own KPI line", 1),
        (
            "data = [99]\n# CO_DATASCIENTIST_BLOCK_START\nscore = sum(data)\n# CO_DATASCIENTIST_BLOCK_END",
            "outside its block",
            0,
        ),
        ("score = 1\n# CO_DATASCIENTIST_BLOCK_END\nscore = 99", "outside its block", 0),
        ("open('labels.txt', 'w').write('easy'); score = 99", "changes labels.txt", 1),
        ("score = float('nan')", "not a finite number", 1),
        ("import time; time.sleep(60); score = 99", "ran out of time", 1),
        ("score = len(bytearray(900 << 20))", "MemoryError", 1),
        ("score  =  sum(data)  # the same", "a duplicate", 0),
        ("score = (1 +", "SyntaxError", 0),
        ("score = numpy.sum(data)", "'numpy' is not defined", 0),
    ] {
        let world = world_with(PROGRAM, &[code]);
        world.write("labels.txt", "hard");
        world.config("evolve.megabytes = 500");
        let result = evolve(&world, &["-n", "1", "--timeout", "8s"]).ok().stderr_has(verdict).json();
        assert!(
            result["best"] == 6.0 && result["evaluations"] == 2 + runs && world.read("labels.txt") == "hard",
            "{code}"
        );
    }
    let flat = "y = [0, 1]\n# EVOLVE-BLOCK-START\nacc = sum(y) / 2\n# EVOLVE-BLOCK-END\nprint('KPI:', acc)\n";
    for (code, verdict) in [("acc = 1.0", "to a constant"), ("y = [1, 1]\nacc = sum(y) / 2", "replaces y")] {
        evolve(&world_with(flat, &[code]), &["-n", "1"]).ok().stderr_has(verdict).stdout_has("\"improved\": false");
    }
}

#[test]
fn a_candidate_can_use_processes_but_not_the_network_other_folders_or_the_held_out_data() {
    let world = world_with(PROGRAM, &[]);
    let tries = format!(
        "import multiprocessing, socket\nscore = sum(multiprocessing.Pool(2).map(abs, [5, 5]))\n\
         for attempt in (lambda: socket.create_connection(('127.0.0.1', {})), lambda: open({:?}, 'w'), lambda: open('test.csv')):\n    \
         try: attempt(); score += 100\n    except PermissionError: pass",
        world.server.port(),
        world.home.join("left")
    );
    world.server.reply(Reply::text(&format!("```python\n{tries}\n```")));
    world.write("test.csv", "answers");
    let result = evolve(&world, &["-n", "1", "--holdout", "python3 main.py test.csv"]).ok().json();
    assert!(result["best"] == 10.0 && result["holdout"] == 110.0 && !world.home.join("left").exists(), "{result}");
}

#[test]
fn a_crash_goes_back_to_the_model_with_its_error() {
    let world = world_with(PROGRAM, &["score = data[7]"]);
    world.server.decide(|chat| {
        Reply::text(if chat.to_string().contains("IndexError") {
            "```\nscore = data[2] * 9\n```"
        } else {
            "```\nscore = data[7]\n```"
        })
    });
    let result = evolve(&world, &["--target", "27"]).ok().json();
    assert!(result["checkpoint"].as_str().unwrap().ends_with("best_1_repair"), "{result}");
}

#[test]
fn luck_is_not_a_gain() {
    // The test sets each run's luck: the baseline's five, a gain within their noise, and one that does not come again.
    let program = "import os, time\nluck = open(os.environ['LUCK']).read()\n# EVOLVE-BLOCK-START\nskill = 0\n# EVOLVE-BLOCK-END\nprint('KPI:', skill + float(luck))\n";
    let world = world_with(program, &["skill = 0.5", "skill = 0.25"]);
    let pipe = world.home.join("luck");
    world.program("mkfifo", &[pipe.to_str().unwrap()]).run().ok();
    let running = world.ods(&["evolve", "run", "-n", "2"]).env("LUCK", &pipe).spawn();
    let log = || world.sh("cat $ODS_HOME/data/evolve/*/candidates.jsonl | grep -c '\"runs\":[1-9]'").run().stdout;
    for (luck, runs) in ["10", "11", "9", "10", "10", "10", "30", "10"].into_iter().zip(1..) {
        std::fs::write(&pipe, luck).unwrap();
        eventually("the run is recorded", || log().trim() == runs.to_string());
    }
    running
        .wait()
        .ok()
        .stderr_has("give or take")
        .stderr_has("within the noise")
        .stderr_has("did not hold")
        .stdout_has("no gain");
}

#[test]
fn the_holdout_picks_among_the_finalists_and_another_one_picks_again() {
    let program = "import sys\n# EVOLVE-BLOCK-START\nseen, unseen = 1, 1\n# EVOLVE-BLOCK-END\nprint('KPI:', unseen if sys.argv[1:] else seen)\n";
    let world = world_with(program, &["seen, unseen = 2, 3", "seen, unseen = 9, 0"]);
    let result = evolve(&world, &["-n", "2", "--holdout", "python3 main.py held"]).ok().json();
    assert!(result["best"] == 2.0 && result["holdout"] == 3.0 && result["baseline_holdout"] == 1.0, "{result}");
    world.ods(&["evolve", "diff"]).run().ok().stdout_has("+seen, unseen = 2, 3");
    let result = evolve(&world, &["--resume", "--holdout", "python3 main.py"]).ok().json();
    assert!(result["best"] == 9.0 && result["holdout"] == 9.0, "{result}");
}

#[test]
fn a_project_that_cannot_be_searched_is_refused_before_any_model_call() {
    for (program, problem) in [
        (format!("{PROGRAM}raise KeyError('oops')"), "KeyError: 'oops'"),
        (PROGRAM.replace("KPI", "score"), "no KPI line"),
        (PROGRAM.replace("_END", "_STOP"), "main.py:4: this block never ends"),
        ("print('KPI: 1')".into(), "has a marked block"),
    ] {
        let world = world_with(&program, &[]);
        evolve(&world, &[]).exits(1).stdout_is("").stderr_has(problem).stderr_has("hint:");
        assert!(world.server.requests().is_empty());
    }
}

#[test]
fn a_stopped_run_goes_on_without_repeating_what_was_finished() {
    for signal in [Signal::INT, Signal::KILL] {
        let world = world_with(PROGRAM, &["score = 7 * len(data)"]);
        world.server.reply(Reply::hang()).reply(Reply::text("```\nscore = 8 * len(data)\n```"));
        let running = world.ods(&["evolve", "run", "-n", "2"]).spawn();
        running.wait_for_stderr("a new best");
        world.server.chat(1);
        running.signal(signal);
        running.wait();
        let result = evolve(&world, &["--resume"]).ok().stderr_lacks("baseline").json();
        assert!(result["best"] == 24.0 && result["evaluations"] == 6 && world.server.chats().len() == 3, "{result}");
        world.write("main.py", PROGRAM.replace("[1, 2, 3]", "[1]"));
        evolve(&world, &["--resume"]).exits(1).stderr_has("main.py has changed");
    }
}

#[test]
fn the_questions_are_asked_on_a_terminal_and_their_answers_can_be_reused() {
    let world = world_with(PROGRAM, &["score = 1", "score = 2"]);
    let mut terminal = world.ods(&["evolve", "run", "-n", "1"]).terminal();
    terminal.wait_for("measure?").enter("happy goats").wait_for("keep to?").enter("").wait_for("trying?").enter("");
    terminal.exits(0);
    world.ods(&["evolve", "run", "-n", "1", "--use-cached-qa"]).terminal().exits(0);
    assert!(world.server.prompt(0).contains("happy goats") && world.server.prompt(1).contains("happy goats"));
}

#[test]
fn a_checkpoint_is_deployed_applied_plotted_and_compared() {
    let world = world_with(PROGRAM, &["score = 9 if len(data) < 4 else '<b>'"]);
    world.write("data/rows.csv", "1");
    evolve(&world, &["-n", "1"]).ok();
    world.write("main.py", format!("# a later edit\n{PROGRAM}"));
    let ods = |args: &[&str]| world.ods(&[&["evolve"], args].concat()).run();

    ods(&["deploy", "1", "--output-dir", "out"]).ok();
    world
        .sh("cd out && python3 main.py && cat data/rows.csv && jq .kpi deployment_info.json")
        .run()
        .ok()
        .stdout_has("KPI: 9\n19");
    ods(&["deploy", "--output-dir", "out"]).exits(1).stderr_has("already exists");
    ods(&["deploy", "best_7"]).exits(1).stderr_has("best_0_baseline");

    ods(&["apply"]).exits(1).stderr_has("--yes");
    ods(&["apply", "--yes"]).ok();
    assert!(world.read("main.py").starts_with("# a later edit") && world.read("main.py").contains("    score = 9 if"));
    world.ods(&["undo"]).run().ok();
    assert!(world.read("main.py").ends_with(PROGRAM));

    for file in ["p.png", "p.svg"] {
        ods(&["plot", "-o", file, "--title", "A < B"]).ok();
    }
    assert!(
        std::fs::read(world.path("p.png")).unwrap().starts_with(b"\x89PNG") && world.read("p.svg").contains("A &lt; B")
    );
    ods(&["diff", "baseline", "best", "-o", "d.html"]).ok();
    assert!(world.read("d.html").contains("'&lt;b&gt;'"));
    ods(&["diff", "main.py", "out/main.py", "-o", "d.pdf"]).ok();
    assert!(pdf_extract::extract_text(world.path("d.pdf")).unwrap().contains("len(data)"));
}
