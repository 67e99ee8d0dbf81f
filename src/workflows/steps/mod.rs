//! Leads a weak model through a request, one order at a time. Left to itself, such a model does the first and says
//! that all is done.
//!
//! To the agent a `Guide` is a model whose replies are calls, so each is approved, shown, saved and undone as any other.

mod command;
mod edit;
mod plan;
mod target;

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use plan::{Intent, Plan, Step};
use serde_json::{Value, json};
use target::Target;
use tokio::sync::Mutex;

use super::suggest::{Place, quoted};
use crate::contract::{Chunk, ChunkStream, Error, Frontend, Model, ModelInfo, Request, Result, Stop, ToolCall, Usage};
use crate::host::words::{has, says};

/// A longer request holds text to work on, not orders.
const LONGEST_REQUEST: usize = 500;
/// With one of these, a request is about the folder even if it names nothing there.
const LOCAL: &str = "file files folder folders directory subfolders commit branch repo git symlink tag";
/// A new file that is one of these is written by the model, not by a command.
const COMPOSED: &str = "script program function module class page readme makefile dockerfile";

pub struct Guide {
    model: Arc<dyn Model>,
    place: Place,
    frontend: Arc<dyn Frontend>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    plan: Plan,
    /// The last order, in this request or the one before.
    last: String,
    /// The files and folders last spoken of.
    focus: Vec<String>,
    /// The rest of the current step's calls.
    calls: VecDeque<ToolCall>,
    /// A line for each call so far.
    report: Vec<String>,
    /// Whether the last step printed something for the model to put into words.
    has_looked: bool,
}

fn call(name: &str, args: Value) -> ToolCall {
    ToolCall { id: String::new(), name: name.into(), args }
}

impl Guide {
    /// `None` unless `request` is about the files here. `earlier` is the request before it, and `edited` the file that
    /// its turn changed.
    pub fn for_request(
        model: Arc<dyn Model>,
        place: Place,
        request: &str,
        (earlier, edited): (&str, Option<&str>),
        frontend: Arc<dyn Frontend>,
    ) -> Option<Self> {
        if request.len() > LONGEST_REQUEST || request.contains('\n') {
            return None;
        }
        let mut plan = Plan::of(request, earlier, |name| place.folder.join(name).exists());
        if plan.background.is_empty() && says(&plan.steps.front()?.object(), target::POINTERS) {
            plan.background = earlier.into();
        }
        plan.steps.front()?;
        let mentions = place.mentions(request);
        let focus = Some(place.mentions(&plan.background).paths)
            .filter(|paths| !paths.is_empty())
            .unwrap_or_else(|| edited.map_or_else(|| place.mentions(earlier).paths, |name| vec![name.into()]));
        let is_local = |step: &Step| {
            !mentions.paths.is_empty()
                || step.save_to.is_some()
                || ["new", "e"].iter().any(|slot| mentions.slots.contains_key(slot))
                || says(request, LOCAL)
                || !target::targets(&place, step, &plan.background, &focus).is_empty()
        };
        let is_led = if plan.steps.iter().any(Step::changes_files) {
            plan.steps.iter().any(is_local)
        } else {
            !mentions.paths.is_empty() && place.has_example_for(&plan.steps[0].text)
        };
        let progress = Mutex::new(Progress { plan, focus, last: earlier.into(), ..Progress::default() });
        is_led.then_some(Self { model, place, frontend, progress })
    }

    /// The step in words that need no other: "it" becomes a name, and a commit gets a message.
    fn spelt_out(&self, step: &Step, progress: &Progress) -> String {
        let Progress { focus, last, plan, report, .. } = progress;
        let (verb, named) = (step.verb(), self.place.mentions(&step.text).paths);
        if verb == "commit" && !step.text.contains(['"', '\'']) && !says(&step.text, "message") {
            let what = match if named.is_empty() { focus } else { &named }.as_slice() {
                [file] if !says(&step.text, "everything all") => quoted(file),
                _ => "everything".into(),
            };
            let message = if last.is_empty() { format!("Update {what}") } else { last.clone() };
            let message: String = message.chars().filter(|c| !"\"'`$\\".contains(*c)).take(72).collect();
            return format!("commit {what} with the message \"{message}\"");
        }
        let mut text = format!("{} ", step.text);
        if !has("commit tag", &verb) && !focus.iter().all(|name| named.contains(name)) {
            let pronouns = [(" the original ", focus.first()), (" the file ", focus.last()), (" it ", focus.last())];
            for (pronoun, name) in pronouns {
                text = text.replacen(pronoun, &format!(" {} ", name.map_or("", String::as_str)), 1);
            }
        }
        if verb == "sort" && step.intent == Intent::Change && !self.place.mentions(&text).slots.contains_key("new") {
            text += "in place ";
        }
        let needs_background = report.is_empty() && !plan.background.is_empty() && !self.place.has_example_for(&text);
        let background = if needs_background { format!("{}. ", plan.background) } else { String::new() };
        // Shown the name of a file to leave alone, a weak model acts on it.
        let limits = if says(&step.limits, "keep keeping without except") { &step.limits } else { "" };
        format!("{background}{text}{limits}").trim_end().into()
    }

