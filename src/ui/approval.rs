//! Asks the user whether an action may run.

use super::text::escape;
use super::theme::Theme;
use super::tty::{Key, Tty};
use crate::contract::{Answer, Effect, Question, Result};

pub async fn ask(tty: &Tty, theme: Theme, question: Question<'_>) -> Result<Answer> {
    let mut keys = tty.keys()?;
    for effect in question.effects {
        match effect {
            Effect::Write { diff, .. } => tty.write(&escape(diff))?,
            Effect::Execute => tty.write(&format!("  {}\n", theme.command.paint(escape(question.title))))?,
            Effect::Read(_) => {}
        }
    }
    tty.write(&format!("{} [y]es [a]lways this session [N]o [t]ell why not ", theme.strong.paint("Allow?")))?;
    let (word, answer) = loop {
        match keys.next().await.inspect_err(|_| drop(tty.write("\n")))? {
            Key::Char('y') => break ("yes", Some(Answer::Once)),
            Key::Char('a') => break ("always", Some(Answer::Session)),
            Key::Char('n') | Key::Escape | Key::Enter => break ("no", Some(Answer::No(None))),
            Key::Char('t') => break ("no", None),
            Key::Char(_) => {}
        }
    };
    drop(keys);
    tty.write(&format!("{word}\n"))?;
    answer.map_or_else(|| tty.edit_line("why not", "").map(Answer::No), Ok)
}
