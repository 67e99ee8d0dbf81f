//! Finds what might be the command in a reply. Prose is never a candidate.

use crate::workflows::code::{self, Block};

const SHELLS: [&str; 9] = ["", "bash", "sh", "zsh", "fish", "shell", "console", "terminal", "shell-session"];
/// Unquoted in a command, two of these mean that it is a sentence.
const ENGLISH: [&str; 24] = [
    "the", "a", "an", "to", "you", "your", "with", "that", "this", "is", "are", "can", "will", "of", "all", "and",
    "use", "using", "i", "it", "be", "by", "there", "what",
];

/// The reply's blocks of shell code with whether each was closed, and the text outside any block.
fn split(reply: &str) -> (Vec<(&str, bool)>, Vec<&str>) {
    let (blocks, prose) = code::split(reply, |start| !is_prose(start));
    (blocks.into_iter().filter_map(|block| Some((shell_code(block)?, block.closed))).collect(), prose)
}

/// `None` for a block in another language. The code may start on the fence's own line.
fn shell_code(block: Block<'_>) -> Option<&str> {
    let text = block.text;
    match text.split_once('\n') {
        _ if !block.opened => Some(text),
        Some((language, code)) if SHELLS.contains(&language.trim().to_lowercase().as_str()) => Some(code),
        Some((language, _)) if !language.contains(' ') => None,
        _ => {
            let named =
                text.split_once(' ').filter(|(language, _)| SHELLS.contains(language) && !text.contains(" -c "));
            Some(named.map_or(text, |(_, code)| code))
        }
    }
}

pub fn is_complete(reply: &str) -> bool {
    split(reply).0.iter().any(|(code, closed)| *closed && !code.trim().is_empty())
}

/// Best first.
pub fn candidates(reply: &str) -> Vec<String> {
    let reply = reply.replace("\r\n", "\n");
    let (blocks, prose) = split(&reply);
    let mut found: Vec<_> = blocks.iter().flat_map(|(code, _)| options(code)).collect();
    if let ([], [text]) = (blocks.as_slice(), prose.as_slice()) {
        let text = text.trim();
        if text.lines().any(|line| line.starts_with("$ ")) || !text.starts_with('`') && !text.lines().any(is_prose) {
            found = options(text);
        } else {
            // Inside a sentence, a lone word in backticks names a program rather than giving the command.
            let spans = text.split('`').skip(1).step_by(2).filter(|span| span.contains(' ') || text.starts_with('`'));
            found = spans.flat_map(options).collect();
            // One paragraph of code between sentences is the command; scattered lines may be halves of one.
            let runs: Vec<_> = text.lines().collect();
            let runs: Vec<_> = runs
                .split(|line| is_prose(line) || line.contains('`'))
                .map(|run| run.join("\n"))
                .filter(|run| !run.trim().is_empty())
                .collect();
            if let [only] = runs.as_slice() {
                found.splice(..0, options(only));
            }
        }
    }
    found.retain(|command| !command.is_empty() && !is_prose(command));
    found
}

/// The alternatives in one block, without prompts, sample output or leading comments.
fn options(code: &str) -> Vec<String> {
    let prompted = code.trim_start().starts_with("$ ") || code.contains("\n$ ") && !code.contains("<<");
    let mut options = vec![Vec::new()];
    let mut continued = false;
    for line in code.lines() {
        let option = options.last_mut().expect("never empty");
        let comment = line.trim_start().strip_prefix('#').map(str::to_lowercase);
        let divides = |text: &str| {
            ["or", "alternative", "alternatively", "option", "method"]
                .contains(&text.trim().split([' ', ':', ',']).next().unwrap_or_default())
        };
        if !code.contains("<<") && (comment.as_deref().is_some_and(divides) || line.trim().eq_ignore_ascii_case("or")) {
            options.push(Vec::new());
        } else if prompted {
            option.extend(line.trim_start().strip_prefix("$ ").or(continued.then_some(line)));
            continued = line.ends_with(['\\', '|']);
        } else if !option.is_empty() || comment.is_none() && !line.trim().is_empty() {
            option.push(line);
        }
    }
    options.iter().map(|lines| lines.join("\n").trim().to_owned()).collect()
}

/// Judged by the first line, as later ones may be a heredoc's text.
fn is_prose(text: &str) -> bool {
    let line = text.trim().lines().next().unwrap_or_default();
    let line = line.split(" #").next().unwrap_or_default();
    if line.starts_with('#') || line.starts_with("echo ") {
        return false;
    }
    let first = line.split(' ').next().unwrap_or_default().trim_end_matches([',', '!', ':', '.']);
    let capital = first.starts_with(char::is_uppercase) && first.chars().all(|c| c.is_alphabetic() || "'’".contains(c));
    let listed = first.parse::<u8>().is_ok() || ["-", "*"].contains(&first);
    let unquoted = line.split(['\'', '"']).step_by(2).flat_map(str::split_whitespace);
    let english = unquoted.filter(|word| ENGLISH.contains(word) && (word.len() > 1 || line.len() > 30)).count();
    // Operators and options make it code, whatever its file names are.
    let code = line.contains(['|', ';', '>', '$', '/']) || line.contains(" -");
    // A few programs, such as Rscript, do start with a capital.
    (capital && which::which(first).ok().is_none_or(|_| !code && english > 0))
        || listed
        || line.ends_with(':') && !code
        || english >= 3
        || english == 2 && !code
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_fenced_command_comes_out_unchanged_whatever_is_said_around_it(
            command in "(ls|grep|tar) -[a-z]{1,3}( [a-z./*é$|'\"]{4,9}){0,3}",
            before in prop::sample::select(vec!["", "Sure! Here is the command:\n", "You can use `find`:\n\n"]),
            after in "[ -_a-z\n]{0,40}",
        ) {
            let found = candidates(&format!("{before}```bash\n{command}\n```\n{after}"));
            prop_assert_eq!(found.first(), Some(&command));
        }

        #[test]
        fn no_candidate_holds_a_fence(reply in "(```|bash|\n|\\$ |#| |or|`|é|ls|The){0,16}") {
            prop_assert!(candidates(&reply).iter().all(|command| !command.contains("```") && !command.is_empty()));
        }
    }
}
