//! From the address of a method to its name and lines, as of the time of a sample.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use prof_model::{Profile, Symbol};

use super::class::Class;
use super::counters::Counts;
use super::history::Moment;
use super::packed::Packed;
use super::process::Process;

/// When so much has been read, all is forgotten.
const MOST_BYTES: usize = 32 << 20;
const LARGEST_LINE_TABLE: u64 = 64 << 10;
const HAS_LINES: u64 = 1;

pub(super) struct Method {
    pub name: String,
    file: Option<String>,
    /// It is empty for a native method.
    pub bytecode: Range<u64>,
    lines: Vec<(u32, u32)>,
    /// Its class is never unloaded.
    is_permanent: bool,
    /// With the number of the profile that holds it.
    symbol: Cell<Option<(u32, Symbol)>>,
}

/// A method, and the line that it is at.
#[derive(Clone)]
pub(super) struct Call {
    pub method: Rc<Method>,
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    /// The address may have changed hands since the sample.
    Unproven,
    NoMethod,
}

#[derive(Default)]
pub(super) struct Methods {
    known: HashMap<u64, Known>,
    bytes: usize,
}

struct Known {
    method: Rc<Method>,
    /// The counts before the sample for which it was read, and those after it had been read.
    before: Counts,
    after: Counts,
}

impl Methods {
    pub(super) fn at(&mut self, address: u64, process: &Process) -> Result<Rc<Method>, Doubt> {
        if let Some(known) = self.known.get(&address).filter(|known| known.holds(&process.moment)) {
            return Ok(known.method.clone());
        }
        let (method, before) = (Method::read(address, process), process.moment.before);
        let after = process.counts().filter(|&after| !before.allow_redefinition(after)).ok_or(Doubt::Unproven)?;
        let is_current = Some(after.unloaded) == process.moment.unloaded();
        let method = Rc::new(method.ok_or(if is_current { Doubt::NoMethod } else { Doubt::Unproven })?);
        let known = Known { method: method.clone(), before, after };
        let holds = known.holds(&process.moment);
        // Any other may be of a class that is already counted as unloaded, and about to be written over.
        if is_current || method.is_permanent {
            self.bytes += size_of::<(Known, Method)>() + 2 * method.name.len() + size_of_val(&*method.lines);
            if self.bytes > MOST_BYTES {
                *self = Self::default();
            }
            self.known.insert(address, known);
        }
        holds.then_some(method).ok_or(Doubt::Unproven)
    }
}

impl Known {
    /// Whether it was at its address at the time of the sample.
    fn holds(&self, moment: &Moment) -> bool {
        let is_of_same_class = if self.method.is_permanent {
            self.after.unloaded <= moment.before.unloaded
        } else {
            Some(self.after.unloaded) == moment.unloaded()
        };
        let may_be_redefined = moment.before.allow_redefinition(self.after)
            || moment.after.map_or(moment.latest.counts.has_agent, |after| self.before.allow_redefinition(after));
        is_of_same_class && !may_be_redefined
    }
}

impl Method {
    fn read(address: u64, process: &Process) -> Option<Self> {
        let (layout, memory) = (&process.layout.method, &*process.memory);
        let constant_part = layout.constant_part.read(memory, address)?;
        let header = memory.bytes(constant_part, layout.header_size)?;
        let class = Class::of_pool(process, layout.pool.of(&header)?)?;
        let start = constant_part.checked_add(layout.header_size as u64)?;
        let bytecode = start..start.checked_add(layout.code_size.of(&header)?)?;
        let rest = constant_part.checked_add(layout.words.of(&header)?.checked_mul(8)?)?.checked_sub(bytecode.end)?;
        let size = if layout.flags.of(&header)? & HAS_LINES == 0 { 0 } else { rest.min(LARGEST_LINE_TABLE) };
        let table = memory.bytes(bytecode.end, size as usize)?;
        Some(Self {
            name: class.method_name(layout.name_index.of(&header)?)?,
            file: class.source_path(),
            bytecode,
            lines: Packed { bytes: &table, excess: process.layout.packing_excess() }.lines(),
            is_permanent: class.is_permanent(),
            symbol: Cell::new(None),
        })
    }

    /// `offset` is in the bytecode.
    pub(super) fn line_at(&self, offset: u32) -> Option<u32> {
        Some(self.lines[self.lines.partition_point(|&(start, _)| start <= offset).checked_sub(1)?].1)
    }
}

impl Call {
    pub(super) fn symbol(&self, profile: &mut Profile, profile_number: u32) -> Symbol {
        let Method { name, file, lines, symbol, .. } = &*self.method;
        let known = symbol.get().filter(|&(number, _)| number == profile_number).map(|(_, symbol)| symbol);
        let whole = known.unwrap_or_else(|| {
            let (name, file) = (profile.intern(name), file.as_ref().map(|file| profile.intern(file)));
            let start_line = lines.iter().map(|&(_, line)| line).min().and_then(NonZeroU32::new);
            Symbol { file, start_line, ..Symbol::named(name) }
        });
        symbol.set(Some((profile_number, whole)));
        Symbol { line: self.line, ..whole }
    }
}
