//! `ods digest`: prints what the model would be shown of an input.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use super::Status;
use crate::contract::{Context, Error};
use crate::host::digest::scan;

#[derive(clap::Args)]
pub struct Args {
    /// The most tokens that the digest may take
    #[arg(long, value_name = "N", default_value_t = 1500, value_parser = clap::value_parser!(u32).range(100..))]
    tokens: u32,
    /// Favour the lines that bear on this question
    #[arg(short, long)]
    question: Option<String>,
    /// The file to read; without one, or with `-`, standard input
    file: Option<PathBuf>,
}

pub fn run(args: Args) -> Status {
    let question = args.question.unwrap_or_default();
    let scan = match args.file {
        Some(path) if path.as_os_str() != "-" => File::open(&path)
            .and_then(|file| scan(file, &question))
            .context(format_args!("cannot read {}", path.display()))
            .map_err(|error| error.hint("name a readable file, or pipe the input in"))?,
        None if io::stdin().is_terminal() => {
            return Err(Error::usage("nothing to digest").hint("name a file, or pipe the input in"));
        }
        _ => scan(io::stdin().lock(), &question).context("cannot read standard input")?,
    };
    let digest = scan.render(args.tokens as usize);
    let mut stdout = io::stdout();
    write!(stdout, "{}", digest.text)?;
    stdout.flush()?;
    if scan.is_empty() {
        writeln!(io::stderr(), "the input is empty")?;
    } else if let Some(condensed) = digest.condensed {
        writeln!(io::stderr(), "condensed {condensed}")?;
    }
    Ok(0)
}
