//! `ods analyze`. It needs the environment that tests/run.sh builds.

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{MODEL, Model, Reply, Run, World};

const PLANNED: [&str; 9] = [
    "Take the smallest amount.",
    "```python\nprint(sales.amount.min())\n```",
    "No",
    "Step 1",
    "Plot the amounts and add them up.",
    "```python\nprint(sales.amont.sum())\n```",
    "```python\nimport pandas as pd\nd = pd.read_csv('sales.csv')\nplt.plot(d.amount)\nprint(d.amount.sum())\n```",
    "Yes",
    "They come to 42.5 <b>in all</b>.",
];

fn world_with(replies: &[&str]) -> World {
    let world = World::with_python();
    world.write("sales.csv", "region;amount\nNorth;10,5\nSouth;30\nNorth;2\n");
    replies.iter().for_each(|text| _ = world.server.reply(Reply::text(text)));
    world
}

fn analyze(world: &World, question: &str, flags: &[&str]) -> Run {
    world.ods(&[&["analyze", "sales.csv", "-q", question], flags].concat())
}

fn file(world: &World, result: &Value, name: &str) -> String {
    world.read(std::path::Path::new(result["folder"].as_str().unwrap()).join(name))
}

#[test]
#[ignore = "needs the Python environment"]
fn a_simple_question_takes_one_query_also_on_piped_data() {
    let world = world_with(&["```sql\nSELECT sum(amount) FROM data WHERE region = 'North'\n```"]);
    let result = world.sh("ods analyze --json -q 'total in the north?' < sales.csv").run().ok().json();
    assert_eq!((&result["answer"], world.server.chats().len()), (&"12.5".into(), 1));
    let solution = file(&world, &result, "solution.py");
    world.program(std::env::var_os("ODS_TEST_PYTHON").unwrap(), &["-c", &solution]).run().ok().stdout_is("12.5\n");
    assert!(
        file(&world, &result, "run.json").contains("sha256")
            && file(&world, &result, "steps/001-coder.prompt.md").contains("'South'")
    );
}

#[test]
#[ignore = "needs the Python environment"]
fn a_doubtful_query_goes_back_with_the_reason() {
    for (first, reason) in [
        ("SELECT avg(amount) FROM sales WHERE region = 'north'", "region is spelt 'North'"),
        ("SELECT avg(amount) FROM sales", "does not filter on that"),
        ("SELECT sum(amount) FROM sales WHERE region = 'North'", "asks for an average"),
        ("SELECT avg(x) FROM (VALUES ('North', 9)) t(region, x)", "does not compute from the real data"),
    ] {
        let world = world_with(&[first, "SELECT avg(amount) FROM sales WHERE region = 'North'"]);
        analyze(&world, "average in the north?", &[]).run().ok().stdout_is("6.25\n");
        assert!(world.server.prompt(1).contains(reason), "{}", world.server.prompt(1));
    }
}

#[test]
#[ignore = "needs the Python environment"]
fn the_full_loop_goes_back_debugs_and_leaves_a_report() {
    let world = world_with(&PLANNED);
    world.server.models([Model::named(MODEL), Model::named("judge:latest")]);
    let result = analyze(
        &world,
        "plot the amounts; what do they come to?",
        &["--json", "--plan", "-m", MODEL, "--role", "verifier=judge"],
    )
    .run()
    .ok()
    .json();
    assert_eq!((&result["answer"], &result["model_calls"]), (&PLANNED[8].into(), &9.into()));
    assert!(world.server.chat(2)["model"] == "judge:latest" && world.server.prompt(6).contains("amont"));
    assert!(world.server.prompt(5).contains("1. Plot the") && !world.server.prompt(5).contains("smallest"));
    let (report, notebook) = (file(&world, &result, "report.html"), file(&world, &result, "analysis.ipynb"));
    assert!(report.contains("42.5 &lt;b&gt;") && report.contains("data:image/png;base64,iVBOR"));
    assert_eq!(serde_json::from_str::<Value>(&notebook).unwrap()["cells"][1]["outputs"][0]["text"], "42.5\n");
}

