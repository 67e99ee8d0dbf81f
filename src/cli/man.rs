//! `ods man`: manual pages, generated from the command line's definition.

use std::io::Write;
use std::path::PathBuf;

use clap::CommandFactory;

use super::{Cli, Status};
use crate::contract::Context;

#[derive(clap::Args)]
pub struct Args {
    /// Write a page for every command here, as in ~/.local/share/man/man1; with none, print the main page
    folder: Option<PathBuf>,
}

pub fn run(args: Args) -> Status {
    match args.folder {
        Some(folder) => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .context(format_args!("cannot write in {}", folder.display()))?,
        None => {
            let mut stdout = std::io::stdout();
            clap_mangen::Man::new(Cli::command()).render(&mut stdout).and_then(|()| stdout.flush())?;
        }
    }
    Ok(0)
}
