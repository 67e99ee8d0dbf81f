//! `ods evolve`'s remote runners: a real Ray cluster, ECS on moto, and stand-ins for the other services' programs.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Reply, Running, World, eventually};

/// A candidate that sets `slow` says so in the folder `$INPUT_URI`, and waits for leave to go on.
const SCRIPT: &str = "# EVOLVE-BLOCK-START\nscore=$(cat one)\n# EVOLVE-BLOCK-END\n\
    if [ -n \"$slow\" ]; then echo $$ >> \"$INPUT_URI/started\"; until [ -e \"$INPUT_URI/go\" ]; do sleep 0.1; done; fi\n\
    [ ! -e .env ] && echo \"KPI: $score\"\n";

/// Ray would swap 127.0.0.1 for the machine's outside address.
const LOOPBACK: &str = if cfg!(target_os = "linux") { "127.0.0.2" } else { "127.0.0.1" };

fn project(code: &str) -> World {
    let world = World::new();
    world.write("run.sh", SCRIPT);
    world.write("one", "1");
    world.write(".env", "KEY=not to be sent");
    world.server.always(Reply::text(&format!("```sh\n{code}\n```")));
    world
}

fn with_cluster_tools(world: &mut World) {
    let folder = PathBuf::from(std::env::var_os("ODS_TEST_CLUSTER").expect("tests/run.sh sets ODS_TEST_CLUSTER"));
    world.set_env("PYTHONPATH", &folder);
    world.set_env("PATH", format!("{}:{}/bin:/usr/bin:/bin", world.bin.display(), folder.display()));
}

fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn search(world: &World) -> Running {
    world.ods(&["evolve", "run", "--json", "--yes", "-n", "1"]).patience(std::time::Duration::from_secs(240)).spawn()
}

/// Ray's processes leave their group, so they are found by the folder that their arguments name.
struct Cluster(PathBuf);

impl Drop for Cluster {
    fn drop(&mut self) {
        std::process::Command::new("pkill").args(["-KILL", "-f"]).arg(&self.0).status().unwrap();
    }
}

#[test]
#[ignore = "needs Ray"]
fn on_ray_a_job_whose_worker_is_killed_runs_again_and_an_interrupt_cancels_the_rest() {
    let mut world = project("score=$((2)) slow=yes");
    with_cluster_tools(&mut world);
    for (name, value) in
        [("RAY_USAGE_STATS_ENABLED", "0"), ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "1"), ("RAY_AUTH_MODE", "disabled")]
    {
        world.set_env(name, value);
    }
    let (port, dashboard, temp) = (free_port(), free_port(), Cluster(world.home.with_file_name("r")));
    let start = |flags: String| {
        let common = format!(
            "--node-ip-address {LOOPBACK} --object-store-memory 80000000 --dashboard-agent-listen-port {}",
            free_port()
        );
        world
            .sh(&format!("ray start {flags} {common} > ~/ray.log 2>&1 || ! cat ~/ray.log"))
            .patience(std::time::Duration::from_secs(180))
            .run()
            .ok();
    };
    start(format!(
        "--head --num-cpus 0 --port {port} --dashboard-port {dashboard} --disable-usage-stats --temp-dir {}",
        temp.0.display()
    ));
    let worker =
        |name: &str| start(format!("--address {LOOPBACK}:{port} --num-cpus 1 --resources '{{\"{name}\": 1}}'"));
    worker("doomed");
    world.config(&format!(
        "[evolve]\nrunner = 'ray'\ndata_volume = {:?}\nray.url = 'http://127.0.0.1:{dashboard}'",
        world.home
    ));
    world.ods(&["evolve", "run"]).run().exits(1).stderr_has("sends 2 files").stderr_has("--yes");

    let started = || std::fs::read_to_string(world.home.join("started")).unwrap_or_default().lines().count();
    let running = search(&world);
    eventually("the baseline stands", || !world.server.chats().is_empty());
    eventually("the candidate runs", || started() == 1);
    world.sh(&format!("pkill -KILL -f '[r]aylet .*{}.*doomed'", temp.0.display())).run().ok();
    worker("spare");
    eventually("it runs again", || started() == 2);
    world.write(world.home.join("go"), "");
    assert_eq!(running.wait().ok().json()["best"], 2.0);

    world.sh("rm ~/go ~/started").run().ok();
    let running = search(&world);
    eventually("the candidate runs", || started() == 1);
    running.interrupt();
    running.wait().exits(130);
    let jobs = || world.sh(&format!("curl -s 127.0.0.1:{dashboard}/api/jobs/")).run().stdout;
    eventually("the job is stopped", || jobs().contains("STOPPED") && !jobs().contains("\"RUNNING\""));
}

