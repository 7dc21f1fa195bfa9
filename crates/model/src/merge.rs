//! One profile out of many.

use foldhash::HashMap;

use crate::event::bare;
use crate::join::join_rotated;
use crate::{FrameId, Module, ModuleId, Process, Profile, Sample, StackId, StrId, Symbol, Thread, ThreadId};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    #[error("it samples {added} and the inputs before it {present}, which do not add up: read them one at a time")]
    DifferentEvents { present: String, added: String },
}

/// Adds profiles up. Equal modules, frames and stacks are stored once. Processes stay apart, unless they have
/// one host, id and name in runs that follow each other without a pause.
#[derive(Debug, Default)]
pub struct Merger {
    merged: Profile,
    modules: HashMap<Module, ModuleId>,
    frames: HashMap<FrameKey, FrameId>,
}

/// A module, an address and names.
type FrameKey = (Option<ModuleId>, Option<u64>, Vec<Symbol>);

impl Merger {
    pub fn add(&mut self, other: &Profile) -> Result<(), MergeError> {
        if let (Some(present), Some(added)) = (self.merged.event(), other.event())
            && bare(present) != bare(added)
        {
            return Err(MergeError::DifferentEvents { present: present.to_owned(), added: added.to_owned() });
        }
        let strings: Vec<StrId> = other.strings.iter().map(|text| self.merged.intern(text)).collect();
        let frames = self.add_frames(other, &strings);
        let threads = self.add_threads(other, &strings);
        let mut stacks: Vec<StackId> = Vec::with_capacity(other.stacks.len());
        for stack in &other.stacks {
            let parent = stack.parent.map(|parent| stacks[parent.index()]);
            stacks.push(self.merged.stack(parent, frames[stack.frame.index()]));
        }
        self.merged.samples.extend(other.samples.iter().map(|sample| Sample {
            thread: sample.thread.map(|thread| threads[thread.index()]),
            stack: sample.stack.map(|stack| stacks[stack.index()]),
            ..*sample
        }));
        self.merged.runs.extend_from_slice(&other.runs);
        Ok(())
    }

    pub fn finish(mut self) -> Profile {
        join_rotated(&mut self.merged);
        self.merged
    }

    fn add_frames(&mut self, other: &Profile, strings: &[StrId]) -> Vec<FrameId> {
        let Self { merged, modules: known_modules, frames: known_frames } = self;
        let string = |id: StrId| strings[id.index()];
        let add_module = |module: &Module| {
            let module = Module { path: string(module.path), label: string(module.label), ..module.clone() };
            *known_modules.entry(module).or_insert_with_key(|module| {
                merged.modules.push(module.clone());
                ModuleId::at(merged.modules.len() - 1)
            })
        };
        let modules: Vec<ModuleId> = other.modules.iter().map(add_module).collect();
        let symbol = |symbol: &Symbol| Symbol { name: string(symbol.name), file: symbol.file.map(string), ..*symbol };
        (other.frames())
            .map(|(id, frame)| {
                let module = frame.module.map(|module| modules[module.index()]);
                let key = (module, frame.address, other.symbols(id).iter().map(symbol).collect());
                *known_frames.entry(key).or_insert_with_key(|(module, address, symbols)| {
                    let frame = merged.add_frame(*module, *address);
                    merged.name_frame(frame, symbols);
                    frame
                })
            })
            .collect()
    }

    fn add_threads(&mut self, other: &Profile, strings: &[StrId]) -> Vec<ThreadId> {
        let string = |id: StrId| strings[id.index()];
        let processes: Vec<_> = (other.processes.iter())
            .map(|row| self.merged.add_process(Process { name: string(row.name), host: row.host.map(string), ..*row }))
            .collect();
        (other.threads.iter())
            .map(|row| Thread { process: processes[row.process.index()], name: string(row.name), ..*row })
            .map(|row| self.merged.add_thread(row))
            .collect()
    }
}
