//! Runs long work on another thread, which reports its progress and stops when nobody waits for it any more.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use crate::contract::{Error, Event, Frontend, Result};
use crate::host::blocking;

pub struct Progress {
    frontend: Weak<Arc<dyn Frontend>>,
    next: Instant,
}

impl Progress {
    pub async fn of<T: Send + 'static>(
        frontend: &Arc<dyn Frontend>,
        work: impl FnOnce(&mut Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // Dropping this future drops the one strong reference.
        let listener = Arc::new(frontend.clone());
        let mut progress = Self { frontend: Arc::downgrade(&listener), next: Instant::now() };
        blocking(move || work(&mut progress)).await
    }

    pub fn show(&self, event: Event) -> Result<()> {
        self.frontend.upgrade().ok_or_else(Error::interrupted)?.show(event)
    }

    /// Cheap enough to call for every file.
    pub fn bytes(&mut self, label: &str, done: u64, total: u64) -> Result<()> {
        if Instant::now() < self.next {
            return Ok(());
        }
        self.next = Instant::now() + Duration::from_millis(100);
        self.show(Event::Progress { label: label.into(), done, total })
    }

    pub fn check(&self) -> Result<()> {
        self.frontend.upgrade().map(drop).ok_or_else(Error::interrupted)
    }
}
