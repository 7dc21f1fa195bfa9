//! Java on HotSpot 8, 11, 17, 21 and 25. Its frames are on the native stack, so it has no part in the BPF program.
//!
//! | Where | What |
//! |---|---|
//! | `tables`, `layout` | Where this JVM keeps things, by its own account |
//! | `counters`, `history` | Whether what is read now was so at the time of a sample |
//! | `code_cache`, `nmethod`, `flow` | From an address to its code, and to the methods that were compiled into it |
//! | `methods`, `class`, `packed` | From a method to its name and lines |
//! | `frames`, `machine`, `processor` | From a frame to its caller |
//! | `threads`, `virtual_threads` | The names of threads, and whether there are virtual ones |
//! | `jvm` | Joins them to the walk |

mod class;
mod code_cache;
mod counters;
mod flow;
mod frames;
mod history;
mod jvm;
mod layout;
mod machine;
mod methods;
mod nmethod;
mod packed;
mod process;
mod processor;
mod tables;
#[cfg(test)]
#[cfg(target_arch = "x86_64")]
mod tests;
mod threads;
mod virtual_threads;

use std::path::Path;
use std::sync::Arc;

use counters::Variables;
use jvm::Jvm;
use prof_model::{Language, Unsupported};
use prof_symbols::Binary;
use tables::Exports;
pub(crate) use virtual_threads::VirtualThreads;

use crate::{Build, Instance, Memory, Runtime};

pub(crate) struct HotSpot;

/// Another implementation may have the same name, and no tables.
struct Library(Option<(Exports, Variables)>);

impl Runtime for HotSpot {
    fn language(&self) -> Language {
        Language::Java
    }

    /// Only the running JVM tells its version.
    fn recognise(&self, binary: &Arc<Binary>, path: &Path) -> Option<Result<Arc<dyn Build>, Unsupported>> {
        let symbols = || Some((Exports::of(binary)?, Variables::of(binary)));
        (path.file_name()? == "libjvm.so").then(|| Ok(Arc::new(Library(symbols())) as _))
    }
}

impl Build for Library {
    fn attach(self: Arc<Self>, bias: u64, memory: Arc<dyn Memory>) -> Box<dyn Instance> {
        Box::new(Jvm::new(self.0, bias, memory))
    }
}
