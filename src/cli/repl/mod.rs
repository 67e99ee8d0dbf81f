//! `ods` with no command: the conversation.

mod commands;
mod context;
mod play;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Cli, Global, Status};
use crate::agent::Outcome;
use crate::app::{App, Attachment, Conversation, slash_command};
use crate::contract::{Answer, Effect, Error, ErrorKind, Event, Frontend, Question, Result, Role, Scope, Silent};
use crate::host::data::is_data_file;
use crate::host::words;
use crate::ui::repl::{Editor, Input, Label};
use crate::ui::signals::interruptible;
use crate::ui::typeahead::Typed;
use crate::ui::{self, Terminal, notify, text};

/// The most that is printed of a `!command`'s output, in tokens.
const SHOWN: usize = 50_000;

#[derive(clap::Args)]
pub struct Args {
    /// Approve every command and change without asking
    #[arg(short, long)]
    pub yes: bool,
    /// Data files to open, or other files and folders to attach to the first message
    paths: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    /// Approve every command and change without asking
    #[arg(short, long)]
    yes: bool,
    /// The start of a session's id; the default is the last one used
    id: Option<String>,
}

struct Repl {
    global: Global,
    conversation: Conversation,
    terminal: Arc<Terminal>,
    editor: Editor,
    typed: Typed,
}

pub async fn run(global: &Global, args: Args) -> Status {
    let mut repl = Repl::new(global, args.yes)?;
    for path in args.paths {
        let name = path.to_string_lossy();
        if !path.exists() {
            let cli = <Cli as clap::CommandFactory>::command();
            let similar = words::nearest(&name, cli.get_subcommands().map(clap::Command::get_name));
            let hint = similar.map_or("to ask a question, use \"ods ask\"; see \"ods --help\"".into(), |name| {
                format!("did you mean \"ods {name}\"?")
            });
            return Err(Error::usage(format!("there is no command or file {name:?}")).hint(hint));
        }
        let attachment = if is_data_file(&path) && path.is_file() {
            let tables = interruptible(repl.conversation.app.lab.describe(&path, &*repl.terminal)).await?;
            let profile = tables.iter().map(|table| table.profile.as_str()).collect::<Vec<_>>().join("\n");
            repl.terminal.settle()?;
            repl.terminal.note(&profile);
            Attachment::Tables(profile)
        } else {
            Attachment::of_path(&path, &name, "")?
        };
        repl.conversation.attachments.push(attachment);
    }
    repl.run().await
}

pub async fn resume(global: &Global, args: ResumeArgs) -> Status {
    let mut repl = Repl::new(global, args.yes)?;
    repl.resume(args.id.as_deref())?;
    repl.run().await
}

fn editor(app: &App, terminal: &Terminal) -> Editor {
    let shared = app.clone();
    Editor::new(
        app.config.settings.keys,
        terminal.theme,
        app.store.clone(),
        app.shell.clone(),
        Box::new(move || commands::catalogue(&shared)),
    )
}

impl Repl {
    fn new(global: &Global, autonomous: bool) -> Result<Self> {
        let app = Arc::new(global.app()?);
        let terminal = Arc::new(Terminal::configured(&app.config));
        let editor = editor(&app, &terminal);
        Ok(Self {
            global: global.clone(),
            conversation: Conversation::new(app, autonomous),
            terminal,
            editor,
            typed: Typed::default(),
        })
    }

    fn banner(&self) {
        let app = &self.conversation.app;
        let model =
            self.conversation.chosen_model().or(app.config.settings.model.as_deref()).map(|name| format!(" · {name}"));
        let posture = app.posture(self.conversation.dispatcher.policy.autonomous);
        let place = if self.label().hosted { "hosted" } else { "local" };
        let banner =
            format!("ods {}{} · {place} · {posture} · /help", env!("CARGO_PKG_VERSION"), model.unwrap_or_default());
        self.terminal.note(&text::wrap(&banner, ui::columns()));
        if let Some(folder) = &app.config.untrusted {
            self.terminal.note(&format!("{} is ignored until you run \"ods trust\"", folder.display()));
        }
    }

    fn label(&self) -> Label {
        let (app, name) = (&self.conversation.app, self.conversation.chosen_model());
        Label { hosted: app.is_hosted(name), workers: self.conversation.workers.running().len() }
    }

    /// Once a day, and only once there is something to tell. `ods machine sample` makes the file.
    fn overnight(&self) -> Option<()> {
        let app = &self.conversation.app;
        let file = app.config.paths.data.join(super::machine::TOLD);
        let told = std::fs::read_to_string(&file).ok()?;
        let today = Some(jiff::Zoned::now().date().to_string()).filter(|today| *today != told)?;
        self.terminal.note(&app.machine().overnight().ok()??);
        std::fs::write(file, today).ok()
    }

