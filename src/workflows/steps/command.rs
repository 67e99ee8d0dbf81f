//! Finds a step's command, and holds what it does in rehearsal against what the step asks for.

use std::sync::Arc;

use super::plan::{Intent, Step};
use crate::contract::{Frontend, Model, Need, Result};
use crate::host::changes::{Description, Verb};
use crate::host::job::Ending;
use crate::host::words::has;
use crate::workflows::suggest::{Place, Rehearsed, Suggester, quoted};

/// The orders that may leave a file gone.
const TAKES_AWAY: &str = "delete remove drop get clean clear empty move put rename change replace compress gzip \
                          decompress unzip convert undo revert discard stash switch checkout merge";

fn objection(step: &Step, made: Option<&str>, rehearsed: &Rehearsed) -> Option<String> {
    match &rehearsed.ending {
        Err(Need::Outside(_) | Need::Privileges | Need::Terminal) if !step.text.contains(['/', '~']) => {
            return Some("It has to work in the current folder, with nothing else.".into());
        }
        // Nothing is known of it, and the user will be asked.
        Err(_) | Ok(Ending::TimedOut) => return None,
        // What the user's own program says is its result.
        Ok(_) if step.intent == Intent::Run => return rehearsed.failure(),
        Ok(Ending::Status(1..)) if !rehearsed.errors.trim().is_empty() => return Some(rehearsed.errors.clone()),
        Ok(_) if rehearsed.errors.contains("No such file") => return Some(rehearsed.errors.clone()),
        Ok(_) => {}
    }
    let list = rehearsed.changes().map_or(&[][..], |changes| &changes.list);
    let (lines, in_git) = (Description::of(list).0, |line: String| line.contains("/.git/"));
    let objection = if step.intent == Intent::Look {
        let is_silent = || rehearsed.output.text(0).trim().is_empty();
        (!list.is_empty())
            .then_some("It changes files, and should only print.")
            .or(is_silent().then_some("It printed nothing."))?
    } else if lines.iter().all(|line| line.verb == Verb::Touched) {
        "It changed no file."
    } else if !has(TAKES_AWAY, &step.verb())
        && lines.iter().any(|line| line.verb == Verb::Deleted && !in_git(line.text("".as_ref())))
    {
        "It deletes a file, which I did not ask for."
    } else {
        let name =
            made.filter(|name| !list.iter().any(|change| change.after.is_some() && change.path.ends_with(name)))?;
        return Some(format!("It did not make {name}."));
    };
    Some(objection.into())
}

/// `task` is the step in words that need no other. `None` if no command passed.
pub async fn find(
    model: &Arc<dyn Model>,
    place: &Place,
    step: &Step,
    task: &str,
    frontend: &dyn Frontend,
) -> Result<Option<String>> {
    let new = place.mentions(task).slots.remove("new");
    let made = new
        .filter(|name| ["called", "named", "as", "into"].iter().any(|lead| task.contains(&format!("{lead} {name}"))));
    let mut suggester = Suggester::for_task(model.clone(), place.clone(), "", task, &[]);
    let command = suggester.vetted(frontend, |rehearsed| objection(step, made.as_deref(), rehearsed)).await?;
    Ok(command.ok().map(|command| match &step.save_to {
        Some(file) if command.contains([';', '&', '\n', '#']) => format!("{{\n{command}\n}} > {}", quoted(file)),
        Some(file) => format!("{command} > {}", quoted(file)),
        None => command,
    }))
}
