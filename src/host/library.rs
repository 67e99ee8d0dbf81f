//! Markdown slash commands and skills: built in, the user's, and a trusted project's. A later one hides an earlier.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::contract::{Context, Error, Result};

const LARGEST: u64 = 1 << 20;

macro_rules! built_in {
    ($($name:literal => $path:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../commands/", $path)))),*] };
}

const COMMANDS: [(&str, &str); 4] = built_in!["commit" => "commit.md", "review" => "review.md", "standup" => "standup.md", "summarise" => "summarise.md"];
const SKILLS: [(&str, &str); 7] = built_in![
    "data::explore" => "skills/data/explore.md",
    "data::modelling" => "skills/data/modelling.md",
    "data::statistics" => "skills/data/statistics.md",
    "data::timeseries" => "skills/data/timeseries.md",
    "git::rescue" => "skills/git/rescue.md",
    "logs::triage" => "skills/logs/triage.md",
    "shell::scripting" => "skills/shell/scripting.md",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    Commands,
    Skills,
}

/// Nothing is read until it is asked for.
#[derive(Clone)]
pub struct Library {
    /// Each may have `commands/` and `skills/` in it.
    pub folders: Vec<PathBuf>,
}

#[derive(Clone)]
pub enum Source {
    BuiltIn(&'static str),
    File(PathBuf),
}

pub struct Page {
    pub description: String,
    /// A command whose output is the input, when none is piped in.
    pub run: Option<String>,
    pub body: String,
}

impl Library {
    /// `a/b.md` and `a/b/SKILL.md` are both named `a::b`.
    pub fn list(&self, shelf: Shelf) -> BTreeMap<String, Source> {
        let (built_in, folder) =
            if shelf == Shelf::Commands { (&COMMANDS[..], "commands") } else { (&SKILLS[..], "skills") };
        let mut found = built_in.iter().map(|(name, text)| ((*name).to_owned(), Source::BuiltIn(text))).collect();
        self.folders.iter().for_each(|top| collect(&top.join(folder), "", &mut found));
        found
    }

    /// A command, or else a skill.
    pub fn find(&self, name: &str) -> Option<(Shelf, Source)> {
        [Shelf::Commands, Shelf::Skills].into_iter().find_map(|shelf| Some((shelf, self.list(shelf).remove(name)?)))
    }
}

fn collect(folder: &Path, domain: &str, found: &mut BTreeMap<String, Source>) {
    for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Some(name) = path.file_name().and_then(|name| name.to_str()).filter(|name| !name.starts_with('.')) else {
            continue;
        };
        let name = name.replace(' ', "-");
        let stem = name.strip_suffix(".md").or(name.strip_suffix(".MD"));
        match (stem, path.join("SKILL.md")) {
            (Some(stem), _) if path.is_file() => _ = found.insert(format!("{domain}{stem}"), Source::File(path)),
            (_, skill) if skill.is_file() => _ = found.insert(format!("{domain}{name}"), Source::File(skill)),
            _ if domain.matches("::").count() < 2 => collect(&path, &format!("{domain}{name}::"), found),
            _ => {}
        }
    }
}

impl Source {
    pub fn load(&self) -> Result<Page> {
        let path = match self {
            Self::BuiltIn(text) => return Ok(Page::parse(text)),
            Self::File(path) => path,
        };
        let (file, mut bytes) = (super::files::open(path)?, Vec::new());
        if file.metadata()?.len() > LARGEST {
            return Err(Error::new(format!("{} is over 1 MB", path.display()))
                .hint("shorten it; for documents, use \"ods knowledge add\""));
        }
        encoding_rs_io::DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .build(file)
            .read_to_end(&mut bytes)
            .context(path.display())?;
        let mut page = Page::parse(&String::from_utf8_lossy(&bytes));
        if let Some(folder) = path.parent().filter(|_| path.ends_with("SKILL.md")) {
            page.body += &format!("\n(Files that this names are in {}.)", folder.display());
        }
        Ok(page)
    }
}

impl Page {
    /// Of the front matter, only `description` and `run` are read.
    fn parse(text: &str) -> Self {
        let text = text.replace("\r\n", "\n");
        let split = text.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
        let (head, body) = split.unwrap_or(("", &text));
        let field = |key: &str| {
            let mut lines = head.lines().skip_while(|line| {
                !line.split_once(':').is_some_and(|(name, _)| name.trim_end().eq_ignore_ascii_case(key))
            });
            let first = lines.next()?.split_once(':')?.1.trim();
            // A description is shown on one line, while each line of a script is a command.
            let separator = if key == "run" && first.starts_with('|') { "\n" } else { " " };
            let value = Some(first)
                .filter(|first| ![">", ">-", "|", "|-", ""].contains(first))
                .into_iter()
                .chain(lines.take_while(|line| line.starts_with(' ') || line.is_empty()).map(str::trim))
                .filter(|line| !line.is_empty())
                .collect::<Vec<_>>()
                .join(separator);
            let unquoted = ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
            Some(unquoted.unwrap_or(&value).to_owned())
        };
        let body = body.trim().to_owned();
        let first_line = || body.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']).to_owned();
        Self { description: field("description").unwrap_or_else(first_line), run: field("run"), body }
    }

    /// The body with `$ARGS` and `$1` to `$9` filled in. If it has none of them, the arguments follow it.
    pub fn expand(&self, arguments: &str) -> String {
        let words = shlex::split(&arguments.replace('#', "\u{e000}"))
            .unwrap_or_else(|| arguments.split_whitespace().map(String::from).collect());
        let (mut parts, mut used) = (self.body.split('$'), false);
        let mut text = parts.next().unwrap_or_default().to_owned();
        // One pass, so that a `$1` among the arguments stays as it is.
        for part in parts {
            let all =
                part.strip_prefix("ARGUMENTS").or(part.strip_prefix("ARGS")).map(|rest| (arguments.to_owned(), rest));
            let one = || match part.as_bytes() {
                [digit @ b'1'..=b'9', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_digit) => Some((
                    words.get(usize::from(digit - b'1')).map(|word| word.replace('\u{e000}', "#")).unwrap_or_default(),
                    &part[1..],
                )),
                _ => None,
            };
            let filled = all.or_else(one);
            used |= filled.is_some();
            let (value, rest) = filled.unwrap_or(("$".into(), part));
            text.extend([value.as_str(), rest]);
        }
        if used { text } else { format!("{text}\n{arguments}") }.trim_end().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn arguments_arrive_unchanged_whatever_the_front_matter(head in "([a-z]{1,4}: ?[ \"'>|a-zé]{0,6}\n){1,3}", arguments in "[$1A'\"#é ]{0,12}") {
            let page = Page::parse(&format!("---\n{head}---\nsay <$ARGS> for $50"));
            prop_assert_eq!(page.expand(&arguments), format!("say <{arguments}> for $50"));
        }
    }
}
