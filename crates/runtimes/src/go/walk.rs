//! Walks a copy of a goroutine's stack by the sizes of its frames, which Go's table has for every address.

use foldhash::HashMap;
use prof_symbols::{Binary, ElfAddress, GoTable};
use prof_unwind::CodeAddress;

const AARCH64: u16 = 183;
/// A signal handler makes it look as if these had been called from wherever the goroutine was.
const INJECTED: [&str; 3] = ["runtime.asyncPreempt", "runtime.sigpanic", "runtime.debugCallV2"];
/// With a link register, the handler first saves that in so much stack.
const INJECTED_SIZE: usize = 16;

pub(super) struct Walker {
    table: GoTable,
    bias: u64,
    has_link_register: bool,
    sites: HashMap<u64, Option<Site>>,
}

#[derive(Clone, Copy)]
struct Site {
    frame_size: usize,
    is_entry: bool,
    is_root: bool,
    is_injected: bool,
    /// Its caller's frame may be on another stack.
    switches_stacks: bool,
    is_internal: bool,
}

/// The registers that a goroutine left its thread with.
#[derive(Clone, Copy)]
pub(super) struct Saved {
    pub pc: u64,
    pub link: Option<u64>,
}

pub(super) struct Backtrace {
    /// From the leaf to the root.
    pub addresses: Vec<CodeAddress>,
    pub is_whole: bool,
}

impl Walker {
    pub(super) fn new(table: GoTable, binary: &Binary, bias: u64) -> Self {
        Self { table, bias, has_link_register: binary.machine() == AARCH64, sites: HashMap::default() }
    }

    fn site(&mut self, address: u64) -> Option<Site> {
        *self.sites.entry(address).or_insert_with(|| {
            let frame = self.table.frame_at(ElfAddress(address.wrapping_sub(self.bias)))?;
            let name = frame.function.as_str();
            Some(Site {
                frame_size: frame.size as usize,
                is_entry: frame.is_entry,
                is_root: frame.is_root,
                is_injected: INJECTED.contains(&name),
                // A call back from C goes on below the goroutine's own call of C.
                switches_stacks: frame.writes_stack_pointer && name != "runtime.cgocallback",
                is_internal: name.starts_with("runtime.") && name != "runtime.main",
            })
        })
    }

    /// Whether it is the runtime's code, apart from that which runs the program's `main`.
    pub(super) fn is_internal(&mut self, address: u64) -> bool {
        self.site(address).is_some_and(|site| site.is_internal)
    }

    /// `stack` starts at the saved stack pointer.
    pub(super) fn walk(&mut self, saved: Saved, stack: &[u8]) -> Backtrace {
        let mut addresses = Vec::new();
        let is_whole = self.walk_into(saved, stack, &mut addresses).is_some();
        Backtrace { addresses, is_whole }
    }

    /// Gives `None` short of the root. Each step takes up stack or the link register, so the walk ends.
    fn walk_into(&mut self, saved: Saved, mut stack: &[u8], addresses: &mut Vec<CodeAddress>) -> Option<()> {
        let first_word = |stack: &[u8]| stack.first_chunk().copied().map(u64::from_le_bytes);
        let Saved { mut pc, mut link } = saved;
        // One that has not started is at its first instruction. Any other has called the scheduler.
        let mut was_interrupted = self.site(pc)?.is_entry;
        loop {
            let site = self.site(pc)?;
            addresses.push(if was_interrupted { CodeAddress::Instruction(pc) } else { CodeAddress::Return(pc) });
            if site.is_root {
                return Some(());
            } else if site.switches_stacks && addresses.len() > 1 {
                return None;
            }
            let above = stack.get(site.frame_size..)?;
            (pc, stack) = match (self.has_link_register, site.frame_size) {
                (false, _) => (first_word(above)?, above.get(8..)?),
                (true, 0) => (link?, above),
                (true, _) => (first_word(stack)?, above),
            };
            (link, was_interrupted) = (None, site.is_injected);
            if self.has_link_register && site.is_injected {
                (link, stack) = (first_word(stack), stack.get(INJECTED_SIZE..)?);
            }
        }
    }
}
