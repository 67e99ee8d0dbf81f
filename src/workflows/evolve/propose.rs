//! Decides what to try next, and asks the model for it.

use super::population::{Candidate, Fault, Move, Population, draw};
use super::{Setup, screen, tune};
use crate::contract::{Message, Model, Request, Result, Silent, Stop};
use crate::host::digest::condense;
use crate::host::tokens::estimate;
use crate::workflows::code::{first_block, split};

/// The model's own ideas come before numbers are tuned.
const UNTUNED: usize = 2;
const RECALLED: usize = 5;
/// Stands for the block, where the rest of its file is shown.
pub const GAP: &str = "<THE PART TO IMPROVE>";

/// A candidate that lacks its new code, and what to ask for it. One that needs no model has no prompt.
pub struct Plan {
    pub candidate: Candidate,
    pub prompt: Option<Vec<Message>>,
    pub temperature: f32,
}

/// `repairing` are the candidates whose repair has already been asked for.
pub fn plan(
    setup: &Setup,
    population: &Population,
    repairing: &[usize],
    context: usize,
    random: &mut fastrand::Rng,
) -> Plan {
    let child = |parent: &Candidate, made_by, block| Candidate {
        parent: parent.id,
        made_by,
        block,
        bodies: parent.bodies.clone(),
        ..Candidate::default()
    };
    let can_be_repaired = |one: &&Candidate| {
        matches!(one.fault, Some(Fault::Broken(_)))
            && [Move::Edit, Move::Rewrite, Move::Crossover].contains(&one.made_by)
            && !repairing.contains(&one.id)
            && population.children(one.id).next().is_none()
    };
    if let Some(broken) = population.all.iter().rev().take(20).find(can_be_repaired) {
        let candidate = Candidate { idea: broken.idea.clone(), ..child(broken, Move::Repair, broken.block) };
        return Plan {
            prompt: Some(prompt(setup, population, &candidate, None, context)),
            candidate,
            temperature: 0.4,
        };
    }

    let parent = population.parent(random);
    let block = draw((0..parent.bodies.len()).map(|block| population.success(|one| one.block == block)), random);
    let mate = population.elite().into_iter().find(|other| {
        other.id != 0
            && parent.id != 0
            && other.bodies[block] != parent.bodies[block]
            && population.merit(other) > population.merit(&population.all[0])
    });
    let tuned = tune::variants(population, parent, block, random).into_iter().find_map(|(body, idea)| {
        let mut candidate = Candidate { idea, ..child(parent, Move::Tune, block) };
        candidate.bodies[block] = body;
        (!screen::is_duplicate(population, &candidate)).then_some(candidate)
    });
    let may_tune = tuned.is_some() && population.all.len() > UNTUNED;
    let moves = [(Move::Edit, true), (Move::Rewrite, true), (Move::Crossover, mate.is_some()), (Move::Tune, may_tune)];
    let weight = |&(kind, possible): &(Move, bool)| {
        if possible { population.success(|one| one.made_by == kind).powi(2) } else { 0.0 }
    };
    let made_by = moves[draw(moves.iter().map(weight), random)].0;
    if let Some(candidate) = tuned.filter(|_| made_by == Move::Tune) {
        return Plan { candidate, prompt: None, temperature: 0.0 };
    }
    let candidate = child(parent, made_by, block);
    let repeats = population.all.iter().rev().take(4).filter(|one| one.fault == Some(Fault::Duplicate)).count();
    let prompt = prompt(setup, population, &candidate, mate.filter(|_| made_by == Move::Crossover), context);
    Plan { candidate, prompt: Some(prompt), temperature: 0.8 + 0.1 * repeats as f32 }
}

