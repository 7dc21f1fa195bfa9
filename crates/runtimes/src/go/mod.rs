//! Goroutines. Go's code is native, so its threads need nothing from here.
//!
//! Even a stripped binary describes the runtime's structures for reflection, and its frames for the collector. So no
//! offset is known by heart, and a release that is newer than prof is read if all is found.
//!
//! | Where | What |
//! |---|---|
//! | `reflection`, `layout` | Where this build keeps things, by its own account |
//! | `globals` | Two variables that are found without symbols: all goroutines, and the words for their waits |
//! | `goroutine` | One goroutine, which may move while it is read |
//! | `walk` | From a frame to its caller |

mod globals;
mod goroutine;
mod layout;
mod reflection;
mod walk;

use std::ops::RangeInclusive;

use goroutine::Reader;
use layout::Layout;
use prof_symbols::{GoModule, GoTable, GoVersion};
use walk::Walker;

use crate::tasks::Scheduler;
use crate::{LiveProcess, LoadedFile, Memory, TaskKind, TaskList, TaskStacks, Unlisted};

const TESTED: RangeInclusive<u32> = 19..=27;
const TESTED_IN_WORDS: &str = "Go 1.19 to 1.27";
/// Those that have ended and await reuse count too.
const MOST_GOROUTINES: usize = 2_000_000;

pub(crate) struct Go;

impl Scheduler for Go {
    fn list(&self, process: &LiveProcess<'_>, stacks: &mut dyn TaskStacks) -> Option<TaskList> {
        let files = process.files.iter().filter(|file| file.binary.is_go());
        // A plugin is a Go binary too, but the goroutines are those of the program that loaded it.
        let lists = files.map(|file| {
            goroutines(file, process.memory, stacks).unwrap_or_else(|why| TaskList::unlisted(TaskKind::Goroutine, why))
        });
        lists.max_by_key(|list| list.tasks.len())
    }
}

fn goroutines(file: &LoadedFile<'_>, memory: &dyn Memory, stacks: &mut dyn TaskStacks) -> Result<TaskList, Unlisted> {
    let LoadedFile { binary, bias, .. } = file;
    let GoVersion(version) = GoVersion::of(binary).ok_or(Unlisted::Layout)?;
    let not_found = || match TESTED.contains(&version) {
        true => Unlisted::Layout,
        false => Unlisted::Version { found: format!("Go 1.{version}"), known: TESTED_IN_WORDS },
    };
    let module = GoModule::of(binary).filter(|_| version >= *TESTED.start()).ok_or_else(not_found)?;
    let (table, layout) = GoTable::open(binary).zip(Layout::of(binary, &module)).ok_or_else(not_found)?;
    let variables = globals::zeroed_variables(&module, *bias, memory).ok_or(Unlisted::Memory)?;
    let (array, count) = globals::all_goroutines(&variables, &layout, memory).ok_or_else(not_found)?;
    let addresses = memory.bytes(array, 8 * count.min(MOST_GOROUTINES)).ok_or(Unlisted::Memory)?;

    let wait_reasons = globals::wait_reasons(binary, &module).unwrap_or_default();
    let mut reader = Reader { memory, layout, wait_reasons, walker: Walker::new(table, binary, *bias) };
    let mut all: Vec<_> = prof_unwind::words(&addresses).filter_map(|address| reader.read(address, stacks)).collect();
    all.sort_by_key(|&(id, _)| id);
    // The process may have exited meanwhile.
    memory.word(array).ok_or(Unlisted::Memory)?;
    Ok(TaskList {
        kind: TaskKind::Goroutine,
        tasks: all.into_iter().map(|(_, task)| task).collect(),
        unlisted: (count > MOST_GOROUTINES).then_some(Unlisted::TooMany(MOST_GOROUTINES)),
    })
}
