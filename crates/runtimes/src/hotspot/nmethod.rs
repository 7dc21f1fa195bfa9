//! A compiled method, and which of the methods inlined into it an address belongs to.
//!
//! The JVM keeps a scope, which is a method, a place in its bytecode and the scope that it is inlined into, for each
//! call, safepoint poll and uncommon trap. Those are exact. Between them, only what the scopes around an address share is taken.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use prof_unwind::CodeAddress;

use super::code_cache::CodeCache;
use super::flow::{Flow, Surroundings};
use super::layout::Storage;
use super::methods::{Call, Methods};
use super::packed::Packed;
use super::process::Process;

const LARGEST_TABLE: u64 = 4 << 20;
const DEEPEST_INLINING: usize = 256;
/// An offset in the code, that of its scope, and two more.
const INDEX_ROW: usize = 16;

pub(super) struct Nmethod {
    /// It calls a native method, or stands in for one of the JVM's, and has no scopes.
    pub is_wrapper: bool,
    /// From here on, its code is not the method's own.
    pub stubs: u64,
    /// A frame that awaits its deoptimisation returns to one of these.
    pub deoptimisation_handlers: [u64; 2],
    /// Where in the frame its true return address is then kept.
    pub original_pc: u64,
    /// Addresses at which the frame has been seen to have its full size.
    pub complete_at: RefCell<HashSet<u64>>,
    method: u64,
    code_start: u64,
    flow: OnceCell<Option<Flow>>,
    /// Addresses, in order, and the offsets of their scopes.
    index: Vec<(u64, u32)>,
    scopes: Vec<u8>,
    metadata: Vec<u8>,
    calls: RefCell<HashMap<CodeAddress, Rc<[Call]>>>,
}

/// The address of a method, and an offset in its bytecode if that is known.
type Scope = (u64, Option<u32>);

impl Nmethod {
    pub(super) fn read(
        start: u64,
        header: &[u8],
        code: Range<u64>,
        is_wrapper: bool,
        process: &Process,
    ) -> Option<Self> {
        let layout = &process.layout.nmethod;
        let tables = match layout.storage {
            _ if is_wrapper => [0..0, 0..0, 0..0],
            Storage::InBlob { metadata, scope_index_end } => {
                let (index, scopes) =
                    (layout.scope_index.address(header, start)?, layout.scopes.address(header, start)?);
                [
                    index..scope_index_end.address(header, start)?,
                    scopes..index,
                    metadata.address(header, start)?..scopes,
                ]
            }
            Storage::Outside { immutable, immutable_size, mutable, mutable_size, relocation_size } => {
                let (base, mutable) = (immutable.of(header)?, mutable.of(header)?);
                let after = |base: u64, offset: Option<u64>| base.checked_add(offset?);
                let scopes = after(base, layout.scopes.of(header))?;
                [
                    after(base, layout.scope_index.of(header))?..scopes,
                    scopes..after(base, immutable_size.of(header))?,
                    after(mutable, relocation_size.of(header))?..after(mutable, mutable_size.of(header))?,
                ]
            }
        };
        let [index, scopes, metadata] = tables.map(|Range { start, end }| {
            process.memory.bytes(start, end.checked_sub(start).filter(|&size| size <= LARGEST_TABLE)? as usize)
        });
        let row = |&[a, b, c, d, e, f, g, h, ..]: &[u8; INDEX_ROW]| {
            (code.start.wrapping_add(u32::from_ne_bytes([a, b, c, d]).into()), u32::from_ne_bytes([e, f, g, h]))
        };
        let mut index: Vec<_> = index?.as_chunks().0.iter().map(row).collect();
        index.retain(|&(address, scope)| scope != 0 && address <= code.end);
        let [one, other] = layout.deoptimisation_handlers.map(|handler| handler.address(header, start));
        Some(Self {
            is_wrapper,
            stubs: if is_wrapper { code.end } else { layout.stubs.address(header, start)? },
            deoptimisation_handlers: if is_wrapper { [0; 2] } else { [one?, other?] },
            original_pc: layout.original_pc.of(header)?,
            complete_at: RefCell::default(),
            method: layout.method.of(header)?,
            code_start: code.start,
            flow: OnceCell::new(),
            index,
            scopes: scopes?,
            metadata: metadata?,
            calls: RefCell::default(),
        })
    }

    /// About the memory that it may come to take.
    pub(super) fn size(&self) -> usize {
        let code = self.stubs.saturating_sub(self.code_start).min(LARGEST_TABLE) as usize;
        size_of::<Self>() + size_of_val(&*self.index) + self.scopes.len() + self.metadata.len() + code
    }

    pub(super) fn has_scope_at(&self, address: u64) -> bool {
        self.scope_at(address).is_some()
    }

    fn scope_at(&self, address: u64) -> Option<u32> {
        self.index.binary_search_by_key(&address, |&(address, _)| address).ok().map(|row| self.index[row].1)
    }

