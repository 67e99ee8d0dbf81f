//! This machine: how much it can hold, what is normal for it, and what has changed on it.

mod history;
mod inventory;
mod report;
mod sample;
pub mod timer;

use std::path::Path;

pub use history::History;
pub use report::Memory;
pub use sample::Sample;
use sysinfo::{MemoryRefreshKind, System};

use crate::contract::{Context, Result};

/// Bytes of memory, or the container's limit where that is lower.
pub fn memory() -> Result<u64> {
    let mut system = System::new().context("cannot read the size of memory")?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let total = system.total_memory();
    Ok(system.cgroup_limits().map_or(total, |limits| limits.total_memory.min(total)))
}

/// The megabytes that a model's code may take, unless a setting says otherwise: half of the memory.
pub fn megabytes_for_code() -> Result<u64> {
    Ok((memory()? / 2) >> 20)
}

/// Bytes that this user may still write on the disk that holds `folder`.
pub fn free_space(folder: &Path) -> std::io::Result<u64> {
    let disk = rustix::fs::statvfs(folder)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}