    async fn run(mut self) -> Status {
        self.banner();
        self.overnight();
        // The prompt does not wait for the server. If this fails, the first message tries again and says why.
        let (app, name) = (self.conversation.app.clone(), self.conversation.chosen_model().map(String::from));
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(5)).await;
            app.model_named(name.as_deref(), &Silent).await
        });
        loop {
            let (input, began) = (self.next().await?, Instant::now());
            let workers = &self.conversation.workers;
            let outcome = match input {
                Input::End if workers.is_busy() && !std::io::stdin().is_terminal() => self.hear_workers().await,
                Input::End => return Ok(0),
                Input::Line(line) if ["/exit", "/quit"].contains(&line.trim()) => return Ok(0),
                Input::Line(line) => self.handle(line.trim()).await,
                Input::Woken if workers.has_reports() => self.hear_workers().await,
                Input::Woken => continue,
            };
            self.terminal.settle()?;
            match outcome {
                Err(error) if error.kind == ErrorKind::OutputClosed => return Err(error),
                Err(error) if error.kind == ErrorKind::Interrupted => {
                    let dropped = std::mem::take(&mut self.typed).queue.len();
                    self.terminal.note(&if dropped > 0 {
                        format!("interrupted; {dropped} queued not sent")
                    } else {
                        "interrupted".into()
                    });
                    continue;
                }
                Err(error) => ui::report_error(&error),
                Ok(()) => {}
            }
            let (took, long) = (began.elapsed().as_secs(), self.conversation.app.config.settings.notify_after);
            if long > 0 && took >= long && self.typed.queue.is_empty() {
                notify::show(format!("The turn took {took} s."));
            }
        }
    }

    async fn next(&mut self) -> Result<Input> {
        if let Some(line) = self.typed.queue.pop_front() {
            ui::report(&format!("{} {}", self.terminal.theme.accent.paint("ods ›"), text::escape(&line)));
            return Ok(Input::Line(line));
        }
        self.editor.draft += &std::mem::take(&mut self.typed.draft);
        let (label, workers) = (self.label(), self.conversation.workers.clone());
        self.editor.read(label, workers.is_busy().then(|| workers.reported())).await
    }

    async fn handle(&mut self, line: &str) -> Result<()> {
        if line.is_empty() {
            return Ok(());
        }
        let app = &self.conversation.app;
        if app.config.settings.save_sessions {
            // If the store is failing, saving the session says so.
            let _ = app.store.add_to_history(line);
        }
        if let Some(command) = line.strip_prefix('!') {
            return interruptible(self.shell(command.trim())).await;
        }
        if let Some((name, arguments)) = slash_command(line)
            && let Some(done) = self.command(name, arguments).await
        {
            return done;
        }
        self.attend(async |conversation, frontend| conversation.say(line, frontend).await).await
    }

    async fn hear_workers(&mut self) -> Result<()> {
        self.attend(async |conversation, frontend| conversation.hear_workers(frontend).await).await
    }

    async fn attend(
        &mut self,
        turn: impl AsyncFnOnce(&mut Conversation, Arc<dyn Frontend>) -> Result<Outcome>,
    ) -> Result<()> {
        let turn = interruptible(turn(&mut self.conversation, self.terminal.clone()));
        self.terminal.attend(turn, &mut self.typed).await.map(drop)
    }

    /// Typing it is the user's approval, unless the model has changed what the words mean.
    async fn shell(&mut self, command: &str) -> Result<()> {
        let app = self.conversation.app.clone();
        let scope =
            Scope { tokens: SHOWN, turn: self.conversation.session.name_turn(), ..app.scope(self.terminal.clone()) };
        self.terminal.show(Event::waiting(command))?;
        let action = app.shell.prepare(command, Some(Duration::from_secs(86_400)), &scope).await?;
        let altered = |effect: &Effect| matches!(effect, Effect::Unconfined { inherits, .. } if !inherits.is_empty());
        let question =
            Question { tool: "shell", title: command, effects: &action.effects, concern: None, worker: None };
        if action.effects.iter().any(altered)
            && !matches!(self.terminal.approve(question).await?, Answer::Once | Answer::Session)
        {
            return Ok(());
        }
        let untouched = app.shell.is_all_approved();
        let output = self.conversation.dispatcher.accepted(command, action, &scope).await?;
        if untouched {
            app.shell.approve_state();
        }
        self.terminal.settle()?;
        if !output.text.is_empty() {
            writeln!(std::io::stdout(), "{}", text::escape(&output.text))?;
            self.conversation.attachments.push(Attachment::text(format!("output of {command}"), &output.text, "")?);
        }
        Ok(())
    }

    /// Switches to a saved session, and shows where it left off.
    fn resume(&mut self, prefix: Option<&str>) -> Result<()> {
        self.conversation.resume(prefix)?;
        let session = &self.conversation.session;
        self.terminal.note(&format!("resumed {}: {}", &session.head.id[..6], session.head.title));
        for entry in &session.entries[session.last_turn().unwrap_or(0)..] {
            match &entry.typed {
                Some(typed) => self.terminal.note(&format!("› {}", text::clip(typed, 200))),
                None if entry.message.role == Role::Assistant => {
                    self.terminal.show(Event::Text { text: entry.message.text.clone() })?
                }
                None => {}
            }
            self.terminal.settle()?;
        }
        Ok(())
    }
}
