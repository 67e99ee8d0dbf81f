//! Confinement on macOS. Seatbelt tells nobody what it refused, so that is read from the command's own errors.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::Command;

use super::{Findings, Rules};
use crate::contract::{Need, Result};
use crate::host::credentials::{ENDINGS, NAMES};
use crate::host::job::Finished;
use crate::host::process;

pub const NAME: &str = "Seatbelt";
pub const OVERLAYS: bool = false;
const LAUNCHER: &str = "/usr/bin/sandbox-exec";

pub fn is_available() -> bool {
    Path::new(LAUNCHER).exists()
}

pub fn command(program: &OsStr, rules: &Rules) -> Command {
    let mut command = process::command(LAUNCHER);
    // Paths go in as parameters, so that no name can be read as part of the profile.
    let mut define = |name: &str, path: &Path| {
        command.arg("-D").arg(OsString::from_iter([OsStr::new(name), OsStr::new("="), path.as_os_str()]));
    };
    define("TEMP", &rules.temp);
    define("STAGE", rules.stage.as_ref().map(|stage| &stage.top).or(rules.output.as_ref()).unwrap_or(&rules.temp));
    let mut profile = include_str!("seatbelt.sb").to_owned();
    for (index, place) in rules.credentials.places.iter().enumerate() {
        define(&format!("SECRET{index}"), place);
        profile += &format!("(deny file-read-data file-link (subpath (param \"SECRET{index}\")))\n");
    }
    for ending in NAMES.iter().map(|name| format!("/{name}")).chain(ENDINGS.map(String::from)) {
        let pattern = ending.replace('.', "\\.");
        profile += &format!(
            "(deny file-read-data file-link (require-all (vnode-type REGULAR-FILE) (regex #\"{pattern}$\")))\n"
        );
    }
    if rules.network {
        profile +=
            "(allow network-outbound (remote ip) (literal \"/private/var/run/mDNSResponder\")) (allow system-socket)\n";
        profile += "(allow mach-lookup (global-name \"com.apple.trustd.agent\") (global-name \"com.apple.SystemConfiguration.configd\"))\n";
    }
    command.args(["-p", &profile, "--"]).arg(program);
    command
}

pub fn without_network(program: &OsStr) -> Result<Command> {
    let mut command = process::command(LAUNCHER);
    command.args(["-p", "(version 1) (allow default) (deny network*)", "--"]).arg(program);
    Ok(command)
}

pub struct Watch;

pub fn confine(_: &mut Command, _: &Path, _: &Rules) -> io::Result<Watch> {
    Ok(Watch)
}

impl Watch {
    pub async fn finish(self, finished: &Finished, errors: &str, rules: &Rules) -> Result<Findings> {
        let errors = errors.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| errors.contains(phrase));
        let refused = says(&["operation not permitted"]);
        let writes = refused && rules.stage.is_none() && rules.tree.is_some();
        let need = if says(&["sandbox-exec:"]) {
            Some(Need::NoSandbox(errors.trim().into()))
        } else if says(&["could not resolve", "cannot resolve", "nodename nor servname", "failed to connect"]) {
            Some(Need::Network)
        } else if refused && !writes {
            Some(Need::Unrehearsable("needs more than the sandbox allows".into()))
        } else {
            finished.background.as_ref().map(|_| Need::Background)
        };
        Ok(Findings { need, writes, ..Findings::default() })
    }
}
