//! Puts a suggested command before the user with what it would do, and carries it out if they accept. `do` and
//! `fix` both end here.

mod choice;
mod rehearsal;

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use choice::Choice;
use rehearsal::Rehearsal;

use super::Status;
use crate::agent::{Dispatcher, Registry, Ruling, unattended};
use crate::app::App;
use crate::contract::{Context, Effect, ErrorKind, Event, Frontend, Model, Question, Result};
use crate::host::platform::UserShell;
use crate::host::store::Example;
use crate::host::syntax::Script;
use crate::ui::preview::{self, Detail};
use crate::ui::signals::interruptible;
use crate::ui::theme::Theme;
use crate::ui::tty::Tty;
use crate::ui::{self, Terminal, clipboard, text};
use crate::workflows::explain::explain;
use crate::workflows::suggest::{Rehearsed, Suggester};

#[derive(clap::Args)]
pub struct How {
    /// Only print the command
    #[arg(short, long, conflicts_with_all = ["yes", "dry_run"])]
    print: bool,
    /// Print the command and what it would change, and touch nothing
    #[arg(short = 'n', long, conflicts_with = "yes")]
    dry_run: bool,
    /// Run the command without asking
    #[arg(short, long)]
    yes: bool,
    /// Do not read stdin
    #[arg(long)]
    pub no_stdin: bool,
}

pub struct Offer {
    pub app: App,
    pub terminal: Arc<Terminal>,
    pub model: Arc<dyn Model>,
    pub suggester: Suggester,
    /// What to remember the command under, if it works.
    pub task: Option<String>,
    pub how: How,
}

impl Offer {
    pub async fn run(mut self) -> Status {
        if self.how.print {
            let command = interruptible(self.suggester.printable(&*self.terminal)).await?;
            self.terminal.settle()?;
            writeln!(std::io::stdout(), "{command}")?;
            return Ok(0);
        }
        let (mut command, allowed) = (self.suggest().await?, self.suggester.repairs());
        let dispatcher = self.app.dispatcher(Registry::default(), self.how.yes);
        let tty = Tty::open().filter(|_| !self.how.yes && !self.how.dry_run);
        let mut repairs = allowed;
        loop {
            if !self.how.dry_run {
                ui::report(&self.terminal.theme.command.paint(text::escape(&command)).to_string());
            }
            let timeout = if self.how.dry_run {
                Duration::from_secs(self.app.config.settings.shell.timeout)
            } else {
                Duration::MAX
            };
            let mut rehearsal = Rehearsal::start(&self.app, &command, timeout);
            let choice = match &tty {
                Some(tty) => choice::ask(tty, self.terminal.theme, &mut rehearsal, repairs > 0).await?,
                None => Choice::RunUnseen,
            };
            match choice {
                Choice::Run | Choice::RunUnseen | Choice::Repair => {}
                Choice::Cancel => return Ok(1),
                Choice::Copy => return self.terminal.show(Event::notice(clipboard::copy(&command)?)).map(|()| 0),
                other => {
                    drop(rehearsal);
                    let tty = tty.as_ref().expect("only a terminal gives these");
                    repairs = if other == Choice::Revise { allowed } else { 0 };
                    command = self.change(other, tty, command).await?;
                    continue;
                }
            }
            let mut rehearsed = interruptible(rehearsal.finish(!self.how.dry_run)).await?;
            if let Some(errors) = rehearsed.failure().filter(|_| repairs > 0 && choice != Choice::Run) {
                self.terminal
                    .show(Event::notice(format!("that failed in rehearsal: {}", text::clip(errors.trim(), 200))))?;
                self.suggester.reject(&command, &errors);
                match self.suggest().await {
                    Ok(repaired) => {
                        (command, repairs) = (repaired, repairs - 1);
                        continue;
                    }
                    Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
                    // With no better command, the user gets this one and its own errors.
                    Err(_) => repairs = 0,
                }
                self.terminal.settle()?;
                if choice == Choice::Repair {
                    continue;
                }
            }
            if self.how.dry_run {
                return self.report(&command, &rehearsed);
            }
            if choice != Choice::Run && !self.confirm(&dispatcher, &command, &rehearsed.effects, tty.is_some()).await? {
                return Ok(1);
            }
            return self.carry_out(&dispatcher, &command, &mut rehearsed).await;
        }
    }

    async fn suggest(&mut self) -> Result<String> {
        let command = interruptible(self.suggester.suggest(&*self.terminal)).await?;
        self.terminal.settle().map(|()| command)
    }

