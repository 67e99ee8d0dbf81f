//! Ranks tools by how well their names and descriptions fit a request. It runs at every turn over hundreds of
//! tools, so it reads the index once and builds nothing from it.

use super::words;

/// Words that people use for one another. Tool descriptions say the first ones, and requests any.
const ALIKE: &[&str] = &[
    "list show display view see",
    "get read show open fetch view look detail",
    "create add new make start open set",
    "delete remove drop cancel clear erase rid",
    "update edit change modify set rename fix",
    "search find look locate where query",
    "send post tell message write notify ping",
    "move rename transfer reschedule push",
    "copy duplicate clone",
    "run execute trigger launch kick start",
    "stop kill cancel halt end",
    "restart bounce reboot",
    "compare diff difference change",
    "directory folder dir",
    "repository repo",
    "database db",
    "issue ticket bug",
    "event meeting appointment",
    "email mail inbox",
    "user people person member who",
    "size big large space",
    "image picture photo screenshot",
    "web online internet google news",
    "url http https www link website",
    "count many number",
    "remember memory recall",
];
const NAME_WEIGHT: f32 = 1.7;
const ALIKE_WEIGHT: f32 = 0.6;

pub struct Ranked<'a> {
    pub name: &'a str,
    /// Whether it fits well enough to be offered unasked.
    pub is_close: bool,
    pub score: f32,
}

/// A word without the ending that its forms differ in.
pub fn stem(word: &str) -> &str {
    let cut = ["ing", "ies", "ie", "ion", "ed", "es", "e", "s", "y"]
        .iter()
        .find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() > 2));
    let stem = cut.unwrap_or(word);
    // As in "running".
    match stem.as_bytes() {
        [.., a, b] if a == b && a.is_ascii() && stem.len() > 3 => &stem[..stem.len() - 1],
        _ => stem,
    }
}

/// `index` has a line for each tool: its name, a tab and its description. Best first; those that share nothing
/// with `request` are left out.
pub fn rank<'a>(index: &'a str, request: &str) -> Vec<Ranked<'a>> {
    if index.is_empty() {
        return Vec::new();
    }
    let terms = words::keywords(&request[..request.floor_char_boundary(600)]);
    let lower = index.to_ascii_lowercase();
    let starts: Vec<_> =
        [0].into_iter().chain(memchr::memchr_iter(b'\n', index.as_bytes()).map(|end| end + 1)).collect();
    let name = |line: usize| index[starts[line]..].split(['\t', '\n']).next().unwrap_or_default();
    // For each tool: its score, how many terms it has, and whether one is in its name.
    let mut tools = vec![(0.0, 0, false); starts.len()];
    for term in &terms {
        let is_alike = |group: &&&str| group.split(' ').any(|word| stem(word) == stem(term));
        let alike = ALIKE.iter().filter(is_alike).flat_map(|group| group.split(' ')).map(|word| (word, ALIKE_WEIGHT));
        let mut weights = vec![0f32; starts.len()];
        for (word, weight) in alike.chain([(term.as_str(), 1.0)]) {
            let found: Vec<_> = occurrences(&lower, index, stem(word))
                .map(|at| (starts.partition_point(|start| *start <= at) - 1, at))
                .collect();
            let lines = found.chunk_by(|a, b| a.0 == b.0).count() as f32;
            let rarity = (1.0 + starts.len() as f32 / (lines + 0.5)).ln();
            for (line, at) in found {
                let in_name = at < starts[line] + name(line).len();
                weights[line] = weights[line].max(rarity * weight * if in_name { NAME_WEIGHT } else { 1.0 });
                tools[line].2 |= in_name && (weight == 1.0 || lines <= 2.0) && lines <= 3.0 + starts.len() as f32 / 8.0;
            }
        }
        for (tool, weight) in tools.iter_mut().zip(weights).filter(|(_, weight)| *weight > 0.0) {
            (tool.0, tool.1) = (tool.0 + weight, tool.1 + 1);
        }
    }
    let ranked = tools.iter().enumerate().filter(|(_, tool)| tool.1 > 0);
    let mut ranked: Vec<_> = ranked
        .map(|(line, &(score, matched, named))| Ranked {
            name: name(line),
            score,
            is_close: named && (matched > 1 || terms.len() < 8) || matched > 2,
        })
        .collect();
    // Between equals, the shorter name is the plainer tool.
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.name.len().cmp(&b.name.len())));
    ranked
}

/// Where a word of `lower` has this stem. In `original`, a capital also starts a word, as in `listIssues`.
fn occurrences<'a>(lower: &'a str, original: &'a str, wanted: &'a str) -> impl Iterator<Item = usize> + 'a {
    let original = original.as_bytes();
    let continues = |at: usize| {
        original[at].is_ascii_lowercase() || original[at].is_ascii_uppercase() && !original[at - 1].is_ascii_lowercase()
    };
    memchr::memmem::find_iter(lower.as_bytes(), wanted).filter(move |&at| {
        let starts_word = at == 0 || !original[at - 1].is_ascii_alphabetic() || !continues(at);
        let end = (at + wanted.len()..original.len()).find(|at| !continues(*at)).unwrap_or(original.len());
        starts_word && (stem(&lower[at..end]) == wanted || end == at + wanted.len())
    })
}
