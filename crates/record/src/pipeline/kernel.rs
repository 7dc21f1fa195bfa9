//! The kernel's code: its image, its modules, and what it generates.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use prof_model::{FrameId, ModuleKind, Problem, Symbol};

use super::code::{Code, Frames};
use crate::naming::Namer;
use crate::records::{Region, words};
use crate::unwind::CodeAddress;

const IMAGE: &str = "[kernel.kallsyms]";
/// Parts of the names of the functions through which a CPU enters an interrupt, a softirq or another CPU's request.
const INTERRUPT_ENTRIES: [&str; 7] =
    ["interrupt", "sysvec_", "do_IRQ", "el1h_64_irq", "do_softirq", "handle_softirqs", "smp_call_function_queue"];

pub(super) struct Kernel {
    image: Code,
    bpf: Code,
    /// These two are by first address, and hold the end.
    modules: BTreeMap<u64, (u64, Code)>,
    generated: BTreeMap<u64, (u64, String)>,
    frames: HashMap<u64, FrameId>,
    is_interrupt_entry: HashMap<u64, bool>,
}

impl Kernel {
    /// Only the running kernel has names.
    pub(super) fn new(build_id: Vec<u8>, is_running: bool) -> Self {
        let image = Code::new(IMAGE.to_owned(), ModuleKind::Kernel).with(|code| {
            code.build_id = build_id;
            code.namer = is_running.then(Namer::of_kernel);
            code.problem = (!is_running).then_some(Problem::KernelHidden);
        });
        let (modules, generated, frames, is_interrupt_entry) = Default::default();
        Self {
            image,
            bpf: Code::new("[bpf]".to_owned(), ModuleKind::Kernel),
            modules,
            generated,
            frames,
            is_interrupt_entry,
        }
    }

    pub(super) fn map(&mut self, region: &Region) {
        let path = region.path.to_string_lossy();
        match (path.strip_prefix(IMAGE), &self.image.namer) {
            // perf appends a symbol's name, and gives its address as the offset.
            (Some(symbol), Some(namer)) => namer.anchor_kernel(symbol, region.file_offset, region.addresses.clone()),
            (Some(_), None) => {}
            (None, namer) => {
                let module = Code::new(path.into_owned(), ModuleKind::Kernel)
                    .with(|code| (code.namer, code.problem) = (namer.clone(), self.image.problem));
                self.modules.insert(region.addresses.start, (region.addresses.end, module));
            }
        }
    }

    pub(super) fn add_generated(&mut self, addresses: Range<u64>, name: String) {
        if addresses.is_empty() {
            return;
        }
        self.frames.retain(|address, _| !addresses.contains(address));
        self.generated.extract_if(addresses.clone(), |_, _| true).for_each(drop);
        self.generated.insert(addresses.start, (addresses.end, name));
    }

    pub(super) fn frame(&mut self, address: CodeAddress, frames: &mut Frames<'_>) -> FrameId {
        let inside = address.inside();
        *self.frames.entry(inside).or_insert_with(|| match covering(&self.generated, inside) {
            Some(name) => {
                let (module, name) = (self.bpf.module(frames.profile), frames.profile.intern(name));
                let frame = frames.profile.add_frame(Some(module), Some(inside));
                frames.profile.name_frame(frame, &[Symbol { name, file: None, line: None }]);
                frame
            }
            None => covering(&self.modules, inside).unwrap_or(&self.image).place(address, frames).frame,
        })
    }

    /// Gives `None` if the kernel's functions have no names to tell by.
    pub(super) fn serves_interrupt(&mut self, chain: &[u8]) -> Option<bool> {
        let names = self.image.namer.as_ref()?.kernel_names()?;
        let is_entry = |function: &str| INTERRUPT_ENTRIES.iter().any(|part| function.contains(part));
        Some(words(chain).enumerate().any(|(index, address)| {
            let inside = address.wrapping_sub(u64::from(index > 0));
            let look_up = || names.lookup(inside).is_some_and(|name| is_entry(&name.function));
            *self.is_interrupt_entry.entry(inside).or_insert_with(look_up)
        }))
    }

    pub(super) fn forget_profile(&mut self) {
        self.frames.clear();
        let modules = self.modules.values().map(|(_, code)| code);
        modules.chain([&self.image, &self.bpf]).for_each(Code::forget_profile);
    }
}

fn covering<T>(ranges: &BTreeMap<u64, (u64, T)>, address: u64) -> Option<&T> {
    let (_, (end, found)) = ranges.range(..=address).next_back()?;
    (address < *end).then_some(found)
}
