//! A conversation as `ask`, the REPL and library users have it: from typed words to a finished turn.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::{App, Attachment, mcp};
use crate::agent::{Agent, Dispatcher, Outcome, Session, Subagent, Workers};
use crate::config::{Config, Source};
use crate::contract::{Error, Event, Frontend, Message, Result, Tool};
use crate::host::library::Shelf;
use crate::host::store::{Entry, State};
use crate::host::{blocking, digest, tokens};
use crate::tools::SearchInput;
use crate::workflows::steps::Guide;

/// When a log has a likely cause, a weak model names it more often the less else it is shown.
const DIAGNOSIS_TOKENS: usize = 400;

pub struct Conversation {
    pub app: Arc<App>,
    pub session: Session,
    pub dispatcher: Dispatcher,
    pub workers: Arc<Workers>,
    /// They go with the next message.
    pub attachments: Vec<Attachment>,
    /// Whether each message picks its model.
    pub routing: bool,
}

impl Conversation {
    /// `autonomous` approves whatever would be asked.
    pub fn new(app: Arc<App>, autonomous: bool) -> Self {
        let routing = app.config.settings.routing.enabled && !matches!(app.config.source("model"), Source::Flag(_));
        let dispatcher = app.dispatcher(app.registry(), autonomous);
        let mut conversation = Self {
            session: Session::default(),
            dispatcher,
            workers: Arc::default(),
            attachments: Vec::new(),
            routing,
            app,
        };
        conversation.clear();
        conversation
    }

    /// Starts a new session, with the same model and shell.
    pub fn clear(&mut self) {
        let model = std::mem::take(&mut self.session.head.model);
        self.open(Session::default());
        (self.session.head.model, self.session.head.folder) = (model, self.app.folder.display().to_string());
    }

    /// Continues the session whose id starts with `prefix`, or the last one.
    pub fn resume(&mut self, prefix: Option<&str>) -> Result<()> {
        self.open(Session::load(&self.app.store, self.app.store.find_session(prefix)?)?);
        if matches!(self.app.config.source("model"), Source::Flag(_)) {
            self.session.head.model.clear();
        }
        Ok(())
    }

    fn open(&mut self, session: Session) {
        self.workers.cancel_all();
        self.session = session.saved_in(self.app.config.settings.save_sessions.then(|| self.app.store.clone()));
    }

    /// Takes up new settings, and keeps the session, the shell and the tools.
    pub fn reconfigure(&mut self, config: Config) -> Result<()> {
        self.dispatcher.policy.mode = config.settings.mode;
        self.app = Arc::new(self.app.reconfigured(config)?);
        let store = self.app.config.settings.save_sessions.then(|| self.app.store.clone());
        self.session = std::mem::take(&mut self.session).saved_in(store);
        Ok(())
    }

    /// Adds a tool, or replaces the one of its name.
    pub fn register(&mut self, tool: impl Tool + 'static) {
        self.dispatcher.registry.register(Arc::new(tool));
    }

    /// The model that the user chose for this session, if they did.
    pub fn chosen_model(&self) -> Option<&str> {
        Some(self.session.head.model.as_str()).filter(|name| !name.is_empty())
    }

    pub async fn agent(&self, model: Option<&str>, frontend: &dyn Frontend) -> Result<Agent> {
        let model = self.app.model_named(model.or(self.chosen_model()), frontend).await?;
        let mut agent = self.app.agent(model.clone(), self.dispatcher.clone());
        agent.said = self.session.said();
        agent.dispatcher.registry.retain(|tool| model.info().vision || !tool.needs_vision());
        agent.index = self.dispatcher.registry.index(false, frontend).await;
        let (app, dispatcher, index) = (self.app.clone(), self.dispatcher.clone(), agent.index.clone());
        let hire = Arc::new(move || {
            let (mut dispatcher, app, model) = (dispatcher.clone(), Arc::new(app.with_own_shell()), model.clone());
            // The tools that work in a shell are replaced by ones that work in the worker's.
            app.file_tools().into_iter().for_each(|tool| dispatcher.registry.register(tool));
            Agent { index: index.clone(), ..app.agent(model, dispatcher) }
        });
        let timeout = Duration::from_secs(self.app.config.settings.worker_timeout);
        agent.dispatcher.registry.register(Arc::new(Subagent { workers: self.workers.clone(), hire, timeout }));
        agent.workers = self.workers.clone();
        Ok(agent)
    }

