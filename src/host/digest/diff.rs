//! Digests a unified diff: every file with its counts, then a fair share of each file's changes.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::lines::printable;
use super::page::{Line, Summary, clip, line_tokens};
use crate::host::tokens::estimate;
use crate::host::words::{counted, grouped};

const MAX_FILES: usize = 20_000;
const MAX_HELD_BYTES: usize = 16 << 20;
/// What a file may hold once the total above is reached, and before that.
const FILE_BYTES: (usize, usize) = (300, 256 << 10);
const MAX_PREAMBLE_LINES: usize = 12;
const GENERATED: [&str; 7] = [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".map", ".svg"];

#[derive(Default)]
pub struct Diff {
    /// What precedes the first file, such as a commit message.
    preamble: Vec<String>,
    files: Vec<File>,
    by_name: HashMap<String, usize>,
    current: usize,
    old_name: String,
    /// How many old and new lines the open hunk still has. Until then `--- x` is a removed line, not a header.
    remaining: (u64, u64),
    number: u64,
    held: usize,
}

#[derive(Default)]
struct File {
    name: String,
    status: String,
    added: u64,
    removed: u64,
    /// Each is a heading and its changed lines.
    hunks: Vec<Vec<String>>,
    held: usize,
}

impl Diff {
    pub fn recognises(sample: &[&[u8]]) -> bool {
        let opens = |lines: &[&[u8]]| {
            lines[0].starts_with(b"diff --git ") || lines[0].starts_with(b"--- ") && lines[1].starts_with(b"+++ ")
        };
        let is_commit = sample.first().is_some_and(|line| line.starts_with(b"commit ") || line.starts_with(b"From "));
        sample.windows(2).take(if is_commit { usize::MAX } else { 5 }).any(opens)
    }

    /// Returns whether the line is part of a file's diff.
    pub fn push(&mut self, line: Line) -> bool {
        let is_rest_of_line = std::mem::replace(&mut self.number, line.number) == line.number;
        if is_rest_of_line || self.remaining != (0, 0) && self.in_hunk(line.text) {
            return true;
        }
        self.remaining = (0, 0);
        let text = printable(line.text);
        if let Some(names) = text.strip_prefix("diff --git ") {
            let name = names.rsplit_once(" b/").or(names.rsplit_once(' ')).map_or(names, |(_, name)| name);
            self.open(path(name));
        } else if let Some(name) = text.strip_prefix("--- ") {
            self.old_name = path(name).to_owned();
        } else if let Some(name) = text.strip_prefix("+++ ") {
            let name = if path(name) == "/dev/null" { self.old_name.clone() } else { path(name).to_owned() };
            self.open(&name);
        } else if self.files.is_empty() {
            let has_room = self.preamble.len() < MAX_PREAMBLE_LINES && !text.trim().is_empty();
            self.preamble.extend(has_room.then_some(text));
        } else if let Some((ranges, context)) = text.strip_prefix("@@ -").and_then(|rest| rest.split_once(" @@")) {
            let length = |range: &str| range.split_once(',').map_or(1, |(_, length)| length.parse().unwrap_or(0));
            self.remaining = ranges.split_once(" +").map_or((0, 0), |(old, new)| (length(old), length(new)));
            self.hold(format!("@@{context}"), true);
        } else if text.starts_with("rename from ") {
            self.files[self.current].status = format!(" ({})", text.replacen("rename", "renamed", 1));
        } else {
            let statuses = [
                ("new file", "new"),
                ("deleted file", "deleted"),
                ("Binary files", "binary"),
                ("new mode", "mode changed"),
            ];
            let Some((_, status)) = statuses.iter().find(|(start, _)| text.starts_with(start)) else { return false };
            self.files[self.current].status = format!(" ({status})");
        }
        true
    }

    fn in_hunk(&mut self, text: &[u8]) -> bool {
        let (old, new) = match text.first() {
            Some(b'+') => (0, 1),
            Some(b'-') => (1, 0),
            Some(b' ') | None => (1, 1),
            Some(b'\\') => (0, 0),
            _ => return false,
        };
        self.remaining = (self.remaining.0.saturating_sub(old), self.remaining.1.saturating_sub(new));
        if old != new {
            let file = &mut self.files[self.current];
            file.added += new;
            file.removed += old;
            if text[1..].chars().any(char::is_alphanumeric) {
                self.hold(format!("{}{}", char::from(text[0]), printable(text[1..].trim_ascii())), false);
            }
        }
        true
    }

