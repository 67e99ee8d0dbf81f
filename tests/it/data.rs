//! The kernel and the loader. They need the environment that tests/run.sh builds.

use std::net::TcpListener;

use rustix::process::Signal;
use serde_json::json;

use crate::support::{Reply, World, eventually};

const CLEAN: &str =
    "region,amount,day,zip\nNorth,1234.5,2024-01-15,01234\nSüd,9.25,2024-02-03,90210\nNorth,,2024-03-25,00501\n";
const SUMMARY: &str = "SELECT count(*), sum(amount), max(day), min(zip), max(region), sum(month(day)) FROM ";
const EXPECTED: &str = "3 | 1243.75 | 2024-03-25 | 00501 | Süd | 6\n";

fn python(world: &World, cells: &[&str]) -> Vec<String> {
    world.results(cells.iter().map(|code| ("python", json!({"code": code}))))
}

#[test]
#[ignore = "needs the Python environment"]
fn a_file_as_people_save_it_gives_the_clean_files_answer() {
    let world = World::with_python();
    let european = "region;amount;day;zip\r\nNorth;1.234,50;15.01.2024;01234\r\nSüd;9,25;03.02.2024;90210\r\nNorth;n/a;25.03.2024;00501\r\n";
    let files: [Vec<u8>; 9] = [
        CLEAN.into(),
        format!("```csv\n{CLEAN}```\n").into(),
        format!("Sure, here it is:\r\n\r\n```\r\n{european}```\r\n\r\nEnjoy!").into(),
        format!("\u{feff}{european}").into(),
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        european.chars().map(|c| c as u8).collect(),
        format!("Sales report,,,\n\n{}\n,,,\nTotal,1243.75,,\n", CLEAN.replace("\nSüd", "\n\n,,,\nSüd")).into(),
        "Region,Amount,Day,Zip\n North ,\"$1,234.50\",1/15/2024,01234\nSüd,$9.25,2/3/2024,90210\nNorth,-,3/25/2024,00501".into(),
        CLEAN.replace("2024-01-15", "15 Jan 2024").replace("2024-02-03", "\"February 3, 2024\"").into(),
    ];
    let queries = files.iter().enumerate().map(|(number, bytes)| {
        world.write(format!("it's [{number}].csv"), bytes);
        [
            ("describe_data", json!({"path": format!("it's [{number}].csv")})),
            ("sql", json!({"query": format!("{SUMMARY}it_s_{number}")})),
        ]
    });
    for pair in world.results(queries.flatten().collect::<Vec<_>>()).chunks(2) {
        assert!(pair[1].ends_with(EXPECTED.trim_end()), "{}\n{}", pair[0], pair[1]);
    }
}

#[test]
#[ignore = "needs the Python environment"]
fn totals_and_notes_are_left_out_and_real_rows_never_are() {
    let world = World::with_python();
    let cases = [
        ("r,c,v\nN,a,10\nN,b,20\nN Total,,30\nS,c,5\nS,d,6\nS Total,,11\nGrand Total,,41\n", "4 | 41"),
        ("r;v\na;1,5\nb;2\nSumme;3,5\n\nSource: the ledger\n", "2 | 3.5"),
        ("company,v\nShell,10\nBP,20\nTotal,45\n", "3 | 75"),
        ("name,v,grade\nAl Ray,1,a\nBo Li,2,b\nCy Young,,\nDi\n", "4 | 3"),
        ("2024-01-01,apple,3\n2024-01-02,pear,4\n2024-01-03,fig,5\n", "3 | 12"),
        ("reply,v\n\"Run:\n```\nls\n```\",1\nno,2\n", "2 | 3"),
        ("item,v\n,kg\na,1\nb,２\nc,#DIV/0!\n", "3 | 3"),
    ];
    let results = world.results(cases.iter().enumerate().map(|(number, (text, _))| {
        world.write(format!("{number}.csv"), text);
        ("sql", json!({"query": format!("SELECT count(*), sum(COLUMNS('^v$|column3')) FROM '{number}.csv'")}))
    }));
    for ((_, expected), result) in cases.iter().zip(&results) {
        assert!(result.ends_with(&format!("\n{expected}")), "{result}");
    }
    assert!(results[0].contains("[left out, as not data: the row with 'N Total']"));
    world.write("odd.csv", "phone,paid\n+4915112345,$10\n+4915112346,€20\n");
    world
        .call("describe_data", json!({"path": "odd.csv"}))
        .ok()
        .stdout_has("phone: text")
        .stdout_has("several currencies");
}

