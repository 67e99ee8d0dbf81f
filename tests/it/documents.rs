//! `create_document`, read back by other programs.

use serde_json::{Value, json};

use crate::support::{Outcome, World};

const REPORT: &str = "# Отчёт\n\nSome **bold** Ελληνικά & <tags>.\n\n1. first\n2. second\n\n| name | sum |\n|---|--:|\n| =1+1 | 007 |\n| Zoë | -2.5 |\n";

fn create(world: &World, args: Value) -> Outcome {
    world.ods(&["tools", "call", "--yes", "create_document", &args.to_string()]).run()
}

#[test]
fn markdown_becomes_a_pdf_and_a_word_document_that_keep_its_text() {
    let world = World::new();
    let long = REPORT.to_owned() + &"| filler | 1 |\n".repeat(80);
    create(&world, json!({"path": "out/r.pdf", "content": long})).ok();
    let text = world
        .sh("pdftotext -layout out/r.pdf -")
        .run()
        .ok()
        .stdout_has("Отчёт")
        .stdout_has("Ελληνικά & <tags>")
        .stdout_has("2. second")
        .stdout;
    assert_eq!(
        (text.matches("filler").count(), text.matches("name").count()),
        (80, text.matches('\x0c').count()),
        "the header is on every page"
    );

    create(&world, json!({"path": "r.DOCX", "content": REPORT})).ok();
    let read = "import zipfile, xml.etree.ElementTree as x; print(*x.fromstring(zipfile.ZipFile('r.DOCX').read('word/document.xml')).itertext(), sep='')";
    world.program("python3", &["-c", read]).run().ok().stdout_has("Ελληνικά & <tags>").stdout_has("=1+1007");
    create(&world, json!({"path": "r.DOCX", "content": "other"})).exits(1).stderr_has("exists");
    create(&world, json!({"path": "r.pptx", "content": "x"})).exits(2).stderr_has(".docx");
    world.ods(&["undo"]).run().ok();
    assert!(!world.exists("r.DOCX"));
}

#[test]
#[ignore = "needs the Python environment"]
fn cell_text_never_becomes_a_formula() {
    let world = World::new();
    create(&world, json!({"path": "r.xlsx", "content": REPORT})).ok();
    let read = "import openpyxl; s = openpyxl.load_workbook('r.xlsx')['Отчёт']; print([(c.value, c.data_type) for r in s[2:3] for c in r])";
    let cells = world.program(std::env::var_os("ODS_TEST_PYTHON").unwrap(), &["-c", read]).run().ok();
    cells.stdout_is("[('=1+1', 's'), ('007', 's'), ('Zoë', 's'), (-2.5, 'n')]\n");

    create(&world, json!({"path": "r.csv", "rows": [{"a": "=cmd()", "b": -3}, {"b": "x,\"y", "c": " @z"}]})).ok();
    assert_eq!(world.read("r.csv"), "a,b,c\n'=cmd(),-3,\n,\"x,\"\"y\",' @z\n");
    create(&world, json!({"path": "r.md", "rows": [["a|b"], [1]]})).ok();
    assert_eq!(world.read("r.md"), "| a\\|b |\n|---|\n| 1 |\n");
}

#[test]
fn a_csv_file_gets_no_fence_and_keeps_its_negative_amounts() {
    let world = World::new();
    let rows = "item,change\nrent,\"-$1,200.50\"\nfood,-5%\n";
    create(&world, json!({"path": "r.csv", "content": format!("```csv\n{rows}odd,-1+A1\n```")})).ok();
    assert_eq!(world.read("r.csv"), format!("{rows}odd,'-1+A1\n"));
}
