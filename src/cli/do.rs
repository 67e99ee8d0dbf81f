//! `ods do`: from words to one command.

use super::{Global, Status, offer, stdin};
use crate::contract::{Error, Event, Frontend};
use crate::host::store::Example;
use crate::ui::Terminal;
use crate::ui::signals::interruptible;
use crate::workflows::suggest::Suggester;

/// Piped input tells the model what the data looks like, for which a little is enough.
pub const INPUT_TOKENS: usize = 300;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    how: offer::How,
    /// What to do, in words
    #[arg(required = true)]
    task: Vec<String>,
}

pub async fn run(global: &Global, args: Args) -> Status {
    let task = args.task.join(" ");
    if task.trim().is_empty() {
        return Err(Error::usage("there is no task").hint("try: ods do \"find files over 100 MB\""));
    }
    let app = global.app()?;
    let terminal = std::sync::Arc::new(Terminal::configured(&app.config));
    let input = if args.how.no_stdin { None } else { stdin::read(&app, &task, &*terminal).await? };
    let input = input
        .filter(|input| !input.scan.is_empty())
        .map(|input| input.scan.render(INPUT_TOKENS).text)
        .unwrap_or_default();
    let model = interruptible(app.model(&*terminal)).await?;
    let place = app.place(crate::host::platform::UserShell::detect());

    // The prompt hook starts no process, so it leaves a Ctrl+G suggestion that worked for the next call to keep.
    let shell = place.shell.name;
    let kept = match (std::env::var("_ODS_LEARNED_TASK"), std::env::var("_ODS_LEARNED_COMMAND")) {
        (Ok(task), Ok(command)) if !task.is_empty() && !command.is_empty() => {
            app.store.learn_command(shell, &Example { task, command })
        }
        _ => Ok(()),
    };
    let learned = kept.and_then(|()| app.store.learned_commands(shell)).or_else(|error| {
        terminal.show(Event::notice(format!("earlier commands are not used: {error:#}"))).map(|()| Vec::new())
    })?;
    let suggester = Suggester::for_task(model.clone(), place, input.trim_end(), &task, &learned);
    offer::Offer { app, terminal, model, suggester, task: Some(task), how: args.how }.run().await
}
