//! `system_info`: the time, the machine and its load.

use std::fmt::Write;

use async_trait::async_trait;

use crate::contract::{Action, Context, NoArgs, Result, Scope, TypedTool};
use crate::host::blocking;

pub struct SystemInfo;

#[async_trait]
impl TypedTool for SystemInfo {
    const NAME: &str = "system_info";
    const DESCRIPTION: &str = "Date, time, OS, CPU, memory and disks";
    type Args = NoArgs;

    async fn prepare(&self, _: NoArgs, _: &Scope) -> Result<Action> {
        Ok(Action::new(Vec::new(), blocking(|| Ok(report().context("cannot inspect this machine")?.into()))))
    }
}

fn report() -> Result<String, sysinfo::Error> {
    use bytesize::ByteSize;
    use sysinfo::{CpuRefreshKind, Disks, MemoryRefreshKind, RefreshKind, System};

    let wanted =
        RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()).with_cpu(CpuRefreshKind::nothing());
    let system = System::new_with_specifics(wanted)?;
    let mut text = format!(
        "time: {}\nos: {} ({}), host {}, up {} h\ncpu: {} x {}, load {:.2}\nmemory: {} available of {}\n",
        jiff::Zoned::now().strftime("%A %Y-%m-%d %H:%M %Z"),
        System::long_os_version().unwrap_or_default(),
        System::cpu_arch(),
        System::host_name().unwrap_or_default(),
        System::uptime()? / 3600,
        system.cpus().len(),
        system.cpus().first().map_or("", |cpu| cpu.brand()),
        System::load_average()?.one,
        ByteSize(system.available_memory()),
        ByteSize(system.total_memory()),
    );
    for disk in
        Disks::new_with_refreshed_list()?.iter().filter(|disk| !disk.is_read_only() && disk.mount_point().is_dir())
    {
        let (free, total) = (ByteSize(disk.available_space()), ByteSize(disk.total_space()));
        let _ = writeln!(text, "disk {}: {free} free of {total}", disk.mount_point().display());
    }
    Ok(text)
}
