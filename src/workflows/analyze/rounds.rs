//! The long path: plan a step, code it, verify, and then add a step or go back to a wrong one.

use super::Analysis;
use super::attempt::{Language, Work};
use crate::contract::{Event, Message, Result};
use crate::host::data::unprinted;
use crate::host::digest::condense;

const OUTPUT_TOKENS: usize = 500;

impl Analysis<'_> {
    /// An answer and the work behind it, or `None` with the reason in `problem`.
    pub(super) async fn rounds(&mut self) -> Result<Option<(String, Work)>> {
        let question = self.record.setup.question.clone();
        let names = self.tables.iter().map(|table| table.name.as_str()).collect::<Vec<_>>().join(", ");
        let (mut plan, mut progress) = (Vec::<String>::new(), String::new());
        for _ in 0..self.record.setup.rounds {
            let step = self
                .consult("planner", format!(include_str!("prompts/plan.md"), question = question, progress = progress))
                .await?;
            plan.push(
                step.lines()
                    .find(|line| !line.trim().is_empty() && !line.trim().ends_with(':'))
                    .unwrap_or(&question)
                    .trim()
                    .into(),
            );
            let steps: String = plan.iter().zip(1..).map(|(step, number)| format!("{number}. {step}\n")).collect();
            self.frontend.show(Event::notice(format!("step {}", steps.lines().last().unwrap_or_default())))?;

            let prompt =
                format!(include_str!("prompts/code.md"), question = question, steps = steps.trim_end(), names = names);
            let Some(work) = self
                .write_code(Language::Python, false, &[], |tables| {
                    vec![Message::system(tables), Message::user(&prompt)]
                })
                .await?
            else {
                if self.problem.contains("AMBIGUOUS") {
                    break;
                }
                progress = format!("The step \"{}\" failed: {}", plan.pop().unwrap_or_default(), self.problem);
                continue;
            };
            let plots = if work.reply.plots.is_empty() { "" } else { "[a plot was saved]" };
            let output = format!("{}{plots}", condense(&work.reply.output, &question, OUTPUT_TOKENS).text);
            progress = format!("Steps so far:\n{steps}Code:\n{}\nOutput:\n{}", work.code, output.trim_end());

            // The checks that need no model come first.
            let mut doubt = self.doubt(&work, true).await?;
            if doubt.is_none() {
                let verdict = self
                    .consult(
                        "verifier",
                        format!(include_str!("prompts/verify.md"), question = question, progress = progress),
                    )
                    .await?;
                doubt = (!verdict.trim_start_matches([' ', '*', '"']).to_lowercase().starts_with("yes"))
                    .then(|| "the output does not answer the question".into());
            }
            let Some(doubt) = doubt else {
                let worded = self
                    .consult(
                        "finalizer",
                        format!(include_str!("prompts/finalise.md"), question = question, output = output),
                    )
                    .await?;
                let printed = &work.reply.output;
                // Wording that adds a number, or drops them all, gives way to the output itself.
                let keeps_a_number =
                    !unprinted(&worded, &question).is_empty() || unprinted(printed, &question).is_empty();
                let faithful = !worded.trim().is_empty()
                    && keeps_a_number
                    && unprinted(&worded, &format!("{printed}\n{question}")).is_empty();
                return Ok(Some((if faithful { &worded } else { printed }.trim().to_owned(), work)));
            };
            progress += &format!("\nBut {doubt}.");
            self.problem = doubt;
            let route = self
                .consult("router", format!(include_str!("prompts/route.md"), question = question, progress = progress))
                .await?;
            let wrong = route.split(|c: char| !c.is_ascii_digit()).find_map(|number| number.parse::<usize>().ok());
            if let Some(wrong) =
                wrong.filter(|wrong| (1..=plan.len()).contains(wrong) && !route.to_lowercase().contains("add"))
            {
                progress += &format!("\nStep {wrong} was wrong, and is dropped with those after it.");
                plan.truncate(wrong - 1);
            }
        }
        Ok(None)
    }

    async fn consult(&mut self, role: &str, prompt: String) -> Result<String> {
        self.ask(role, None, |tables| vec![Message::system(tables), Message::user(prompt.trim_end())]).await
    }
}
