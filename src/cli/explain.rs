//! `ods explain`: what a command does.

use super::{Global, Status};
use crate::ui::Terminal;
use crate::workflows::explain::explain;

#[derive(clap::Args)]
pub struct Args {
    /// The command; quote it if it has pipes or other shell syntax
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<String>,
}

pub async fn run(global: &Global, args: Args) -> Status {
    let app = global.app()?;
    let terminal = Terminal::configured(&app.config);
    let model = app.model(&terminal).await?;
    explain(&*model, &args.command.join(" "), &terminal).await?;
    Ok(0)
}
