//! What is opened of a process when it first maps code that it generates.

use std::fs::File;

use prof_runtimes::ListedCode;

pub struct JitSource {
    pub listed: ListedCode,
    /// Of a live process. It stays with the program that it was opened for, through exec and the reuse of ids.
    pub memory: Option<File>,
}

impl std::fmt::Debug for JitSource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.listed.path())
    }
}
