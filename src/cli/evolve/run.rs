//! `ods evolve run`.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Status, runs};
use crate::app::App;
use crate::contract::{Context, Error, ErrorKind, Result};
use crate::host::changes::real_path;
use crate::host::words::counted;
use crate::host::{hash, private, runners, when};
use crate::ui::Terminal;
use crate::ui::signals::{interruptible, terminable};
use crate::ui::tty::Tty;
use crate::workflows::evolve::{Limits, Outcome, Record, Search, Setup, Source, rounded};

const QUESTIONS: [&str; 3] = ["What does the KPI measure?", "What must the code keep to?", "What is worth trying?"];

#[derive(clap::Args)]
pub struct Args {
    /// How many candidates run at once
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    parallel: Option<u16>,
    /// A lower KPI is better
    #[arg(long, conflicts_with = "resume")]
    minimize: bool,
    /// Stop at this many candidates in all [default: 50, with no other limit]
    #[arg(short = 'n', long, value_name = "N")]
    iterations: Option<usize>,
    /// Stop after this long, as in 8h
    #[arg(long)]
    time: Option<String>,
    /// Stop at this score
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    target: Option<f64>,
    /// The limit for one run [default: ten times the baseline's, and at least 60s]
    #[arg(long, value_name = "TIME")]
    timeout: Option<String>,
    /// Score the finalists with this command too, on data that the search never saw
    #[arg(long, value_name = "COMMAND")]
    holdout: Option<String>,
    /// Tell the model about the problem, in place of the questions
    #[arg(long, value_name = "TEXT")]
    goal: Option<String>,
    /// Reuse the answers given for this project before
    #[arg(long)]
    use_cached_qa: bool,
    /// Go on with this project's latest run, or the one named
    #[arg(long, value_name = "ID")]
    resume: Option<Option<String>>,
    /// A co-datascientist configuration file, in YAML
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The project [default: the current folder]
    #[arg(long, value_name = "FOLDER")]
    working_directory: Option<PathBuf>,
    /// For the choice of parents and moves
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Upload to a remote runner, or run with no sandbox, without asking
    #[arg(short, long)]
    yes: bool,
    /// [default: run.sh, main.py or run.py]
    #[arg(trailing_var_arg = true)]
    command: Vec<String>,
}

pub async fn run(app: &App, terminal: &Terminal, args: Args) -> Status {
    let project = args.working_directory.as_ref().unwrap_or(&app.folder);
    let project = project.canonicalize().context(format_args!("cannot find {}", project.display()))?;
    let mut record = match &args.resume {
        Some(id) => resume(app, &project, id.as_deref(), &args)?,
        None => Record::create(&runs(app), begin(app, project, &args)?),
    };
    adjust(&mut record.setup, &args)?;
    let runner = runners::open(&record.setup.options, &record.setup.project, &app.shell.sandbox)?;
    interruptible(app.permit("evolve", &runner.effects(), args.yes, terminal)).await?;
    if args.resume.is_none() || args.goal.is_some() {
        record.setup.answers = answers(app, &record.setup.project, &args)?;
    }

    let mut search = Search::open(&record, terminal)?;
    let ended = terminable(interruptible(search.run(&*runner, app.model(terminal), args.seed.into()))).await;
    let problems = interruptible(async { Ok(runner.close().await) }).await?;
    terminal.settle()?;
    problems.iter().for_each(|problem| terminal.note(problem));
    match search.outcome() {
        Some(outcome) if args.json => writeln!(std::io::stdout(), "{:#}", serde_json::json!(outcome))?,
        Some(outcome) => summarise(&outcome, terminal)?,
        None if !record.folder.join("run.json").exists() => {
            return ended.map(|()| 0).inspect_err(|_| _ = std::fs::remove_dir_all(&record.folder));
        }
        None => {}
    }
    if ended.as_ref().is_err_and(|error| error.kind != ErrorKind::OutputClosed) {
        terminal.note("to go on: ods evolve run --resume");
    }
    ended.map(|()| 0)
}

fn begin(app: &App, project: PathBuf, args: &Args) -> Result<Setup> {
    Ok(Setup {
        source: Source::scan(&project)?,
        command: if args.command.is_empty() { usual_command(&project)? } else { words(&args.command) },
        holdout: None,
        minimize: args.minimize,
        answers: Vec::new(),
        options: app.config.settings.evolve.clone(),
        limits: Limits::default(),
        habits: None,
        project,
    })
}

