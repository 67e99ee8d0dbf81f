//! Which files an order to edit is about.

use super::plan::{Intent, Step};
use crate::host::files::TextFile;
use crate::host::rank::stem;
use crate::host::words::{self, says};
use crate::workflows::suggest::Place;

const MOST_READ: usize = 300;
const LARGEST_READ: u64 = 256 << 10;
const MOST_EDITED: usize = 5;
/// With one of these, an order is about files themselves or about git, not about what a file says.
const OUTWARD: &str = "commit branch tag stage git repo executable permission permissions extension symlink writable";
const CONTAINERS: &str = "file files folder folders directory directories dir copy archive everything them those";

/// These point back to what was said before.
pub const POINTERS: &str = "ones those them";

pub struct Target {
    pub name: String,
    pub text: String,
}

/// What is looked for in a file: `get_user` and `db.example.com` whole, and other words by their stems.
pub fn terms(text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)).map(|word| word.trim_matches('.'));
    let words = words.filter(|word| word.len() > 2 && word.contains(char::is_alphabetic) && !words::is_filler(word));
    words.map(|word| if word.contains(['_', '.']) { word } else { stem(word) }.to_owned()).collect()
}

/// `focus` has the files last spoken of. Empty if the step is no edit, or if no file stands out.
pub fn targets(place: &Place, step: &Step, background: &str, focus: &[String]) -> Vec<Target> {
    if !matches!(step.intent, Intent::Edit | Intent::Either) {
        return Vec::new();
    }
    let unquoted = step.text.split('"').step_by(2).collect::<String>();
    let (object, whole) = (place.mentions(&step.object()), place.mentions(&step.text));
    let is_container = says(&step.object(), CONTAINERS) || !object.paths.is_empty() || object.slots.contains_key("e");
    // "Turn a.csv into b.json" leaves a.csv alone.
    if !object.paths.is_empty() && whole.slots.contains_key("new") && says(&step.text, "into as") {
        return Vec::new();
    }
    let is_new = step.verb() == "make" && says(&step.object(), "a an new");
    let is_edit = step.intent == Intent::Edit || !is_container && !is_new;
    if !is_edit
        || says(&unquoted, OUTWARD)
        || step.verb() == "move" && says(&unquoted, "folder directory")
        || says(background, "permission symlink")
    {
        return Vec::new();
    }
    let (named, barred) = (whole.paths, terms(&step.limits));
    let read = |name: &String| {
        let path = place.readable(name).filter(|path| path.metadata().is_ok_and(|file| file.len() <= LARGEST_READ))?;
        Some(Target { name: name.clone(), text: TextFile::read(&path).ok()?.text })
    };
    let (folders, files): (Vec<_>, Vec<_>) = named.iter().partition(|name| name.ends_with('/'));
    if !files.is_empty() {
        return files.into_iter().filter_map(read).collect();
    }
    let is_allowed = |name: &&String| {
        (folders.is_empty() || folders.iter().any(|folder| name.starts_with(*folder)))
            && !barred.iter().any(|term| name.to_lowercase().contains(term))
    };
    let mut files: Vec<_> = place.entries().iter().filter(is_allowed).take(MOST_READ).filter_map(read).collect();
    let wanted = &terms(step.text.split_once(' ').map_or("", |(_, rest)| rest));
    let names = [wanted.clone(), if says(&step.text, POINTERS) { terms(background) } else { Vec::new() }].concat();
    // A name that is to be replaced is meant wherever it stands.
    let holds = |file: &Target, term: &str| file.text.to_lowercase().contains(term);
    if let Some(name) =
        names.iter().find(|term| term.contains(['_', '.']) && files.iter().any(|file| holds(file, term)))
    {
        files.retain(|file| holds(file, name));
        return if files.len() <= MOST_EDITED { files } else { Vec::new() };
    }
    let is_alone = files.len() == 1;
    let score = |file: &Target| {
        let (name, text) = (file.name.to_lowercase(), file.text.to_lowercase());
        let evidence = |term: &String| match text.match_indices(term).map(|(at, _)| &text[at..]).next() {
            _ if name.contains(term) => 3,
            // It is a setting's name.
            Some(rest)
                if rest
                    .trim_start_matches(|c: char| c.is_alphanumeric() || "_\" ".contains(c))
                    .starts_with(['=', ':']) =>
            {
                2
            }
            found => usize::from(found.is_some()),
        };
        let is_spoken_of =
            focus.iter().any(|spoken| *spoken == file.name || spoken.ends_with(&format!("_{}", file.name)));
        // After a copy, "it" is the copy, and otherwise the original is meant.
        let likeliest = if says(&step.text, "it") { focus.last() } else { focus.first() };
        let is_likeliest = is_alone || likeliest == Some(&file.name);
        wanted.iter().map(evidence).sum::<usize>() + 2 * usize::from(is_spoken_of) + usize::from(is_likeliest)
    };
    let mut scored: Vec<_> = files.into_iter().map(|file| (score(&file), file)).collect();
    scored.sort_by_key(|(score, _)| *score);
    let best = scored.pop().filter(|(best, _)| *best >= 2 && scored.last().is_none_or(|(next, _)| next < best));
    best.into_iter().map(|(_, file)| file).collect()
}
