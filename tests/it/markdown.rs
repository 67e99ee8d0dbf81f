//! Streamed Markdown, as it ends up on the screen.

use ods::ui::markdown::{Renderer, highlight};
use ods::ui::text::{clip, escape, width};
use ods::ui::theme::Theme;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const TABLE: &str = "\
| Command | Use | Size |
|---|:-:|--:|
| `ps ax | wc` | counts the processes that are running now | 12 |
| du | 磁盘用量 | 3 |
";

fn stream<'a>(pieces: impl IntoIterator<Item = &'a str>, theme: Theme, columns: usize) -> String {
    let mut renderer = Renderer::new(theme);
    let out: String = pieces.into_iter().map(|piece| renderer.push(piece, columns)).collect();
    out + &renderer.finish(columns)
}

fn plain(text: &str, columns: usize) -> String {
    stream([text], Theme::plain(), columns)
}

fn styled(text: &str) -> String {
    stream([text], Theme::default(), 80)
}

fn unstyled(text: &str) -> String {
    static STYLE: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new("\x1b\\[[0-9;]*m").unwrap());
    STYLE.replace_all(text, "").into_owned()
}

#[test]
fn prose_appears_word_by_word_and_only_an_open_span_waits() {
    let mut renderer = Renderer::new(Theme::plain());
    let steps = [
        ("- The di", "• The"),
        ("sk is **nearly ", " disk is"),
        ("full** of *.log ", " nearly full of *.log"),
        ("[1] ~/a 2 * 3 ", " [1] ~/a 2 * 3"),
        ("磁盘满", " 磁盘"),
    ];
    for (piece, shown) in steps {
        assert_eq!(renderer.push(piece, 80), shown);
    }
    assert_eq!(renderer.finish(80), "满\n");
    assert_eq!(renderer.finish(80), "");
}

#[test]
fn a_span_that_never_closes_is_shown_as_written_before_the_line_ends() {
    let shown = Renderer::new(Theme::plain()).push(&format!("**open {}", "word ".repeat(80)), 1000);
    assert_eq!(shown, format!("**open{}", " word".repeat(80)));
}

#[test]
fn shell_and_code_that_look_like_markup_stay_as_written() {
    for text in [
        "snake_case_name and __init__.py and _private",
        "rm *.log *.tmp or *.c,*.h or **/*.rs or src/**/a/**/b or logs/*/old/*",
        "2 * 3 * 4 and 2*3*4 and 2**3**4",
        r#"find . -name "*foo*" -exec rm {} \; and *test*.py"#,
        r"cp ~/a ~/b~ <file> C:\Users\me \\host\share a\\\\b \\ a && b",
        "handlers[0](event) and [ -f x ] and .*foo.*",
        "#!/bin/sh",
        ">= 3",
        "+ added",
        r"find -name \*.log",
        "42.",
        "| not a table",
    ] {
        assert_eq!(unstyled(&styled(text)), format!("{text}\n"));
    }
}

#[test]
fn spans_get_their_styles_and_links_show_their_address() {
    let theme = Theme::default();
    for (text, style) in [
        ("**a**", theme.strong),
        ("*a*", theme.emphasis),
        ("_a_", theme.emphasis),
        ("***a***", theme.strong.italic()),
        ("~~a~~", theme.strike),
        ("`a`", theme.code),
        ("## a", theme.heading),
    ] {
        assert_eq!(styled(text), format!("{}\n", style.paint("a")));
    }
    assert_eq!(plain("**注意：**请看 **/etc/hosts** \\*a\\*", 80), "注意：请看 /etc/hosts *a*\n");
    assert_eq!(
        plain("[the docs](http://a.test/x_y) <http://b.test>", 80),
        "the docs (http://a.test/x_y) http://b.test\n"
    );
}

#[test]
fn lists_and_quotes_wrap_with_hanging_indents() {
    let text = "\
1. one two three four five
  - six seven eight nine
- [x] ten eleven twelve\r


> run it as `ls -l -a` now
>
> - b
---";
    let shown = "\
1. one two three
   four five
   ◦ six seven eight
     nine
[x] ten eleven
    twelve

│ run it as
│ `ls -l -a` now
│
│ ◦ b
────────────────────
";
    assert_eq!(plain(text, 20), shown);
}

#[test]
fn wide_characters_wrap_by_columns_and_punctuation_never_starts_a_line() {
    assert_eq!(plain("磁盘已经满了，请清理。", 12), "磁盘已经满\n了，请清理。\n");
    assert_eq!(plain("👩‍💻👩‍💻 e\u{301}e\u{301} x", 7), "👩‍💻👩‍💻 e\u{301}e\u{301}\nx\n");
}

#[test]
fn code_is_highlighted_and_can_be_copied_even_from_a_list() {
    let code = format!("cat <<EOF\n\t**{}**\n\nEOF\necho \"hi\" # done\n{}", "long ".repeat(30), "y".repeat(20_000));
    let indented: String = code.lines().map(|line| format!("   {line}\n")).collect();
    let shown = styled(&format!("1. Run:\n   ```sh\n{indented}   ```\n2. Wait"));
    assert_eq!(unstyled(&shown), format!("1. Run:\n\n{code}\n\n2. Wait\n"));
    assert!(shown.contains(&Theme::default().string.paint("\"hi\"").to_string()));
    assert_eq!(unstyled(&highlight(&code, "bash", Theme::default())), code);
    assert_eq!(highlight("ls \x1b", "bash", Theme::plain()), "ls ␛");
}

