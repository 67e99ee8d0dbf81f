//! What `ods digest` keeps of logs, diffs, tables and prose, and how it reads odd input.

use std::io::{self, Read};

use ods::host::digest::{condense, scan};
use ods::host::tokens::estimate;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{Outcome, World};

const FATAL: &str = "volume vg0 went away beneath the journal";

fn digest(args: &[&str], input: impl AsRef<[u8]>) -> Outcome {
    let world = World::new();
    world.write("input", input);
    world.ods(&[&["digest", "input"], args].concat()).run().ok()
}

/// A fixed sequence that looks random.
fn noise(seed: usize) -> usize {
    let mixed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 24) as usize
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|number| line(number) + "\n").collect()
}

fn stamped(number: usize, text: &str) -> String {
    format!("2026-03-01 {:02}:{:02}:{:02} {text}", number / 3600, number / 60 % 60, number % 60)
}

/// A line a second, every tenth a decoy error, with `special` in place of some.
fn log(count: usize, special: impl Fn(usize) -> Option<String>) -> String {
    lines(count, |number| {
        let routine = || match number % 10 {
            0 => format!("ERROR metrics push {} failed: connection refused", noise(number)),
            _ => format!("INFO request {:x} status=200 state=healthy took {} ms", noise(number), noise(number) % 90),
        };
        special(number).unwrap_or_else(|| stamped(number, &routine()))
    })
}

fn log_with(text: &str) -> String {
    log(5000, |number| (number == 3001).then(|| stamped(number, text)))
}

#[test]
fn input_that_fits_comes_back_whole_from_a_pipe() {
    World::new().ods(&["digest"]).stdin("one\n\n  two").run().ok().stdout_is("one\n\n  two").stderr_is("");
}

#[test]
fn a_quiet_fatal_line_survives_and_decoy_errors_collapse() {
    let outcome = digest(&[], log_with(&format!("INFO {FATAL}")))
        .stdout_has(&format!("3001: 2026-03-01 00:50:01 INFO {FATAL}\n"))
        .stdout_has("ERROR metrics push * failed: connection refused (500 times, 00:00:10 to 01:23:20)")
        .stdout_has("\n1: 2026-03-01 00:00:01")
        .stdout_has("\n5000: 2026-03-01 01:23:20")
        .stderr_has("condensed 5,000 lines");
    assert!(estimate(&outcome.stdout) < 600, "padded: {}", outcome.stdout);
}

#[test]
fn one_odd_value_in_a_common_line_is_quoted() {
    for odd in
        ["status=500 state=healthy took 7", "status=200 state=amber took 7", "status=200 state=healthy took 61000"]
    {
        digest(&[], log_with(&format!("INFO request 5f3a {odd} ms")))
            .stdout_has(&format!("00:50:01 INFO request 5f3a {odd}"));
    }
}

#[test]
fn the_first_line_of_a_flood_is_quoted() {
    let input =
        log(5000, |number| (number > 4000 && number % 2 == 1).then(|| stamped(number, "WARN queue is backing up")));
    digest(&[], input).stdout_has("4001: 2026-03-01 01:06:41 WARN queue is backing up (first of 500 such lines");
}

#[test]
fn a_setting_is_shown_before_and_after_it_changed() {
    let setting = |number, size| Some(stamped(number, &format!("INFO loaded settings pool_size={size}")));
    let input = log(5000, |number| match number {
        20 => setting(number, 100),
        3001 => setting(number, 2),
        _ => None,
    });
    digest(&[], input).stdout_has("pool_size=100").stdout_has("pool_size=2");
}

#[test]
fn an_ordinary_line_is_kept_when_the_question_names_its_id() {
    let input = log_with("INFO request 77c0ffee12 status=200 state=healthy took 7 ms");
    digest(&[], &input).stdout_lacks("77c0ffee12");
    digest(&["-q", "What became of 77c0ffee12?"], &input).stdout_has("00:50:01 INFO request 77c0ffee12");
}

#[test]
fn the_fatal_line_survives_when_every_line_is_random_words() {
    let word =
        |seed: usize| (0..4 + seed % 5).map(|at| char::from(b'a' + (noise(seed + at) % 26) as u8)).collect::<String>();
    for vocabulary in [300, usize::MAX] {
        let salad = |number: usize| {
            (0..8).map(|at| word(noise(noise(number * 8 + at) % vocabulary))).collect::<Vec<_>>().join(" ")
        };
        let input =
            lines(30_000, |number| stamped(number, &if number == 12_000 { FATAL.into() } else { salad(number) }));
        digest(&[], input).stdout_has(&format!("12000: 2026-03-01 03:20:00 {FATAL}"));
    }
}

