//! `ods knowledge` and its tools. All but the last test run without the embedding model.

use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Outcome, Response, Server, World, eventually};

/// With a stand-in for Hugging Face that has no files.
fn without_a_model() -> (World, Server) {
    let (mut world, hub) = (World::new(), Server::start());
    world.set_env("HF_ENDPOINT", hub.url());
    (world, hub)
}

fn knowledge(world: &World, args: &[&str]) -> Outcome {
    world.ods(&[&["knowledge"], args].concat()).patience(Duration::from_secs(600)).run()
}

/// The names of the files that a search finds, best first.
fn found(world: &World, args: &[&str]) -> Vec<String> {
    let hits = knowledge(world, &[&["search", "--json"], args].concat()).ok().json();
    let paths = hits.as_array().unwrap().iter().map(|hit| hit["path"].as_str().unwrap());
    paths.map(|path| path.rsplit('/').next().unwrap().into()).collect()
}

fn is_on_disk(world: &World, text: &str) -> bool {
    world.program("grep", &["-rqF", text, world.ods_home.to_str().unwrap()]).run().status == 0
}

/// A PDF with a page for each list of drawing operations.
fn pdf(pages: &[&str]) -> String {
    let kids: String = (0..pages.len()).map(|nth| format!("{} 0 R ", 4 + 2 * nth)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} /MediaBox [0 0 612 792] >>", pages.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".to_owned(),
    ];
    for page in pages {
        let contents = objects.len() + 2;
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /Resources << /Font << /F 3 0 R >> >> /Contents {contents} 0 R >>"
        ));
        objects.push(format!("<< /Length {} >>\nstream\n{page}\nendstream", page.len()));
    }
    let (mut file, mut table) = (String::from("%PDF-1.4\n"), String::from("0000000000 65535 f \n"));
    for (number, object) in (1..).zip(&objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    format!("{file}xref\n0 {size}\n{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF\n")
}

fn docx(body: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("word/document.xml", zip::write::SimpleFileOptions::default()).unwrap();
    write!(archive, "<w:document><w:body>{body}</w:body></w:document>").unwrap();
    archive.finish().unwrap().into_inner()
}

#[test]
fn each_format_is_searched_and_cited_by_line_page_or_heading() {
    let (world, _hub) = without_a_model();
    world.write("notes.md", "# Home\n\nThe boiler.\n\n## Car\n\nTyres are rotated in May.\n");
    world.write("main.py", format!("{}def max_retries():\n    return 3\n", "\n".repeat(40)));
    world.write("wide.txt", [0xff, 0xfe].into_iter().chain("walrus".bytes().flat_map(|c| [c, 0])).collect::<Vec<_>>());
    let page = "<title>Trips</title><script>tracker()</script><h2><a id='a'/>Alps</h2> <p>Glaciers &amp; huts</p>";
    world.write("page.html", page);
    world.write("paper.PDF", pdf(&["BT /F 12 Tf (Preface) Tj ET", "BT /F 12 Tf (Quasars shine) Tj ET"]));
    let heading = r#"<w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Terms</w:t></w:r></w:p>"#;
    let runs = "<w:r><w:t>Depo</w:t></w:r><w:del><w:delText>x</w:delText></w:del><w:r><w:t>sit &amp; rent</w:t></w:r>";
    world.write("lease.docx", docx(&format!("{heading}<w:p>{runs}</w:p>")));
    knowledge(&world, &["add", "."]).ok().stdout_has("Indexed 6 files");
    for (query, shown) in [
        ("when do I rotate a tyre?", "notes.md:5-7\n  ## Car\n  Tyres are rotated in May.\n"),
        ("max_retries", "main.py:41-42\n  def max_retries():\n      return 3\n"),
        ("walrus", "wide.txt:1\n  walrus\n"),
        ("glacier", "page.html, under \"Alps\"\n  ## Alps\n  Glaciers & huts\n"),
        ("quasar", "paper.PDF, page 2\n  Quasars shine\n"),
        ("deposit", "lease.docx, under \"Terms\"\n  # Terms\n  Deposit & rent\n"),
        ("tracker", ""),
    ] {
        knowledge(&world, &["search", query]).ok().stdout_is(shown);
    }
}

