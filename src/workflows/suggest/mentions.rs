//! What a task refers to: the files and folders that it names, however loosely, and the values that it gives.

use std::collections::BTreeMap;
use std::path::Path;

use super::examples::{SYNONYMS, stem};
use super::peek::Peek;
use crate::host::words::{has, is_filler};

const MOST_ENTRIES: usize = 3000;
const KINDS: [(&str, &str); 11] = [
    ("picture", "jpg"),
    ("photo", "jpg"),
    ("spreadsheet", "csv"),
    ("python", "py"),
    ("markdown", "md"),
    ("text", "txt"),
    ("javascript", "js"),
    ("shell", "sh"),
    ("rust", "rs"),
    ("jpeg", "jpg"),
    ("yml", "yaml"),
];
/// Words that a task uses whether or not something has that name.
const COMMON: &str =
    "file list count find show copy name line number size new all date time day user commit empty last first link word";

/// The word after one of these is text to look for or to write, unless it is one of `NOT_VALUES`.
const LEADS: &str = "containing mention mentions mentioning word contain contains replace branch tag author";
const NOT_VALUES: &str = "called named am has have exist only just ip url cpu ram utc iso json csv pid kb mb gb id head path raw print email over \
                          january february march april may june july august september october november december";

#[derive(Default)]
pub struct Mentions {
    /// The task's words, with a slot's name in place of each thing that it names.
    pub words: Vec<String>,
    pub slots: BTreeMap<&'static str, String>,
    /// Folders end in a slash.
    pub paths: Vec<String>,
    /// The first file's start.
    pub peek: Option<Peek>,
    /// Whether the task is about something in the first file, as "from" or "in" before its name shows.
    pub is_inside: bool,
}

/// Shallow ones first, and folders with a slash at the end.
pub fn entries(folder: &Path) -> Vec<String> {
    let (mut found, mut folders) = (Vec::new(), std::collections::VecDeque::from([String::new()]));
    while let Some(parent) = folders.pop_front() {
        let start = found.len();
        for entry in folder.join(&parent).read_dir().into_iter().flatten().flatten().take(MOST_ENTRIES - start) {
            let name = entry.file_name().into_string().ok().filter(|name| !name.contains(char::is_control));
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            found.extend(name.map(|name| format!("{parent}{name}{slash}")));
        }
        found[start..].sort_unstable();
        let is_own = |path: &&String| {
            path.ends_with('/')
                && !name_of(path).starts_with('.')
                && !crate::host::project::is_foreign(&folder.join(path))
        };
        folders.extend(
            found[start..]
                .iter()
                .filter(|_| found.len() < MOST_ENTRIES && parent.matches('/').count() < 3)
                .filter(is_own)
                .cloned(),
        );
    }
    found
}

fn name_of(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

pub fn quoted(path: &str) -> String {
    let safe = if path.starts_with('-') { format!("./{path}") } else { path.into() };
    shlex::try_quote(&safe).map_or(String::new(), Into::into)
}

/// Quoted text is one word, and keeps its quotes.
fn split(task: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), task.trim());
    while let Some(first) = rest.chars().next() {
        let closing = "\"'`".contains(first).then(|| rest[1..].find(first)).flatten().map(|at| at + 2);
        let (word, after) = rest.split_at(closing.or(rest.find(char::is_whitespace)).unwrap_or(rest.len()));
        let bare = word.trim_start_matches('(').trim_end_matches(['?', ',', '!', '.', ')', ':', ';']);
        words.extend(
            Some(if closing.is_some() { word } else { bare.trim_end_matches("'s") }).filter(|word| !word.is_empty()),
        );
        rest = after.trim_start();
    }
    words
}

/// "9 November 1989" and "Nov 9, 1989" as 1989-11-09.
fn with_iso_dates(task: &str) -> String {
    let (words, mut text, mut at): (Vec<_>, _, _) = (task.split(' ').collect(), Vec::new(), 0);
    while at < words.len() {
        let three = words.get(at..at + 3).map(|three| three.join(" ").replace([',', '?', '.'], ""));
        let read = |text: String| {
            ["%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y"]
                .iter()
                .find_map(|form| jiff::civil::Date::strptime(form, &text).ok())
        };
        let date = three.and_then(read);
        text.push(date.map_or(words[at].to_owned(), |date| date.to_string()));
        at += if date.is_some() { 3 } else { 1 };
    }
    text.join(" ")
}

fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\'', '`'])
}

