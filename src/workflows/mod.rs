//! Fixed procedures over a model.

pub mod analyze;
mod code;
pub mod evolve;
pub mod explain;
pub mod finetune;
pub mod steps;
pub mod suggest;

/// The name of a long workflow's folder. It sorts by time.
pub fn new_run_id() -> String {
    format!("{}-{:04x}", jiff::Zoned::now().strftime("%Y%m%d-%H%M%S"), std::process::id() & 0xffff)
}