fn resume(app: &App, project: &Path, id: Option<&str>, args: &Args) -> Result<Record> {
    let record = Record::find(&runs(app), &real_path(project), id)?;
    let (setup, anew) = (&record.setup, "start a new run, without --resume");
    if !args.command.is_empty() && words(&args.command) != setup.command {
        return Err(Error::usage(format!("that run's command was {}", setup.command.join(" "))).hint(anew));
    }
    // The blocks may differ, as they do after `apply`.
    let now = Source::scan(&setup.project)?;
    match setup
        .source
        .files
        .iter()
        .find(|old| !now.files.iter().any(|new| (&new.path, &new.fixed) == (&old.path, &old.fixed)))
    {
        Some(file) => {
            Err(Error::new(format!("{} has changed since that run, so its scores no longer hold", file.path.display()))
                .hint(anew))
        }
        None => Ok(record),
    }
}

/// What may differ from one sitting to the next.
fn adjust(setup: &mut Setup, args: &Args) -> Result<()> {
    if let Some(file) = &args.config {
        setup.options = setup.options.clone().with_yaml(file, &setup.project)?;
    }
    let seconds = |text: &Option<String>| {
        text.as_deref().map(|text| when::duration(text).map(|length| length.as_secs())).transpose()
    };
    setup.options.parallel = args.parallel.map(usize::from).or(setup.options.parallel);
    setup.options.timeout = seconds(&args.timeout)?.or(setup.options.timeout);
    setup.holdout = args.holdout.as_ref().map(|line| words(std::slice::from_ref(line))).or(setup.holdout.take());
    if args.iterations.is_some() || args.time.is_some() || args.target.is_some() {
        setup.limits = Limits { iterations: args.iterations, seconds: seconds(&args.time)?, target: args.target };
    }
    Ok(())
}

/// One argument with spaces in it is a line for the shell.
fn words(command: &[String]) -> Vec<String> {
    match command {
        [line] if line.contains(' ') && !Path::new(line).exists() => vec!["sh".into(), "-c".into(), line.clone()],
        _ => command.into(),
    }
}

fn usual_command(project: &Path) -> Result<Vec<String>> {
    let python = if which::which("python").is_ok() { "python" } else { "python3" };
    let found = [["bash", "run.sh"], [python, "main.py"], [python, "run.py"]]
        .into_iter()
        .find(|[_, file]| project.join(file).exists());
    let missing = || {
        Error::usage("there is no command, and no run.sh, main.py or run.py")
            .hint("try: ods evolve run -- python train.py")
    };
    Ok(found.ok_or_else(missing)?.map(String::from).into())
}

fn answers(app: &App, project: &Path, args: &Args) -> Result<Vec<(String, String)>> {
    let file = runs(app).join(format!("answers-{}.json", &hash::of(project.as_os_str().as_encoded_bytes())[..16]));
    let cached =
        std::fs::read(&file).ok().filter(|_| args.use_cached_qa).and_then(|json| serde_json::from_slice(&json).ok());
    let mut answers = Vec::new();
    match (&args.goal, cached, Tty::open()) {
        (Some(goal), ..) => answers.push(("The goal:".into(), goal.clone())),
        (_, Some(cached), _) => return Ok(cached),
        (.., None) => return Ok(answers),
        (.., Some(tty)) => {
            tty.write("A few words help the model. Enter skips a question.\n")?;
            for question in QUESTIONS {
                answers.extend(tty.ask_line(question)?.map(|answer| (question.into(), answer)));
            }
        }
    }
    private::replace(&file, serde_json::json!(answers).to_string().as_bytes()).map(|()| answers)
}

fn summarise(outcome: &Outcome, terminal: &Terminal) -> Result<()> {
    let shown = |score: Option<f64>| rounded(score.unwrap_or(f64::NAN));
    let (baseline, effort) = (
        shown(outcome.baseline),
        format!(
            "{} and {}",
            counted(outcome.candidates as u64, "candidate"),
            counted(outcome.evaluations as u64, "run")
        ),
    );
    let mut line = match outcome.improved {
        true => format!("best KPI {}, from {baseline}, after {effort}", shown(outcome.best)),
        false => format!("no gain on the baseline's KPI {baseline}, after {effort}"),
    };
    if outcome.holdout.is_some() {
        line += &format!("; on the held-out data {}, from {}", shown(outcome.holdout), shown(outcome.baseline_holdout));
    }
    writeln!(std::io::stdout(), "{line}\n{}", outcome.checkpoint.display())?;
    if outcome.improved {
        terminal.note("next: ods evolve diff, apply, deploy or plot");
    }
    Ok(())
}
