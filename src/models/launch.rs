//! Starts a model server on this machine, to outlive `ods`, and waits until it answers.

use std::fs::OpenOptions;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::Options;
use super::server::Server;
use crate::contract::{Context, Error, Event, Frontend, Result};
use crate::host::net::{self, Response, Unanswered};
use crate::host::{private, process};

const POLL: Duration = Duration::from_millis(50);
/// A server that exits may have lost the port to one that another `ods` started, which gets this long to answer.
const RIVAL_GRACE: Duration = Duration::from_secs(1);

/// Whether a server started here would be the one that the address means. A path or TLS implies a proxy.
pub fn may_start(options: &Options, server: &Server, own_path: &str) -> bool {
    options.start_server && server.is_local() && server.base.scheme() == "http" && server.base.path() == own_path
}

/// The program on `PATH`, or in one of the folders that installers use.
pub fn find(program: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    which::which(program).ok().or_else(|| folders.iter().find_map(|folder| which::which(folder.join(program)).ok()))
}

/// Runs `command` and returns the server's first answer on `route`.
pub async fn start(
    options: &Options,
    server: &Server,
    mut command: Command,
    route: &str,
    frontend: &dyn Frontend,
) -> Result<Response> {
    let name = &server.name;
    frontend.show(Event::waiting(format!("starting {name}")))?;
    let folder = options.data.join("logs");
    private::create_folder(&folder)?;
    let log = folder.join(format!("{name}.log"));
    // Appending keeps two servers that start at once from writing over each other.
    let file = OpenOptions::new().create(true).append(true).open(&log);
    let file =
        file.and_then(|file| file.set_len(0).map(|()| file)).context(format!("cannot write {}", log.display()))?;
    command.current_dir("/").stdout(file.try_clone()?).stderr(file);
    process::detach(&mut command);
    let mut child = command.spawn().context(format!("cannot start {}", command.get_program().display()))?;

    let started = Instant::now();
    let mut exited = None;
    loop {
        tokio::time::sleep(POLL).await;
        match server.probe(route).await {
            Err(Unanswered::Down(_)) => {}
            answer => {
                let answer = answer?;
                if exited.is_none() {
                    let address = net::origin(&server.base);
                    frontend.show(Event::notice(format!("started {name} at {address} (process {})", child.id())))?;
                }
                return Ok(answer);
            }
        }
        exited = exited.or(child.try_wait()?.map(|status| (status, Instant::now())));
        let problem = match exited {
            Some((status, at)) if at.elapsed() > RIVAL_GRACE => format!("stopped while starting ({status})"),
            None if started.elapsed() > options.silence => format!("is not up after {} s", options.silence.as_secs()),
            _ => continue,
        };
        let words = process::last_words(&log).map(|words| format!(": {words}")).unwrap_or_default();
        return Err(Error::new(format!("{name} {problem}{words}")).hint(format!("see {}", log.display())));
    }
}