#[test]
fn stack_traces_stay_whole() {
    let traces = [
        "java.lang.IllegalStateException: ledger closed\n\tat shop.Ledger.post(Ledger.java:41)\n\tat shop.Api.pay(Api.java:9)\n\
         Caused by: java.io.IOException: stale handle\n\tat shop.Disk.write(Disk.java:7)\n\t... 2 more",
        "Traceback (most recent call last):\n  File \"app.py\", line 9, in main\n    pay()\n  File \"pay.py\", line 2, in pay\n    \
         rates[code]\nKeyError: 'CHF'",
        "panic: assignment to entry in nil map\n\ngoroutine 7 [running]:\nmain.record(0xc000012345)\n\t/src/record.go:12 +0x1d\n\
         main.main()\n\t/src/main.go:5 +0x2a",
        "thread 'main' panicked at src/pay.rs:4:9:\nattempt to divide by zero\nstack backtrace:\n   0: shop::pay\n             \
         at ./src/pay.rs:4:9\n   1: shop::main",
        "TypeError: cart.total is not a function\n    at pay (/app/pay.js:3:8)\n    at next (/app/router.js:7:1)\n    \
         at run (/app/main.js:1:1)\n    at boot (/app/boot.js:2:2)",
    ];
    for trace in traces {
        let quoted = (3001..).zip(trace.lines()).filter(|(_, line)| !line.is_empty());
        let expected: String = quoted.map(|(number, line)| format!("{number}: {line}\n")).collect();
        digest(&[], log(5000, |number| (number == 3001).then(|| trace.to_owned()))).stdout_has(&expected);
    }
}

#[test]
fn a_repeated_stack_trace_is_shown_once_with_its_count() {
    let trace = "java.net.ConnectException: refused\n\tat shop.Metrics.push(Metrics.java:3)";
    let outcome = digest(&[], log(5000, |number| (number % 50 == 7).then(|| trace.to_owned())));
    assert_eq!(outcome.stdout_has("this trace occurs 100 times").stdout.matches("Metrics.java").count(), 1);
}

#[test]
fn json_lines_keep_the_record_with_a_rare_message() {
    let record = |number| {
        let message = if number == 1700 { "lease handed elsewhere" } else { "served from cache" };
        format!(r#"{{"level":"info","service":"shop","region":"north","id":{},"msg":"{message}"}}"#, noise(number))
    };
    digest(&[], lines(3000, record)).stdout_has(&format!("1700: {}", record(1700))).stderr_has("of JSON lines");
}

#[test]
fn a_diff_names_every_file_and_a_large_one_does_not_crowd_out_the_rest() {
    let header = |name: &str| format!("diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n");
    let input = [
        header("big.rs") + "@@ -0,0 +1,3000 @@\n" + &lines(3000, |number| format!("+let value{number} = 1;")),
        header("schema.sql") + "@@ -1,2 +1,2 @@\n keep\n--- an old comment\n+create index by_date;\n",
        "diff --git a/old.md b/new.md\nrename from old.md\nrename to new.md\n".to_owned(),
    ];
    digest(&["--tokens", "300"], input.concat())
        .stdout_has("diff of 3 files, +3,001 -1")
        .stdout_has("File big.rs: +3,000 -0\n+let value1 = 1;")
        .stdout_has("File schema.sql: +1 -1\n--- an old comment\n+create index by_date;")
        .stdout_has("File new.md (renamed from old.md)");
}

#[test]
fn a_table_keeps_its_header_summaries_outliers_and_matching_rows() {
    let rows = lines(2000, |id| match id {
        700 => "700,\"Oslo, Norway\",9000".to_owned(),
        _ => format!("{id},{},{}", ["Lima", "Pune"][id % 2], 10 + id % 20),
    });
    digest(&["-q", "show order 1234"], format!("id,city,amount\n{rows}"))
        .stdout_has("table of 2,000 rows and 3 columns")
        .stdout_has("id,city,amount\n")
        .stdout_has("- city: Pune (1,000), Lima (999), Oslo, Norway (1)")
        .stdout_has("- amount: 10 to 9000, mean 24")
        .stdout_has("701: 700,\"Oslo, Norway\",9000")
        .stdout_has("1235: 1234,Lima,24");
}

#[test]
fn prose_keeps_headings_both_ends_and_the_passage_that_answers() {
    let input = lines(900, |number| match number {
        1 => "This lease is made between the parties below.".to_owned(),
        300 => "## Upkeep".to_owned(),
        555 => "The deposit is returned within thirty days.".to_owned(),
        556 => "A cheque goes to the last known address.".to_owned(),
        900 => "Signed in good faith.".to_owned(),
        _ if number % 3 == 2 => String::new(),
        _ => "The tenant keeps the garden tidy and the gutters clear.".to_owned(),
    });
    digest(&["--tokens", "800", "-q", "When do I get my deposit back?"], input)
        .stdout_has("1: This lease")
        .stdout_has("300: ## Upkeep")
        .stdout_has("555: The deposit is returned within thirty days.\n556: A cheque")
        .stdout_has("900: Signed");
}

#[test]
fn colours_progress_bars_and_bad_bytes_read_as_text() {
    let input = b"\x1b[1;31mred\x1b[0m\r\n10%\r50%\r100%\r\n\x1b]0;title\x07caf\xe9\n";
    digest(&[], input).stdout_is("red\n100%\ncaf\u{fffd}\n");
}

#[test]
fn utf_16_is_read_by_its_byte_order_mark() {
    let units = || "\u{feff}größe\r\n".encode_utf16();
    digest(&[], units().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).stdout_is("größe\n");
    digest(&[], units().flat_map(u16::to_be_bytes).collect::<Vec<_>>()).stdout_is("größe\n");
}

#[test]
fn binary_and_empty_input_are_named() {
    let bytes: Vec<u8> = (0..20_000).map(|at| noise(at) as u8).collect();
    digest(&[], bytes).stdout_is("[binary data, 20.0 kB, not shown]\n");
    digest(&[], "").stdout_is("").stderr_has("empty");
}

#[test]
fn a_log_with_a_hole_of_nul_bytes_is_still_text() {
    digest(&[], "\0".repeat(20_000) + &log_with(FATAL)).stdout_has(FATAL);
}

#[test]
fn a_message_in_the_middle_of_one_huge_line_is_found() {
    let filler = "tick 12 sent to peer 7; ".repeat(100_000);
    digest(&[], format!("{filler}{FATAL}; {filler}\nlast")).stdout_has(FATAL).stdout_has("\n2: last");
}

#[test]
fn a_missing_file_is_named_with_a_hint() {
    World::new().ods(&["digest", "gone.log"]).run().exits(1).stderr_has("cannot read gone.log").stderr_has("hint:");
}

#[test]
fn a_failing_reader_is_an_error_and_not_a_short_digest() {
    struct Failing;
    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("disk gone"))
        }
    }
    assert!(scan(b"a line\n".chain(Failing), "").is_err());
}

