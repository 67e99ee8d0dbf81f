//! `ods evolve`: the search, and what can be done with its checkpoints.

mod run;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::{Global, Status};
use crate::app::App;
use crate::contract::{Action, Context, Effect, Error, Event, Frontend, Result};
use crate::host::changes::real_path;
use crate::ui::signals::interruptible;
use crate::ui::theme::Theme;
use crate::ui::{Terminal, preview, text};
use crate::workflows::evolve::checkpoint::Checkpoint;
use crate::workflows::evolve::difference::Difference;
use crate::workflows::evolve::{Record, chart};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Search for code between the markers that makes COMMAND print a better "KPI: <number>"
    Run(Box<run::Args>),
    /// Write a standalone copy of the project with a checkpoint's code
    Deploy {
        #[command(flatten)]
        which: Which,
        /// [default: beside the project]
        #[arg(short, long, alias = "output")]
        output_dir: Option<PathBuf>,
    },
    /// Put a checkpoint's code into the project; "ods undo" takes it back
    Apply {
        #[command(flatten)]
        which: Which,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Draw the scores of a run
    #[command(alias = "plot-kpi")]
    Plot {
        /// A run's id or folder [default: this project's latest]
        run: Option<String>,
        #[arg(short, long, hide = true, conflicts_with = "run")]
        checkpoints_dir: Option<String>,
        /// A .png or .svg file
        #[arg(short, long, default_value = "kpi.png")]
        output: PathBuf,
        #[arg(short, long, default_value = "Best score so far")]
        title: String,
        #[arg(short, long, default_value = "KPI")]
        kpi_label: String,
        #[arg(long)]
        max_iteration: Option<usize>,
    },
    /// Compare two checkpoints, or two files
    Diff {
        /// One is compared with the baseline [default: baseline best]
        #[arg(num_args = 0..=2)]
        versions: Vec<String>,
        /// A .html or .pdf file
        #[arg(short, long)]
        output: Option<PathBuf>,
        #[arg(short, long, default_value = "What changed")]
        title: String,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// A folder, or the name or number of one in this project's latest run
    #[arg(default_value = "best")]
    checkpoint: String,
    /// The project, if it has moved
    #[arg(long)]
    original_path: Option<PathBuf>,
}

fn runs(app: &App) -> PathBuf {
    app.config.paths.data.join("evolve")
}

fn find(app: &App, name: &str) -> Result<Checkpoint> {
    Checkpoint::find(&runs(app), &real_path(&app.folder), name)
}

impl Which {
    fn open(&self, app: &App) -> Result<(Checkpoint, PathBuf)> {
        let checkpoint = find(app, &self.checkpoint)?;
        let project = self.original_path.as_ref().or(checkpoint.metadata.project.as_ref()).unwrap_or(&app.folder);
        let found = project.canonicalize().context(format_args!("cannot find the project at {}", project.display()));
        Ok((checkpoint, found.map_err(|error| error.hint("name it with --original-path"))?))
    }
}

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).context(format_args!("cannot write {}", path.display()))?;
    Ok(writeln!(std::io::stdout(), "{}", path.display())?)
}

pub async fn run(global: &Global, command: Command) -> Status {
    let app = global.app()?;
    let terminal = std::sync::Arc::new(Terminal::configured(&app.config));
    match command {
        Command::Run(args) => return run::run(&app, &terminal, *args).await,
        Command::Deploy { which, output_dir } => {
            let (checkpoint, project) = which.open(&app)?;
            let (name, now) = (
                project.file_name().unwrap_or_default().display(),
                jiff::Zoned::now().strftime("%Y%m%d_%H%M%S").to_string(),
            );
            let output =
                output_dir.unwrap_or(project.with_file_name(format!("{name}_deployed_{}_{now}", checkpoint.name())));
            checkpoint.deploy(&project, &output)?;
            writeln!(std::io::stdout(), "{}", output.display())?;
        }
        Command::Apply { which, yes } => {
            let (checkpoint, project) = which.open(&app)?;
            let (changes, label) = (checkpoint.changes(&project)?, format!("evolve apply {}", checkpoint.name()));
            if changes.list.is_empty() {
                return Ok(writeln!(std::io::stdout(), "the project already has the code of {}", checkpoint.name())
                    .map(|()| 0)?);
            }
            let action = Action::new(vec![Effect::Change(changes)], async { Ok("".into()) });
            interruptible(app.permit(&label, &action.effects, yes, &*terminal)).await?;
            let output = app.dispatcher(Default::default(), yes).accepted(&label, action, &app.scope(terminal)).await?;
            writeln!(std::io::stdout(), "{} ods undo takes it back", output.text)?;
        }
        Command::Plot { run, checkpoints_dir, output, title, kpi_label, max_iteration } => {
            let record = Record::find(&runs(&app), &real_path(&app.folder), run.or(checkpoints_dir).as_deref())?;
            let chart = chart(&record, &title, &kpi_label, max_iteration);
            match ending(&output).as_str() {
                _ if chart.line.is_empty() => {
                    return Err(Error::new("the run has no score yet").hint("go on with --resume"));
                }
                "svg" => save(&output, &chart.svg()?)?,
                "png" => save(&output, &chart.png()?).and_then(|()| terminal.show(Event::Plot { path: output }))?,
                _ => return Err(Error::usage("a plot is PNG or SVG").hint("end the file's name in .png or .svg")),
            }
        }
        Command::Diff { versions, output, title } => {
            let difference = match &versions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                &[old, new] if Path::new(old).is_file() => {
                    Difference::of_files(old.as_ref(), new.as_ref(), [old, new])?
                }
                [old, new] => Difference::up_to(&find(&app, old)?.folder, &find(&app, new)?)?,
                one => {
                    let new = find(&app, one.first().unwrap_or(&"best"))?;
                    Difference::up_to(&new.folder.with_file_name("best_0_baseline"), &new)?
                }
            };
            match output.as_deref().map(|path| (path, ending(path))) {
                None => {
                    print(&difference, if std::io::stdout().is_terminal() { terminal.theme } else { Theme::plain() })?
                }
                Some((path, ending)) if ending == "pdf" => save(path, &difference.pdf(&title)?)?,
                Some((path, ending)) if ending.starts_with("htm") => save(path, difference.html(&title).as_bytes())?,
                Some(_) => {
                    return Err(
                        Error::usage("a comparison is HTML or PDF").hint("end the file's name in .html or .pdf")
                    );
                }
            }
        }
    }
    Ok(0)
}

fn print(difference: &Difference, theme: Theme) -> Result<()> {
    for line in difference.0.lines() {
        writeln!(std::io::stdout(), "{}", preview::diff_style(line, theme).paint(text::escape(line)))?;
    }
    Ok(())
}
