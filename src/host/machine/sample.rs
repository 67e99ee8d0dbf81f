//! How busy the machine is at this moment, and with what.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::contract::{Context, Result};
use crate::host::secrets;

/// Each one's name, its unit, and how far past its usual range it must be to matter.
pub const METRICS: [(&str, &str, f64); 5] =
    [("cpu", "%", 15.0), ("memory", "%", 10.0), ("swap", "%", 10.0), ("disk", "%", 5.0), ("load", "", 1.0)];
const WINDOW: Duration = Duration::from_millis(300);
const TOP: usize = 3;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sample {
    /// Seconds since 1970.
    pub at: i64,
    /// In the order of `METRICS`.
    pub values: [f64; 5],
    /// Those that use most of the processors, then most memory.
    pub processes: Vec<Process>,
    pub containers: Vec<String>,
    pub models: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub name: String,
    pub pid: u32,
    /// Percent of one core.
    pub cpu: u32,
    pub megabytes: u64,
}

fn percent(part: u64, whole: u64) -> f64 {
    (100.0 * part as f64 / whole.max(1) as f64).round()
}

/// With the script that an interpreter runs, and no other argument, since those may be private.
fn name_of(process: &sysinfo::Process) -> String {
    let name = process.name().to_string_lossy();
    let interprets =
        ["python", "node", "ruby", "perl", "java", "bash", "sh"].iter().any(|start| name.starts_with(start));
    let script = process.cmd().iter().skip(1).map(Path::new).find(|word| !word.to_string_lossy().starts_with('-'));
    let is_script = |path: &&Path| {
        interprets
            && ["py", "js", "rb", "pl", "jar", "sh"].iter().any(|ending| path.extension() == Some(ending.as_ref()))
    };
    let script = script.filter(is_script).and_then(Path::file_name).map(|file| format!(" {}", file.display()));
    secrets::mask(&format!("{name}{}", script.unwrap_or_default())).into()
}

impl Sample {
    /// This blocks for a moment, as use of the processors is measured over time.
    pub fn take() -> Result<Self> {
        let mut system = System::new().context("cannot inspect this machine")?;
        let wanted =
            ProcessRefreshKind::nothing().with_cpu().with_memory().with_cmd(UpdateKind::OnlyIfNotSet).without_tasks();
        for pause in [WINDOW, Duration::ZERO] {
            system.refresh_cpu_usage();
            let _ = system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
            std::thread::sleep(pause);
        }
        system.refresh_memory();
        let others = system.processes().values().filter(|process| process.pid().as_u32() != std::process::id());
        let describe = |process: &sysinfo::Process| Process {
            name: name_of(process),
            pid: process.pid().as_u32(),
            cpu: process.cpu_usage().round() as u32,
            megabytes: process.memory() >> 20,
        };
        let mut all: Vec<_> = others.collect();
        all.sort_by(|a, b| b.cpu_usage().total_cmp(&a.cpu_usage()));
        let busy = all.iter().take(TOP).filter(|process| process.cpu_usage() >= 10.0).count();
        all[busy..].sort_by_key(|process| std::cmp::Reverse(process.memory()));
        let fullness = |folder: &Path| {
            let disk = rustix::fs::statvfs(folder).ok()?;
            let used = disk.f_blocks - disk.f_bfree;
            Some(percent(used, used + disk.f_bavail))
        };
        let disks = ["/".into(), std::env::home_dir().unwrap_or_default()];
        Ok(Self {
            at: jiff::Timestamp::now().as_second(),
            values: [
                f64::from(system.global_cpu_usage()).round(),
                percent(system.total_memory() - system.available_memory(), system.total_memory()),
                percent(system.used_swap(), system.total_swap()),
                disks.iter().filter_map(|folder| fullness(folder)).fold(0.0, f64::max),
                (System::load_average().context("cannot read the load")?.one * 10.0).round() / 10.0,
            ],
            processes: all.into_iter().take(busy + TOP).map(describe).collect(),
            ..Self::default()
        })
    }
}