#[test]
#[ignore = "needs the Python environment"]
fn every_format_is_read_and_its_loading_code_stands_alone() {
    let world = World::with_python();
    let interpreter = std::env::var_os("ODS_TEST_PYTHON").unwrap();
    world.write("s.csv", CLEAN);
    let convert = "import pandas as pd, sqlite3
d = pd.read_csv('s.csv', dtype={'zip': str}, parse_dates=['day'])
d.to_parquet('s.parquet'); d.to_feather('s.feather'); d.to_excel('s.xlsx', index=False, startrow=2, startcol=1)
d['day'] = d.day.astype(str)
d.to_json('s.json', orient='records'); d.to_json('s.jsonl', orient='records', lines=True); d.to_sql('s', sqlite3.connect('s.db'), index=False)";
    world.program(&interpreter, &["-c", convert]).run().ok();
    for ending in ["csv", "parquet", "feather", "xlsx", "json", "jsonl", "db"] {
        let profile = world.call("describe_data", json!({"path": format!("s.{ending}"), "code": true})).ok();
        let profile =
            profile.stdout_has("s (3 rows)").stdout_has("9.25 to 1234.5; 1 missing").stdout_has("'North'").stdout;
        let code =
            format!("{}\nprint(s.amount.sum(), s.zip.min())", &profile[profile.find("import duckdb").unwrap()..]);
        world.program(&interpreter, &["-c", &code]).run().ok().stdout_is("1243.75 00501\n");
    }
}

#[test]
#[ignore = "needs the Python environment"]
fn what_is_ambiguous_or_changes_late_in_a_file_is_said_rather_than_guessed() {
    let world = World::with_python();
    world.write("d.csv", "day;n\n01/02/2024;1.234\n03/04/2024;2.500\n");
    world
        .call("describe_data", json!({"path": "d.csv"}))
        .ok()
        .stdout_has("day and month cannot be told apart")
        .stdout_has("decimal or for thousands");
    world.config("data.day_first = true\ndata.decimal = ','");
    world.call("sql", json!({"query": "SELECT min(day), sum(n) FROM 'd.csv'"})).ok().stdout_has("2024-02-01 | 3734");
    let rows: String = (0..40_000).map(|n| format!("{n},{n},{n}\n")).collect();
    world.write("late.csv", format!("a,b,c\n{rows}0.5,007,pending\n"));
    world
        .call("describe_data", json!({"path": "late.csv"}))
        .ok()
        .stdout_has("a: number 0 to")
        .stdout_has("b: text")
        .stdout_has("holds 'pending'");
    world.write("empty.csv", "");
    world.call("describe_data", json!({"path": "empty.csv"})).exits(1).stderr_has("it is empty");
}

#[test]
#[ignore = "needs the Python environment"]
fn a_filter_that_misses_by_case_is_shown_the_real_value_and_changed_data_is_read_again() {
    let world = World::with_python();
    world.write("s.csv", CLEAN);
    let count =
        |region: &str| ("sql", json!({"query": format!("SELECT count(*) FROM s.csv WHERE region = '{region}'")}));
    let results = world.results([
        count("north "),
        ("shell", json!({"command": "echo West,1,2024-01-01,1 >> s.csv"})),
        count("West"),
    ]);
    assert_eq!((results[0].as_str(), results[2].as_str()), ("0\n[region is spelt 'North' in the data]", "1"));
}

