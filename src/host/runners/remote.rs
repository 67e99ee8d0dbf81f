//! What the services have in common: one upload, a job for each run, another if it is lost, and none left behind.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use tokio::sync::{OnceCell, RwLock};

use super::bundle::{self, Bundle};
use super::calls::unique_name;
use super::{EvolveOptions, Report, Runner};
use crate::contract::{Context, Declared, Effect, Result};
use crate::host::job::Ending;
use crate::host::sandbox::Experiment;

const TRIES: u32 = 3;
/// How long a job may wait for a machine, beyond its own time limit.
const QUEUEING: Duration = Duration::from_secs(1800);
/// How often a request about a job may fail in a row, and how often its log is read before it counts as lost.
const PATIENCE: u32 = 5;

#[async_trait]
pub trait Service: Send + Sync + 'static {
    /// The wait between two looks at a job.
    const PAUSE: Duration;

    /// Completes "This sends the project to ...".
    fn destination(&self) -> String;

    /// Where a job finds `data_volume`.
    fn data_path<'a>(&self, volume: &'a str) -> &'a str {
        volume
    }

    /// Takes the project as a `.tar.gz`, and says where `launch.sh` will find it.
    async fn upload(&self, project: Vec<u8>) -> Result<String>;

    /// Gives the job's id.
    async fn submit(&self, command: &[String]) -> Result<String>;

    /// `None` while the job is going; then what the service says of its end.
    async fn ending(&self, id: &str) -> Result<Option<String>>;

    async fn log(&self, id: &str) -> Result<String>;

    async fn cancel(&self, id: &str) -> Result<()>;

    /// Removes what `upload` made.
    async fn clean_up(&self) -> Result<()> {
        Ok(())
    }
}

pub struct Remote<S> {
    service: Arc<S>,
    bundle: Bundle,
    data: String,
    uploaded: OnceCell<String>,
    going: Arc<Mutex<HashSet<String>>>,
    /// Shared while a job is being submitted, so that `close` can wait to learn its id.
    submitting: Arc<RwLock<()>>,
}

impl<S: Service> Remote<S> {
    pub fn new(service: S, bundle: Bundle, options: &EvolveOptions) -> Self {
        let data = options.data_volume.as_deref().map(|volume| service.data_path(volume)).unwrap_or_default().into();
        Self {
            service: Arc::new(service),
            bundle,
            data,
            uploaded: OnceCell::new(),
            going: Arc::default(),
            submitting: Arc::default(),
        }
    }

    /// The request is finished even if this future is dropped.
    async fn submit(&self, command: Vec<String>) -> Result<String> {
        let (service, going, guard) =
            (self.service.clone(), self.going.clone(), self.submitting.clone().read_owned().await);
        let submit = async move {
            let id = service.submit(&command).await?;
            going.lock().unwrap().insert(id.clone());
            drop(guard);
            Ok(id)
        };
        tokio::spawn(submit).await.context("cannot submit a job")?
    }

    /// The inner error says how the job was lost.
    async fn follow(&self, id: &str, mark: &str, experiment: &Experiment) -> Result<Result<Report, String>> {
        let (began, mut failures) = (Instant::now(), 0);
        let ending = loop {
            tokio::time::sleep(S::PAUSE.max(began.elapsed() / 50).min(Duration::from_secs(30))).await;
            match self.service.ending(id).await {
                Ok(Some(ending)) => break ending,
                Ok(None) if began.elapsed() > experiment.timeout + QUEUEING => {
                    break self.service.cancel(id).await.map(|()| "it did not end in time".into())?;
                }
                Ok(None) => failures = 0,
                Err(_) if failures < PATIENCE => failures += 1,
                Err(error) => return Err(error),
            }
        };
        self.going.lock().unwrap().remove(id);
        let mut log = String::new();
        // A cloud's logs arrive after the job has ended.
        for wait in 1..=PATIENCE {
            log = self.service.log(id).await.unwrap_or_else(|error| error.message);
            if let Some(report) = read_report(&log, mark, experiment) {
                return Ok(Ok(report));
            }
            tokio::time::sleep(S::PAUSE * wait).await;
        }
        Ok(Err(format!("{ending} {}", log.lines().last().unwrap_or_default())))
    }
}

#[async_trait]
impl<S: Service> Runner for Remote<S> {
    fn effects(&self) -> Vec<Effect> {
        let what =
            format!("sends {} and each candidate's code to {}", self.bundle.describe(), self.service.destination());
        vec![Effect::Declared(Declared { what, asks: true, changes: true, network: true, ..Declared::default() })]
    }

    async fn run(&self, experiment: &Experiment) -> Result<Report> {
        let project =
            self.uploaded.get_or_try_init(|| async { self.service.upload(self.bundle.pack()?).await }).await?;
        let script: Vec<_> = include_str!("launch.sh").lines().filter(|line| !line.starts_with('#')).collect();
        let (mark, seconds) = (unique_name(), experiment.timeout.as_secs().max(1).to_string());
        let launch =
            ["sh", "-c", &script.join("\n"), "sh", &mark, &seconds, project, &bundle::patch(experiment)?, &self.data];
        let command: Vec<_> = launch.map(String::from).into_iter().chain(experiment.command.clone()).collect();
        let mut loss = String::new();
        for attempt in 1..=TRIES {
            match self.submit(command.clone()).await {
                Ok(id) => match self.follow(&id, &mark, experiment).await? {
                    Ok(report) => return Ok(report),
                    Err(how) => loss = how,
                },
                Err(error) if attempt == TRIES => return Err(error),
                Err(_) => tokio::time::sleep(S::PAUSE * attempt).await,
            }
        }
        // A candidate can bring its own job down, by using up the memory.
        let errors = format!("its job was lost {TRIES} times: {loss}");
        Ok(Report { ending: Ending::Status(1), scores: String::new(), errors, touched: Vec::new() })
    }

    async fn close(&self) -> Vec<String> {
        let _submitted = self.submitting.write().await;
        let going = std::mem::take(&mut *self.going.lock().unwrap());
        let cancel = async |id| {
            self.service.cancel(id).await.err().map(|error| format!("job {id} may still be running: {error}"))
        };
        let cancelled =
            futures_util::future::join_all(going.iter().map(String::as_str).map(cancel).collect::<Vec<_>>()).await;
        let mut problems: Vec<_> = cancelled.into_iter().flatten().collect();
        if self.uploaded.initialized() {
            problems
                .extend(self.service.clean_up().await.err().map(|error| format!("the upload is still there: {error}")));
        }
        problems
    }
}

fn read_report(log: &str, mark: &str, experiment: &Experiment) -> Option<Report> {
    let lines = |kind: &str| {
        let prefix = format!("{mark}:{kind} ");
        log.lines().filter_map(move |line| line.strip_prefix(&prefix))
    };
    let status = lines("end").next()?.trim().parse().ok()?;
    Some(Report {
        // As timeout(1) reports it.
        ending: if status == 124 { Ending::TimedOut } else { Ending::Status(status) },
        scores: lines("out").collect::<Vec<_>>().join("\n"),
        errors: lines("err").collect::<Vec<_>>().join("\n"),
        touched: lines("new").filter(|path| experiment.project.join(path).exists()).map(Into::into).collect(),
    })
}
