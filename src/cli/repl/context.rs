//! `/context` and `/compact`: what the model sees.

use std::io::Write;

use crate::agent::message_tokens;
use crate::app::Conversation;
use crate::contract::{Error, Result, Role};
use crate::host::store::State;
use crate::ui::text::clip;
use crate::ui::{self, Terminal};

const GAUGE: usize = 12;

pub async fn run(conversation: &mut Conversation, arguments: &str, terminal: &Terminal) -> Result<()> {
    let steps = conversation.session.steps();
    let mut words = arguments.split_whitespace();
    if let Some(verb) = words.next() {
        let usage = || {
            Error::usage(format!("cannot read {arguments:?}"))
                .hint("use numbers from /context, as in: /context pin 1 2")
        };
        let state = match verb {
            "pin" => State::Pinned,
            "exclude" => State::Excluded,
            "keep" | "unpin" | "include" => State::Live,
            _ => return Err(usage()),
        };
        let picked: Option<Vec<_>> =
            words.map(|number| steps.get(number.parse::<usize>().ok()?.checked_sub(1)?)).collect();
        picked
            .filter(|picked| !picked.is_empty())
            .ok_or_else(usage)?
            .into_iter()
            .for_each(|step| conversation.session.set_state(step.clone(), state));
    }
    let agent = conversation.agent(None, terminal).await?;
    terminal.settle()?;
    let (session, mut stdout) = (&conversation.session, std::io::stdout());
    for (number, step) in (1..).zip(steps) {
        let (first, tokens) = (
            &session.entries[step.start],
            session.entries[step].iter().map(|entry| message_tokens(&entry.message)).sum::<usize>(),
        );
        let mark = match first.state {
            State::Live => "",
            State::Pinned => "[pinned] ",
            State::Excluded => "[excluded] ",
            State::Folded => continue,
        };
        let calls: String = first.message.calls.iter().map(|call| format!("● {} ", call.name)).collect();
        let who = if first.message.role == Role::User { "you" } else { "ods" };
        let line = format!(
            "{number:>3} {tokens:>5} {who} {mark}{calls}{}",
            first.typed.as_ref().unwrap_or(&first.message.text)
        );
        writeln!(stdout, "{}", clip(&line, ui::columns() - 1))?;
    }
    if !session.head.summary.is_empty() {
        writeln!(
            stdout,
            "{}",
            clip(&format!("summary: {}", session.head.summary.replace('\n', " ")), 3 * ui::columns())
        )?;
    }
    let (used, context) = (agent.overhead() + session.tokens(), agent.model.info().context);
    let filled = (GAUGE * used).div_ceil(context).min(GAUGE);
    Ok(writeln!(
        stdout,
        "{}{} {}% of {context} tokens",
        "▰".repeat(filled),
        "▱".repeat(GAUGE - filled),
        100 * used / context
    )?)
}

pub async fn compact(conversation: &mut Conversation, terminal: &Terminal) -> Result<()> {
    let (agent, before) = (conversation.agent(None, terminal).await?, conversation.session.tokens());
    agent.compact(&mut conversation.session, terminal).await?;
    terminal.settle()?;
    terminal.note(&format!("compacted from about {before} tokens to {}", conversation.session.tokens()));
    Ok(())
}
