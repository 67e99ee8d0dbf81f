//! What a weak model is told before it works as an agent, since it seldom thinks to look first.

use super::mentions::{Mentions, quoted};
use super::{Place, examples, prompt};
use crate::host::files::{Seen, TextFile};
use crate::host::secrets;

const NAMES: usize = 20;
const LARGEST_SHOWN: u64 = 800;

/// The folder's names, the small files that `request` mentions, and a command like it. Empty if it is not about files.
pub fn briefing(place: &Place, request: &str, seen: &Seen) -> String {
    let entries = place.entries();
    let mentions = Mentions::of(request, &entries, |name| prompt::peek(place, name));
    let like = examples::like(&mentions, place, 1).pop().filter(|example| example.is_whole && example.likeness > 0.6);
    if mentions.paths.is_empty() && like.is_none() && !examples::asks_for_change(&mentions) {
        return String::new();
    }
    let mut names: Vec<_> = entries.iter().filter(|path| !path.starts_with('.')).take(NAMES).collect();
    let files: Vec<_> = names.iter().copied().filter(|path| !path.ends_with('/')).collect();
    names.extend(mentions.paths.iter().filter(|path| !names.contains(path)).collect::<Vec<_>>());
    let mut text = format!("Files here: {}\n", names.iter().map(|path| quoted(path)).collect::<Vec<_>>().join(" "));
    // Among so few, the one that is meant is in sight.
    for name in
        if mentions.paths.is_empty() && files.len() <= 3 { files } else { mentions.paths.iter().take(2).collect() }
    {
        let path = place.readable(name).filter(|path| path.metadata().is_ok_and(|file| file.len() <= LARGEST_SHOWN));
        if let Some((path, file)) = path.and_then(|path| Some((path.clone(), TextFile::read(&path).ok()?))) {
            seen.note(&path);
            text += &format!("{} holds:\n{}\n", quoted(name), secrets::mask(file.text.trim_end()));
        }
    }
    text.extend(like.map(|example| format!("A shell command to {}: {}\n", example.task, example.command)));
    text
}
