//! The prompt for a suggestion. Its fixed part comes first, so the server's cache serves every later task.

use super::Place;
use crate::contract::Message;
use crate::host::store::Example;
use crate::host::words;

/// They teach the form of a reply, and work in every shell and userland.
const FORM: [(&str, &str); 2] = [
    ("show how much disk space is free", "df -h"),
    ("count the lines that mention timeout in app.log", "grep -c timeout app.log"),
];
const LEARNED: usize = 3;
const NAMES: usize = 16;

pub fn fence(place: &Place) -> String {
    format!("```{}\n", place.shell.name)
}

pub fn fenced(place: &Place, command: &str) -> String {
    format!("{}{command}\n```", fence(place))
}

pub fn messages(place: &Place, task: &str, learned: &[Example]) -> Vec<Message> {
    let (shell, os, userland) = (place.shell.name, std::env::consts::OS, place.userland.name());
    let instructions = format!(include_str!("instructions.md"), shell = shell, os = os, userland = userland);
    let wanted = words::keywords(task);
    let likeness = |text: &str| words::overlap(&wanted, &words::keywords(text));

    let mut similar: Vec<_> =
        learned.iter().map(|example| (likeness(&example.task), example)).filter(|pair| pair.0 >= 0.4).collect();
    similar.sort_by(|a, b| b.0.total_cmp(&a.0));
    let similar =
        similar.iter().take(LEARNED).rev().map(|(_, example)| (example.task.as_str(), example.command.as_str()));

    let mut messages = vec![Message::system(instructions.trim_end())];
    for (task, command) in FORM.into_iter().chain(similar) {
        messages.extend([Message::user(task), Message::assistant(fenced(place, command))]);
    }
    messages.push(Message::user(format!("{}{task}", listing(place, likeness))));
    messages
}

/// The folder's names that are most like the task.
fn listing(place: &Place, likeness: impl Fn(&str) -> f32) -> String {
    let entries = place.folder.read_dir().into_iter().flatten().flatten().take(2000);
    let mut names: Vec<_> = entries
        .filter_map(|entry| {
            let name = entry.file_name().into_string().ok().filter(|name| !name.contains(char::is_control))?;
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            let likeness = likeness(&name);
            (likeness > 0.0 || !name.starts_with('.'))
                .then(|| Some((likeness, format!("{}{slash}", shlex::try_quote(&name).ok()?))))?
        })
        .collect();
    names.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    // Shown names that have nothing to do with the task, a small model acts on those too.
    if names.first().is_some_and(|best| best.0 > 0.0) {
        names.retain(|name| name.0 > 0.0);
    }
    let shown: Vec<_> = names.iter().take(NAMES).map(|(_, name)| name.as_str()).collect();
    let more = if names.len() > NAMES { " ..." } else { "" };
    if shown.is_empty() { String::new() } else { format!("(files here: {}{more})\n", shown.join(" ")) }
}