    /// One turn. `typed` may be a slash command, and may mention `@files`. Dropping the future interrupts it.
    pub async fn say(&mut self, typed: &str, frontend: Arc<dyn Frontend>) -> Result<Outcome> {
        let (text, shell) = (typed.to_owned(), self.app.shell.clone());
        let mut attachments = if typed.contains('@') {
            blocking(move || Attachment::mentioned(&text, &shell)).await?
        } else {
            Vec::new()
        };
        attachments.extend(mcp::resources(&self.app.mcp, typed, &*frontend).await?);
        let request = self.expand(typed, &mut attachments, &frontend).await?;
        let all = || self.attachments.iter().chain(&attachments);
        let has_image = all().any(|attachment| matches!(attachment, Attachment::Image(_)));
        let mut agent = self.route(&request, has_image, all().next().is_some(), &*frontend).await?;
        // With input attached, the question is about that and not this machine, so only a file's name is a cue.
        let is_plain = all().next().is_none();
        let cues = request.split_whitespace().filter(|word| is_plain || word.trim_end_matches('.').contains('.'));
        agent.said.extend(cues.flat_map(|word| [" ", word]));
        attachments.splice(..0, std::mem::take(&mut self.attachments));

        if attachments.is_empty()
            && let Some(guide) = self.guide(&agent, &request, &frontend)
        {
            agent.model = Arc::new(guide);
            let entry = Entry { typed: Some(typed.into()), ..Message::user(request).into() };
            return agent.turn(&mut self.session, entry, frontend).await;
        }
        let mut message = Message::user(self.preface(&agent, &request, attachments.is_empty(), &*frontend).await?);
        let room = agent.room().saturating_sub(tokens::estimate(&request) + tokens::estimate(&message.text) + 80)
            / attachments.len().max(1);
        for attachment in attachments {
            let (name, scan, spool) = match attachment {
                Attachment::Image(image) => {
                    message.images.push(image);
                    continue;
                }
                Attachment::Tables(profile) => {
                    let profile = digest::condense(&profile, &request, room).text;
                    message.text +=
                        &format!("<tables>\n{}\n</tables>\n{}", profile.trim_end(), include_str!("tables.md"));
                    continue;
                }
                Attachment::Piped(input) => (String::new(), input.scan, Some(input.full)),
                Attachment::Text { name, scan } => (format!(" name={name:?}"), scan, None),
            };
            // A short digest is read sooner, and a small model is distracted less by it. A log loses least that way.
            let digest_tokens = self.app.config.settings.digest_tokens;
            let is_long_log = scan.bytes() as usize > 4 * digest_tokens && scan.is_log();
            let mut shown = scan.render(if is_long_log { room.min(2 * digest_tokens) } else { room });
            if shown.condensed.is_some() {
                let is_diagnosis =
                    is_long_log && scan.asks_why() && agent.model.info().is_weak() && self.session.entries.is_empty();
                let most = if is_diagnosis && scan.has_likely_cause() { DIAGNOSIS_TOKENS } else { digest_tokens };
                shown = scan.render(room.min(digest_tokens).min(most));
                frontend.show(Event::notice(format!("condensed {}", shown.condensed.unwrap_or_default())))?;
                if is_diagnosis {
                    // The digest has the answer, and a weak model that is offered tools goes looking elsewhere.
                    agent.only_reads(include_str!("diagnose.md"));
                } else if let Some(spool) = spool {
                    agent.dispatcher.registry.register(Arc::new(SearchInput::new(spool)));
                    agent.offered.take();
                }
            }
            message.text += &if request.is_empty() {
                shown.text
            } else {
                format!("<input{name}>\n{}\n</input>\n", shown.text.trim_end())
            };
        }
        message.text += &request;
        agent.turn(&mut self.session, Entry { typed: Some(typed.into()), ..message.into() }, frontend).await
    }

    /// For a weak model and a request about the files here.
    fn guide(&self, agent: &Agent, request: &str, frontend: &Arc<dyn Frontend>) -> Option<Guide> {
        let model = agent.model.info();
        if !model.is_led() || model.hosted || !self.app.config.settings.suggest.steps || agent.has_tool_for(request) {
            return None;
        }
        let last_turn = &self.session.entries[self.session.last_turn().unwrap_or(0)..];
        let earlier = last_turn.first().and_then(|entry| entry.typed.as_deref()).unwrap_or_default();
        let edited =
            last_turn.iter().flat_map(|entry| &entry.message.calls).rev().find_map(|call| call.args["path"].as_str());
        Guide::for_request(agent.model.clone(), self.app.agents_place(), request, (earlier, edited), frontend.clone())
    }

