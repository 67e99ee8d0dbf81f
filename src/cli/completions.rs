//! `ods completions`: a shell's tab completion, generated from the command line's definition.

use std::io::{self, Write};

use clap::CommandFactory;

use super::{Cli, Status};

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Status {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "ods", &mut script);
    io::stdout().write_all(&script)?;
    Ok(0)
}
