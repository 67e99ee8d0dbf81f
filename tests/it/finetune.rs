//! `ods finetune`, with a stand-in for the trainer.

use crate::support::{Outcome, Reply, World, eventually};

fn finetune(world: &World, args: &[&str]) -> Outcome {
    world.ods(&[&["finetune"], args].concat()).run()
}

fn prepared(world: &World, job: &str) -> String {
    world.sh(&format!("cat $ODS_HOME/data/finetune/{job}/data/*.jsonl | sort")).run().ok().stdout
}

#[test]
fn every_way_of_saving_the_same_examples_gives_the_same_dataset() {
    let world = World::new();
    let files = [
        ("jsonl", "{\"prompt\": \"a, b\", \"completion\": \"é\"}\n\n{\"prompt\": \"c\", \"completion\": 4}\n"),
        (
            "json",
            "[\n{\"Question\": \"a, b\", \"Answer\": \"é\"},\n{\"messages\": [{\"role\": \"user\", \"content\": \"c\"}, {\"role\": \"assistant\", \"content\": \"4\"}]}]",
        ),
        ("csv", "\u{feff}My examples\r\n\r\nPrompt ;Completion\r\na, b;é\r\n;\r\nc;4\r\n"),
        ("TSV", "id\tprompt\tcompletion\n1\ta, b\té\n2\tc\t4"),
    ];
    for (ending, content) in files {
        world.write(format!("d.{ending}"), content);
        finetune(
            &world,
            &["create", &format!("j{}", ending.to_lowercase()), "-m", "base", "-d", &format!("d.{ending}")],
        )
        .ok()
        .stdout_has("2 examples");
        assert_eq!(prepared(&world, &format!("j{}", ending.to_lowercase())), prepared(&world, "jjsonl"), "{ending}");
    }
    assert!(prepared(&world, "jjsonl").contains(r#"{"role":"user","content":"a, b"}"#));
}

#[test]
fn bad_rows_are_named_by_line() {
    let world = World::new();
    for (file, content) in [
        ("d.jsonl", "{\"text\": \"a\"}\n{\"text\": \"b\"}\n\n{oops\n"),
        ("d.json", "[\"a\",\n\"b\",\n\n{\"txet\": 1}]"),
        ("d.csv", "prompt,completion\na,b\nc,d\ne,\n"),
    ] {
        world.write(file, content);
        let name = file.replace('.', "");
        finetune(&world, &["create", &name, "-m", "base", "-d", file])
            .exits(1)
            .stderr_has(&format!("{file}: line 4: "));
        finetune(&world, &["create", &name, "-m", "base", "-d", file, "--skip-bad"]).ok().stdout_has("2 examples");
    }
}

#[test]
fn a_job_on_accepted_commands_outlives_ods_shows_its_loss_and_becomes_the_model() {
    let world = World::new();
    for task in ["one", "two"] {
        world.server.reply(Reply::command(&format!("echo {task}")));
        world.ods(&["do", "--yes", task]).run().ok();
    }
    finetune(&world, &["create", "mine", "-m", ".", "--accepted"]).ok();
    assert!(prepared(&world, "mine").contains("echo two"));
    finetune(&world, &["start", "mine"]).exits(1).stderr_has("mlx-lm");
    let settings = "mkdir -p adapter; echo '{\"model\": \"/base\"}' > adapter/adapter_config.json";
    world.script("mlx_lm.lora", &format!("echo 'Iter 1: Train loss 2.5, x'; printf '     2    \\033[1m1.250 ▼   9\\n'; until [ -e ~/go ]; do sleep 0.05; done; {settings}"));
    let status = || finetune(&world, &["status", "mine"]).ok().stdout;

    finetune(&world, &["start", "mine"]).ok();
    eventually("it shows the loss", || status().contains("running, iteration 2 of 300, loss 1.25"));
    finetune(&world, &["start", "mine"]).exits(1).stderr_has("is running");
    finetune(&world, &["use", "mine"]).exits(1);
    finetune(&world, &["stop", "mine"]).ok();
    eventually("it has stopped", || status().contains("stopped"));
    world.write(world.home.join("go"), "");
    finetune(&world, &["start", "mine"]).ok();
    eventually("it has finished", || status().contains("finished"));

    finetune(&world, &["use", "mine"]).ok();
    world.server.reply(Reply::text("tuned"));
    world.ods(&["ask", "hi"]).env("ODS_PROVIDERS__MLX__URL", format!("{}/v1", world.server.url())).run().ok();
    let chat = world.server.chat(2);
    assert!(chat["model"] == "/base" && chat["adapters"].as_str().unwrap().ends_with("mine/adapter"), "{chat}");
}
