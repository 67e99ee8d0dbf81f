//! The prompt for a suggestion. Its fixed part comes first, so the server's cache serves every later task.

use super::examples::Worked;
use super::mentions::{Mentions, quoted};
use super::peek::Peek;
use super::{Place, examples};
use crate::contract::Message;
use crate::host::store::Example;
use crate::host::words;

/// It teaches the form of a reply, and works in every shell and userland.
const FORM: (&str, &str) = ("what time is it", "date +%T");
/// The messages before the first example: the instructions, and `FORM`.
pub const FIXED: usize = 3;
const EXAMPLES: usize = 2;
const LEARNED: usize = 3;
const NAMES: usize = 16;
const QUESTIONS: &str = "what which who where when show list print count";

pub fn fence(place: &Place) -> String {
    format!("```{}\n", place.shell.name)
}

pub fn fenced(place: &Place, command: &str) -> String {
    format!("{}{command}\n```", fence(place))
}

pub fn peek(place: &Place, name: &str) -> Option<Peek> {
    Peek::at(&place.readable(name)?)
}

pub struct Prompt {
    pub messages: Vec<Message>,
    /// The example most like the task, unless one of the user's own commands is like it.
    pub draft: Option<Worked>,
    /// Whether the task only asks to see something.
    pub only_asks: bool,
}

/// `task` is the user's own words, and `lead` whatever else goes before them.
pub fn build(place: &Place, lead: &str, task: &str, learned: &[Example]) -> Prompt {
    let (shell, os, userland) = (place.shell.name, std::env::consts::OS, place.userland.name());
    let instructions = format!(include_str!("instructions.md"), shell = shell, os = os, userland = userland);
    let entries = place.entries();
    let mentions = Mentions::of(task, &entries, |name| peek(place, name));
    let general = if place.aids.examples { examples::like(&mentions, place, EXAMPLES) } else { Vec::new() };

    let wanted = words::keywords(task);
    let mut own: Vec<_> = learned
        .iter()
        .map(|one| (words::overlap(&wanted, &words::keywords(&one.task)), one))
        .filter(|pair| pair.0 >= 0.4)
        .collect();
    own.sort_by(|a, b| b.0.total_cmp(&a.0));
    let is_new = own.is_empty() && lead.is_empty();
    let own = own.iter().take(LEARNED).map(|(_, one)| (one.task.as_str(), one.command.as_str()));
    let shown = own.chain(general.iter().map(|one| (one.task.as_str(), one.command.as_str()))).chain([FORM]);

    let mut messages = vec![Message::system(instructions.trim_end())];
    for (task, command) in shown.collect::<Vec<_>>().into_iter().rev() {
        messages.extend([Message::user(task), Message::assistant(fenced(place, command))]);
    }
    // Shown names that have nothing to do with the task, a small model acts on those too.
    let names = match &mentions.paths[..] {
        [] if general.first().is_none_or(|best| best.likeness < 0.4) => entries
            .iter()
            .filter(|path| !path.starts_with('.') && !path.trim_end_matches('/').contains('/'))
            .take(NAMES)
            .collect(),
        paths => paths
            .iter()
            .filter(|path| {
                !task
                    .split([' ', ',', ':', '?'])
                    .any(|word| word.trim_end_matches(['.', '/']) == path.trim_end_matches('/'))
            })
            .collect::<Vec<_>>(),
    };
    let names = names.iter().map(|path| quoted(path)).collect::<Vec<_>>().join(" ");
    let mut facts = Vec::from_iter((!names.is_empty()).then(|| format!("(files here: {names})\n")));
    facts.extend(mentions.peek.as_ref().map(|peek| format!("({} {})\n", mentions.slots["f"], peek.remark)));
    messages.push(Message::user(format!("{lead}{}{task}", facts.concat())));
    let first = task.split([' ', '\'']).next().unwrap_or_default().to_lowercase();
    let only_asks = words::has(QUESTIONS, &first) && !examples::asks_for_change(&mentions);
    Prompt { messages, draft: general.into_iter().next().filter(|best| best.is_whole && is_new), only_asks }
}