#[test]
fn a_long_page_is_indexed_whole_and_its_main_content_is_more_than_one_section() {
    let (world, _hub) = without_a_model();
    let prose = "<p>Sentences, with commas, make a block look like the article, and so does length.</p>".repeat(9);
    let steps: String = (0..200).map(|nth| format!("<div><ul><li>Step {nth} of the manual</li></ul></div>")).collect();
    let page = format!("<nav>Menu</nav><div><div>{prose}</div></div><div>{steps}<a href='/end'>Appendix</a></div>");
    world.write("manual.html", &page);
    knowledge(&world, &["add", "."]).ok();
    knowledge(&world, &["search", "appendix"]).ok().stdout_has("  Appendix\n");
    assert!(found(&world, &["menu"]).is_empty());

    let request = json!({ "html": page, "url": "https://example.org/manual", "main_content": true });
    let converted = world.ods(&["--worker", "html"]).stdin(request.to_string()).run().ok();
    converted.stdout_has("Step 199").stdout_has("[Appendix](https://example.org/end)").stdout_lacks("Menu");
}

#[test]
fn a_damaged_file_or_page_is_named_and_the_rest_is_indexed() {
    let (world, _hub) = without_a_model();
    // The parser panics at a font that does not exist.
    world.write("odd.pdf", pdf(&["BT /Missing 12 Tf (lost) Tj ET", "BT /F 12 Tf (survivor) Tj ET"]));
    world.write("cut.pdf", "%PDF-1.4\n1 0");
    world.write("fake.docx", "not a zip file");
    world.write("huge.txt", "word ".repeat(3_200_001));
    knowledge(&world, &["add", "."])
        .exits(1)
        .stdout_has("Indexed 1 file (1 passage), 3 unreadable")
        .stderr_has("odd.pdf: 1 of 2 pages could not be read")
        .stderr_has("cut.pdf: cannot read the PDF")
        .stderr_has("fake.docx: cannot read it as a Word file")
        .stderr_has("huge.txt: it is over 16 MB")
        .stderr_lacks("panicked");
    knowledge(&world, &["search", "survivor"]).ok().stdout_has("odd.pdf, page 2");
}

#[test]
fn ignored_binary_and_credential_files_stay_out_and_secrets_are_masked() {
    let (world, _hub) = without_a_model();
    world.write(".gitignore", "build/\n");
    for name in ["build/out.txt", ".hidden", "id_rsa", ".env", "../outside.txt"] {
        world.write(name, "otter");
    }
    world.write("image.png", "otter\0");
    world.write("setup.txt", "otter\nDB_PASSWORD=kq7zv93xw1plm\n");
    world.sh("ln -s ../outside.txt link.txt && mkfifo pipe").run().ok();
    knowledge(&world, &["add", ".", ".env"]).ok().stderr_has(".env: it holds credentials");
    knowledge(&world, &["search", "otter"]).ok().stdout_is("setup.txt:1-2\n  otter\n  DB_PASSWORD=[secret]\n");
    assert!(found(&world, &["kq7zv93xw1plm"]).is_empty());
    assert_eq!(world.ods_home.join("data/knowledge").metadata().unwrap().permissions().mode() & 0o777, 0o700);

    // An ignored file that is asked for by name stays when the folder around it is added again.
    knowledge(&world, &["add", "build/out.txt"]).ok();
    knowledge(&world, &["add", "."]).ok().stdout_has("2 unchanged");
}

#[test]
fn adding_again_reads_only_what_changed_and_drops_what_was_deleted() {
    let (world, _hub) = without_a_model();
    for (name, text) in [("a/same.txt", "heron"), ("a/edited.txt", "badger"), ("a/gone.txt", "lynx"), ("ab/x", "vole")]
    {
        world.write(name, text);
    }
    knowledge(&world, &["add", "a", "ab"]).ok();
    world.write("a/edited.txt", "beaver");
    fs::remove_file(world.path("a/gone.txt")).unwrap();
    knowledge(&world, &["search", "badger"]).ok().stdout_has("edited.txt:1 (changed since it was indexed)");
    knowledge(&world, &["add", "a"]).ok().stdout_has("Indexed 1 file (1 passage), 1 unchanged, 1 removed.");
    assert!(found(&world, &["badger lynx"]).is_empty());
    assert_eq!(found(&world, &["beaver heron vole"]).len(), 3);

    fs::remove_dir_all(world.path("ab")).unwrap();
    knowledge(&world, &["add"]).ok().stdout_has("2 unchanged, 1 removed");
}

