//! The JVM's counts of what makes an address change hands: its performance counters, and some variables of its library.

use prof_symbols::Binary;

use super::tables::Field;
use crate::Memory;

const LARGEST_COUNTER_AREA: u32 = 1 << 20;
const NAMES: [&[u8]; 5] = [
    b"java.cls.unloadedClasses",
    b"java.cls.sharedUnloadedClasses",
    b"sun.cls.methodBytes",
    b"sun.rt.safepoints",
    b"sun.ci.totalCompiles",
];
const SYMBOLS: [&str; 6] = [
    "_ZN20SafepointSynchronize18_safepoint_counterE",
    "_ZN14NMethodSweeper11_traversalsE",
    "_ZN14NMethodSweeper5_seenE",
    "_ZN9CodeCache9_gc_epochE",
    "_ZN11JvmtiExport19_redefinition_countE",
    "_ZN11JvmtiExport22_has_redefined_a_classE",
];
const FIRST_EPOCH: u64 = 2;

/// All are 0 when the JVM starts. Where it lacks one, another stands in that changes at least as often.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    /// No class that runs is unloaded before this has risen.
    pub unloaded: u64,
    /// A pass of the sweeper over all code, or a cycle of the collector.
    pub sweeps: u64,
    /// How far the sweeper has come in its pass.
    pub swept: u64,
    pub safepoints: u64,
    /// It rises whenever a method is made.
    pub method_bytes: u64,
    /// An agent has redefined a class or, for all that a stripped library tells, may have.
    pub has_agent: bool,
}

impl Counts {
    /// Whether code that ran at one of two readings may be freed by the other. Within a pass, the sweeper frees such code
    /// only if a collection has unloaded it, in a safepoint.
    pub(super) fn allow_freeing(self, other: Self) -> bool {
        self.sweeps != other.sweeps || (self.swept != other.swept && self.safepoints != other.safepoints)
    }

    /// Redefining a class frees its methods, in a safepoint, and unloads nothing. New methods can then take their place.
    pub(super) fn allow_redefinition(self, other: Self) -> bool {
        (self.has_agent || other.has_agent)
            && self.safepoints != other.safepoints
            && self.method_bytes != other.method_bytes
    }
}

/// The addresses of the variables in `libjvm.so`, unless that is stripped. No version has them all.
#[derive(Clone, Copy, Default)]
pub(super) struct Variables(pub [Option<u64>; SYMBOLS.len()]);

impl Variables {
    pub(super) fn of(binary: &Binary) -> Self {
        Self(SYMBOLS.map(|name| Some(binary.exported(name)?.0)))
    }
}

pub(super) struct Counters {
    /// The header of the performance counters. It is null with `-XX:-UsePerfData`.
    area: u64,
    addresses: [Option<u64>; NAMES.len()],
    /// How many counters there were when they were last looked through.
    listed: u32,
    variables: [Option<u64>; SYMBOLS.len()],
    may_redefine: Field,
    version: u64,
}

impl Counters {
    pub(super) fn new(area: u64, variables: Variables, bias: u64, may_redefine: Field, version: u64) -> Self {
        let variables = variables.0.map(|address| Some(address?.wrapping_add(bias)));
        Self { area, addresses: Default::default(), listed: 0, variables, may_redefine, version }
    }

    pub(super) fn counts_unloaded_classes(&self) -> bool {
        self.addresses[0].is_some()
    }

    /// As they are now. Gives `None` if the process has gone, or has neither counters nor symbols.
    pub(super) fn read(&self, memory: &dyn Memory) -> Option<Counts> {
        // An absent one is `Some(None)`.
        let counter = |address: Option<u64>| address.map_or(Some(None), |address| memory.word(address).map(Some));
        let variable = |address: Option<u64>| Some(counter(address)?.map(|word| word & u64::from(u32::MAX)));
        let (
            [unloaded, shared, method_bytes, safepoints, compiles],
            [pauses, traversals, seen, epoch, redefinitions, has_redefined],
        ) = (self.addresses, self.variables);
        let safepoints = if safepoints.is_some() { counter(safepoints)? } else { variable(pauses)? }?;
        // From JDK 21, code and classes go only in a cycle of the collector. Before, a sweeper frees code.
        let cycles = variable(epoch)?.map(|epoch| epoch.wrapping_sub(FIRST_EPOCH));
        let (passes, swept) = variable(traversals)?.zip(variable(seen)?).unzip();
        let sweeps = match cycles.or(passes) {
            Some(sweeps) => sweeps,
            // Only this one's sweeper needs no safepoint. What it frees matters once new code has taken its place.
            None if self.version == 17 => safepoints.wrapping_add(counter(compiles)?.unwrap_or(0)),
            None => safepoints,
        };
        let unloaded = counter(unloaded)?.zip(counter(shared)?).map(|(own, shared)| own.wrapping_add(shared));
        let redefinitions = counter(redefinitions)?.or(counter(has_redefined)?.map(|word| word & 0xff));
        Some(Counts {
            unloaded: unloaded.or(cycles).unwrap_or(safepoints),
            sweeps,
            swept: swept.unwrap_or(0),
            safepoints,
            method_bytes: counter(method_bytes)?.unwrap_or(safepoints),
            has_agent: redefinitions.or_else(|| self.may_redefine.read_static(memory))? != 0,
        })
    }

    /// Some are made late. The format is that of the `hsperfdata` files, which has not changed since JDK 5.
    pub(super) fn look_for_more(&mut self, memory: &dyn Memory) -> Option<()> {
        (self.area != 0 && self.addresses.contains(&None)).then_some(())?;
        let number = |bytes: &[u8], at: usize| bytes.get(at..)?.first_chunk().copied().map(u32::from_ne_bytes);
        let header: [u8; 32] = memory.array(self.area)?;
        let (used, mut at, count) = (number(&header, 8)?, number(&header, 24)? as usize, number(&header, 28)?);
        (std::mem::replace(&mut self.listed, count) != count).then_some(())?;
        let bytes = memory.bytes(self.area, used.min(LARGEST_COUNTER_AREA) as usize)?;
        for _ in 0..count {
            let entry = bytes.get(at..)?;
            let (size, name, value) =
                (number(entry, 0).filter(|&size| size > 0)?, number(entry, 4)?, number(entry, 16)?);
            let name = entry.get(name as usize..)?.split(|&byte| byte == 0).next()?;
            if let Some(index) = NAMES.iter().position(|&wanted| wanted == name) {
                self.addresses[index] = Some(self.area.wrapping_add(at as u64 + u64::from(value)));
            }
            at += size as usize;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::Counts;

    #[test]
    fn a_step_of_the_sweeper_frees_running_code_only_after_a_safepoint() {
        let later = [(0, 9, 0), (0, 0, 1), (0, 9, 1), (1, 0, 0)].map(|(sweeps, swept, safepoints)| Counts {
            sweeps,
            swept,
            safepoints,
            ..Counts::default()
        });
        assert_eq!(later.map(|later| Counts::default().allow_freeing(later)), [false, false, true, true]);
    }
}