#[test]
fn a_table_fits_wraps_or_becomes_records_as_the_window_narrows() {
    let wide = "\
Command      │                    Use                    │ Size
─────────────┼───────────────────────────────────────────┼─────
`ps ax | wc` │ counts the processes that are running now │   12
du           │                 磁盘用量                  │    3
";
    let wrapped = "\
Command      │        Use         │ Size
─────────────┼────────────────────┼─────
`ps ax | wc` │     counts the     │   12
             │ processes that are │
             │    running now     │
─────────────┼────────────────────┼─────
du           │      磁盘用量      │    3
";
    assert_eq!(plain(TABLE, 200), wide);
    assert_eq!(plain(TABLE, 80), wide);
    assert_eq!(plain(TABLE, 40), wrapped);
    assert!(plain(TABLE, 20).ends_with("Size: 12\n\nCommand: du\nUse: 磁盘用量\nSize: 3\n"));
}

#[test]
fn a_very_long_table_is_drawn_in_parts_and_keeps_every_row() {
    let mut renderer = Renderer::new(Theme::plain());
    let early = renderer.push(&format!("| h |\n|-|\n{}", "| row |\n".repeat(500)), 80);
    assert_eq!(early.matches("row").count(), 400);
    assert_eq!(renderer.finish(80).matches("row").count(), 100);
}

#[test]
fn hidden_characters_are_named_and_real_joiners_stay() {
    assert_eq!(escape("a\x1b[2J\r\x07\x7f\u{9b}\n\t"), "a␛[2J␍␇␡<U+009B>\n\t");
    assert_eq!(escape("r\u{200d}m \u{202e}1\u{fe0f}\u{e0041}"), "r<U+200D>m <U+202E>1<U+FE0F><U+E0041>");
    for text in
        ["👩‍💻 ❤️‍🔥 1️⃣", "می\u{200c}خواهم", "क्\u{200d}ष", "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}"]
    {
        assert_eq!(escape(text), text);
        assert_eq!(plain(text, 80), format!("{text}\n"));
    }
    assert_eq!(plain("&#27;[2J [a](&#7;)", 80), "␛[2J a (␇)\n");
}

#[test]
fn clipping_keeps_whole_characters_and_marks_what_is_missing() {
    assert_eq!(clip("磁盘已满", 8), "磁盘已满");
    assert_eq!(clip("磁盘已满", 6), "磁盘…");
    assert_eq!(clip("👩‍💻👩‍💻", 3), "👩‍💻…");
    assert_eq!(clip("ls\nrm x", 80), "ls…");
    assert_eq!(clip("ls", 0), "");
}

/// Markup in any order. It has no `W`, so that words made with one can be told apart.
fn markup() -> impl Strategy<Value = String> {
    let pieces = "\n,\n,\n,\n\n,\r\n,\r, , , ,    ,\t,*,**,_,__,~~,`,\n```\n,\n```sh\n,- ,1. ,> ,# ,- [x] ,---,|,\n| ,\
                  \n|a|b|\n|-|-|\n|,[,],](,),![,<,>,<br>,\\,\",&#27;,&#10;,&amp;,\x1b[2J,\u{9b},\u{202e},\0,磁,。,👩‍💻,\u{301},a";
    select(pieces.split(',').collect::<Vec<_>>()).prop_map(str::to_owned)
}

fn pieces() -> impl Strategy<Value = Vec<String>> {
    let long = (markup(), 1..3000_usize).prop_map(|(piece, times)| piece.repeat(times));
    prop::collection::vec(prop_oneof![400 => markup(), 40 => any::<char>().prop_map(String::from), 1 => long], 0..60)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_chunking_gives_the_same_output(pieces in pieces(), columns in 0..100_usize) {
        let text = pieces.concat();
        let whole = stream([text.as_str()], Theme::default(), columns);
        prop_assert_eq!(&stream(pieces.iter().map(String::as_str), Theme::default(), columns), &whole);
        prop_assert_eq!(&stream(text.split_inclusive(|_| true), Theme::default(), columns), &whole);
        prop_assert!(whole.is_empty() || whole.ends_with('\n'));
    }

    #[test]
    fn no_control_character_gets_through(pieces in pieces(), columns in 0..100_usize) {
        let is_control = |c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{202e}';
        let text = pieces.concat();
        prop_assert!(!plain(&text, columns).contains(is_control));
        prop_assert!(!unstyled(&styled(&text)).contains(is_control));
        let clipped = clip(&text, columns);
        prop_assert!(!clipped.contains(is_control) && width(&clipped) <= columns);
    }

    #[test]
    fn no_word_is_lost(gaps in prop::collection::vec(prop::collection::vec(markup(), 0..4), 0..40), columns in 1..100_usize) {
        let text: String = gaps.iter().enumerate().map(|(index, gap)| format!("{}W{index}w", gap.concat())).collect();
        let shown = plain(&text, columns);
        // What follows an opening fence names a language, and is not shown.
        let fences: String = text.lines().filter(|line| line.contains("```") || line.contains("~~~")).collect();
        for word in (0..gaps.len()).map(|index| format!("W{index}w")) {
            prop_assert!(shown.contains(&word) || fences.contains(&word), "{word} of {text:?} is not in {shown:?}");
        }
    }

    #[test]
    fn short_words_never_pass_the_right_edge(
        start in select(&["", "- ", "> 10. ", "# ", "|a|b|\n|-|-|\n|c|"][..]),
        words in prop::collection::vec(select(&["a ", "word ", "**b c** ", "`x y` ", "磁盘", "满。", "👩‍💻 ", "e\u{301} "][..]), 0..80),
        columns in 20..100_usize,
    ) {
        let shown = unstyled(&stream([start].into_iter().chain(words), Theme::default(), columns));
        prop_assert!(shown.lines().all(|line| width(line) <= columns), "{shown}");
    }
}
