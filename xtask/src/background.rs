//! A process that runs beside a task.

use std::process::{Child, Command, Stdio};

use anyhow::Context;

/// It ends when this is dropped.
pub(crate) struct Background(Child);

impl Background {
    pub(crate) fn start(program: &str, args: &[&str]) -> anyhow::Result<Self> {
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(Self).with_context(|| format!("cannot start {program}"))
    }

    pub(crate) fn script(script: &str) -> anyhow::Result<Self> {
        Self::start("sh", &["-c", script])
    }

    pub(crate) fn pid(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
