//! Asks the user whether an action may run.

use super::preview::{self, Detail};
use super::text::{self, escape};
use super::theme::Theme;
use super::tty::{Key, Tty};
use crate::contract::{Answer, Effect, Grant, Question, Result};

pub async fn ask(tty: &Tty, theme: Theme, question: Question<'_>) -> Result<Answer> {
    let Question { title, effects, concern, .. } = question;
    let mut keys = tty.keys()?;
    if let Some(number) = question.worker {
        tty.write(&format!(
            "{} {}\n",
            theme.accent.paint(format!("● worker {number}: {}", escape(question.tool))),
            text::clip(title, 60)
        ))?;
    }
    // The line that announced the call may have been cut to fit, or sent elsewhere.
    let unconfined = effects.iter().any(|effect| matches!(effect, Effect::Unconfined { .. }));
    if unconfined || title.contains('\n') || text::width(title) + 20 > super::columns().min(80) {
        title.lines().try_for_each(|line| tty.write(&format!("  {}\n", theme.command.paint(escape(line)))))?;
    }
    if let Some(concern) = concern {
        tty.write(&format!("  {}\n", theme.warn.paint(format!("This {}.", escape(concern)))))?;
    }
    let (changes, mild) = (preview::has_changes(effects), concern.is_none() && preview::is_mild(effects));
    let choices = format!(
        "{} {}{}{} [t]ell why not ",
        theme.strong.paint(if changes { "Apply?" } else { "Allow?" }),
        if mild { "[Y]es [n]o" } else { "[y]es [N]o" },
        if changes { " [l]ist [d]iff" } else { "" },
        match question.grant() {
            Grant::Call => " [a]lways this session",
            Grant::Tool => " [a]llow this tool for the session",
            Grant::FirstUse => " (yes lasts for the session)",
        },
    );
    let choices = text::wrap(&choices, super::columns());
    let show = |lead, detail| tty.write(&format!("{lead}{}{choices}", preview::render(effects, detail, theme)));
    show("", Detail::Glance)?;
    let (word, answer) = loop {
        match keys.next().await.inspect_err(|_| drop(tty.write("\n")))? {
            Key::Char('y') => break ("yes", Some(Answer::Once)),
            Key::Enter if mild => break ("yes", Some(Answer::Once)),
            Key::Char('a') => break ("always", Some(Answer::Session)),
            Key::Char('n') | Key::Escape | Key::Enter => break ("no", Some(Answer::No(None))),
            Key::Char('t') => break ("no", None),
            Key::Char('l') if changes => show("\n", Detail::List)?,
            Key::Char('d') if changes => show("\n", Detail::Diff)?,
            Key::Char(_) => {}
        }
    };
    drop(keys);
    tty.write(&format!("{word}\n"))?;
    answer.map_or_else(|| tty.edit_line("why not", "").map(Answer::No), Ok)
}