    async fn change(&mut self, choice: Choice, tty: &Tty, command: String) -> Result<String> {
        match choice {
            Choice::Edit => return Ok(tty.edit_line("edit", &command)?.unwrap_or(command)),
            Choice::Revise => {
                if let Some(wish) = tty.edit_line("change what", "")? {
                    self.suggester.revise(&command, &wish);
                    self.task = self.task.take().map(|task| format!("{task}; {wish}"));
                    return self.suggest().await;
                }
            }
            _ => interruptible(explain(&*self.model, &command, &*self.terminal)).await?,
        }
        self.terminal.settle().map(|()| command)
    }

    fn report(&self, command: &str, rehearsed: &Rehearsed) -> Status {
        let changes = preview::render(&rehearsed.effects, Detail::List, Theme::plain());
        write!(std::io::stdout(), "{}\n{changes}{}", text::escape(command), rehearsed.remarks())?;
        Ok(rehearsed.failure().is_some().into())
    }

    /// For effects that the user has not seen. A yes given before the preview covers all that can be undone.
    async fn confirm(
        &self,
        dispatcher: &Dispatcher,
        command: &str,
        effects: &[Effect],
        said_yes: bool,
    ) -> Result<bool> {
        let Ruling::Ask(concern) = dispatcher.policy.rule(effects) else { return Ok(true) };
        let question = Question { tool: "shell", title: command, effects, concern: concern.as_deref(), worker: None };
        match said_yes {
            true if preview::has_changes(effects) => Ok(true),
            true => Ok(!matches!(
                self.terminal.approve(question).await?,
                crate::contract::Answer::No(_) | crate::contract::Answer::Unattended
            )),
            false => {
                Err(unattended(question).hint("pass --yes to run it, --dry-run to preview it, or --print to print it"))
            }
        }
    }

    async fn carry_out(&self, dispatcher: &Dispatcher, command: &str, rehearsed: &mut Rehearsed) -> Status {
        // The shell integration reads this file when `ods` exits.
        let handoff =
            std::env::var_os("_ODS_HANDOFF").filter(|path| !path.is_empty() && (self.how.yes || Tty::open().is_some()));
        let hand_off = |verb: &str| {
            handoff
                .iter()
                .try_for_each(|path| std::fs::write(path, format!("{verb}\n{command}")))
                .context("cannot pass the command to your shell")
        };
        let script = Script::parse(command);
        let changed_files = preview::has_changes(&rehearsed.effects);
        // Only the user's own shell can change itself, but it is neither confined nor cut off from the network.
        let unconfined = !rehearsed.effects.is_empty() && !changed_files;
        let may_run_there = !unconfined
            || !self.app.config.settings.offline
                && !matches!(dispatcher.policy.rule(&rehearsed.effects), Ruling::Refuse(_));
        if script.changes_shell && !changed_files && handoff.is_some() && may_run_there {
            rehearsed.record()?;
            return hand_off("run").map(|()| 0);
        }
        let scope = self.app.scope(self.terminal.clone());
        let output = dispatcher.accepted(command, rehearsed.action(), &scope).await?;
        if changed_files {
            self.terminal.show(Event::notice(format!("{} ods undo takes it back", output.text)))?;
        }
        // As in `mkdir x && cd x`.
        let last_cd = script.calls.last().filter(|call| {
            call.program == "cd" && script.calls.iter().filter(|call| call.program == "cd").count() == 1
        });
        let destination = last_cd
            .and_then(|call| shlex::split(&call.args.join(" "))?.pop())
            .map(|name| self.app.shell.resolve(&name));
        match destination
            .filter(|folder| output.status == 0 && folder.is_dir())
            .and_then(|folder| folder.into_os_string().into_string().ok())
        {
            Some(folder) if !folder.contains('\n') => hand_off(&format!("ran {folder}"))?,
            _ => hand_off("ran")?,
        }
        if script.changes_shell && !changed_files && handoff.is_none() {
            self.terminal
                .show(Event::notice("cd and export last only for this command; for more, see: ods init --help"))?;
        }
        if let (0, Some(task)) = (output.status, self.task.clone())
            && let Err(error) =
                self.app.store.learn_command(UserShell::detect().name, &Example { task, command: command.into() })
        {
            self.terminal.show(Event::notice(format!("the command was not remembered: {error:#}")))?;
        }
        Ok(output.status)
    }
}