/// The entry that the words at the start name, and how many of them do.
fn named<'a>(words: &[&str], before: &str, entries: &'a [String]) -> Option<(&'a str, usize)> {
    let word = unquoted(words[0]).trim_start_matches("./");
    let lower: Vec<_> = words.iter().take(4).map(|word| unquoted(word).to_lowercase()).collect();
    let next_is = |at: usize, kinds: &str| lower.get(at).is_some_and(|next| has(kinds, next));
    let is_pointed_at = ["the", "my", "our", "in", "under", "into", "inside", "from", "of", "to"].contains(&before);
    let fit = |path: &'a String| {
        let (name, is_folder) = (name_of(path), path.ends_with('/'));
        let size = name.split(' ').count();
        if (path.trim_end_matches('/') == word.trim_end_matches('/') || name == word)
            && (!is_folder || word.contains('/'))
            || size > 1 && words.get(..size).is_some_and(|start| start.join(" ") == name)
        {
            return Some((9, path.as_str(), if name == word { 1 } else { size }));
        }
        if is_filler(&lower[0]) {
            return None;
        }
        let name = name.to_lowercase();
        let (title, ending) =
            name.trim_start_matches('.').split_once('.').unwrap_or((name.trim_start_matches('.'), ""));
        let parts: Vec<_> = title.split(['_', '-', ' ']).collect();
        let said = parts.iter().zip(&lower).take_while(|(part, word)| stem(part) == stem(word)).count();
        let has_kind = said > 0
            && (ending.split('.').any(|part| next_is(said, part))
                || next_is(said, if is_folder { "folder directory dir" } else { "file script archive tarball list" }));
        let is_common =
            || COMMON.split(' ').chain(SYNONYMS.split_whitespace()).any(|common| stem(common) == stem(&lower[0]));
        let is_alone = said == parts.len()
            && (is_pointed_at && !next_is(said, "files") || is_folder && word != "log" && word != "test")
            && (said > 1 || !is_common())
            && !(is_folder && name.starts_with('.'));
        let exactness = usize::from(title == lower[0]) + usize::from(said == parts.len());
        (has_kind || is_alone)
            .then(|| (3 * usize::from(has_kind) + exactness + said, path.as_str(), said + usize::from(has_kind)))
    };
    // The first of the best is the shallowest.
    let best = entries.iter().rev().filter_map(fit).max_by_key(|found| found.0).map(|(_, path, count)| (path, count));
    best.or_else(|| {
        // "The csv" is the only file of its kind.
        if !has("the my this", before) || next_is(1, "files ones") {
            return None;
        }
        let endings = if has("config settings", &lower[0]) { "ini conf cfg toml yaml yml" } else { &lower[0] };
        let mut kin =
            entries.iter().filter(|path| path.rsplit_once('.').is_some_and(|(_, ending)| has(endings, ending)));
        let only = kin.next().filter(|_| kin.next().is_none())?;
        Some((only.as_str(), 1 + usize::from(next_is(1, "file"))))
    })
}

impl Mentions {
    /// `peek` gives the start of a file, if that may be read.
    pub fn of(task: &str, entries: &[String], peek: impl Fn(&str) -> Option<Peek>) -> Self {
        let task = with_iso_dates(task);
        let (words, mut found, mut at) = (split(&task), Self::default(), 0);
        let mut rest = Vec::new();
        while at < words.len() {
            let before = at.checked_sub(1).map_or(String::new(), |last| words[last].to_lowercase());
            let path = named(&words[at..], &before, entries)
                .filter(|_| !["called", "named"].contains(&before.as_str()) || words[at].contains('.'));
            if path.is_some_and(|(path, _)| !path.ends_with('/')) && !found.slots.contains_key("f") {
                found.is_inside = words[at.saturating_sub(2)..at].iter().any(|word| has("from in inside", word));
            }
            at += path.map_or(1, |(_, count)| count);
            match path {
                Some((path, _)) => found.add_path(path, &peek),
                None => {
                    rest.push((words[at - 1], before, words.get(at).map_or(String::new(), |next| next.to_lowercase())))
                }
            }
        }
        // Which of the other words are columns or keys is known only once the file is.
        for (word, before, after) in rest {
            found.add_word(word, &before, &after, entries);
        }
        if let Some((file, new)) = found.paths.first().zip(found.slots.get("new")) {
            let folder = Path::new(file).parent().filter(|_| !new.contains('/')).unwrap_or("".as_ref());
            found.slots.insert("beside", quoted(&folder.join(unquoted(new)).to_string_lossy()));
        }
        found
    }

