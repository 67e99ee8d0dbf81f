//! Changes one number of a block, which takes no model call, and goes on in a direction that paid.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::population::{Candidate, Move, Population};

/// Each setting's name, and the place of its number, as in `max_depth=3` or `rate = 0.1`.
fn settings(body: &str) -> Vec<(&str, Range<usize>)> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)([A-Za-z_]\w*)['"]? ?[=:] ?(\d+(?:\.\d+)?(?:e-?\d+)?) ?(?:[,;)}#]|$)"#)
            .expect("a valid pattern")
    });
    let is_fixed = |name: &str| {
        ["seed", "random", "axis", "jobs", "verbose", "test", "cv", "split"]
            .iter()
            .any(|word| name.to_lowercase().contains(word))
    };
    let found = SETTING.captures_iter(body).filter_map(|found| Some((found.get(1)?.as_str(), found.get(2)?.range())));
    found.filter(|(name, at)| !is_fixed(name) && body[at.clone()].parse::<f64>() != Ok(0.0)).collect()
}

fn scaled(number: &str, factor: f64) -> Option<String> {
    let value = number.parse::<f64>().ok()? * factor;
    Some(match number.contains(['.', 'e']) {
        true => format!("{:?}", format!("{value:.2e}").parse::<f64>().ok()?),
        false => format!("{}", if factor > 1.0 { value.ceil() } else { value.floor().max(1.0) }),
    })
}

/// Changed bodies, each with its description, the most promising first.
pub fn variants(
    population: &Population,
    parent: &Candidate,
    block: usize,
    random: &mut fastrand::Rng,
) -> Vec<(String, String)> {
    let (body, before) = (&parent.bodies[block], &population.all[parent.parent]);
    let (own, earlier) = (settings(body), settings(&before.bodies[block]));
    let paid = parent.made_by == Move::Tune && population.merit(parent) > population.merit(before);
    let mut found = Vec::new();
    for (number, (name, at)) in own.iter().enumerate() {
        let value = |text: &str| text.parse::<f64>().unwrap_or(1.0);
        let last_step = earlier
            .get(number)
            .filter(|_| paid)
            .map_or(1.0, |old| value(&body[at.clone()]) / value(&before.bodies[block][old.1.clone()]));
        let step = |one: &&Candidate| one.made_by == Move::Tune && one.idea.starts_with(&format!("{name} "));
        let tries = population.all.iter().filter(step).count();
        for (factor, fineness) in [(3.0, 0.0), (1.0 / 3.0, 0.0), (1.5, 3.0), (1.0 / 1.5, 3.0), (1.1, 9.0), (0.9, 9.0)] {
            let onward = last_step != 1.0 && (last_step > 1.0) == (factor > 1.0);
            let order = fineness + random.f64() + if onward { -10.0 } else { tries as f64 / 2.0 };
            if let Some(new) = scaled(&body[at.clone()], factor) {
                let idea = format!("{name} {} -> {new}", &body[at.clone()]);
                found.push((order, format!("{}{new}{}", &body[..at.start], &body[at.end..]), idea));
            }
        }
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found.into_iter().map(|(_, body, idea)| (body, idea)).collect()
}