#[test]
#[ignore = "needs moto and the AWS CLI"]
fn on_ecs_the_project_goes_through_a_bucket_and_the_score_comes_from_the_logs() {
    let mut world = project("score=$((2))");
    with_cluster_tools(&mut world);
    let port = free_port().to_string();
    world.set_env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}"));
    for (name, value) in [
        ("ACCESS_KEY_ID", "test"),
        ("SECRET_ACCESS_KEY", "test"),
        ("DEFAULT_REGION", "us-east-1"),
        ("EC2_METADATA_DISABLED", "true"),
    ] {
        world.set_env(&format!("AWS_{name}"), value);
    }
    let moto = world.program("moto_server", &["-H", "127.0.0.1", "-p", &port]).spawn();
    moto.wait_for_stderr("Running on");
    let containers = world.write(world.home.join("fargate.py"), include_str!("corpus/fargate.py"));
    let fargate = world.program("python3", &[containers.to_str().unwrap()]).spawn();
    fargate.wait_for_stdout("ready");
    world.config("evolve.ecs.bucket = 'uploads'");
    world
        .ods(&["evolve", "run", "--yes", "-n", "1", "--config", "../home/aws.yaml"])
        .patience(std::time::Duration::from_secs(240))
        .run()
        .ok()
        .stdout_has("best KPI 2, from 1");
    world.sh("aws s3 ls uploads").run().ok().stdout_is("");
    world.ods(&["privacy"]).run().ok().stdout_has("aws ecs run-task");
}

#[test]
fn docker_cloud_run_and_databricks_are_driven_through_their_programs() {
    for (program, settings, expected) in [
        ("docker", "mode: local\ndata_volume: .", ["--network=none", "target=/data,readonly", "image rm"]),
        (
            "gcloud",
            "mode: gcloud\nproject_id: p\nregion: r\nrepo: x\ndata_volume: gs://rows",
            ["r-docker.pkg.dev/p/x/", "bucket=rows", "jobs delete"],
        ),
        (
            "databricks",
            "databricks:\n  volume_uri: VOLUME\n  timeout: 30m",
            ["jobs submit --no-wait", "get-run-output 102", "fs rm"],
        ),
    ] {
        let world = project("score=$((2))");
        world.write("Dockerfile", "FROM scratch");
        world.write("c.yaml", settings.replace("VOLUME", &format!("dbfs:{}", world.home.display())));
        let stand_in = world.write(world.home.join("services.py"), include_str!("corpus/services.py"));
        world.script(program, &format!("exec python3 {} {program} \"$@\"", stand_in.display()));
        let result: Value =
            world.ods(&["evolve", "run", "--json", "--yes", "-n", "1", "--config", "c.yaml"]).run().ok().json();
        assert_eq!(json!([result["baseline"], result["best"]]), json!([1.0, 2.0]), "{program}");
        let calls = world.read(world.home.join("calls"));
        assert!(expected.iter().all(|part| calls.contains(part)), "{calls}");
        world.ods(&["evolve", "run", "--yes", "--offline", "--config", "c.yaml"]).run().exits(1).stderr_has("offline");
    }
}