    /// Asks the last question again, with its earlier answer out of sight.
    pub async fn retry(&mut self, frontend: Arc<dyn Frontend>) -> Result<Outcome> {
        let start = self.session.last_turn().ok_or_else(|| Error::new("there is nothing to retry yet"))?;
        let request = Entry { saved: None, state: State::Live, ..self.session.entries[start].clone() };
        let typed = request.typed.as_deref().unwrap_or_default();
        let mut agent = self.route(typed, !request.message.images.is_empty(), false, &*frontend).await?;
        agent.limits.vary = true;
        self.session.set_state(start..self.session.entries.len(), State::Excluded);
        agent.turn(&mut self.session, request, frontend).await
    }

    /// Waits for a worker's report, and has the model take it up.
    pub async fn hear_workers(&mut self, frontend: Arc<dyn Frontend>) -> Result<Outcome> {
        frontend.show(Event::waiting("waiting for a worker"))?;
        self.workers.reported().await;
        let report = self.workers.take_reports().ok_or_else(|| Error::new("no worker has reported"))?;
        frontend.show(Event::notice(report.text.lines().next().unwrap_or_default()))?;
        self.agent(None, &*frontend).await?.turn(&mut self.session, report.into(), frontend).await
    }

    async fn route(&self, request: &str, has_image: bool, has_input: bool, frontend: &dyn Frontend) -> Result<Agent> {
        let routed = self.app.config.settings.routing.pick(request, has_image, has_input).filter(|_| self.routing);
        let agent = self.agent(routed.as_ref().map(|(name, _)| *name), frontend).await?;
        let model = agent.model.info();
        if let Some((_, reason)) = routed {
            frontend.show(Event::notice(format!(
                "→ {}{} ({reason})",
                model.name,
                if model.hosted { ", hosted" } else { "" }
            )))?;
        }
        if has_image && !model.vision {
            return Err(Error::new(format!("{} cannot see images", model.name))
                .hint("choose a model that can, or run \"ods config set routing.vision NAME\""));
        }
        Ok(agent)
    }

    /// A slash command's or a skill's text; anything else as it is.
    async fn expand(
        &self,
        typed: &str,
        attachments: &mut Vec<Attachment>,
        frontend: &Arc<dyn Frontend>,
    ) -> Result<String> {
        let Some((name, arguments)) = slash_command(typed) else { return Ok(typed.trim().into()) };
        if let Some((server, prompt)) = self.app.mcp_prompt(name) {
            return mcp::prompt(&server, prompt, arguments, attachments, &**frontend).await;
        }
        let Some((shelf, source)) = self.app.library.find(name) else {
            let known = [Shelf::Commands, Shelf::Skills]
                .into_iter()
                .flat_map(|shelf| self.app.library.list(shelf).into_keys())
                .collect::<Vec<_>>();
            return Err(Error::usage(format!("there is no command /{name}"))
                .hint(format!("the commands are /{}", known.join(", /"))));
        };
        let page = source.load()?;
        if shelf == Shelf::Skills {
            return Ok(format!(
                "<guide>\n{}\n</guide>\n{}",
                page.body,
                if arguments.is_empty() { "Follow this guide." } else { arguments }
            ));
        }
        if let Some(command) = page.run.as_ref().filter(|_| attachments.is_empty() && self.attachments.is_empty()) {
            let output =
                self.dispatcher.call("shell", &json!({"command": command}), &self.app.scope(frontend.clone())).await?;
            if output.status != 0 || output.text == Dispatcher::NO_OUTPUT {
                let cause = output.text.lines().next().unwrap_or_default();
                return Err(Error::new(format!("/{name} has nothing to work on: {cause}"))
                    .hint("pipe its input in, or name an @file"));
            }
            attachments.push(Attachment::text(name, &output.text, "")?);
        }
        Ok(page.expand(arguments))
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.workers.cancel_all();
    }
}

/// The name and arguments of `/name arguments`. A path such as `/etc/hosts` or `/tmp` is not one.
pub fn slash_command(typed: &str) -> Option<(&str, &str)> {
    let typed = typed.trim();
    let (word, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let name = word.strip_prefix('/').filter(|name| !name.is_empty() && !name.contains(['/', '*']))?;
    (!std::path::Path::new(word).exists()).then_some((name, arguments.trim()))
}