    fn open(&mut self, name: &str) {
        let name =
            if self.files.len() < MAX_FILES { &name[..name.floor_char_boundary(300)] } else { "(further files)" };
        self.current = *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.files.push(File { name: name.to_owned(), ..File::default() });
            self.files.len() - 1
        });
    }

    fn hold(&mut self, line: String, opens_hunk: bool) {
        let file = &mut self.files[self.current];
        if file.held < if self.held > MAX_HELD_BYTES { FILE_BYTES.0 } else { FILE_BYTES.1 } {
            let line = line[..line.floor_char_boundary(400)].to_owned();
            file.held += line.len() + 64;
            self.held += line.len() + 64;
            match file.hunks.last_mut() {
                Some(hunk) if !opens_hunk => hunk.push(line),
                _ => file.hunks.push(vec![line]),
            }
        }
    }

    pub fn render(&self, budget: usize) -> Summary {
        let mut left = budget;
        let mut afford = |line: &str, reserve: usize| {
            let cost = estimate(line);
            let fits = cost + reserve <= left;
            left -= if fits { cost } else { 0 };
            fits
        };
        let all = || self.files.iter();
        let mut text =
            format!("Digest of a diff of {}, {}.\n", counted(self.files.len() as u64, "file"), totals(all()));
        if !afford(&text, 0) {
            text.clear();
        }
        let preamble = self.preamble.iter().map(|line| format!("{line}\n"));
        text.extend(preamble.filter(|line| afford(line, budget * 4 / 5)));

        // When not every name fits, the largest changes are named.
        let mut by_size: Vec<_> = (0..self.files.len()).collect();
        by_size.sort_by_key(|&at| std::cmp::Reverse(self.files[at].added + self.files[at].removed));
        let rest = |named: usize| {
            let files = by_size[named..].iter().map(|&at| &self.files[at]);
            format!("and {}, {}\n", counted(files.len() as u64, "more file"), totals(files))
        };
        let reserve = estimate(&rest(0));
        let named = by_size.iter().take_while(|&&at| afford(&self.files[at].heading(), reserve)).count();
        let closing = Some(rest(named)).filter(|rest| named < by_size.len() && afford(rest, 0));
        by_size.truncate(named);

        // Files take turns, a line each, so a large one cannot crowd out the others.
        let mut turns: Vec<_> = by_size.iter().map(|&at| (at, self.files[at].by_importance().into_iter())).collect();
        let mut shown = Vec::new();
        while !turns.is_empty() {
            turns.retain_mut(|(file, lines)| {
                let Some((hunk, at)) = lines.next() else { return false };
                let line = clip(&self.files[*file].hunks[hunk][at], 0, line_tokens(budget) / 3) + "\n";
                let fits = afford(&line, 0);
                shown.extend(fits.then_some((*file, Some((hunk, at)), line)));
                fits
            });
        }
        let kept = format!("{} and {}", counted(named as u64, "file name"), counted(shown.len() as u64, "line"));
        shown.extend(by_size.iter().map(|&at| (at, None, self.files[at].heading())));
        shown.sort();
        text.extend(shown.into_iter().map(|(_, _, line)| line).chain(closing));
        Summary { text, kept }
    }
}

impl File {
    fn heading(&self) -> String {
        format!("File {}{}: {}\n", self.name, self.status, totals(std::iter::once(self)))
    }

    /// Hunks take turns of a few lines, and within one so do removed and added lines.
    fn by_importance(&self) -> Vec<(usize, usize)> {
        if GENERATED.iter().any(|ending| self.name.ends_with(ending)) {
            return Vec::new();
        }
        let mut ranked = Vec::new();
        for (hunk, lines) in self.hunks.iter().enumerate() {
            let mut seen = [0, 0];
            for (at, line) in lines.iter().enumerate().skip(1) {
                let side = &mut seen[usize::from(line.starts_with('+'))];
                ranked.push((*side / 3, hunk, *side, at));
                *side += 1;
            }
            ranked.extend((lines.len() > 1 && (hunk > 0 || lines[0] != "@@")).then_some((0, hunk, 1, 0)));
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, hunk, _, at)| (hunk, at)).collect()
    }
}

fn totals<'a>(files: impl Iterator<Item = &'a File>) -> String {
    let (added, removed) = files.fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
    format!("+{} -{}", grouped(added), grouped(removed))
}

/// A header's file name, without git's quotes and prefix or diff's time stamp.
fn path(name: &str) -> &str {
    let name = name.split('\t').next().unwrap_or(name).trim_matches('"');
    name.strip_prefix("a/").or(name.strip_prefix("b/")).unwrap_or(name)
}
