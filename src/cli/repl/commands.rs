//! The REPL's own slash commands.

use std::io::Write;
use std::sync::Arc;

use super::{Repl, context, editor};
use crate::app::App;
use crate::app::{Attachment, Conversation};
use crate::cli::{config, memory, sessions, tools, undo};
use crate::contract::{Error, Result, Role};
use crate::host::changes::Pick;
use crate::host::library::Shelf;
use crate::host::words;
use crate::models;
use crate::ui::signals::interruptible;
use crate::ui::text::{clip, escape};
use crate::ui::{self, Terminal, clipboard};

/// Name, arguments, and what it does.
const OWN: [(&str, &str, &str); 22] = [
    ("help", "", "List the commands and keys"),
    ("model", "[NAME]", "List the models, or switch to one"),
    ("route", "[on|off]", "Show or switch the routing between models"),
    ("config", "[set KEY VALUE]", "Show or change settings"),
    ("theme", "NAME", "default, light, dark, solarized, mono or plain"),
    ("tools", "", "List the tools"),
    ("context", "[pin|exclude|keep N..]", "Show what the model sees, or change that"),
    ("compact", "", "Replace the conversation with a summary"),
    ("clear", "", "Start a new conversation"),
    ("reset", "", "Also start a new shell, and forget approvals"),
    ("retry", "", "Answer the last message again"),
    ("copy", "[code|all]", "Copy the reply, its last code block or the transcript"),
    ("thinking", "", "Show the model's last thinking"),
    ("image", "[PATH]", "Attach an image, from the clipboard by default"),
    ("undo", "", "Take back the last turn's changes"),
    ("sessions", "[search WORDS]", "List saved conversations"),
    ("resume", "[ID]", "Switch to a saved conversation"),
    ("memory", "[add|edit|forget ..]", "Show or change what is remembered"),
    ("workers", "[cancel]", "List or stop background workers"),
    ("daydream", "", "A few surreal lines on recent topics; never saved"),
    ("mood", "NAME", "The waiting line: plain, rain, snow, stars, waves or off"),
    ("exit", "", "Leave; so does Ctrl+D"),
];
const KEYS: &str = "Tab completes /commands and @files · !COMMAND runs in the agent's shell\n\
                    Alt+Enter or \\ adds a line · Ctrl+R searches · Ctrl+O opens $EDITOR\n\
                    During a turn: Enter queues, Esc unqueues, Ctrl+C interrupts";

/// Every command's name and description.
pub fn catalogue(app: &App) -> Vec<(String, String)> {
    let pages = [Shelf::Commands, Shelf::Skills].into_iter().flat_map(|shelf| app.library.list(shelf));
    let pages =
        pages.map(|(name, source)| (name, source.load().map_or_else(|error| error.message, |page| page.description)));
    OWN.iter()
        .map(|(name, _, about)| ((*name).into(), (*about).into()))
        .chain(pages)
        .chain(app.mcp.commands())
        .collect()
}

/// Reads a slash command's arguments as those of the subcommand that it mirrors.
fn parse<T: clap::Args>(name: &'static str, arguments: &str) -> Result<T> {
    let words = shlex::split(arguments).unwrap_or_else(|| arguments.split_whitespace().map(String::from).collect());
    let command = T::augment_args(clap::Command::new(name).no_binary_name(true).color(clap::ColorChoice::Never));
    let parsed = command.try_get_matches_from(words).and_then(|matches| T::from_arg_matches(&matches));
    parsed.map_err(|error| Error::usage(error.to_string().trim_start_matches("error: ").trim_end()))
}

fn print(text: &str) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", escape(text))?)
}

impl Repl {
    /// `None` if it is a Markdown command or a skill, which makes a turn.
    pub(super) async fn command(&mut self, name: &str, arguments: &str) -> Option<Result<()>> {
        let app = &self.conversation.app;
        if OWN.iter().any(|own| own.0 == name) {
            return Some(self.own(name, arguments).await);
        }
        (app.library.find(name).is_none() && app.mcp_prompt(name).is_none()).then(|| {
            let similar = words::nearest(name, catalogue(app).into_iter().map(|(name, _)| name));
            Err(Error::usage(format!("there is no command /{name}"))
                .hint(similar.map_or("see /help".into(), |name| format!("did you mean /{name}?"))))
        })
    }

