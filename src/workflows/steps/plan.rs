//! Cuts a request into its orders. English puts an order's verb first, so no model is needed.

use std::collections::VecDeque;
use std::sync::LazyLock;

use regex::Regex;

use crate::host::words::{has, says};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Intent {
    /// Prints something, and changes nothing.
    Look,
    /// May do anything.
    Run,
    /// Changes files as a command would.
    Change,
    /// Changes what a file says.
    Edit,
    /// One of those two, as its object decides.
    Either,
    /// Its verb is on no list. Nothing could be checked of it, so the whole request is left to the model.
    Other,
}

const VERBS: [(Intent, &str); 5] = [
    (
        Intent::Look,
        "count find list show check look see tell print work figure sum total calculate grep search which what",
    ),
    (Intent::Run, "run execute use"),
    (
        Intent::Change,
        "create copy duplicate back backup sort merge combine concatenate join split pack archive zip tar compress \
         gzip unpack extract unzip untar decompress convert commit tag stage unstage stash checkout ignore stop untrack \
         restore revert undo discard get clean clear empty link dedupe save write store record dump collect gather pull export flatten amend init throw",
    ),
    (
        Intent::Edit,
        "fix repair correct change set bump update append insert prepend replace switch swap tick mark pin comment \
         uncomment enable disable turn raise lower increase decrease edit upgrade downgrade \
         rewrite reword adjust modify reduce",
    ),
    (Intent::Either, "add remove delete drop strip rename make put move point cut trim"),
];
const MARKS: [char; 6] = [',', '.', ';', ':', '?', '!'];
/// An order may start after one of these.
const JOINERS: &str = "and then also please now just finally next first afterwards so ok okay";
/// What follows one of these says what not to do.
const LIMITS: &str = "leave leaving keep keeping don't dont not no without but except skip skipping";
/// A request that opens with one of these orders nothing, whatever verbs follow.
const NO_ORDERS: &str = "how why should would could can is are does do when explain remember forget";
/// After a verb, one of these shows that it was a noun.
const AFTER_NOUNS: &str = "is are was has of should";
/// Said of a file, one of these asks for a fix.
const COMPLAINTS: &str = "should broken typo";
/// Before one of these, a word that is on no list is taken for a verb, so that its order is not taken for part of another.
const AFTER_VERBS: &str = "the it them those all every away up out off";
const NOT_VERBS: &str = "a all and as at because before both but by for from have i if in into is it of on only or so since \
                         than that the then they to under unless was we when where while with you";
const SAVES: &str = "save write put store record dump collect gather pull export";
/// An object made of these alone stands for the last result.
const RESULT: &str = "it its that them this those the their just only result results answer output total sum number \
                      count list path paths name names address value";

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""[^"]*"\S*|'[^']*'\S*|\S+"#).unwrap());
static DESTINATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r" (?:to|in|into|as) (?:an? (?:new )?file (?:called |named )?)?([\w./-]*\w\.[A-Za-z]\w{0,3})(?:$|[ ,])")
        .unwrap()
});

#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub intent: Intent,
    /// It starts with the verb.
    pub text: String,
    /// What the user said not to do.
    pub limits: String,
    /// The file that a look's output goes to.
    pub save_to: Option<String>,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// The sentences that order nothing.
    pub background: String,
    pub steps: VecDeque<Step>,
}

enum Part {
    Background,
    Order,
    Limit,
}

fn bare(word: &str) -> String {
    word.trim_end_matches(MARKS).to_lowercase().replace('’', "'")
}

fn tidy(text: &str) -> String {
    let text = text.trim().trim_end_matches(MARKS);
    match text.rsplit_once(' ') {
        Some((start, last)) if has(JOINERS, last) && last != "first" || has("can could you", last) => tidy(start),
        _ => text.into(),
    }
}

