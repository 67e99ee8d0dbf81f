//! The question under a suggested command. It is open while the rehearsal runs, and gains the preview when that ends.

use std::time::Duration;

use super::rehearsal::Rehearsal;
use crate::contract::Result;
use crate::ui::preview::{self, Detail};
use crate::ui::theme::Theme;
use crate::ui::tty::{self, Key, Tty};
use crate::ui::{self, text};

/// Most rehearsals end within this, and then the question is drawn only once.
const BLINK: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    Run,
    /// Accepted before its effects were known.
    RunUnseen,
    /// It failed in rehearsal, and nobody has been asked.
    Repair,
    Edit,
    Revise,
    Explain,
    Copy,
    Cancel,
}

pub async fn ask(tty: &Tty, theme: Theme, rehearsal: &mut Rehearsal, may_repair: bool) -> Result<Choice> {
    if let Ok(ended) = tokio::time::timeout(BLINK, rehearsal.wait()).await {
        ended?;
    }
    let mut detail = Detail::Glance;
    let mut keys = tty.keys()?;
    loop {
        let (mut mild, mut changes) = (false, false);
        if let Some(rehearsed) = rehearsal.result() {
            if may_repair && rehearsed.failure().is_some() {
                return Ok(Choice::Repair);
            }
            (mild, changes) = (preview::is_mild(&rehearsed.effects), preview::has_changes(&rehearsed.effects));
            tty.write(&format!(
                "{}{}",
                preview::render(&rehearsed.effects, detail, theme),
                theme.dim.paint(rehearsed.remarks())
            ))?;
        }
        let pending = rehearsal.result().is_none();
        let choices = format!(
            "{}{} {} [n]o{} [e]dit [r]evise e[x]plain [c]opy ",
            theme.dim.paint(if pending { "(rehearsing) " } else { "" }),
            theme.strong.paint("Run?"),
            if mild { "[Y]es" } else { "[y]es" },
            if changes { " [l]ist [d]iff" } else { "" },
        );
        let choices = text::wrap(&choices, ui::columns());
        tty.write(&choices)?;
        let key = loop {
            tokio::select! {
                biased;
                key = keys.next() => match key.inspect_err(|_| drop(tty.write("\n")))? {
                    Key::Char(key @ ('y' | 'e' | 'r' | 'x' | 'c' | 'n')) => break Some(key),
                    Key::Char(key @ ('l' | 'd')) if changes => break Some(key),
                    Key::Enter if mild => break Some('y'),
                    Key::Escape => break Some('n'),
                    Key::Enter | Key::Char(_) => {}
                },
                ended = rehearsal.wait(), if pending => break ended.map(|()| None)?,
            }
        };
        let Some(key) = key else {
            tty.write(if tty::is_dumb() || choices.contains('\n') { "\n" } else { "\r\x1b[K" })?;
            continue;
        };
        tty.write(&format!("{key}\n"))?;
        detail = if key == 'l' { Detail::List } else { Detail::Diff };
        return Ok(match key {
            'l' | 'd' => continue,
            'y' if pending => Choice::RunUnseen,
            'y' => Choice::Run,
            'e' => Choice::Edit,
            'r' => Choice::Revise,
            'x' => Choice::Explain,
            'c' => Choice::Copy,
            _ => Choice::Cancel,
        });
    }
}