    /// The compiled method first, and then those that are inlined into it.
    pub(super) fn calls(
        &self,
        address: CodeAddress,
        methods: &mut Methods,
        code: &CodeCache,
        process: &Process,
    ) -> Option<Rc<[Call]>> {
        if let Some(calls) = self.calls.borrow().get(&address) {
            return Some(calls.clone());
        }
        let call = |(method, offset): Scope| {
            let method = methods.at(method, process).ok()?;
            Some(Call { line: offset.and_then(|offset| method.line_at(offset)), method })
        };
        // A method that is in doubt now is still worth reading for the next sample.
        let calls = Vec::from_iter(self.scopes_at(address, code, process).into_iter().map(call));
        let calls: Rc<[Call]> = calls.into_iter().collect::<Option<_>>()?;
        self.calls.borrow_mut().insert(address, calls.clone());
        Some(calls)
    }

    fn scopes_at(&self, address: CodeAddress, code: &CodeCache, process: &Process) -> Vec<Scope> {
        let found = match address {
            CodeAddress::Return(at) if self.has_scope_at(at) => self.shared_by(&[at], process),
            _ if self.index.is_empty() => None,
            _ => self.flow(code, process).and_then(|flow| {
                let Surroundings { polls, nearest } = flow.around(address.inside());
                if let Some(end) =
                    self.described_until(address.inside(), process).filter(|&end| !flow.has_safepoint(end))
                {
                    return self.shared_by(&[end], process);
                }
                // Whatever lies in a loop is the work of the method that has the loop, whose scope its poll has.
                let in_loop = self.shared_by(&polls, process).map(without_last_offset);
                let between = nearest.and_then(|nearest| self.shared_by(&nearest, process));
                [in_loop, between].into_iter().flatten().max_by_key(Vec::len)
            }),
        };
        let is_own = |scopes: &Vec<Scope>| scopes.first().is_some_and(|&(method, _)| method == self.method);
        found.filter(is_own).unwrap_or_else(|| vec![(self.method, None)])
    }

    /// With `-XX:+DebugNonSafepoints`, each stretch of code has a scope at its end, which lists no variables.
    fn described_until(&self, address: u64, process: &Process) -> Option<u64> {
        let &(end, offset) = self.index.get(self.index.partition_point(|&(at, _)| at <= address))?;
        let mut packed = Packed { bytes: self.scopes.get(offset as usize..)?, excess: process.layout.packing_excess() };
        let [_, _, _, lists @ ..] = std::array::from_fn::<_, 6, _>(|_| packed.unsigned());
        (lists == [Some(0); 3]).then_some(end)
    }

    fn flow(&self, code: &CodeCache, process: &Process) -> Option<&Flow> {
        let size = self.stubs.checked_sub(self.code_start).filter(|&size| size <= LARGEST_TABLE)?;
        let read = || process.memory.bytes(self.code_start, size as usize);
        let (has_scope, is_trap) = (|at| self.has_scope_at(at), |target| code.is_uncommon_trap(target, process));
        self.flow.get_or_init(|| Some(Flow::of(&read()?, self.code_start, has_scope, is_trap))).as_ref()
    }

    /// The outer scopes that those at some addresses have in common.
    fn shared_by(&self, addresses: &[u64], process: &Process) -> Option<Vec<Scope>> {
        let all = addresses.iter().map(|&address| self.decode(self.scope_at(address)?, process));
        all.reduce(|shared, other| {
            let (mut shared, other) = (shared?, other?);
            let equal = shared.iter().zip(&other).take_while(|(one, other)| one == other).count();
            let is_same_method = shared.get(equal).zip(other.get(equal)).is_some_and(|(one, other)| one.0 == other.0);
            shared.truncate(equal + usize::from(is_same_method));
            Some(if is_same_method { without_last_offset(shared) } else { shared })
        })?
    }

    /// Outermost first.
    fn decode(&self, mut offset: u32, process: &Process) -> Option<Vec<Scope>> {
        let mut scopes = Vec::new();
        while offset != 0 {
            let mut packed =
                Packed { bytes: self.scopes.get(offset as usize..)?, excess: process.layout.packing_excess() };
            // Both of the latter count from 1. The entry of a method has an offset of 0.
            let (outer, method, place) = (packed.unsigned()?, packed.unsigned()?.checked_sub(1)?, packed.unsigned()?);
            let method = u64::from_ne_bytes(*self.metadata.as_chunks().0.get(method as usize)?);
            scopes.push((method, Some(place.saturating_sub(1))));
            offset = (scopes.len() <= DEEPEST_INLINING).then_some(outer)?;
        }
        scopes.reverse();
        Some(scopes)
    }
}

fn without_last_offset(mut scopes: Vec<Scope>) -> Vec<Scope> {
    scopes.last_mut().into_iter().for_each(|(_, offset)| *offset = None);
    scopes
}