#[test]
#[ignore = "needs the Python environment"]
fn the_kernel_writes_only_its_folder_and_reaches_no_server_or_credential() {
    let mut world = World::with_python();
    world.set_env("SERVICE_TOKEN", "sesame");
    world.write("s.csv", CLEAN);
    world.write(".env", "sesame");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let connect =
        format!("import socket; socket.create_connection(('127.0.0.1', {}))", listener.local_addr().unwrap().port());
    let results = python(
        &world,
        &[
            "kept = 7; open('s.csv', 'w')",
            "import os; os.chmod('s.csv', 0)",
            "open(os.path.expanduser('~/x'), 'w')",
            &connect,
            "open('.env').read()",
            "os.system('rm s.csv 2>/dev/null'); (OUT / 'r.txt').write_text('x'); kept, os.getenv('SERVICE_TOKEN')",
        ],
    );
    assert!(results[..5].iter().all(|result| result.contains("PermissionError")), "{results:?}");
    assert_eq!((results[5].as_str(), world.read("s.csv").as_str()), ("(7, None)", CLEAN));
    assert!(listener.accept().is_err() && !world.home.join("x").exists());
    world
        .ods(&["tools", "call", "python", r#"{"code": "1"}"#])
        .env("ODS_SANDBOX", "off")
        .run()
        .exits(1)
        .stderr_has("no sandbox");
    world.call("install_package", json!({"name": "seaborn"})).exits(1).stderr_has("approval");
    world.call("install_package", json!({"name": "--index-url=x"})).exits(2);
    World::new().call("python", json!({"code": "1"})).exits(1).stderr_has("downloads a Python environment");
}

#[test]
#[ignore = "needs the Python environment"]
fn limits_keep_the_variables_and_a_crash_restarts_the_kernel() {
    let world = World::with_python();
    world.config("data.timeout = 5\ndata.megabytes = 1500");
    let results = python(
        &world,
        &["x = 41", "while True: pass", "bytearray(3 << 30)", "x + 1", "import os; os.abort()", "'x' in dir()"],
    );
    assert!(
        results[1].contains("stopped after 5 s")
            && results[2].contains("MemoryError")
            && results[4].contains("crashed"),
        "{results:?}"
    );
    assert_eq!([&results[3], &results[5]], ["42", "False"]);
}

#[test]
#[ignore = "needs the Python environment"]
fn ctrl_c_keeps_the_variables_and_the_kernel_never_outlives_ods() {
    let world = World::with_python();
    let busy = "import subprocess; x = 5; child = subprocess.Popen(['sleep', '604'])\nwhile True: pass";
    for code in [busy, "x * 9", busy] {
        world.server.reply(Reply::call("python", json!({"code": code})));
    }
    let mut repl = world.ods(&[]).spawn();
    let running = |pattern: &str| world.program("pgrep", &["-f", pattern]).run().status == 0;
    repl.write("one\n");
    eventually("the code to run", || running("^sleep 604"));
    repl.interrupt();
    repl.wait_for_stderr("interrupted");
    repl.write("two\n");
    assert!(world.server.prompt(2).ends_with("45"), "{}", world.server.prompt(2));
    eventually("the code to run again", || running("^sleep 604"));
    repl.signal(Signal::KILL);
    eventually("the kernel and its child to end", || {
        !running("^sleep 604") && !running(&format!("ods_kernel.*{}", world.ods_home.display()))
    });
}

#[test]
#[ignore = "needs the Python environment"]
fn a_data_file_opens_the_repl_on_it_with_plots_inline_and_invented_numbers_marked() {
    for (term, program, picture) in
        [("xterm-kitty", "", "\x1b_Ga=T,f=100"), ("xterm", "iTerm.app", "\x1b]1337;File="), ("foot", "", "\x1bPq")]
    {
        let world = World::with_python();
        world.write("s.csv", CLEAN);
        world
            .server
            .reply(Reply::call("python", json!({"code": "s.amount.plot(); s.amount.sum()"})))
            .reply(Reply::text("It is 1,243.8, up 17%."));
        let repl = world.ods(&["s.csv"]).env("TERM", term).env("TERM_PROGRAM", program).terminal();
        repl.wait_for("s (3 rows)").say("total?").wait_for("no code printed 17.)");
        assert!(repl.raw().contains(picture) && world.server.prompt(0).contains("amount: number"));
    }
}

#[test]
#[ignore = "needs the Python environment"]
fn merged_cells_headers_of_two_rows_and_time_zones_are_understood() {
    let world = World::with_python();
    let make = "import openpyxl
book = openpyxl.Workbook(); sheet = book.active
for row in [['region', 2023, None, 2024, None], [None, 'Q1', 'Q2', 'Q1', 'Q2'], ['North', 1, 2, 3, 4], [None, 5, 6, 7, 8], ['South', 9, 9, 9, 9]]: sheet.append(row)
for cells in ['A1:A2', 'B1:C1', 'D1:E1', 'A3:A4']: sheet.merge_cells(cells)
book.save('q.xlsx')";
    world.program(std::env::var_os("ODS_TEST_PYTHON").unwrap(), &["-c", make]).run().ok();
    let query = "SELECT sum(\"2024 Q2\") FROM 'q.xlsx' WHERE region = 'North'";
    world.call("sql", json!({"query": query})).ok().stdout_is("12\n");
    world.write("t.csv", "at,n\n2024-01-01T01:00:00+02:00,1\n2023-12-31T23:30:00Z,2\n");
    world.call("sql", json!({"query": "SELECT min(\"at\") FROM 't.csv'"})).ok().stdout_is("2023-12-31 23:00:00\n");
}

#[test]
#[ignore = "needs the Python environment"]
fn sql_sorts_a_file_that_is_larger_than_the_kernels_memory() {
    let world = World::with_python();
    world
        .sh("{ echo id,note; seq -f '%.0f,' 2000000 | sed \"s/\\(.*\\),/&\\1$(printf 'x%.0s' {1..300})/\"; } > big.csv")
        .run()
        .ok();
    world.config("data.megabytes = 600");
    assert!(world.path("big.csv").metadata().unwrap().len() > 600 << 20);
    let query = "SELECT sum(id) FROM (SELECT id, row_number() OVER (ORDER BY id DESC) n FROM 'big.csv' WHERE note LIKE '%x') WHERE n <= 2";
    world.call("sql", json!({"query": query})).ok().stdout_is("3999999\n");
}

#[test]
#[ignore = "needs the Python environment"]
fn files_of_one_name_stay_tables_of_their_own() {
    let world = World::with_python();
    let parts = [1, 20, 300].map(|amount| {
        world.write(format!("{amount}/sales.csv"), format!("item,amount\na,{amount}\n"));
        format!("SELECT * FROM '{amount}/sales.csv'")
    });
    let query = format!("SELECT sum(amount) FROM ({})", parts.join(" UNION ALL "));
    world.call("sql", json!({"query": query})).ok().stdout_is("321\n");
}

#[test]
#[ignore = "needs the Python environment"]
fn the_records_of_a_json_object_are_found_among_its_other_lists() {
    let world = World::with_python();
    world.write("r.json", r#"{"page": 1, "errors": [], "links": [{"n": 9}], "rows": [{"n": 1}, {"n": 2}]}"#);
    world.call("sql", json!({"query": "SELECT sum(n) FROM 'r.json'"})).ok().stdout_has("\n3\n").stdout_has("'links'");
}

#[test]
#[ignore = "needs the Python environment"]
fn a_mark_that_first_comes_late_in_a_file_is_read_as_it_would_be_at_the_start() {
    let world = World::with_python();
    world.write("late.csv", format!("price;units;weight\n{}2,5;1.200;2.5\n", "1,5;7;0,25\n".repeat(30_000)));
    world
        .call("describe_data", json!({"path": "late.csv"}))
        .ok()
        .stdout_has("units: integer 7 to 1200")
        .stdout_has("both a point and a comma");
}

#[test]
#[ignore = "needs the Python environment"]
fn numbers_that_a_stray_word_makes_text_are_not_ranked_in_silence() {
    let world = World::with_python();
    world.write("p.csv", "item,price\na,9\nb,10\nc,200\nd,ask us\n");
    world
        .call("sql", json!({"query": "SELECT min(price) FROM 'p.csv'"}))
        .ok()
        .stdout_has("'ask us', so it is compared");
    world.call("sql", json!({"query": "SELECT min(try_cast(price AS INT)) FROM 'p.csv'"})).ok().stdout_is("9\n");
}

#[test]
#[ignore = "needs the Python environment"]
fn a_file_that_is_emptied_or_deleted_fails_only_what_reads_it() {
    let world = World::with_python();
    world.write("a.csv", CLEAN);
    world.write("b.csv", CLEAN);
    let results = world.results([
        ("python", json!({"code": "rows = len(load('a.csv')) + len(load('b.csv'))"})),
        ("shell", json!({"command": ": > a.csv; rm b.csv"})),
        ("sql", json!({"query": "SELECT 5"})),
        ("sql", json!({"query": "SELECT * FROM 'a.csv'"})),
        ("python", json!({"code": "region = 'West'; rows - 6"})),
    ]);
    assert_eq!([&results[2], &results[4]], ["5", "0"]);
    assert!(results[3].contains("cannot read a.csv: it is empty"), "{}", results[3]);
}

#[test]
#[ignore = "needs the Python environment"]
fn subtotals_in_a_file_too_long_to_add_up_are_pointed_out() {
    let world = World::with_python();
    let shops: String = (0..9000).map(|n| format!("shop {n},1\nshop {n},2\nshop {n} Total,3\n")).collect();
    world.write("long.csv", format!("shop,v\n{shops}"));
    world.call("sql", json!({"query": "SELECT sum(v) FROM 'long.csv'"})).ok().stdout_has("'shop 0 Total'; filter");
}

#[test]
#[ignore = "needs the Python environment"]
fn a_relative_path_follows_the_shell_into_another_folder() {
    let world = World::with_python();
    world.write("s.csv", "item,n\na,1\n");
    world.write("new/s.csv", "item,n\na,2\n");
    let total = || ("sql", json!({"query": "SELECT sum(n) FROM 's.csv'"}));
    let results = world.results([total(), ("shell", json!({"command": "cd new"})), total()]);
    assert_eq!([&results[0], &results[2]], ["1", "2"]);
}
