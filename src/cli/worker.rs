//! The far end of `host::worker`. It is no subcommand, because even a hidden one is offered by tab completion.

use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::host::{documents, knowledge, worker};

#[derive(Parser)]
enum Job {
    Pdf { first_page: u32 },
    Html,
    Embed,
}

pub fn run_if_asked() -> Option<ExitCode> {
    std::env::args_os().nth(1).filter(|first| first == worker::FLAG)?;
    let (input, output) = (io::stdin().lock(), io::stdout().lock());
    let outcome = match Job::parse_from(std::env::args_os().skip(1)) {
        Job::Pdf { first_page } => documents::serve_pdf(first_page, input, output),
        Job::Html => documents::serve_html(input, output),
        Job::Embed => knowledge::serve_embeddings(input, output),
    };
    Some(ExitCode::from(u8::from(outcome.is_err())))
}
