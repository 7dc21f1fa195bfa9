//! The runtimes of one process, which are looked for when a sample first needs them.

use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock};

use prof_model::Language;
use prof_runtimes::{Instance, LEAST_CODE, Memory, Recognised};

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

/// Only a process that generates code is opened for reading.
#[derive(Default)]
struct LiveMemory(OnceLock<Arc<JitSource>>);

impl Memory for LiveMemory {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        self.0.get()?.memory.as_ref()?.read_exact_at(into, address).ok()
    }
}

impl Runtimes {
    pub(super) fn observe(&mut self, Mapping { region, file, jit }: &Mapping) {
        self.has_looked &= file.is_none() || !is_large(region);
        if let Some(source) = jit {
            self.memory.0.get_or_init(|| source.clone());
        }
    }

    /// At most one of each language.
    pub(super) fn instances(
        &mut self,
        space: &AddressSpace,
        codes: &mut Codes,
    ) -> impl Iterator<Item = &mut Box<dyn Instance>> + use<'_> {
        if !std::mem::replace(&mut self.has_looked, true) {
            for mapped in space.all().filter(|mapped| mapped.file.is_some() && is_large(&mapped.region)) {
                let (code, bias) = mapped.loaded.get_or_init(|| codes.load(mapped));
                if let Some(Recognised { language, build: Ok(build) }) = code.runtime.clone()
                    && self.instances.iter().all(|&(known, _)| known != language)
                {
                    self.instances.push((language, build.attach(*bias, self.memory.clone())));
                }
            }
        }
        self.instances.iter_mut().map(|(_, instance)| instance)
    }

    pub(super) fn forget_profile(&mut self) {
        self.instances.iter_mut().for_each(|(_, instance)| instance.forget_profile());
    }
}

fn is_large(region: &Region) -> bool {
    region.addresses.end.saturating_sub(region.addresses.start) >= LEAST_CODE
}
