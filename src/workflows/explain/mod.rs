//! Explains a command, from this machine's own manual pages where it has them.

use futures_util::StreamExt;

use crate::contract::{Chunk, Error, Event, Frontend, Message, Model, Request, Result, Stop};
use crate::host::syntax::{Call, Script};
use crate::host::{digest, process};

pub async fn explain(model: &dyn Model, command: &str, frontend: &dyn Frontend) -> Result<()> {
    frontend.show(Event::waiting(&model.info().name))?;
    let calls = Script::parse(command).calls;
    let mut manuals: String = calls.iter().take(5).filter_map(manual).collect();
    if !manuals.is_empty() {
        manuals = format!("From the manual:\n{manuals}\n");
    }
    let room = model.info().context / 4;
    let command = digest::condense(command, "", room);
    if let Some(condensed) = command.condensed {
        frontend.show(Event::notice(format!("condensed {condensed}")))?;
    }
    let prompt = format!(include_str!("prompt.md"), manuals = manuals, command = command.text.trim_end());
    let request = Request {
        messages: vec![Message::user(prompt)],
        max_tokens: room.min(800),
        temperature: Some(0.0),
        ..Request::default()
    };
    let (mut chunks, mut is_empty) = (model.chat(request).await?, true);
    while let Some(chunk) = chunks.next().await {
        match chunk? {
            Chunk::Text(text) => {
                is_empty &= text.trim().is_empty();
                frontend.show(Event::Text { text })?
            }
            Chunk::Done(..) if is_empty => {
                return Err(
                    Error::new("the model gave an empty answer").hint("ask again, or choose another model with -m")
                );
            }
            Chunk::Waiting(on) => frontend.show(Event::Waiting { on })?,
            Chunk::Done(Stop::Length, _) => return Err(Error::new("the reply reached its length limit")),
            _ => {}
        }
    }
    Ok(())
}

/// The page's one-line summary, and the first sentence on each option that the call uses.
fn manual(call: &Call) -> Option<String> {
    // `man` reads a name with a slash as a file, and one with a dash in front as an option.
    let plain = |name: &&String| name.starts_with(char::is_alphanumeric) && !name.contains('/');
    let program = Some(&call.program).filter(plain)?;
    let subcommand = call.args.first().filter(plain).map(|verb| format!("{program}-{verb}"));
    let page = subcommand.iter().chain([program]).find_map(|name| {
        let shown = process::command("man")
            .args(["1", name])
            .envs([("MANWIDTH", "1000"), ("MANPAGER", "cat"), ("LC_ALL", "C")])
            .output();
        shown.ok().filter(|shown| shown.status.success()).map(|shown| shown.stdout)
    })?;
    // Bold is a character, a backspace and the character again.
    let mut text = String::new();
    for c in String::from_utf8_lossy(&page).chars() {
        if c == '\x08' { _ = text.pop() } else { text.push(c) }
    }
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let entry = |option: &str| {
        let defines =
            |line: &&str| line.split(", ").take(3).any(|part| part.split([' ', '=', '[']).next() == Some(option));
        let at = lines.iter().position(|line| line.starts_with('-') && defines(line))?;
        let next = lines.get(at + 1).filter(|next| !next.starts_with('-')).unwrap_or(&"");
        let words: Vec<_> = [lines[at], next].iter().flat_map(|line| line.split_whitespace()).take(30).collect();
        Some(format!("  {}\n", words.join(" ").split(". ").next()?))
    };
    let mut excerpt = format!("{}\n", lines.iter().skip_while(|line| **line != "NAME").nth(1)?);
    for option in call.args.iter().filter(|arg| arg.starts_with('-')).filter_map(|arg| arg.split('=').next()).take(10) {
        let letters = option.chars().skip(1).take_while(char::is_ascii_alphabetic);
        excerpt +=
            &entry(option).unwrap_or_else(|| letters.filter_map(|letter| entry(&format!("-{letter}"))).collect());
    }
    Some(excerpt)
}