    /// Fills the first of `slots` that is free.
    fn fill(&mut self, slots: &[&'static str], value: String) -> Option<usize> {
        let free = slots.iter().position(|slot| !self.slots.contains_key(slot))?;
        self.slots.insert(slots[free], value);
        self.words.push(format!("{{{}}}", slots[free]));
        Some(free)
    }

    fn add_path(&mut self, path: &str, peek: impl Fn(&str) -> Option<Peek>) {
        if self.paths.iter().any(|known| known == path) {
            return;
        }
        self.paths.push(path.into());
        if let Some(folder) = path.strip_suffix('/') {
            self.fill(&["d", "d2"], quoted(folder));
        } else if self.fill(&["f", "f2"], quoted(path)) == Some(0) {
            self.slots.insert("base", quoted(name_of(path)));
            self.peek = peek(path);
            let kinds = [
                ("tar", ".tar"),
                ("tar", ".tgz"),
                ("gz", ".gz"),
                ("zip", ".zip"),
                ("csv", ".csv"),
                ("json", ".json"),
                ("log", ".log"),
            ];
            kinds
                .iter()
                .find(|(_, ending)| path.to_lowercase().contains(ending))
                .map(|(slot, _)| self.fill(&[slot], quoted(path)));
            self.slots.extend(self.peek.as_ref().map(|peek| ("a", peek.list.clone())));
        }
    }

    fn add_word(&mut self, word: &str, before: &str, after: &str, entries: &[String]) {
        let (bare, lower) = (unquoted(word), unquoted(word).to_lowercase());

        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let spelt = "one two three four five six seven eight nine ten"
            .split(' ')
            .position(|number| number == lower)
            .filter(|at| *at > 0);
        let digits = lower.trim_end_matches(char::is_alphabetic);
        let ending = KINDS
            .iter()
            .find(|(kind, _)| *kind == lower || lower.strip_suffix('s') == Some(kind))
            .map_or(lower.trim_start_matches(['*', '.']), |(_, ending)| ending);
        let ending = [ending, ending.trim_end_matches('s')]
            .into_iter()
            .find(|ending| entries.iter().any(|path| path.ends_with(&format!(".{ending}"))));
        let is_plural_kind = |ending: &&str| {
            word.starts_with(['*', '.'])
                || lower.ends_with('s') && lower != *ending
                || ["files", "file", "scripts", "images", "code"].contains(&after)
        };
        let field = self
            .peek
            .as_ref()
            .and_then(|peek| peek.fields.iter().find(|field| stem(&field.name.to_lowercase()) == stem(&lower)))
            .cloned();
        let is_known = || {
            is_filler(&lower)
                || NOT_VALUES
                    .split(' ')
                    .chain(COMMON.split(' '))
                    .chain(SYNONYMS.split_whitespace())
                    .any(|own| stem(own) == stem(&lower))
        };
        let follows_field = self.slots.get("k2").or(self.slots.get("k")).is_some_and(|name| name == before)
            && self.words.last().is_some_and(|last| last.starts_with("{k"));
        let is_name = !bare.contains(['.', '/'])
            && (bare.contains('_')
                || bare.starts_with(char::is_uppercase) && !before.is_empty() && !bare.contains(['-', ':']));
        let is_text = word != bare || !is_known() && (is_name || follows_field || has(LEADS, before));
        if let Some(field) = field.filter(|field| self.slots.get("k") != Some(&field.name)) {
            if let Some(nth) = self.fill(&["k", "k2"], field.name) {
                self.slots.extend([["c", "p", "i"], ["c2", "p2", "i2"]][nth].into_iter().zip([
                    field.column.to_string(),
                    field.path,
                    field.within,
                ]));
            }
        } else if lower.len() == 10 && lower.split('-').filter(|part| is_digits(part)).count() == 3 {
            self.fill(&["date", "date2"], lower);
        } else if is_digits(digits) || spelt.is_some() {
            self.fill(&["n", "n2"], spelt.map_or(digits.into(), |at| (at + 1).to_string()));
            self.words.extend(spelt.is_none().then(|| lower[digits.len()..].to_owned()));
        } else if self.slots.contains_key("e") && word.starts_with(['*', '.']) && has("to in with", before) {
            self.fill(&["e2"], quoted(lower.trim_start_matches(['*', '.'])));
        } else if let Some(ending) = ending.filter(is_plural_kind) {
            self.fill(&["e"], ending.into());
        } else if ["called", "named"].contains(&before)
            || (has("as into", before) || has("in to", before) && self.words.iter().any(|word| has("move put", word)))
                && after.is_empty()
                && !is_known()
                && !bare.contains('-')
            || bare.trim_start_matches('.').contains(['.', '/'])
                && bare.starts_with(char::is_alphabetic)
                && word == bare
                && !is_text
        {
            self.fill(&["new"], quoted(bare.trim_end_matches('/')));
        } else if is_text && !bare.contains('\'') || before == "with" && self.slots.contains_key("w") {
            self.fill(&["w", "w2"], bare.into());
        } else {
            self.words.extend(lower.split(|c: char| !c.is_alphanumeric()).map(String::from));
        }
    }
}