    async fn edits(&self, step: &Step, progress: &Progress, targets: &[Target]) -> Result<Vec<ToolCall>> {
        let parts = [&progress.plan.background, &step.text, &step.limits].map(String::as_str);
        let wish = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(". ");
        let new = self.place.mentions(&step.text).slots.remove("new").filter(|name| name.contains('.'));
        if let Some(path) = new.filter(|_| has("write create make", &step.verb()) && says(&step.object(), COMPOSED)) {
            let content = edit::compose(&*self.model, &path, &wish, &*self.frontend).await?;
            return Ok(Vec::from_iter(content.map(|text| call("write_file", json!({"path": path, "content": text})))));
        }
        let mut calls = Vec::new();
        for file in targets {
            // Half a rename is worse than none.
            let Some((old, new)) = edit::rewrite(&*self.model, file, step, &wish, &*self.frontend).await? else {
                return Ok(Vec::new());
            };
            calls.push(call("edit_file", json!({"path": file.name, "old": old, "new": new})));
        }
        Ok(calls)
    }

    async fn command(&self, step: &Step, task: &str, targets: &[Target]) -> Result<Vec<ToolCall>> {
        let command = command::find(&self.model, &self.place, step, task, targets, &*self.frontend).await?;
        Ok(Vec::from_iter(command.map(|command| call("shell", json!({"command": command})))))
    }

    async fn take_up(&self, step: &Step, progress: &mut Progress) -> Result<()> {
        let task = self.spelt_out(step, progress);
        let targets = target::targets(&self.place, step, &progress.plan.background, &progress.focus);
        // An example that fits is surer than the model's rewriting, and quicker.
        let mut calls = Vec::new();
        let is_command_first = self.place.has_example_for(&task);
        for is_command in [is_command_first, !is_command_first] {
            if calls.is_empty() {
                calls = if is_command {
                    self.command(step, &task, &targets).await?
                } else {
                    self.edits(step, progress, &targets).await?
                };
            }
        }
        if calls.is_empty() {
            let rest = if progress.plan.steps.is_empty() { "" } else { ", so the steps after it were not tried" };
            return Err(Error::new(format!("the model found no way to \"{}\"{rest}", step.text))
                .hint("name the file and say exactly what to do, or choose a stronger model with -m"));
        }
        for call in &calls {
            progress.report.push(match call.args["command"].as_str() {
                Some(command) if command.contains(['`', '\n']) => format!("- {}:\n```sh\n{command}\n```", step.text),
                Some(command) => format!("- {}: `{command}`", step.text),
                None => format!("- {}: wrote `{}`", step.text, call.args["path"].as_str().unwrap_or_default()),
            });
        }
        progress.has_looked = step.intent == Intent::Look && step.save_to.is_none();
        (progress.last, progress.calls) = (step.text.clone(), calls.into());
        Ok(())
    }

    /// Once a call has run, what it made has a name too.
    fn refocus(&self, call: &ToolCall, progress: &mut Progress) {
        let spoken = call.args["path"].as_str().or(call.args["command"].as_str()).unwrap_or_default();
        let words = shlex::split(spoken).unwrap_or_default();
        let is_entry = |word: &String| {
            !word.starts_with('/') && word != "." && !word.is_empty() && self.place.folder.join(word).exists()
        };
        let paths: Vec<_> = words.into_iter().filter(is_entry).collect();
        if !paths.is_empty() {
            progress.focus = paths;
            progress.focus.dedup();
        }
    }
}

#[async_trait]
impl Model for Guide {
    fn info(&self) -> &ModelInfo {
        self.model.info()
    }

    async fn chat(&self, request: Request) -> Result<ChunkStream> {
        // A summary, or a last word once the calls are over.
        if request.tools.is_empty() {
            return self.model.chat(request).await;
        }
        let progress = &mut *self.progress.lock().await;
        if let ([.., asking, result], false) = (request.messages.as_slice(), progress.report.is_empty()) {
            if result.reports_failure() {
                return Err(Error::new(format!("stopped at \"{}\", which did not go through", progress.last))
                    .hint("nothing after it was tried; say what to do instead"));
            }
            asking.calls.iter().for_each(|call| self.refocus(call, progress));
        }
        if progress.calls.is_empty()
            && let Some(step) = progress.plan.steps.pop_front()
        {
            self.take_up(&step, progress).await?;
        }
        let chunk = match progress.calls.pop_front() {
            Some(call) => Chunk::Call(call),
            None if progress.has_looked => return self.model.chat(request).await,
            None => Chunk::Text(progress.report.join("\n")),
        };
        Ok(stream::iter([Ok(chunk), Ok(Chunk::Done(Stop::Finished, Usage::default()))]).boxed())
    }
}
