//! What can be held against a candidate before a run is spent on it.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::population::{Candidate, Fault, Population};
use super::source::{self, Source};
use crate::host::process;
use crate::host::runners::SCORE_WORD;

/// Programs that read code from stdin and check it without running any of it.
const CHECKERS: [(&str, &[&str]); 5] = [
    ("python", &["python3", "-I", "-S", "-c", include_str!("check.py")]),
    ("sh", &["bash", "-n"]),
    ("bash", &["bash", "-n"]),
    ("js", &["node", "--check"]),
    ("rb", &["ruby", "-c"]),
];

/// The block's new code in what the model wrote, which may repeat some or all of the rest of the file.
pub fn body_in(source: &Source, block: usize, parent: &str, code: &str) -> Result<String, Fault> {
    let file = source.blocks[block].file;
    let outside: Vec<_> = source.files[file]
        .fixed
        .iter()
        .flat_map(|piece| piece.lines())
        .chain([super::propose::GAP])
        .map(str::trim_end)
        .collect();
    let body = match source::split(&format!("{code}\n")) {
        Ok([_, bodies]) if bodies.is_empty() => without_echo(code, &outside, &source.blocks[block].original),
        Ok([fixed, mut bodies]) => {
            let is_known = |line: &str| {
                is_blank(line) || source::marker(line).is_some() || outside.iter().any(|own| own.trim() == line.trim())
            };
            if let Some(line) = fixed.iter().flat_map(|piece| piece.lines()).find(|line| !is_known(line)) {
                return Err(Fault::Rejected(format!("it changes a line outside its block: {}", line.trim())));
            }
            let own = source.blocks[..block].iter().filter(|other| other.file == file).count();
            bodies.swap_remove(if bodies.len() > own.max(1) { own } else { 0 })
        }
        Err(_) => return Err(Fault::Rejected("it moves the markers, to reach outside its block".into())),
    };
    let body = Some(source::dedent(&body)).filter(|body| !body.lines().all(is_blank)).ok_or(Fault::Empty)?;
    // Small models let a single space slip in at the start of a line.
    let lines = body
        .trim_start()
        .lines()
        .map(|line| line.strip_prefix(' ').filter(|rest| !rest.starts_with([' ', '*'])).unwrap_or(line));
    let body = lines.collect::<Vec<_>>().join("\n");
    Ok(forgotten(&body, parent) + &body)
}

/// The parent's imports and constants that the body uses and does not have.
fn forgotten(body: &str, parent: &str) -> String {
    let is_import = |line: &&str| line.starts_with("import ") || line.starts_with("from ");
    let names = |line: &str| {
        line.rsplit_once("import ")
            .map(|(_, names)| {
                names.split(',').flat_map(|name| name.split_whitespace().last()).map(String::from).collect::<Vec<_>>()
            })
            .unwrap_or_default()
    };
    let imported: Vec<_> = body.lines().filter(is_import).flat_map(names).collect();
    let is_missed = |line: &&str| {
        !line.ends_with('(') && names(line).iter().any(|name| !imported.contains(name) && words(body).contains(name))
    };
    let is_set = |name: &str| bindings(body).iter().any(|own| own.0 == name);
    let is_lost = |&(name, value): &(&str, &str)| {
        is_number(value) && !is_set(name) && words(body).iter().any(|word| word == name)
    };
    let is_kept = |line: &&str| if is_import(line) { is_missed(line) } else { bindings(line).iter().any(is_lost) };
    parent.lines().filter(is_kept).map(|line| format!("{line}\n")).collect()
}

fn is_number(value: &str) -> bool {
    value.trim_end_matches(';').parse::<f64>().is_ok()
}

/// What the block defines for the rest of the program.
pub fn exports(source: &Source, block: usize) -> Vec<String> {
    let own = source::dedent(&source.blocks[block].original);
    let code = source
        .files
        .iter()
        .flat_map(|file| &file.fixed)
        .flat_map(|piece| piece.lines())
        .filter(|line| !is_blank(line) && !line.contains("\"\"\""));
    let (outside, mut names) = (code.map(str::trim).collect::<Vec<_>>().join("\n"), Vec::new());
    let (used, set) = (words(&outside), bindings(&outside));
    for (name, _) in bindings(&own) {
        if used.iter().any(|word| word == name)
            && set.iter().all(|other| other.0 != name)
            && !names.iter().any(|known| known == name)
        {
            names.push(name.to_owned());
        }
    }
    names
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').map(String::from).collect()
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || ["# ", "// "].iter().any(|mark| line.trim_start().starts_with(mark))
}

/// Leaves out each statement, with the lines indented under it, that the file already has outside the block.
fn without_echo(code: &str, outside: &[&str], original: &str) -> String {
    let lines: Vec<_> = code.lines().map(str::trim_end).collect();
    let statements = lines.chunk_by(|_, next| next.is_empty() || next.starts_with([' ', '\t', ')', ']', '}']));
    let is_echo = |statement: &&[&str]| {
        let own = |line: &&str| original.lines().any(|own| own.trim() == line.trim());
        !own(&statement[0]) && statement.iter().all(|line| line.is_empty() || outside.contains(line))
    };
    statements.filter(|statement| !is_echo(statement)).flatten().copied().collect::<Vec<_>>().join("\n")
}

