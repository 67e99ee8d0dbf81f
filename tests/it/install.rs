//! `install.sh`, with a stand-in for each program that would build, download or install something.

use std::fs;

use crate::support::{Run, World};

/// Copies the script into a world whose PATH holds only basic tools, a compiler and a Rust toolchain.
/// Every stand-in notes its call in `~/calls`.
fn machine() -> World {
    let mut world = World::new();
    for file in ["install.sh", "scripts/prerequisites.sh", "Cargo.toml", "examples/backup.log"] {
        world.write(file, fs::read(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap());
    }
    let tools = "bash sh cat cp cut dirname echo grep gzip mkdir rm sed sort tar shasum sha256sum";
    world.sh(&format!("for tool in {tools}; do ln -s $(type -P $tool) {}; done; :", world.bin.display())).run();
    fs::remove_file(world.bin.join("ods")).unwrap();
    world.set_env("PATH", world.bin.clone());
    // Keeps an Ollama that this machine really has out of sight.
    let script = world.read("scripts/prerequisites.sh").replace("/Applications", "/nowhere");
    world.write("scripts/prerequisites.sh", script);

    world.script(
        world.home.join("built"),
        r#"echo "ods $*" >>~/calls; [ "$1" != ask ] || grep ERROR; [ "$1" != models ]"#,
    );
    world.script(world.home.join("ollama"), "");
    world.script("uname", "[ $1 = -s ] && echo Linux || echo x86_64");
    stand_in(&world, "cc", "");
    stand_in(&world, "cargo", &cargo("99.0.0"));
    world
}

fn stand_in(world: &World, name: &str, body: &str) {
    world.script(name, &format!("echo \"{name} $*\" >>~/calls\n{body}"));
}

fn cargo(version: &str) -> String {
    format!(r#"[ $1 = install ] || exec echo cargo {version}; mkdir -p "$7/bin"; cp ~/built "$7/bin/ods""#)
}

fn install(world: &World) -> Run {
    world.program("bash", &["install.sh"])
}

fn calls(world: &World) -> String {
    world.read(world.home.join("calls"))
}

/// Serves a release in which `ollama` is at `inside`. The stand-in for zstd is gzip.
fn publish_release(world: &World, archive: &str, inside: &str) {
    world.script(world.home.join("tree").join(inside), "");
    let digest = format!("sha256sum ./{archive} || shasum -a 256 ./{archive}");
    world.sh(&format!("cd ~; tar -czf {archive} -C tree {inside}; ({digest}) >sha256sum.txt")).run().ok();
    world.script("zstd", r#"exec gzip -dc <"$2""#);
    let serve = r#"out=/dev/stdout; for word; do [ "$last" != --output ] || out=$word; last=$word; done
                   cat ~/"${last##*/}" >"$out""#;
    stand_in(world, "curl", serve);
    if !world.bin.join("sha256sum").exists() {
        world.script("sha256sum", r#"exec shasum -a 256 "$@""#);
    } else if !world.bin.join("shasum").exists() {
        world.script("shasum", r#"shift 2; exec sha256sum "$@""#);
    }
}

#[test]
fn with_no_terminal_it_builds_sets_up_and_asks_and_leaves_start_up_files_alone() {
    let world = machine();
    stand_in(&world, "ollama", "");
    stand_in(&world, "brew", "");
    let outcome = install(&world).env("ODS_MODEL", "tiny:1b").run().ok();
    outcome.stdout_has("No space left").stderr_has(r#"eval "$(ods init bash)""#);
    let calls = calls(&world);
    assert!(calls.ends_with("ods setup --model tiny:1b\nods ask Why did the backup fail?\n"), "{calls}");
    assert!(!calls.contains("brew") && !world.exists(world.home.join(".bashrc")));
}

#[test]
fn the_integration_is_added_once_and_finds_ods_in_an_oddly_named_folder() {
    for (shell, file) in [("bash", ".bashrc"), ("zsh", ".zshrc"), ("fish", ".config/fish/config.fish")] {
        let world = machine();
        stand_in(&world, "ollama", "");
        let root = world.home.join("it's $here");
        let start =
            || install(&world).env("SHELL", format!("/bin/{shell}")).env("CARGO_INSTALL_ROOT", &root).terminal();
        let mut first = start();
        first.wait_for("[Y/n]").enter("");
        first.exits(0);
        start().exits(0).wait_for("already loads");

        let path = std::env::var("PATH").unwrap();
        world.program(shell, &["-c", &format!("source ~/{file}")]).env("PATH", path).run();
        assert!(calls(&world).ends_with(&format!("ods init {shell}\n")), "{}", calls(&world));
        assert_eq!(world.read(world.home.join(file)).matches("ods init").count(), 1);
    }
}

#[test]
fn a_declined_integration_is_not_added() {
    let world = machine();
    stand_in(&world, "ollama", "");
    let mut terminal = install(&world).terminal();
    terminal.wait_for("[Y/n]").enter("n");
    terminal.exits(0);
    assert!(!world.exists(world.home.join(".bashrc")));
}

#[test]
fn a_server_that_answers_needs_no_ollama_program() {
    let world = machine();
    world.script(world.home.join("built"), "");
    stand_in(&world, "brew", "");
    install(&world).run().ok();
    assert!(!calls(&world).contains("brew"));
}

#[test]
fn homebrew_is_tried_before_conda() {
    let world = machine();
    stand_in(&world, "brew", "cp ~/ollama ~/../bin");
    stand_in(&world, "conda", "");
    install(&world).run().ok();
    assert!(calls(&world).contains("brew install ollama") && !calls(&world).contains("conda"));
}

#[test]
fn conda_takes_over_from_a_failing_homebrew_and_installs_once_where_ods_looks() {
    let world = machine();
    stand_in(&world, "brew", "exit 1");
    stand_in(&world, "micromamba", r#"mkdir -p "$5/bin"; cp ~/ollama "$5/bin""#);
    install(&world).run().ok();
    install(&world).env("ODS_MODEL", "").run().ok();
    assert!(world.exists(world.ods_home.join("data/ollama/bin/ollama")));
    assert_eq!(calls(&world).matches("micromamba create").count(), 1);
}

#[test]
fn the_makers_release_is_the_last_resort_on_linux_and_macos() {
    for (system, archive, inside) in
        [("Linux", "ollama-linux-arm64.tar.zst", "bin/ollama"), ("Darwin", "ollama-darwin.tgz", "ollama")]
    {
        let world = machine();
        world.script("uname", &format!("[ $1 = -s ] && echo {system} || echo arm64"));
        publish_release(&world, archive, inside);
        install(&world).env_remove("ODS_HOME").run().ok();
        assert!(world.exists(world.home.join(".local/share/ods/ollama/bin/ollama")));
    }
}

#[test]
fn a_release_with_the_wrong_checksum_is_not_installed() {
    let world = machine();
    publish_release(&world, "ollama-linux-amd64.tar.zst", "bin/ollama");
    world.write(world.home.join("sha256sum.txt"), format!("{}  ./ollama-linux-amd64.tar.zst\n", "0".repeat(64)));
    install(&world).run().exits(1).stderr_has("Ollama could not be installed");
    assert!(!world.exists(world.ods_home.join("data/ollama")) && !calls(&world).contains("ods setup"));
}

#[test]
fn a_missing_compiler_is_named_with_the_command_that_installs_it() {
    let world = machine();
    stand_in(&world, "cc", "exit 1");
    install(&world).run().exits(1).stderr_has("no C compiler").stderr_has("apt-get install build-essential");
    world.script("uname", "echo Darwin");
    install(&world).run().exits(1).stderr_has("xcode-select --install");
}

#[test]
fn missing_rust_is_installed_or_else_named() {
    let world = machine();
    stand_in(&world, "ollama", "");
    fs::rename(world.bin.join("cargo"), world.home.join("cargo")).unwrap();
    stand_in(&world, "curl", "exit 6");
    install(&world).run().exits(1).stderr_has("no Rust toolchain").stderr_has("https://rustup.rs");
    stand_in(&world, "curl", "echo 'mkdir -p ~/.cargo/bin; cp ~/cargo ~/.cargo/bin'");
    install(&world).run().ok();
}

#[test]
fn old_rust_gets_a_newer_toolchain_beside_it_or_else_is_named() {
    let world = machine();
    stand_in(&world, "ollama", "");
    world.script(world.home.join("newer/cargo"), &cargo("99.0.0"));
    world.script("cargo", "[ $1 = --version ] && echo cargo 1.9.0");
    install(&world).run().exits(1).stderr_has("and this is 1.9.0");
    stand_in(&world, "rustup", "[ $1 != which ] || echo ~/newer/cargo");
    install(&world).run().ok();
    assert!(calls(&world).contains(&format!("rustup toolchain install {}", env!("CARGO_PKG_RUST_VERSION"))));
}
