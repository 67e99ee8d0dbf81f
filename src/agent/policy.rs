//! Decides from an action's effects whether it runs, is asked about, or is refused.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::contract::{Effect, Error, ErrorKind, Need};
use crate::host::changes::real_path;
use crate::host::privacy;
use crate::host::sandbox::{Sandbox, tree_of};

/// Other programs run what is in these, outside any sandbox.
const RUN_LATER: [&str; 12] = [
    "/.git/hooks/",
    "/.git/config",
    "/.ods/",
    "/.envrc",
    "/.bashrc",
    "/.bash_profile",
    "/.profile",
    "/.zshrc",
    "/.zshenv",
    "/.gitconfig",
    "/.config/",
    "/.local/bin/",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Ask,
    ReadOnly,
    /// Changes to the project's files are applied without a question.
    Apply,
}

#[derive(Clone)]
pub struct Policy {
    pub mode: Mode,
    /// Whatever would be asked is allowed. What is refused stays refused.
    pub autonomous: bool,
    /// Where `ods` was started.
    pub folder: PathBuf,
    pub sandbox: Arc<Sandbox>,
}

pub enum Ruling {
    Allow,
    /// With a concern that the effects alone do not show.
    Ask(Option<String>),
    Refuse(Error),
}

impl Policy {
    pub fn rule(&self, effects: &[Effect]) -> Ruling {
        let mut ruling = Ruling::Allow;
        for effect in effects {
            match self.rule_on(effect) {
                refusal @ Ruling::Refuse(_) => return refusal,
                Ruling::Ask(concern) if !self.autonomous && !matches!(ruling, Ruling::Ask(Some(_))) => {
                    ruling = Ruling::Ask(concern)
                }
                _ => {}
            }
        }
        ruling
    }

    fn rule_on(&self, effect: &Effect) -> Ruling {
        let refuse = |why: String, hint| Ruling::Refuse(Error::new(why).of_kind(ErrorKind::Declined).hint(hint));
        let read_only = "read-only mode forbids that; see --mode";
        match effect {
            Effect::Read(path) => self.concern_about(path).map_or(Ruling::Allow, |concern| Ruling::Ask(Some(concern))),
            Effect::Change(_) if self.mode == Mode::ReadOnly => refuse("this would change files".into(), read_only),
            Effect::Change(changes) if self.mode == Mode::Apply => {
                let (project, credentials) = (tree_of(&self.folder), self.sandbox.credentials());
                let delicate =
                    |path: &Path| match path.strip_prefix(&project).map(|inner| format!("/{}", inner.display())) {
                        Ok(inner) => credentials.holds(path) || RUN_LATER.iter().any(|part| inner.contains(part)),
                        Err(_) => true,
                    };
                match changes.list.iter().find(|change| delicate(&change.path)) {
                    Some(change) => Ruling::Ask(Some(format!(
                        "changes {}, which is not an ordinary file of this project",
                        change.path.display()
                    ))),
                    None => Ruling::Allow,
                }
            }
            Effect::Change(_) => Ruling::Ask(None),
            Effect::Unconfined { need, .. } if self.mode == Mode::ReadOnly => refuse(format!("this {need}"), read_only),
            // A privileged or another process could reach the network on the command's behalf.
            Effect::Unconfined { need: need @ (Need::Network | Need::Privileges | Need::Service(_)), .. }
                if privacy::is_offline() =>
            {
                refuse(format!("this {need}"), "offline mode forbids that")
            }
            Effect::Unconfined { .. } => Ruling::Ask(None),
            Effect::Declared(declared) if declared.changes && self.mode == Mode::ReadOnly => {
                refuse("this would change something".into(), read_only)
            }
            Effect::Declared(declared) if declared.network && privacy::is_offline() => {
                refuse("this needs the network".into(), "offline mode forbids that")
            }
            Effect::Declared(declared) if declared.asks => Ruling::Ask(Some(declared.what.clone())),
            Effect::Declared(_) => Ruling::Allow,
        }
    }

    fn concern_about(&self, path: &Path) -> Option<String> {
        let (real, project, credentials) = (real_path(path), tree_of(&self.folder), self.sandbox.credentials());
        let named_inside = path.starts_with(&project) && !path.iter().any(|part| part == "..");
        if credentials.holds(&real)
            && !(real.is_dir() && real.starts_with(&project) && !credentials.places.contains(&real))
        {
            Some(format!("opens {}, which holds credentials", real.display()))
        } else {
            (named_inside && !real.starts_with(&project))
                .then(|| format!("follows a link out of the project, to {}", real.display()))
        }
    }
}
