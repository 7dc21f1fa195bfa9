//! The kernel's code: its image, its modules, and what it generates.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use prof_model::{FrameId, ModuleKind, Problem, Symbol};
use prof_unwind::CodeAddress;

use super::code::{Code, Frames};
use crate::naming::Namer;
use crate::records::{Region, words};

const IMAGE: &str = "[kernel.kallsyms]";
/// How many frames a tracepoint and its BPF program put on a stack, at most.
const TRACER_DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    EntersInterrupt,
    /// A softirq, or another CPU's request.
    RunsDeferredWork,
    Traces,
    Other,
}

impl Purpose {
    fn of(function: &str) -> Self {
        let has = |parts: &[&str]| parts.iter().any(|part| function.contains(part));
        match function {
            _ if has(&["sysvec_", "common_interrupt", "do_IRQ", "apic_timer_interrupt", "_64_irq"]) => {
                Self::EntersInterrupt
            }
            _ if has(&["do_softirq", "handle_softirqs", "smp_call_function_queue"]) => Self::RunsDeferredWork,
            _ if has(&["bpf_trace_", "__traceiter_"]) => Self::Traces,
            _ => Self::Other,
        }
    }
}

pub(super) struct Kernel {
    image: Code,
    bpf: Code,
    /// These two are by first address, and hold the end.
    modules: BTreeMap<u64, (u64, Code)>,
    generated: BTreeMap<u64, (u64, String)>,
    frames: HashMap<u64, FrameId>,
    purposes: HashMap<u64, Purpose>,
}

impl Kernel {
    /// Only the running kernel has names.
    pub(super) fn new(build_id: Vec<u8>, is_running: bool) -> Self {
        let image = Code::new(IMAGE.to_owned(), ModuleKind::Kernel).with(|code| {
            code.build_id = build_id;
            code.namer = is_running.then(Namer::of_kernel);
            code.problem = (!is_running).then_some(Problem::KernelHidden);
        });
        let (modules, generated, frames, purposes) = Default::default();
        Self { image, bpf: Code::new("[bpf]".to_owned(), ModuleKind::Kernel), modules, generated, frames, purposes }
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
                frames.profile.name_frame(frame, &[Symbol::named(name)]);
                frame
            }
            None => covering(&self.modules, inside).unwrap_or(&self.image).place(address, frames).frame,
        })
    }

    /// Gives `None` if the kernel's functions have no names to tell by.
    pub(super) fn serves_interrupt(&mut self, chain: &[u8]) -> Option<bool> {
        let is_work = |purpose| matches!(purpose, Purpose::EntersInterrupt | Purpose::RunsDeferredWork);
        Some(self.purposes(chain)?.any(is_work))
    }

    /// The part of a chain from its leaf to the entry of an interrupt, if it has one.
    pub(super) fn within_interrupt<'a>(&mut self, chain: &'a [u8]) -> Option<&'a [u8]> {
        let entry = self.purposes(chain)?.rposition(|purpose| purpose == Purpose::EntersInterrupt)?;
        chain.get(..8 * (entry + 1))
    }

    /// Leaves out the frames of the BPF program that took the chain.
    pub(super) fn without_tracer<'a>(&mut self, chain: &'a [u8]) -> &'a [u8] {
        let last = self.purposes(chain).and_then(|all| all.take(TRACER_DEPTH).rposition(|it| it == Purpose::Traces));
        last.and_then(|last| chain.get(8 * (last + 1)..)).unwrap_or(chain)
    }

    fn purposes(&mut self, chain: &[u8]) -> Option<impl DoubleEndedIterator<Item = Purpose> + ExactSizeIterator> {
        let (names, known) = (self.image.namer.as_ref()?.kernel_names()?, &mut self.purposes);
        Some(words(chain).enumerate().map(move |(index, address)| {
            let inside = address.wrapping_sub(u64::from(index > 0));
            *known
                .entry(inside)
                .or_insert_with(|| names.lookup(inside).map_or(Purpose::Other, |it| Purpose::of(&it.function)))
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