    async fn own(&mut self, name: &str, arguments: &str) -> Result<()> {
        let (app, terminal) = (self.conversation.app.clone(), self.terminal.clone());
        let argument = Some(arguments).filter(|argument| !argument.is_empty());
        match (name, argument) {
            ("help", _) => return self.help(),
            ("model", None) => return self.list_models().await,
            ("model", Some(name)) => {
                // Nothing changes unless this works.
                let model = interruptible(app.model_named(Some(name), &*terminal)).await?;
                (self.conversation.session.head.model, self.conversation.routing) = (name.into(), false);
                self.conversation.session.save();
                terminal.settle()?;
                terminal
                    .note(&format!("now using {}; \"ods models use\" makes a model the default", model.info().name));
            }
            ("route", None | Some("on" | "off")) => {
                self.conversation.routing = argument.map_or(self.conversation.routing, |switch| switch == "on");
                let routing = &app.config.settings.routing;
                let slots = [("fast", &routing.fast), ("deep", &routing.deep), ("vision", &routing.vision)];
                let slots =
                    slots.map(|(slot, model)| format!("routing.{slot}: {}", model.as_deref().unwrap_or("not set")));
                return print(&format!(
                    "routing is {}\n{}",
                    if self.conversation.routing { "on" } else { "off" },
                    slots.join("\n")
                ));
            }
            ("config", _) => {
                config::run(&self.global, parse("/config", arguments)?)?;
                self.reconfigure()?;
            }
            ("daydream", None) => return interruptible(super::play::daydream(&self.conversation, &*terminal)).await,
            ("theme" | "mood", Some(choice)) => config::store(name, choice).and_then(|()| self.reconfigure())?,
            ("tools", None) => return tools::list(&self.conversation.dispatcher.registry, false, &terminal).await,
            ("context", _) => return interruptible(context::run(&mut self.conversation, arguments, &terminal)).await,
            ("compact", None) => return interruptible(context::compact(&mut self.conversation, &terminal)).await,
            ("clear", None) => {
                self.conversation.clear();
                self.conversation.attachments.clear();
                terminal.note("new conversation; the last one is in /sessions");
            }
            ("reset", None) => {
                self.conversation =
                    Conversation::new(Arc::new(self.global.app()?), self.conversation.dispatcher.policy.autonomous);
                self.reconfigure()?;
                self.banner();
            }
            ("retry", None) => {
                return self.attend(async |conversation, frontend| conversation.retry(frontend).await).await;
            }
            ("copy", None | Some("code" | "all")) => terminal.note(clipboard::copy(&self.to_copy(argument)?)?),
            ("thinking", None) => terminal.note(
                Some(terminal.thoughts().trim())
                    .filter(|text| !text.is_empty())
                    .unwrap_or("the model has not thought aloud"),
            ),
            ("image", _) => {
                let image = match argument.map(|path| {
                    shlex::split(path).filter(|words| words.len() == 1).map_or(path.to_owned(), |words| words.concat())
                }) {
                    Some(path) => Some(Attachment::of_path(&app.shell.resolve(&path), &path, "")?),
                    None => Attachment::image(&clipboard::image()?),
                };
                let image = image.filter(|image| matches!(image, Attachment::Image(_)));
                self.conversation
                    .attachments
                    .push(image.ok_or_else(|| Error::new("that is not a PNG, JPEG, GIF or WebP image"))?);
                terminal.note("the image goes with your next message");
            }
            ("undo", None) => {
                let undone =
                    undo::describe(&app.journal.undo(Pick::OfSession(&self.conversation.session.head.id), true)?);
                // The model would otherwise go on believing in its changes.
                self.conversation.session.push(crate::contract::Message::user(format!("[The user {undone}]")));
                ui::report(&undone);
            }
            ("sessions", _) => _ = sessions::run(&app, parse("/sessions", arguments)?)?,
            ("resume", _) => return self.resume(argument),
            ("memory", _) => _ = memory::run(&app, parse("/memory", arguments)?)?,
            ("workers", Some("cancel")) => self.conversation.workers.cancel_all(),
            ("workers", None) => {
                let lines: Vec<_> = self
                    .conversation
                    .workers
                    .running()
                    .iter()
                    .map(|(number, task)| format!("{number}  {}", clip(task, 70)))
                    .collect();
                return print(&if lines.is_empty() { "no worker is running".into() } else { lines.join("\n") });
            }
            _ => {
                let usage = OWN.iter().find(|own| own.0 == name).map_or("", |own| own.1);
                return Err(Error::usage(format!("/{name} does not take {arguments:?}"))
                    .hint(format!("use it as: /{name} {usage}")));
            }
        }
        Ok(())
    }

