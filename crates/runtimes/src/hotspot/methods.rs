//! From the address of a method to its name and lines, as of the time of a sample.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use prof_model::{Profile, Symbol};

use super::class::Class;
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
    pub is_permanent: bool,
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
    identity: Identity,
    /// How many classes had been unloaded when it had been read.
    unloaded: Option<u64>,
    /// How many safepoints there had been when its identity was last compared.
    compared_at: Option<u64>,
}

/// An agent that redefines a class frees methods without unloading anything. Their successors differ in this.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Identity {
    constant_part: u64,
    pool: u64,
    name_index: u64,
    code_size: u64,
    words: u64,
    has_lines: bool,
}

impl Methods {
    pub(super) fn at(&mut self, address: u64, process: &Process) -> Result<Rc<Method>, Doubt> {
        let moment = &process.moment;
        let safepoints = moment.latest.map(|counts| counts.safepoints).or(Some(moment.latest_time));
        if let Some(known) = self.known.get_mut(&address).filter(|known| known.holds(process))
            && (known.compared_at == safepoints
                || moment.is_last
                || Identity::read(address, process) == Some(known.identity))
        {
            known.compared_at = safepoints;
            return Ok(known.method.clone());
        }
        let read = Identity::read(address, process).and_then(|it| Some((it, Method::read(it, process)?)));
        let unloaded = process.history.counts(&*process.memory).map(|counts| counts.unloaded);
        let is_current = unloaded.is_some() && unloaded == moment.unloaded;
        let (identity, method) = read.ok_or(if is_current { Doubt::NoMethod } else { Doubt::Unproven })?;
        let known = Known { method: Rc::new(method), identity, unloaded, compared_at: safepoints };
        let found = if known.holds(process) { Ok(known.method.clone()) } else { Err(Doubt::Unproven) };
        // Any other may be of a class that is already counted as unloaded, and about to be written over.
        if is_current || known.method.is_permanent {
            let Method { name, lines, .. } = &*known.method;
            self.bytes += size_of::<(Known, Method)>() + 2 * name.len() + size_of_val(&**lines);
            if self.bytes > MOST_BYTES {
                *self = Self::default();
            }
            self.known.insert(address, known);
        }
        found
    }
}

impl Known {
    /// Whether it was at its address at the time of the sample.
    fn holds(&self, Process { moment, .. }: &Process) -> bool {
        if self.method.is_permanent {
            moment.before.is_none_or(|before| self.unloaded <= Some(before.unloaded))
        } else {
            self.unloaded.is_some() && self.unloaded == moment.unloaded
        }
    }
}

impl Identity {
    fn read(address: u64, process: &Process) -> Option<Self> {
        let (layout, memory) = (&process.layout.method, &*process.memory);
        let constant_part = layout.constant_part.read(memory, address)?;
        let header = memory.bytes(constant_part, layout.header_size)?;
        Some(Self {
            constant_part,
            pool: layout.pool.of(&header)?,
            name_index: layout.name_index.of(&header)?,
            code_size: layout.code_size.of(&header)?,
            words: layout.words.of(&header)?,
            has_lines: layout.flags.of(&header)? & HAS_LINES != 0,
        })
    }
}

impl Method {
    fn read(identity: Identity, process: &Process) -> Option<Self> {
        let class = Class::of_pool(process, identity.pool)?;
        let start = identity.constant_part.checked_add(process.layout.method.header_size as u64)?;
        let bytecode = start..start.checked_add(identity.code_size)?;
        let rest = identity.constant_part.checked_add(identity.words.checked_mul(8)?)?.checked_sub(bytecode.end)?;
        let size = if identity.has_lines { rest.min(LARGEST_LINE_TABLE) } else { 0 };
        let table = process.memory.bytes(bytecode.end, size as usize)?;
        Some(Self {
            name: class.method_name(identity.name_index)?,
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
