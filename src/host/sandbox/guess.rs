//! What a command's text suggests. A guess picks the first thing to try and words a warning; it grants nothing.

use crate::contract::Need;
use crate::host::syntax::{Call, Script};

const WRITERS: &str =
    "rm mv cp mkdir rmdir touch ln chmod tee truncate rename unzip zip gzip gunzip patch install split";
const FULL_SCREEN: &str = "vi vim nvim nano emacs hx htop btop tmux screen fzf watch ncdu tig lazygit mc ranger";
const MACHINE: &str = "ps pgrep top df id groups mount findmnt lsblk ss lsof who w stat";
const DESTROYERS: &str = "rm rmdir shred dd mkfs wipefs fdisk parted truncate kill pkill killall shutdown reboot halt poweroff \
                          userdel chown chmod mv eval sh bash zsh";
const DESTROYING_WORDS: &str = "rm rmi delete -delete --delete remove purge autoremove uninstall prune destroy drop reset clean \
                                stop down disable terminate flushall --force --force-with-lease";

fn among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

fn name(call: &Call) -> &str {
    let name = call.program.rsplit('/').next().unwrap_or_default().trim_start_matches('\\');
    name.split('.').next().unwrap_or_default()
}

pub fn writes(script: &Script) -> bool {
    let edits = |call: &Call| among("sed perl", name(call)) && call.has_flag('i') || call.has_word("-delete");
    script.outputs.iter().any(|output| !output.starts_with("/dev/"))
        || script.calls.iter().any(|call| among(WRITERS, name(call)) || edits(call))
}

pub fn reports_on_machine(script: &Script) -> bool {
    script.calls.iter().any(|call| among(MACHINE, name(call)) || name(call) == "ls" && call.has_flag('l'))
}

/// A need that a confined run would not reveal, because the program would only fail or wait.
pub fn need(script: &Script) -> Option<Need> {
    script.calls.iter().find_map(|call| {
        let only_asks = call.has_word("--version") || call.has_word("--help");
        let asks_each =
            among("rm mv cp", name(call)) && call.has_flag('i') || name(call) == "find" && call.has_word("-ok");
        match name(call) {
            "sudo" | "doas" | "su" | "pkexec" => Some(Need::Privileges),
            "top" if !call.has_flag('b') && !call.has_flag('l') => Some(Need::Terminal),
            name if among(FULL_SCREEN, name) && !only_asks || asks_each => Some(Need::Terminal),
            _ => None,
        }
    })
}

pub fn is_destructive(script: &Script) -> bool {
    let destroys = |call: &Call| {
        among(DESTROYERS, name(call))
            || call
                .args
                .iter()
                .flat_map(|arg| arg.split(['\'', '"', ' ']))
                .any(|word| among(DESTROYING_WORDS, &word.to_lowercase()))
            || name(call) == "git" && call.has_flag('f')
            || name(call) == "crontab" && call.has_flag('r')
    };
    !script.well_formed || writes(script) || script.calls.iter().any(destroys)
}