fn intent_of(words: &[String]) -> Option<Intent> {
    let next = |at: usize| words.get(at).map_or("", String::as_str);
    match (next(0), next(1)) {
        ("add", "up") | ("how", "many" | "much") => Some(Intent::Look),
        ("get", "it") if has("working running going", next(2)) => Some(Intent::Edit),
        ("check", "off") => Some(Intent::Edit),
        ("sort", _) if [next(1), next(2)].contains(&"out") => Some(Intent::Edit),
        (verb, after) if has(AFTER_NOUNS, after) && !has("what which", verb) => None,
        (verb, after) => VERBS.iter().find(|(_, verbs)| has(verbs, verb)).map(|(intent, _)| *intent).or_else(|| {
            let is_other = [NOT_VERBS, JOINERS, LIMITS, NO_ORDERS].iter().any(|list| has(list, verb));
            let is_base_form = verb.chars().all(char::is_alphabetic) && !verb.ends_with('s') && !verb.ends_with("ed");
            (has(AFTER_VERBS, after) && !is_other && is_base_form).then_some(Intent::Other)
        }),
    }
}

impl Step {
    fn new(intent: Intent, text: &str) -> Self {
        Self { intent, text: text.into(), limits: String::new(), save_to: None }
    }

    pub fn verb(&self) -> String {
        bare(self.text.split(' ').next().unwrap_or_default())
    }

    /// The words between the verb and the first preposition.
    pub fn object(&self) -> String {
        let words = WORD.find_iter(&self.text).skip(1).map(|word| word.as_str());
        words.take_while(|word| !has("in into from to on at as with inside under", word)).collect::<Vec<_>>().join(" ")
    }

    pub fn changes_files(&self) -> bool {
        self.save_to.is_some() || !matches!(self.intent, Intent::Look | Intent::Run)
    }
}

impl Plan {
    /// `earlier` is the user's last request, and `names_file` says whether some words name one that exists.
    pub fn of(request: &str, earlier: &str, names_file: impl Fn(&str) -> bool) -> Self {
        let mut plan = Self::cut(request);
        if plan.steps.iter().any(|step| step.intent == Intent::Other) {
            plan.steps.clear();
        }
        // "See why and fix it" is one job.
        plan.steps.retain(|step| step.intent != Intent::Look || !says(&step.text, "why wrong"));
        for mut step in std::mem::take(&mut plan.steps) {
            (step.text, step.limits) = (tidy(&step.text), tidy(&step.limits));
            let is_save = has(SAVES, &step.verb());
            let found = DESTINATION.captures(&step.text).map(|found| (found.get_match().start(), found[1].to_owned()));
            let Some((at, file)) =
                found.filter(|(_, file)| is_save || step.intent == Intent::Look && !names_file(file))
            else {
                plan.steps.push_back(step);
                continue;
            };
            let object = step.text[..at].split_once(' ').map_or("", |(_, object)| object);
            let is_result = object.split_whitespace().all(|word| has(RESULT, word));
            let look = match plan.steps.pop_back_if(|last| is_save && last.intent == Intent::Look) {
                Some(look) => look.text,
                None if !is_save => step.text[..at].into(),
                None if is_result && plan.steps.is_empty() && !earlier.is_empty() => tidy(earlier),
                None if !is_result
                    && has("the how which all every who", object.split(' ').next().unwrap_or_default()) =>
                {
                    format!("show {object}")
                }
                None => {
                    plan.steps.push_back(step);
                    continue;
                }
            };
            plan.steps.push_back(Step { intent: Intent::Look, text: look, save_to: Some(file), ..step });
        }
        if plan.steps.is_empty() && says(&plan.background, COMPLAINTS) && !request.contains('?') {
            let is_named = plan.background.split(' ').any(|word| word.contains('.') && names_file(word));
            plan.steps.extend(is_named.then(|| Step::new(Intent::Edit, "fix it")));
        }
        plan
    }

