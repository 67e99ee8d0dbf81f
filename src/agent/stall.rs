//! Notices a reply that promises or claims work while making no call.

const PROMISES: [&str; 7] = ["i will ", "i'll ", "let me ", "i am going to ", "i'm going to ", "let's ", "now i "];
const WORK: [&str; 14] = [
    "run", "check", "look", "read", "list", "search", "create", "write", "edit", "delete", "execute", "use", "update",
    "remove",
];
const CLAIMS: [&str; 5] = ["i have ", "i've ", "i ", "has been ", "have been "];
const DONE: [&str; 10] =
    ["created", "deleted", "removed", "renamed", "moved", "written", "wrote", "saved", "executed", "edited"];

/// `worked` is whether any tool has run in this turn.
pub fn stalled(reply: &str, worked: bool) -> bool {
    let reply = reply.trim().to_lowercase().replace('’', "'");
    // A command shown in a fence after the promise has not been run either.
    let prose =
        reply.strip_suffix("```").and_then(|open| open.rsplit_once("```")).map_or(reply.as_str(), |(prose, _)| prose);
    let last = prose.trim().trim_end_matches(['.', ':', '…']).rsplit('\n').next().unwrap_or_default();
    let last = last.rsplit(". ").next().unwrap_or_default();
    let followed_by = |text: &str, leads: &[&str], verbs: &[&str]| {
        leads.iter().any(|lead| {
            let starts = text.match_indices(lead).filter(|(at, _)| *at == 0 || text[..*at].ends_with(' '));
            starts
                .flat_map(|(at, _)| text[at + lead.len()..].split([' ', '.', '!']).take(2))
                .any(|word| verbs.contains(&word))
        })
    };
    let promised = !last.ends_with('?') && !last.contains("if ") && followed_by(last, &PROMISES, &WORK);
    // "Has been deleted" may describe a log; it is a claim only in a reply that says little else.
    let leads = if reply.len() < 80 { &CLAIMS[..] } else { &CLAIMS[..3] };
    let claimed =
        ["done", "all done"].contains(&reply.trim_end_matches(['.', '!'])) || followed_by(&reply, leads, &DONE);
    promised || claimed && !worked
}
