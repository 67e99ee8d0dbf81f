//! A world that has the Python environment for data work.

use serde_json::Value;

use super::{Outcome, World};

impl World {
    pub fn with_python() -> Self {
        let mut world = Self::new();
        world.set_env(
            "ODS_DATA__PYTHON",
            std::env::var_os("ODS_TEST_PYTHON").expect("tests/run.sh sets ODS_TEST_PYTHON"),
        );
        world
    }

    /// One tool call, with no model and no approval.
    pub fn call(&self, tool: &str, args: Value) -> Outcome {
        self.ods(&["tools", "call", tool, &args.to_string()]).run()
    }
}