/// Input that opens like each kind, and goes on with fragments of all of them.
fn hostile_input() -> impl Strategy<Value = String> {
    let openings = vec!["", "diff --git a/x b/x\n", "--- a\n+++ b\n", "a,b\n", "{\"a\":1}\n"];
    let fragments = vec![
        "\n",
        "\n",
        "\n",
        " ",
        "\r",
        "\x1b[",
        "\x1b]",
        "\x08",
        "é",
        "数据",
        "1,2\n",
        "@@ -1,2 +1 @@",
        "+",
        "-",
        "\tat ",
        "# ",
        "panic: ",
        "Traceback (most recent call last)",
        "10:00:01",
        "Jan ",
        "word",
        "99999999999",
        "1e308,",
        "k=",
    ];
    let run = (prop::sample::select(fragments), prop_oneof![9 => Just(1), 1 => 1..200usize]);
    (prop::sample::select(openings), prop::collection::vec(run, 0..150)).prop_map(|(opening, runs)| {
        runs.into_iter().fold(opening.to_owned(), |text, (fragment, times)| text + &fragment.repeat(times))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_input_stays_within_any_budget_and_holds_no_control_characters(input in hostile_input(), tokens in 0..1200usize) {
        let text = condense(&input, "word 数据 10:00", tokens).text;
        prop_assert!(estimate(&text) <= tokens);
        prop_assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    }
}

#[test]
fn a_row_of_totals_is_not_added_to_a_tables_sum() {
    let rows: String = (1..=2000).map(|number| format!("item{number},{number}\n")).collect();
    let table = format!("name,amount\n{rows}Total,2001000\n");
    World::new().ods(&["digest"]).stdin(table).run().ok().stdout_has("2,000 rows").stdout_has("sum 2001000");
}

#[test]
fn the_cause_of_a_thin_flood_is_found_as_far_back_as_its_own_gaps_reach() {
    let line = |number: usize| match number {
        5000 => "I0516 13:00:00.1 1 release.go:4] deployed storefront replacing yesterday's".into(),
        5150.. if number.is_multiple_of(103) => "E0516 13:00:00.1 1 cart.go:9] basket shows nothing at all".into(),
        _ => format!("I0516 13:00:00.1 1 http.go:7] served request {number} in time"),
    };
    let log = (0..10_000).map(line).collect::<Vec<_>>().join("\n");
    digest(&["-q", "why?"], log).stdout_has("Likeliest cause, by timing:\n5001: ");
}
