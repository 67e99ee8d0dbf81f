//! Finds a step's command, and holds what it does in rehearsal against what the step asks for.

use std::io::Read;
use std::sync::Arc;

use super::plan::{Intent, Step};
use super::target::{Target, terms};
use crate::contract::{Change, Frontend, Model, Need, Result};
use crate::host::changes::{Description, Verb};
use crate::host::job::Ending;
use crate::host::words::{has, says};
use crate::workflows::suggest::{Place, Rehearsed, Suggester, Vetted, quoted};

/// The orders that may leave a file gone.
const TAKES_AWAY: &str = "delete remove drop get clean clear empty move put rename change replace compress gzip \
                          decompress unzip convert undo revert discard stash switch checkout merge";
const SIGNATURES: [(&str, &[u8]); 3] = [("gz", b"\x1f\x8b"), ("tgz", b"\x1f\x8b"), ("zip", b"PK")];

struct Expected<'a> {
    step: &'a Step,
    /// The name of what it is to make.
    made: Option<String>,
    /// The files that it is to edit.
    targets: &'a [Target],
}

fn is_gits(change: &Change) -> bool {
    change.path.iter().any(|part| part == ".git")
}

/// A later step may delete the originals, so an archive has to be one.
fn is_misnamed(change: &Change) -> bool {
    let signature = SIGNATURES.iter().find(|(ending, _)| change.path.extension().is_some_and(|own| own == *ending));
    let start = |source| {
        let mut start = [0; 2];
        std::fs::File::open(source).and_then(|mut file| file.read_exact(&mut start)).ok().map(|()| start)
    };
    signature
        .is_some_and(|(_, signature)| change.content.source().and_then(start).is_none_or(|start| start != **signature))
}

impl Expected<'_> {
    fn objection(&self, rehearsed: &Rehearsed) -> Option<String> {
        let (intent, errors) = (self.step.intent, rehearsed.errors.trim());
        let list = rehearsed.changes().map_or(&[][..], |changes| &changes.list);
        match &rehearsed.ending {
            Err(Need::Outside(_) | Need::Privileges | Need::Terminal) if !self.step.text.contains(['/', '~']) => {
                Some("It has to work in the current folder, with nothing else.".into())
            }
            Err(_) | Ok(Ending::TimedOut) if !self.targets.is_empty() => self.objection_to(&[]),
            // Nothing is known of it, and the user will be asked.
            Err(_) | Ok(Ending::TimedOut) => None,
            // What the user's own program says is its result, unless the shell could not start it.
            Ok(ending) if intent == Intent::Run => matches!(ending, Ending::Status(126 | 127)).then(|| errors.into()),
            Ok(Ending::Status(1..)) if !errors.is_empty() => Some(errors.into()),
            Ok(_) if errors.contains("No such file") => Some(errors.into()),
            Ok(_) if intent != Intent::Look => self.objection_to(list),
            Ok(_) if !list.is_empty() => Some("It changes files, and should only print.".into()),
            Ok(_) => rehearsed.output.text(0).trim().is_empty().then(|| "It printed nothing.".into()),
        }
    }

    fn objection_to(&self, list: &[Change]) -> Option<String> {
        let mut lines = Description::of(list).0;
        lines.retain(|line| line.verb != Verb::Touched);
        if lines.is_empty() {
            return Some("It changed no file.".into());
        }
        let is_gone = |name: &str| list.iter().any(|change| change.after.is_none() && change.path.ends_with(name));
        let deletes = lines.iter().any(|line| line.verb == Verb::Deleted && !is_gits(line.change));
        if deletes && !has(TAKES_AWAY, &self.step.verb()) || self.targets.iter().any(|file| is_gone(&file.name)) {
            return Some("It removes a file, which I did not ask for.".into());
        }
        let is_changed = |file: &&Target| list.iter().any(|change| change.path.ends_with(&file.name));
        if let Some(file) = self.targets.iter().find(|file| !is_changed(file)) {
            return Some(format!("It does not change {}.", file.name));
        }
        let (barred, keeps_all) = (terms(&self.step.limits), says(&self.step.limits, "lose losing"));
        let is_barred = |name: &String| keeps_all || barred.iter().any(|term| name.to_lowercase().contains(term));
        let altered = list.iter().filter(|change| change.displaces().is_some() && !is_gits(change));
        if let Some(name) =
            altered.filter_map(|change| Some(change.path.file_name()?.display().to_string())).find(is_barred)
        {
            return Some(format!("It changes {name}, which has to stay as it is."));
        }
        let name = self.made.as_ref()?;
        match list.iter().find(|change| change.after.is_some() && change.path.ends_with(name)) {
            None => Some(format!("It did not make {name}.")),
            Some(change) if is_misnamed(change) => Some(format!("{name} is not a real archive.")),
            Some(change)
                if change.content.source().is_some() && self.step.text.contains(&format!("folder called {name}")) =>
            {
                Some(format!("{name} has to be a folder."))
            }
            Some(change) => {
                let is_empty = change.after.as_ref().is_some_and(|after| after.size() == Some(0));
                (is_empty && !says(&self.step.verb(), "create make add")).then(|| format!("{name} is empty."))
            }
        }
    }
}

/// `task` is the step in words that need no other. `None` if no command passed.
pub async fn find(
    model: &Arc<dyn Model>,
    place: &Place,
    step: &Step,
    task: &str,
    targets: &[Target],
    frontend: &dyn Frontend,
) -> Result<Option<String>> {
    let is_made =
        |name: &String| ["called", "named", "as", "into"].iter().any(|lead| task.contains(&format!("{lead} {name}")));
    let expected = Expected { step, made: place.mentions(task).slots.remove("new").filter(is_made), targets };
    let mut suggester = Suggester::for_task(model.clone(), place.clone(), "", task, &[]);
    let Vetted::Sound(command) = suggester.vetted(frontend, |rehearsed| expected.objection(rehearsed)).await? else {
        return Ok(None);
    };
    Ok(Some(match &step.save_to {
        Some(file) if command.contains([';', '&', '\n', '#']) => format!("{{\n{command}\n}} > {}", quoted(file)),
        Some(file) => format!("{command} > {}", quoted(file)),
        None => command,
    }))
}
