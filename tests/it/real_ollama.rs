//! Against a real Ollama, which `tests/run.sh` starts. Its model is tiny, so these check the plumbing, not the answers.

use std::time::Duration;

use serde_json::Value;

use crate::support::{Run, World, key};

const MODEL: &str = "smollm2:135m";

fn ods(world: &World, args: &[&str]) -> Run {
    let host = std::env::var("ODS_TEST_OLLAMA").expect("ODS_TEST_OLLAMA is the host:port of an Ollama");
    world.config(&format!("model = '{MODEL}'\nreply_tokens = 200\nstart_server = false"));
    world.ods(args).env("OLLAMA_HOST", host).patience(Duration::from_secs(600))
}

/// A model this small may ramble on to the length limit. That, too, has to end properly.
fn ended_properly(status: i32, said: &str) -> bool {
    status == 0 || (status == 1 && said.contains("reply_tokens"))
}

#[test]
#[ignore = "needs a real Ollama"]
fn ask_streams_an_answer_about_piped_input() {
    let log = include_str!("../../examples/backup.log");
    let outcome = ods(&World::new(), &["ask", "--json", "Why did the backup fail?"]).stdin(log).run();
    // Or it may reach for a tool that nobody is there to approve.
    assert!(ended_properly(outcome.status, &outcome.stderr) || outcome.stdout.contains("takes approval"), "{outcome}");
    let events: Vec<Value> = outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut texts = events.iter().filter(|event| event["type"] == "text").filter_map(|event| event["text"].as_str());
    assert!(texts.any(|text| text.contains(char::is_alphabetic)), "{outcome}");
}

#[test]
#[ignore = "needs a real Ollama"]
fn do_prints_a_command_that_the_shell_can_parse() {
    let world = World::new();
    // The model misses now and then; `ods` must then say so and print nothing.
    let command = ["list files", "print the date", "print the working directory", "show disk usage", "echo hello"]
        .into_iter()
        .find_map(|task| match ods(&world, &["do", "--print", task]).run() {
            outcome if outcome.status == 0 => Some(outcome.stdout),
            outcome => {
                outcome.exits(1).stdout_is("").stderr_has("no valid command");
                None
            }
        })
        .expect("a command for at least one task");
    assert!(!command.trim().is_empty() && !command.contains("```"), "{command}");
    world.program("bash", &["-n"]).stdin(command).run().ok();
}

#[test]
#[ignore = "needs a real Ollama"]
fn the_repl_answers_and_prompts_again() {
    let world = World::new();
    let mut terminal = ods(&world, &[]).terminal();
    terminal.wait_for(MODEL).say("Say hello.");
    let reply = |text: &str| Some(text.split_once("Say hello.")?.1.to_owned());
    let is_asked = |text: &str| text.contains("ell why not");
    terminal
        .wait_until("it is the user's turn", |text| reply(text).is_some_and(|r| r.contains("ods ›") || is_asked(&r)));
    let said = reply(&terminal.text()).unwrap();
    if is_asked(&said) {
        // The model went for a tool, which is as good a sign of life.
        terminal.send(key::CTRL_C).wait_until("the prompt is back", |text| text.trim_end().ends_with("ods ›"));
    }
    let failed = said.contains("error:");
    assert!(said.replace("ods ›", "").contains(char::is_alphabetic) && ended_properly(failed.into(), &said), "{said}");
    terminal.send(key::CTRL_D);
    terminal.exits(0);
}
