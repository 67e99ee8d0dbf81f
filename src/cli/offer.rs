//! Puts a suggested command before the user, and runs it if they accept. `do` and `fix` both end here.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::sync::Arc;

use super::Status;
use crate::app::App;
use crate::contract::{Context, Error, Event, Frontend, Model, Result};
use crate::host::platform::{UserShell, Userland};
use crate::host::store::Example;
use crate::host::syntax::Script;
use crate::ui::signals::interruptible;
use crate::ui::tty::{Key, Tty};
use crate::ui::{self, Terminal, clipboard, text};
use crate::workflows::explain::explain;
use crate::workflows::suggest::{Place, Suggester};

#[derive(clap::Args)]
pub struct How {
    /// Only print the command
    #[arg(short, long, conflicts_with = "yes")]
    print: bool,
    /// Run the command without asking
    #[arg(short, long)]
    yes: bool,
    /// Do not read stdin
    #[arg(long)]
    pub no_stdin: bool,
}

pub fn place(app: &App) -> Place {
    Place { shell: UserShell::detect(), userland: Userland::detect(), folder: app.shell.folder() }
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
        let mut command = self.suggest().await?;
        if self.how.print {
            writeln!(std::io::stdout(), "{command}")?;
            return Ok(0);
        }
        loop {
            ui::report(&self.terminal.theme.command.paint(text::escape(&command)).to_string());
            if self.how.yes {
                return self.execute(&command).await;
            }
            let tty = Tty::open().ok_or_else(|| {
                Error::new("this needs approval, and there is no terminal to ask on")
                    .hint("pass --yes to run it, or --print to print it")
            })?;
            let mut keys = tty.keys()?;
            tty.write("Run? [y]es [e]dit [r]evise e[x]plain [c]opy [n]o ")?;
            let key = loop {
                match keys.next().await.inspect_err(|_| drop(tty.write("\n")))? {
                    Key::Char(key @ ('y' | 'e' | 'r' | 'x' | 'c' | 'n')) => break key,
                    Key::Escape => break 'n',
                    Key::Enter => break 'y',
                    Key::Char(_) => {}
                }
            };
            drop(keys);
            tty.write(&format!("{key}\n"))?;
            match key {
                'y' => return self.execute(&command).await,
                'e' => command = tty.edit_line("edit", &command)?.unwrap_or(command),
                'r' => {
                    if let Some(wish) = tty.edit_line("change what", "")? {
                        self.suggester.revise(&command, &wish);
                        command = self.suggest().await?;
                        self.task = self.task.map(|task| format!("{task}; {wish}"));
                    }
                }
                'x' => {
                    interruptible(explain(&*self.model, &command, &*self.terminal)).await?;
                    self.terminal.settle()?;
                }
                'c' => return self.terminal.show(Event::notice(clipboard::copy(&command)?)).map(|()| 0),
                _ => return Ok(1),
            }
        }
    }

    async fn suggest(&mut self) -> Result<String> {
        let command = interruptible(self.suggester.suggest(&*self.terminal)).await?;
        self.terminal.settle().map(|()| command)
    }

    async fn execute(&self, command: &str) -> Status {
        // The shell integration reads this file when `ods` exits.
        let handoff = std::env::var_os("_ODS_HANDOFF").filter(|path| !path.is_empty());
        let changes_shell = Script::parse(command).changes_shell;
        if let Some(path) = &handoff {
            let verb = if changes_shell { "run" } else { "ran" };
            std::fs::write(path, format!("{verb}\n{command}")).context("cannot pass the command to your shell")?;
            if changes_shell {
                return Ok(0);
            }
        } else if changes_shell {
            self.terminal
                .show(Event::notice("cd and export last only for this command; for more, see: ods init --help"))?;
        }
        let shell = UserShell::detect();
        let mut child = shell.command(command);
        let ended =
            crate::host::blocking(move || child.stdin(Stdio::inherit()).status().context("cannot start your shell"))
                .await?;
        if let (true, Some(task)) = (ended.success(), self.task.clone())
            && let Err(error) = self.app.store.learn_command(shell.name, &Example { task, command: command.into() })
        {
            self.terminal.show(Event::notice(format!("the command was not remembered: {error:#}")))?;
        }
        Ok(ended.code().or(ended.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
    }
}