/// What does not change between candidates comes first, for the server's cache.
fn prompt(
    setup: &Setup,
    population: &Population,
    candidate: &Candidate,
    mate: Option<&Candidate>,
    context: usize,
) -> Vec<Message> {
    let (source, block, parent) = (&setup.source, candidate.block, &population.all[candidate.parent]);
    let (language, own_file) = (source.language(block), source.blocks[block].file);
    let direction = if setup.minimize { "lower" } else { "higher" };
    let mut shown = candidate.bodies.clone();
    shown[block] = GAP.into();
    let (mut files, mut room) = (String::new(), context / 3);
    for file in [own_file].into_iter().chain((0..source.files.len()).filter(|file| *file != own_file)) {
        let text = source.text(file, &shown, None);
        let lines: Vec<_> =
            text.lines().filter(|line| super::source::marker(line).is_none() && !line.trim().is_empty()).collect();
        if room > 100 {
            let text = condense(&lines.join("\n"), &format!("{GAP} {}", candidate.bodies[block]), room).text;
            room = room.saturating_sub(estimate(&text));
            files += &format!("\n{}:\n{}\n", source.files[file].path.display(), text.trim_end());
        }
    }
    let notes: String = setup.answers.iter().map(|(question, answer)| format!("{question} {answer}\n")).collect();
    let system =
        format!(include_str!("prompts/instructions.md"), direction = direction, notes = notes, context = files);

    let version = |title: &str, one: &Candidate| {
        format!("{title} ({}):\n```{language}\n{}\n```\n", super::verdict(population, one), one.bodies[block])
    };
    let mut request = version("The part now", parent);
    request.extend(mate.map(|mate| version("Another version", mate)));
    if let Some(Fault::Broken(error)) = &parent.fault {
        request += &format!("The error:\n{error}\n");
    } else {
        let is_lesson = |one: &&Candidate| {
            one.block == block
                && !one.idea.is_empty()
                && !population.needs_run(one)
                && population.merit(one) <= population.merit(parent)
                && one.id != parent.id
                && one.made_by != Move::Tune
                && one.fault != Some(Fault::Duplicate)
        };
        let lessons = population.all.iter().rev().filter(is_lesson).take(RECALLED);
        let lessons: String =
            lessons.map(|one| format!("- {} ({})\n", one.idea, super::verdict(population, one))).collect();
        request.extend((!lessons.is_empty()).then(|| format!("These did not help, so try something else:\n{lessons}")));
    }
    let wishes = include_str!("prompts/moves.tsv").lines().filter_map(|line| line.split_once('\t'));
    request.extend(
        wishes
            .filter(|(name, _)| *name == candidate.made_by.name())
            .map(|(_, wish)| wish.replace("{direction}", direction)),
    );
    let exports = screen::exports(source, block);
    request.extend(
        (!exports.is_empty()).then(|| format!(" It must define {}, and do nothing else.", exports.join(" and "))),
    );
    vec![Message::system(system.trim_end()), Message::user(request)]
}

/// The model's idea and its code, which is empty if it gave none or was cut off.
pub async fn ask(
    model: &dyn Model,
    mut messages: Vec<Message>,
    temperature: f32,
    language: &str,
    size: usize,
) -> Result<(String, String)> {
    let max_tokens = (300 + 3 * size).min(model.info().context / 3);
    let request = |messages: &Vec<Message>, max_tokens| Request {
        messages: messages.clone(),
        max_tokens,
        temperature: Some(temperature),
        copies: true,
        ..Request::default()
    };
    let is_closed = |reply: &str| first_block(reply, false).closed;
    let (mut reply, mut stop);
    if model.info().prefill {
        // Led by the hand, a small model gives one sentence and then code, and not an essay.
        const OPENING: &str = "Idea: I will";
        messages.push(Message::assistant(OPENING));
        let has_block = |reply: &str| first_block(reply, false).opened;
        let is_said = |reply: &str| reply.contains(". ") || reply.contains('\n') || reply.len() > 240;
        let enough = |reply: &str| if has_block(reply) { is_closed(reply) } else { is_said(reply) };
        (reply, stop) = model.complete(request(&messages, max_tokens), &Silent, enough).await?;
        if !has_block(&reply) {
            let idea = reply.split(". ").next().and_then(|sentence| sentence.lines().next()).unwrap_or_default();
            let opening = format!("{}.\n```{language}\n", idea.trim_end_matches(['.', ':']));
            messages.pop();
            messages.push(Message::assistant(format!("{OPENING}{opening}")));
            let (code, ended) = model
                .complete(request(&messages, max_tokens), &Silent, |reply| first_block(reply, true).closed)
                .await?;
            (reply, stop) = (format!("{opening}{}\n```", first_block(&code, true).code()), ended);
        }
    } else {
        (reply, stop) = model.complete(request(&messages, max_tokens), &Silent, is_closed).await?;
    }
    let (blocks, prose) = split(&reply, |_| false);
    let (idea, code) = blocks.first().map_or(("", reply.as_str()), |block| (prose[0], block.code()));
    let idea = idea.trim().lines().next().unwrap_or_default().trim_start_matches("Idea:").trim();
    let code = if stop == Stop::Length { "" } else { code };
    Ok((idea[..idea.floor_char_boundary(200)].into(), code.into()))
}