#[test]
fn removing_takes_the_text_off_the_disk_and_leaves_the_files() {
    let (world, _hub) = without_a_model();
    world.write("diary/day.txt", "qzjxvkwp");
    world.write("work/plan.txt", "budget");
    knowledge(&world, &["add", "diary", "work"]).ok();
    assert!(is_on_disk(&world, "qzjxvkwp"));
    knowledge(&world, &["remove", "work", "dairy"]).exits(1).stderr_has("dairy is not in the knowledge base");
    knowledge(&world, &["remove", "diary"]).ok().stdout_is("Removed 1 file from the index.\n");
    assert!(!is_on_disk(&world, "qzjxvkwp") && world.exists("diary/day.txt"));
    let sources = json!([{ "path": world.path("work"), "files": 1, "passages": 1 }]);
    assert_eq!(knowledge(&world, &["list", "--json"]).ok().json()["sources"], sources);
    knowledge(&world, &["remove", "work"]).ok();
    knowledge(&world, &["search", "budget"]).exits(1).stderr_has("nothing is indexed");
}

#[test]
fn each_path_of_a_long_glob_is_counted_and_removed_apart_from_those_named_like_it() {
    let (world, _hub) = without_a_model();
    for name in (0..300).map(|nth| format!("a-{nth}")).chain(["a/x".into(), "a/y".into()]) {
        world.write(name, "stoat");
    }
    world.sh("ods knowledge add --offline a*").run().ok().stdout_has("Indexed 302 files");
    let first = json!({ "path": world.path("a"), "files": 2, "passages": 2 });
    assert_eq!(knowledge(&world, &["list", "--json"]).ok().json()["sources"][0], first);
    world.sh("ods knowledge remove a-*").run().ok().stdout_is("Removed 300 files from the index.\n");
    assert_eq!(knowledge(&world, &["list", "--json"]).ok().json()["sources"], json!([first]));
}

#[test]
fn a_query_is_plain_text_and_a_passage_cannot_drive_the_terminal() {
    let (world, _hub) = without_a_model();
    world.write("log.txt", "alarm \x1b[2J rang");
    knowledge(&world, &["add", "missing"]).exits(1).stderr_has("cannot add");
    knowledge(&world, &["add"]).exits(2);
    knowledge(&world, &["add", "log.txt"]).ok();
    knowledge(&world, &["search", "path:\"(alarm* AND NOT"]).ok().stdout_has("alarm ␛[2J rang");
    knowledge(&world, &["search", "?!"]).ok().stdout_is("").stderr_has("no passage matches");
    knowledge(&world, &["search", " "]).exits(2);
}

#[test]
fn keywords_work_while_the_model_downloads_and_after_that_is_killed() {
    let (world, hub) = without_a_model();
    world.write("note.txt", "kestrel");
    knowledge(&world, &["add", "--offline", "."]).ok().stdout_has("Keyword search only: ods is offline");
    knowledge(&world, &["search", "--only", "vector", "bird"]).exits(1).stderr_has("no vectors");
    world.ods(&["doctor"]).run().stdout_has("the embedding model is missing");
    assert!(hub.requests().is_empty());

    knowledge(&world, &["add"]).ok().stderr_has("downloading the embedding model").stdout_has("404");
    let route = hub.requests()[0].path.clone();
    hub.route(&route, |_| Response::new(200, "{}"));
    knowledge(&world, &["add"]).ok().stdout_has("the download of config.json is damaged");

    hub.route(&route, |_| Response::chunks(["{"]).then_hang());
    world.write("later.txt", "osprey");
    let adding = world.ods(&["knowledge", "add"]).spawn();
    eventually("the download starts", || hub.requests().len() == 3);
    assert_eq!(found(&world, &["osprey"]), ["later.txt"]);
    adding.signal(Signal::KILL);
    adding.wait();
    knowledge(&world, &["add", "--offline"]).ok().stdout_has("2 unchanged");
}

#[test]
fn instances_that_add_at_once_lose_nothing() {
    let (world, _hub) = without_a_model();
    let folders = ["a", "b", "c", "d"];
    for folder in folders {
        world.write(format!("{folder}/{folder}.txt"), "puffin");
    }
    let running = folders.map(|folder| world.ods(&["knowledge", "add", "--offline", folder, "a"]).spawn());
    for adding in running {
        adding.wait().ok();
    }
    let mut names = found(&world, &["puffin"]);
    names.sort();
    assert_eq!(names, ["a.txt", "b.txt", "c.txt", "d.txt"]);
}

