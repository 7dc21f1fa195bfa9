//! The runtimes of one process, which are looked for when a sample first needs them.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use prof_model::Language;
use prof_runtimes::{Instance, LEAST_CODE, Memory};
use prof_symbols::Root;
use prof_unwind::{Caller, GeneratedFrame, Rule, Stepper, Stuck};

use super::codes::Codes;
use super::space::AddressSpace;
use crate::files::{JitSource, Mapping};
use crate::records::Region;

#[derive(Default)]
pub(super) struct Runtimes {
    instances: Vec<(Language, Box<dyn Instance>)>,
    /// Nothing that could be one has been mapped since.
    has_looked: bool,
    memory: Arc<LiveMemory>,
}

#[derive(Default)]
struct LiveMemory {
    /// Only a process that generates code is opened for reading.
    source: OnceLock<Arc<JitSource>>,
    root: OnceLock<Option<Arc<Root>>>,
}

impl Memory for LiveMemory {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        self.source.get()?.memory.as_ref()?.read_exact_at(into, address).ok()
    }

    fn open(&self, path: &Path) -> Option<File> {
        self.root.get()?.as_ref()?.open_file(path).ok()
    }

    fn now(&self) -> u64 {
        let now = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
        now.tv_sec.cast_unsigned() * crate::SECOND + now.tv_nsec.cast_unsigned()
    }
}

impl Runtimes {
    pub(super) fn observe(&mut self, mapping: &Mapping) {
        self.has_looked &= !mapping.may_be_runtime();
        if let Some(source) = &mapping.jit {
            self.memory.source.get_or_init(|| source.clone());
        }
    }

    /// Finds at most one of each language.
    pub(super) fn look(&mut self, space: &AddressSpace, codes: &mut Codes) {
        if std::mem::replace(&mut self.has_looked, true) {
            return;
        }
        for mapped in space.all().filter(|mapped| mapped.file.is_some() && is_large(&mapped.region)) {
            let (code, bias) = mapped.loaded.get_or_init(|| codes.load(mapped));
            if let Some(runtime) = &code.runtime
                && self.instances.iter().all(|&(known, _)| known != runtime.language)
            {
                self.memory.root.get_or_init(|| mapped.root.clone());
                self.instances.extend(runtime.attach(*bias, self.memory.clone()).map(|it| (runtime.language, it)));
            }
        }
    }

    pub(super) fn instances(&mut self) -> impl Iterator<Item = &mut Box<dyn Instance>> {
        self.instances.iter_mut().map(|(_, instance)| instance)
    }

    /// For the part of a walk that is left to the frame pointer.
    pub(super) fn rule_of_generated_code(&self) -> Rule {
        self.memory.source.get().map_or(Rule::GENERATED_FRAMELESS, |source| source.listed.rule)
    }

    pub(super) fn forget_profile(&mut self) {
        self.instances.iter_mut().for_each(|(_, instance)| instance.forget_profile());
    }
}

impl Stepper for Runtimes {
    fn step(&mut self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Result<Caller, Stuck>> {
        self.instances().find_map(|instance| instance.step(frame))
    }
}

fn is_large(region: &Region) -> bool {
    region.addresses.end.saturating_sub(region.addresses.start) >= LEAST_CODE
}