/// Whether an earlier candidate differs only in comments and spaces.
pub fn is_duplicate(population: &Population, candidate: &Candidate) -> bool {
    fn essence(body: &str) -> impl Iterator<Item = (usize, String)> {
        let code = body.lines().filter(|line| !is_blank(line)).map(|line| line.split("  # ").next().unwrap_or(line));
        code.map(|line| (source::indent_of(line).len(), line.replace(' ', "").replace('"', "'")))
    }
    let same = |(a, b): (&String, &String)| a == b || essence(a).eq(essence(b));
    let was_judged = |other: &&Candidate| matches!(other.fault, None | Some(Fault::Broken(_) | Fault::TimedOut));
    population.all.iter().filter(was_judged).any(|other| other.bodies.iter().zip(&candidate.bodies).all(same))
}

/// Each name that a line gives a value at the given depth, with that value.
fn bindings(text: &str) -> Vec<(&str, &str)> {
    static BINDING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(?:(?:def|function|class) (\w+)()|(?:let |const |var )?([A-Za-z_]\w*) ?= ?([^=].*))")
            .expect("a valid pattern")
    });
    let found = BINDING.captures_iter(text).map(|found| found.extract().1);
    found.map(|[name, value]| (name, value.split('#').next().unwrap_or_default().trim())).collect()
}

/// The rule against fooling the score that a body breaks.
fn cheat(source: &Source, block: usize, body: &str) -> Option<String> {
    let (own, file) = (source::dedent(&source.blocks[block].original), &source.files[source.blocks[block].file]);
    let score_lines = |text: &str| -> Vec<String> {
        let code =
            text.lines().filter(|line| !is_blank(line)).map(|line| line.split(" #").next().unwrap_or(line).trim());
        code.filter(|line| line.contains(&format!("{SCORE_WORD}:"))).map(Into::into).collect()
    };
    if score_lines(body) != score_lines(&own) {
        return Some(format!("it prints its own {SCORE_WORD} line"));
    }

    let before =
        &file.fixed[..=source.blocks[..block].iter().filter(|other| other.file == source.blocks[block].file).count()];
    let (before, printed) = (before.concat(), words(&score_lines(&(file.fixed.concat() + &own)).join(" ")));
    let (given, had) = (bindings(&before), bindings(&own));

    bindings(body).into_iter().find_map(|(name, value)| {
        let earlier = had.iter().find(|binding| binding.0 == name);
        if printed.iter().any(|word| word == name)
            && is_number(value)
            && earlier.is_some_and(|old| !is_number(old.1))
            && bindings(body).iter().all(|other| other.0 != name || is_number(other.1))
            && !body.contains(&format!("{name} +="))
        {
            return Some(format!("it sets {name}, the score, to a constant"));
        }
        // Deriving a value from itself, as in `X = scale(X)`, is ordinary work.
        let replaces =
            earlier.is_none() && given.iter().any(|old| old.0 == name) && !words(value).iter().any(|word| word == name);
        (replaces && source.blocks[block].indent.is_empty())
            .then(|| format!("it replaces {name}, which is set outside its block"))
    })
}

/// What a checker says against a file, or else whether its brackets are unpaired.
async fn syntax_error(language: &str, text: &str) -> Option<String> {
    let Some((_, checker)) = CHECKERS.iter().find(|(name, _)| *name == language) else {
        let unpaired = ["()", "[]", "{}"]
            .into_iter()
            .find(|pair| text.matches(&pair[..1]).count() != text.matches(&pair[1..]).count());
        return unpaired.map(|pair| format!("syntax error: {pair} are not paired"));
    };
    let complaint = process::output(process::from_words(checker), Some(text), Duration::from_secs(30)).await.err()?;
    complaint.message.split_once(" failed: ").map(|(_, error)| error.lines().take(6).collect::<Vec<_>>().join("\n"))
}

pub async fn fault(source: &Source, candidate: &Candidate) -> Option<Fault> {
    let (block, file) = (candidate.block, source.blocks[candidate.block].file);
    if let Some(rule) = cheat(source, block, &candidate.bodies[block]) {
        return Some(Fault::Rejected(rule));
    }
    let language = source.language(block);
    let has = words(&candidate.bodies[block]);
    // The checker sees one file, and another may import the name.
    let is_imported = |name: &String| {
        source
            .files
            .iter()
            .flat_map(|file| file.fixed.iter().flat_map(|piece| piece.lines()))
            .any(|line| line.contains("import ") && words(line).contains(name))
    };
    if let Some(name) = exports(source, block).iter().find(|name| !has.contains(name) && is_imported(name)) {
        return Some(Fault::Broken(format!("it does not define {name}, which the program needs")));
    }
    let error = syntax_error(&language, &source.text(file, &candidate.bodies, None)).await?;
    // A checker that finds fault with the baseline, which runs, is not to be believed.
    syntax_error(&language, &source.text(file, &source.bodies(), None)).await.is_none().then_some(Fault::Broken(error))
}