#[test]
#[ignore = "needs the Python environment"]
fn no_number_is_given_that_the_data_did_not_produce() {
    let invented = "```python\nsales = pd.DataFrame({'amount': [1, 2]})\nprint(sales.amount.sum())\n```";
    let unsteady = "```python\nimport time\nprint(sales.amount.sum() + time.time())\n```";
    for (replies, reason) in
        [(["Add up.", invented, invented, ""], "real data"), (["Add up.", unsteady, "Yes", "Many."], "does not print")]
    {
        analyze(&world_with(&replies), "total?", &["--plan", "--rounds", "1"])
            .run()
            .exits(1)
            .stdout_is("")
            .stderr_has("no verified answer")
            .stderr_has(reason);
    }
    let embellished = world_with(&["Add up.", "```python\nsales.amount.sum()\n```", "Yes", "It is 42.5, up 8%."]);
    analyze(&embellished, "total?", &["--plan"]).run().ok().stdout_is("42.5\n");
}

#[test]
#[ignore = "needs the Python environment"]
fn a_run_killed_at_every_step_resumes_without_repeating_a_call() {
    let world = world_with(&[]);
    for (step, text) in PLANNED.iter().enumerate() {
        world.server.reply(Reply::hang()).reply(Reply::text(text));
        let running = if step == 0 {
            analyze(&world, "plot the amounts", &["--plan"])
        } else {
            world.ods(&["analyze", "--resume", "2"])
        }
        .spawn();
        world.server.chat(2 * step);
        running.signal(Signal::KILL);
        running.wait();
    }
    world.ods(&["analyze", "--resume", "2"]).run().ok().stdout_has("42.5");
    let chats = world.server.chats();
    assert!(chats.len() == 18 && chats.chunks(2).all(|pair| pair[0] == pair[1]));
    world.write("sales.csv", "region;amount\nNorth;1\n");
    world.ods(&["analyze", "--resume", "2"]).run().exits(1).stdout_is("").stderr_has("has changed");
}

#[test]
#[ignore = "needs the Python environment"]
fn the_user_can_stop_before_a_script_and_edit_the_last_one() {
    let world = world_with(&["SELECT min(amount) FROM sales"]);
    let mut terminal = analyze(&world, "which amount?", &["--interactive"]).terminal();
    terminal.wait_for("[s]top").send("s").wait_for("--resume 2");
    terminal.exits(1);
    world.script("swap", "echo 'SELECT max(amount) FROM sales' > \"$1\"");
    world.ods(&["analyze", "--resume", "2"]).run().ok().stdout_is("2\n");
    world.ods(&["analyze", "--resume", "2", "--edit-last"]).env("EDITOR", "swap").run().ok().stdout_is("30\n");
    assert_eq!(world.server.chats().len(), 1);
}

#[test]
#[ignore = "needs the Python environment"]
fn the_examples_are_like_the_question_and_use_the_tables_own_names() {
    let world = world_with(&["SELECT max(amount) FROM sales", "SELECT region FROM sales ORDER BY amount DESC LIMIT 1"]);
    analyze(&world, "which region has the largest amount?", &[]).run().ok().stdout_is("South\n");
    assert!(world.server.prompt(0).contains("SELECT region FROM sales ORDER BY amount DESC LIMIT 1"));
    assert!(world.server.prompt(1).contains("asks which region"));

    let world =
        world_with(&["```python\nfrom scipy import stats\nprint(stats.ttest_1samp(sales.amount, 10).pvalue)\n```"]);
    analyze(&world, "t-test: is the amount 10? p-value please", &[]).run().ok().stdout_has("0.66");
    assert!(world.server.prompt(0).contains("ttest_1samp(df['amount'].dropna(), 10)"));
}

#[test]
#[ignore = "needs the Python environment"]
fn a_sentence_before_a_bare_fence_is_not_taken_for_the_query() {
    let world = world_with(&["This adds them up.\n```\nSELECT sum(amount) FROM sales\n```"]);
    analyze(&world, "total amount?", &[]).run().ok().stdout_is("42.5\n");
}
