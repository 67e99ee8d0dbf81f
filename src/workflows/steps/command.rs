//! Finds a step's command, and holds what it does in rehearsal against what the step asks for.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::plan::{Intent, Step};
use super::target::{POINTERS, Target, terms};
use crate::contract::{Change, Frontend, Model, Need, Node, Result};
use crate::host::changes::{Description, Verb, real_path};
use crate::host::job::Ending;
use crate::host::words::{has, says};
use crate::workflows::suggest::{Place, Rehearsed, Suggester, Vetted, quoted};

/// The orders that may leave a file gone.
const TAKES_AWAY: &str = "delete remove drop get clean clear empty move put rename change replace compress gzip \
                          decompress unzip convert undo revert discard stash switch checkout merge throw flatten";
const SIGNATURES: [(&str, &[u8]); 3] = [("gz", b"\x1f\x8b"), ("tgz", b"\x1f\x8b"), ("zip", b"PK")];

struct Expected<'a> {
    step: &'a Step,
    /// The name of what it is to make.
    made: Option<String>,
    /// The files and folders that it names.
    named: Vec<PathBuf>,
    /// The files that it is to edit.
    targets: &'a [Target],
}

fn is_gits(change: &Change) -> bool {
    change.path.iter().any(|part| part == ".git")
}

/// A later step may delete the originals, so an archive has to be one, and JSON has to be JSON.
fn is_misnamed(change: &Change) -> bool {
    if let Some(source) = change.content.source().filter(|_| change.path.extension().is_some_and(|own| own == "json")) {
        let read = |file| serde_json::from_reader::<_, IgnoredAny>(BufReader::new(file));
        return !File::open(source).is_ok_and(|file| read(file).is_ok());
    }
    let signature = SIGNATURES.iter().find(|(ending, _)| change.path.extension().is_some_and(|own| own == *ending));
    let start = |source| {
        let mut start = [0; 2];
        File::open(source).and_then(|mut file| file.read_exact(&mut start)).ok().map(|()| start)
    };
    let is_folder = change.before.is_none() && change.after.as_ref().is_some_and(Node::is_folder);
    signature.is_some_and(|(_, signature)| {
        is_folder
            || change.content.source().is_some_and(|source| start(source).is_none_or(|start| start != **signature))
    })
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
        // Which files "those" are, or which to keep, is more than can be checked here.
        let may_delete = has(TAKES_AWAY, &self.step.verb())
            && !says(&self.step.limits, "keep except but")
            && !says(&self.step.object(), POINTERS);
        let is_meant = |path: &PathBuf| self.named.is_empty() || self.named.iter().any(|named| path.starts_with(named));
        let mut deleted = lines.iter().filter(|line| line.verb == Verb::Deleted && !is_gits(line.change));
        if deleted.any(|line| !may_delete || !is_meant(&line.change.path))
            || self.targets.iter().any(|file| is_gone(&file.name))
        {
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
        let written = lines.iter().filter(|line| matches!(line.verb, Verb::Created | Verb::Modified));
        if let Some(change) = written.map(|line| line.change).find(|change| is_misnamed(change)) {
            return Some(format!("{} is not in the format that its name says.", change.path.file_name()?.display()));
        }
        let name = self.made.as_ref()?;
        match list.iter().find(|change| change.after.is_some() && change.path.ends_with(name)) {
            None => Some(format!("It did not make {name}.")),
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
    let is_made = |name: &String| {
        targets.is_empty()
            && ["called", "named", "as", "into", "in"].iter().any(|lead| task.contains(&format!("{lead} {name}")))
    };
    let mut mentions = place.mentions(task);
    let named = mentions.paths.iter().map(|name| real_path(&place.folder.join(name))).collect();
    let expected = Expected { step, made: mentions.slots.remove("new").filter(is_made), named, targets };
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
