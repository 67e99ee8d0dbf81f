//! What can be known to be wrong with a command without running it.

use super::Place;
use crate::contract::Result;
use crate::host::platform::Userland;
use crate::host::syntax::{Call, Script};

const PLACEHOLDERS: [&str; 4] = ["/path/to", "path/to/", "/your/", "your_"];
/// The examples' stand-ins, as a command and as a task would spell them.
const STAND_INS: [(&str, &str); 2] = [("'hello'", "hello"), ("/goodbye/", "goodbye")];

/// A phrase for the model and the user, or `None` if the command may be shown.
pub fn problem(command: &str, task: &str, place: &Place) -> Result<Option<String>> {
    if command.contains(|c: char| c.is_control() && !"\n\t".contains(c)) {
        return Ok(Some("it holds control characters".into()));
    }
    let script = Script::parse(command);
    // The parser speaks bash and costs no process, so only other shells and doubtful cases need the real one.
    if (!script.well_formed || place.shell.name == "fish")
        && let Some(error) = place.shell.syntax_error(command)?
    {
        return Ok(Some(format!("it is not valid {} ({error})", place.shell.name)));
    }
    let mut made_up = STAND_INS.into_iter().chain(PLACEHOLDERS.map(|word| (word, word)));
    if let Some((placeholder, _)) = made_up.find(|(written, said)| command.contains(written) && !task.contains(said)) {
        return Ok(Some(format!("\"{placeholder}\" is a placeholder, and the current folder is \".\"")));
    }
    for (index, call) in script.calls.iter().enumerate() {
        let name = &call.program;
        if ["fi", "done", "then", "do", "esac"].contains(&name.as_str()) {
            return Ok(Some(format!("it is not valid {} (stray \"{name}\")", place.shell.name)));
        }
        // A later step may run what an earlier one built, and a name with `$` or quotes is known only at run time.
        let plain = name.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c) || c == '/' && index == 0);
        if plain && !script.functions.contains(name) && !place.shell.knows(name) {
            return Ok(Some(format!("{name} is not installed")));
        }
        if let Some(advice) = foreign_option(call, place.userland) {
            return Ok(Some(format!("{} {name} {advice}", place.userland.name())));
        }
    }
    Ok(None)
}

/// Whether an example can be shown here. Unlike `problem`, it starts no process.
pub fn suits(command: &str, place: &Place) -> bool {
    let is_here = |call: &Call| {
        (["echo", "command", "ulimit"].contains(&call.program.as_str()) || which::which(&call.program).is_ok())
            && foreign_option(call, place.userland).is_none()
    };
    let is_bash_only = ["; do ", "$((", "$$"].iter().any(|syntax| command.contains(syntax));
    !(is_bash_only && place.shell.name == "fish") && Script::parse(command).calls.iter().all(is_here)
}

/// Options that belong to the other family of tools.
fn foreign_option(call: &Call, userland: Userland) -> Option<&'static str> {
    let after = |option: &str| call.args.iter().skip_while(|arg| *arg != option).nth(1).map(String::as_str);
    let empty_suffix = matches!(after("-i"), Some("''" | "\"\""));
    let long = call.args.iter().any(|arg| arg.starts_with("--") && arg.len() > 2);
    Some(match (userland, call.program.as_str()) {
        (Userland::Bsd, "sed")
            if after("-i")
                .is_some_and(|suffix| !empty_suffix && !suffix.trim_start_matches(['\'', '"']).starts_with('.')) =>
        {
            "needs -i ''"
        }
        (Userland::Bsd, "date") if after("-d").is_some() => "has no -d; use -v, as in -v-1d",
        (Userland::Bsd, "date") if call.has_flag('d') => "has no -d; use -j -f",
        (Userland::Bsd, "find") if call.has_word("-xtype") => "has no -xtype; use -L with -type",
        (Userland::Bsd, "uniq") if call.has_flag('w') => "has no -w",
        (Userland::Bsd, "stat") if call.has_flag('c') => "has no -c; use -f",
        (Userland::Bsd | Userland::BusyBox, "grep") if call.has_flag('P') => "has no -P; use -E",
        (Userland::Bsd | Userland::BusyBox, "find") if call.has_word("-printf") => "has no -printf; use -exec stat",
        (Userland::Bsd, "du" | "cp" | "mv" | "rm" | "ps" | "stat" | "date" | "sed" | "df" | "wc" | "cut") if long => {
            "has no long options"
        }
        (Userland::Gnu, "sed") if empty_suffix => "takes -i without ''",
        (Userland::Gnu, "date") if call.args.iter().any(|arg| arg.starts_with("-v") || arg == "-j") => {
            "has no -v or -j; use -d"
        }
        (Userland::Gnu, "stat") if after("-f").is_some_and(|format| format.contains('%')) => "takes its format with -c",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gnu_options_are_refused_on_bsd_and_their_bsd_spellings_pass() {
        let advice = |command| Script::parse(command).calls.iter().find_map(|call| foreign_option(call, Userland::Bsd));
        for gnu in
            ["sed -i 's/a/b/' f", "ls | xargs stat -c %s", "du --max-depth=1", "date -d yesterday", "grep -oP x f"]
        {
            assert!(advice(gnu).is_some(), "{gnu}");
        }
        for bsd in ["sed -i '' 's/a/b/' f", "sed -i .bak 's/a/b/' f", "stat -f %z f", "du -d 1", "date -v-1d"] {
            assert_eq!(advice(bsd), None, "{bsd}");
        }
    }
}
