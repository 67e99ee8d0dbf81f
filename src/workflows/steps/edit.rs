//! Has the model rewrite a passage of a file. A small model does that far better than it writes `sed`.

use super::plan::Step;
use super::target::{Target, terms};
use crate::contract::{Frontend, Message, Model, Request, Result, Stop};
use crate::host::syntax::Script;
use crate::host::tokens::estimate;
use crate::host::words::has;
use crate::workflows::code::{FENCE, first_block};

/// Every line that is sent has to be written again, which is the slow part.
const PASSAGE_LINES: usize = 24;
const PASSAGE_TOKENS: usize = 600;
const NEW_FILE_TOKENS: usize = 600;
const REMOVALS: &str = "remove delete drop strip";
/// The name, the text, the wish, and the text afterwards.
const EXAMPLE: [&str; 4] =
    ["pets.txt", "cat: Tom\ndog: Rex\nfish: Bo\n", "the dog is called Max now", "cat: Tom\ndog: Max\nfish: Bo\n"];

fn question(name: &str, text: &str, wish: &str) -> Message {
    Message::user(format!("{name}:\n{FENCE}\n{}\n{FENCE}\n{wish}", text.trim_end()))
}

/// All of a short file, or else the lines where the step's words are thickest.
fn passage(text: &str, step: &Step) -> Option<String> {
    let (lines, wanted): (Vec<_>, _) = (text.split_inclusive('\n').collect(), terms(&step.text));
    let mut start = 0;
    if lines.len() > PASSAGE_LINES {
        let hits = |line: &str| wanted.iter().filter(|term| line.to_lowercase().contains(*term)).count();
        let best = (0..lines.len()).rev().max_by_key(|at| hits(lines[*at])).filter(|at| hits(lines[*at]) > 0);
        let best = best.or(has("add append", &step.verb()).then_some(lines.len()))?;
        start = best.saturating_sub(PASSAGE_LINES / 2).min(lines.len() - PASSAGE_LINES);
    }
    let passage: String = lines.into_iter().skip(start).take(PASSAGE_LINES).collect();
    (!passage.is_empty() && estimate(&passage) <= PASSAGE_TOKENS && !passage.contains(FENCE)).then_some(passage)
}

/// Whether `new` can be what was asked for.
fn is_sound(file: &Target, old: &str, new: &str, step: &Step) -> bool {
    let whole = file.text.replacen(old, new, 1);
    let parses = match file.name.rsplit('.').next() {
        Some("json") => serde_json::from_str::<serde_json::Value>(&whole).is_ok(),
        Some("toml") => whole.parse::<toml::Table>().is_ok(),
        Some("sh" | "bash") => Script::parse(&whole).well_formed,
        _ => true,
    };
    let lines = |text: &str| text.lines().filter(|line| line.contains(char::is_alphanumeric)).count();
    let removes = has(REMOVALS, &step.verb());
    let keeps_lines = lines(new) >= if removes { usize::from(lines(old) > 1) } else { lines(old) };
    let holds = |whole: &str, part: &str| part.split(|c: char| !c.is_alphanumeric()).all(|word| whole.contains(word));
    let only_adds = !has("add append insert prepend", &step.verb()) || holds(new, old);
    let only_removes = !removes || holds(old, new);
    // The new value stands after "to" or "with", or last in quotes.
    let value = step.text.rsplit('"').nth(1).or_else(|| {
        let (_, rest) = step.text.rsplit_once(" to ").or(step.text.rsplit_once(" with "))?;
        rest.split([' ', ',']).next().filter(|word| !word.chars().all(char::is_alphabetic))
    });
    let has_value = value
        .filter(|value| **value != *file.name)
        .is_none_or(|value| removes || new.to_lowercase().contains(&value.trim_matches('\'').to_lowercase()));
    !old.split_whitespace().eq(new.split_whitespace())
        && parses
        && keeps_lines
        && only_adds
        && only_removes
        && has_value
}

async fn fenced(model: &dyn Model, request: Request, frontend: &dyn Frontend) -> Result<Option<String>> {
    let (reply, stop) =
        model.complete(Request { copies: true, ..request }, frontend, |reply| first_block(reply, true).closed).await?;
    Ok((stop == Stop::Finished).then(|| first_block(&reply, true).code().to_owned()))
}

/// The passage as it is and as it should be, if the model finds a change that passes the checks.
pub async fn rewrite(
    model: &dyn Model,
    file: &Target,
    step: &Step,
    wish: &str,
    frontend: &dyn Frontend,
) -> Result<Option<(String, String)>> {
    let Some(old) = passage(&file.text, step) else { return Ok(None) };
    // With and without the example it fails on different files.
    for (temperature, has_example) in [(0.0, true), (0.0, false), (0.7, false), (0.7, false), (0.9, false)] {
        let mut messages = vec![Message::system(include_str!("edit.md").trim_end())];
        let mut opening = format!("Here is the corrected {}:\n", file.name);
        if has_example {
            let [name, before, wish, after] = EXAMPLE;
            messages.extend([question(name, before, wish), Message::assistant(format!("{FENCE}\n{after}{FENCE}"))]);
            opening.clear();
        }
        messages.extend([question(&file.name, &old, wish), Message::assistant(format!("{opening}{FENCE}\n"))]);
        let max_tokens = estimate(&old) + estimate(wish) + 60;
        let request = Request { messages, max_tokens, temperature: Some(temperature), ..Request::default() };
        let Some(new) = fenced(model, request, frontend).await? else { continue };
        let new = format!("{}{}", new.trim_end(), &old[old.trim_end().len()..]);
        if is_sound(file, &old, &new, step) {
            return Ok(Some((old, new)));
        }
    }
    Ok(None)
}

/// The text of a file that does not exist yet.
pub async fn compose(model: &dyn Model, name: &str, wish: &str, frontend: &dyn Frontend) -> Result<Option<String>> {
    let messages = vec![Message::user(wish), Message::assistant(format!("Here is {name}:\n{FENCE}\n"))];
    let request = Request { messages, max_tokens: NEW_FILE_TOKENS, temperature: Some(0.0), ..Request::default() };
    Ok(fenced(model, request, frontend).await?.filter(|text| !text.trim().is_empty()))
}