    fn cut(request: &str) -> Self {
        let spelt: Vec<_> = WORD.find_iter(request).map(|word| word.as_str()).collect();
        let words: Vec<_> = spelt.iter().map(|word| bare(word)).collect();
        let (mut plan, mut part) = (Self::default(), Part::Background);
        let opens = |at: usize| words.get(at).map_or("", String::as_str);
        // Orders may follow such a question, but none is part of it.
        let is_question = has(NO_ORDERS, opens(0)) && opens(1) != "you" && intent_of(&words).is_none();
        let asked = spelt.iter().position(|word| word.ends_with('?')).map_or(spelt.len(), |last| last + 1);
        for (at, word) in spelt.iter().enumerate() {
            let before = |back: usize| at.checked_sub(back).map_or("", opens);
            let ends = |marks: &[char]| at == 0 || spelt[at - 1].ends_with(marks);
            let is_asked = before(1) == "you" && has("can could would will", before(2))
                || before(1) == "to" && matches!(part, Part::Background) && has("need want like you", before(2));
            let is_placed = at == 2 && opens(0) == "in";
            let is_break =
                (ends(&MARKS) || has(JOINERS, before(1)) || is_asked || is_placed) && (!is_question || at >= asked);
            // As in "put these in a and the others in b".
            let repeated = plan.steps.back().filter(|last| {
                let is_shared = |word: &String| has("in into to", word) && has(&last.text, word);
                (before(1), opens(at)) == ("and", "the") && words[at..].iter().take(5).any(is_shared)
            });
            if let Some(last) = repeated {
                plan.steps.push_back(Step::new(last.intent, &format!("{} ", last.verb())));
                part = Part::Order;
            } else if let Some(intent) = intent_of(&words[at..]).filter(|_| is_break) {
                plan.steps.push_back(Step::new(intent, ""));
                part = Part::Order;
            } else if (is_break || has("but without", opens(at))) && has(LIMITS, opens(at)) && !plan.steps.is_empty() {
                part = Part::Limit;
            } else if ends(&['.', '?', '!']) {
                part = Part::Background;
            }
            let text = match (&part, plan.steps.back_mut()) {
                (Part::Order, Some(step)) => &mut step.text,
                (Part::Limit, Some(step)) => &mut step.limits,
                _ => &mut plan.background,
            };
            text.extend([word, " "]);
        }
        plan.background = Some(tidy(&plan.background))
            .filter(|text| text.split(' ').count() > 2 || text.contains('.'))
            .unwrap_or_default();
        plan
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn steps(request: &str) -> Vec<String> {
        let plan = Plan::of(request, "which is the oldest?", |name| name == "a.txt");
        let spell = |step: &Step| step.save_to.iter().fold(step.text.clone(), |text, file| format!("{text} > {file}"));
        plan.steps.iter().map(spell).collect()
    }

    #[test]
    fn a_request_is_cut_at_each_order_and_nowhere_else() {
        assert_eq!(steps("can you zip src and docs, then delete them?"), ["zip src and docs", "delete them"]);
        assert_eq!(
            steps("commit with the message \"tidy, and fix x\""),
            ["commit with the message \"tidy, and fix x\""]
        );
        assert_eq!(steps("move these to a and the rest to b"), ["move these to a", "move the rest to b"]);
        assert_eq!(
            steps("count the words in a.txt and save the number in n.txt"),
            ["count the words in a.txt > n.txt"]
        );
        assert_eq!(steps("put its name in n.txt"), ["which is the oldest > n.txt"]);
        assert_eq!(steps("a.txt is wrong. Fix it, but don't rename it"), ["Fix it"]);
        assert!(steps("how do I zip a folder and delete it?").is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_step_is_empty(request in "((fix|save|and|the|in|it|but|you|é|n\\.txt|\"|')[ ,.?]{0,2}){0,12}") {
            prop_assert!(steps(&request).iter().all(|step| !step.is_empty()));
        }
    }
}
