//! `ods fix`: a repair for the last failed command, which is not run again.

use super::r#do::INPUT_TOKENS;
use super::{Global, Status, offer, stdin};
use crate::contract::Error;
use crate::ui::Terminal;
use crate::ui::signals::interruptible;
use crate::workflows::suggest::{Failure, Suggester};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    how: offer::How,
    /// The command that failed, if not the shell's last; pipe in its error for a better fix
    #[arg(trailing_var_arg = true)]
    command: Vec<String>,
}

pub async fn run(global: &Global, args: Args) -> Status {
    let (command, status) = if args.command.is_empty() {
        let status = std::env::var("_ODS_LAST_STATUS").ok().and_then(|status| status.parse().ok());
        (std::env::var("_ODS_LAST_COMMAND").unwrap_or_default(), status)
    } else {
        (args.command.join(" "), None)
    };
    if command.trim().is_empty() {
        return Err(Error::new("there is no last command to fix")
            .hint("name it, as in: ods fix 'gti status'; or see: ods init --help"));
    }
    if status == Some(0) {
        return Err(
            Error::new("the last command did not fail").hint("name the one to fix, as in: ods fix 'gti status'")
        );
    }
    let app = global.app()?;
    let terminal = std::sync::Arc::new(Terminal::configured(&app.config));
    let input = if args.how.no_stdin { None } else { stdin::read(&app, &command, &*terminal).await? };
    let output = input.map(|input| input.scan.render(INPUT_TOKENS).text).unwrap_or_default();
    let model = interruptible(app.model(&*terminal)).await?;
    let suggester = Suggester::for_failure(
        model.clone(),
        app.place(crate::host::platform::UserShell::detect()),
        &Failure { command, status, output },
    );
    offer::Offer { app, terminal, model, suggester, task: None, how: args.how }.run().await
}