#[test]
fn a_damaged_index_is_named_and_can_be_rebuilt_as_the_hint_says() {
    let (world, _hub) = without_a_model();
    world.write("note.txt", "marten");
    knowledge(&world, &["add", "."]).ok();
    let index = world.ods_home.join("data/knowledge/index");
    world.write(index.join("meta.json"), "{");
    knowledge(&world, &["search", "marten"]).exits(1).stderr_has("delete that folder");
    world.ods(&["doctor"]).run().exits(1).stdout_has("cannot use the index");
    fs::remove_dir_all(index).unwrap();
    knowledge(&world, &["add"]).ok();
    assert_eq!(found(&world, &["marten"]), ["note.txt"]);
}

#[test]
fn the_agent_indexes_without_downloading_and_is_offered_search_only_then() {
    let (world, hub) = without_a_model();
    world.write("docs/wifi.txt", "The router is behind the sofa.");
    world.write(world.home.join(".ssh/config"), "Host sofa");
    world.ods(&["tools", "list"]).run().ok().stdout_has("add_knowledge").stdout_lacks("search_knowledge");
    let call = |tool, arguments: Value| world.ods(&["tools", "call", tool, &arguments.to_string()]).run();
    call("add_knowledge", json!({ "path": "~/.ssh" })).exits(1);
    call("add_knowledge", json!({ "path": "docs" })).ok().stdout_has("Keyword search only");
    assert!(hub.requests().is_empty());
    call("search_knowledge", json!({ "query": "sofa" })).ok().stdout_has("[docs/wifi.txt:1]\nThe router is behind");
}

#[test]
#[ignore = "downloads the embedding model"]
fn the_real_model_finds_passages_by_meaning_and_embeds_each_once() {
    let mut world = World::new();
    for name in ["HF_ENDPOINT", "HTTPS_PROXY", "https_proxy", "SSL_CERT_FILE"] {
        std::env::var_os(name).inspect(|value| world.set_env(name, value));
    }
    world.write("a.md", "# Car\nTyres wear out.\n# Pets\nThe puppy eats kibble.");
    world.write("b.txt", "Invoices are due monthly.");
    knowledge(&world, &["add", "--offline", "."]).ok();
    assert!(found(&world, &["paying bills"]).is_empty());
    let embedded = || knowledge(&world, &["add", "--json"]).ok().json()["embedded"].clone();
    assert_eq!(embedded(), 3);
    assert_eq!(found(&world, &["-n1", "paying bills"]), ["b.txt"]);
    world.script(world.ods_home.join("tools/zq"), "echo '{\"description\": \"Forecast rain and temperature\"}'");
    let tools = world.ods(&["tools", "call", "find_tools", r#"{"query": "will I need an umbrella?"}"#]);
    assert!(tools.patience(Duration::from_secs(600)).run().ok().stdout.starts_with("zq("));
    world.ods(&["doctor"]).run().stdout_has("3 passages, searched by keyword and by meaning");

    // As if killed in mid-write, after which a file gains a passage.
    let vectors = fs::OpenOptions::new().append(true).open(world.ods_home.join("data/knowledge/vectors"));
    vectors.unwrap().write_all(b"torn").unwrap();
    world.write("a.md", "# Car\nTyres wear out.\n# Pets\nThe puppy eats kibble.\n# Sky\nRain is forecast.");
    assert_eq!(embedded(), 1);
    knowledge(&world, &["search", "-n1", "wet weather"]).ok().stdout_has("a.md:5-6");

    // The ONNX copy of the model, with its mean over tokens, gives this cosine.
    let (cache, texts) = (world.ods_home.join("cache/embedding"), "[\"a hungry dog\", \"The puppy eats kibble.\"]\n");
    let worker = world.ods(&["--worker", "embed"]).env("HF_HOME", &cache).patience(Duration::from_secs(600));
    let [a, b]: [Vec<f64>; 2] = serde_json::from_value(worker.stdin(texts).run().ok().json()["Ok"].take()).unwrap();
    let cosine: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
    assert!((cosine - 0.5572).abs() < 0.002, "{cosine}");

    world.sh(&format!("cd {}/*/snapshots/* && echo cut > model.safetensors", cache.display())).run().ok();
    knowledge(&world, &["search", "invoice"]).ok().stdout_has("b.txt").stderr_has("searched by keyword only");
}
