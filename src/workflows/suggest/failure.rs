//! Works out what it can about a failed command without running it again.

use super::Place;
use crate::host::syntax::Script;
use crate::host::{files, platform, words};

const GIT: &str = "add bisect blame branch checkout cherry-pick clean clone commit config diff fetch grep init log merge mv pull \
                   push rebase remote reset restore revert rm show stash status switch tag";

pub struct Failure {
    pub command: String,
    pub status: Option<i32>,
    /// What it printed, if the user piped that in.
    pub output: String,
}

impl Failure {
    pub(super) fn describe(&self, place: &Place) -> String {
        let mut evidence: String = self.output.lines().map(|line| format!("{line}\n")).collect();
        for call in Script::parse(&self.command).calls {
            let mut slip = |wrong: &str, right: Option<String>| {
                if let Some(right) = right.filter(|right| right != wrong) {
                    evidence += &format!("There is no \"{wrong}\", but there is \"{right}\".\n");
                }
            };
            if !place.shell.knows(&call.program) {
                slip(&call.program, platform::similar_program(&call.program));
            }
            if let ("git", Some(verb)) = (call.program.as_str(), call.args.first()) {
                slip(verb, words::nearest(verb, GIT.split(' ')).map(str::to_owned));
            }
            for arg in call.args.iter().filter(|arg| !arg.starts_with('-')) {
                let path = std::path::Path::new(arg.trim_matches(['\'', '"']));
                let similar =
                    (!place.folder.join(path).exists()).then(|| files::similar_name(&place.folder.join(path)));
                slip(arg, similar.flatten().map(|name| path.with_file_name(name).display().to_string()));
            }
        }
        let status = match self.status {
            Some(126) => " (permission denied)".to_owned(),
            Some(127) => " (command not found)".to_owned(),
            Some(status) => format!(" with status {status}"),
            None => String::new(),
        };
        format!(include_str!("fix.md"), status = status, command = self.command, evidence = evidence)
            .trim_end()
            .to_owned()
    }
}