    fn help(&self) -> Result<()> {
        let (columns, mut stdout) = (ui::columns(), std::io::stdout());
        for (name, about) in catalogue(&self.conversation.app) {
            let usage = format!("/{} {}", escape(&name), OWN.iter().find(|own| own.0 == name).map_or("", |own| own.1));
            let (gap, room) = if columns < 76 {
                ("\n    ".into(), columns.saturating_sub(5))
            } else {
                (" ".repeat(33usize.saturating_sub(usage.len())), columns - 34)
            };
            writeln!(stdout, "{}{gap}{}", self.terminal.theme.accent.paint(usage), clip(&about, room))?;
        }
        KEYS.lines().try_for_each(|line| print(&ui::text::wrap(line, columns)))
    }

    async fn list_models(&self) -> Result<()> {
        let (app, name) = (&self.conversation.app, self.conversation.chosen_model());
        let current = app.connected(name).map(|model| model.info().name.clone());
        let listed = interruptible(models::list(&app.model_options(name), &*self.terminal)).await?;
        self.terminal.settle()?;
        let mark = |name: &String| if current.as_ref() == Some(name) { '*' } else { ' ' };
        listed.iter().try_for_each(|model| {
            print(&format!("{} {}{}", mark(&model.name), model.name, if model.hosted { " (hosted)" } else { "" }))
        })
    }

    /// Takes up changed settings, and keeps the conversation and the shell.
    fn reconfigure(&mut self) -> Result<()> {
        self.conversation.reconfigure(self.global.config()?)?;
        self.terminal = Arc::new(Terminal::configured(&self.conversation.app.config));
        self.editor = editor(&self.conversation.app, &self.terminal);
        Ok(())
    }

    fn to_copy(&self, what: Option<&str>) -> Result<String> {
        use pulldown_cmark::{Event, Tag, TagEnd};
        let session = &self.conversation.session;
        let mut replies = session
            .entries
            .iter()
            .map(|entry| &entry.message)
            .filter(|message| message.role == Role::Assistant && !message.text.is_empty());
        let reply = &replies.next_back().ok_or_else(|| Error::new("there is no reply to copy yet"))?.text;
        match what {
            Some("all") => Ok(sessions::markdown(&session.head, &session.entries)),
            Some(_) => {
                let (mut last, mut inside) = (None::<String>, false);
                for event in pulldown_cmark::Parser::new(reply) {
                    match event {
                        Event::Start(Tag::CodeBlock(_)) => (last, inside) = (Some(String::new()), true),
                        Event::End(TagEnd::CodeBlock) => inside = false,
                        Event::Text(code) if inside => last.get_or_insert_default().push_str(&code),
                        _ => {}
                    }
                }
                last.map(|code| code.trim_end_matches('\n').to_owned())
                    .ok_or_else(|| Error::new("the reply has no code block").hint("/copy copies all of it"))
            }
            None => Ok(reply.clone()),
        }
    }
}
