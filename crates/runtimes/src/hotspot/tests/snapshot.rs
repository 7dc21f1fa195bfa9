//! A JVM that has been reduced to one sample and to what its walk reads.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use prof_model::Profile;
use prof_unwind::{Caller, CodeAddress, GeneratedFrame, Place, Registers, Rule, Stepper, Stuck, UserState, Walked};

use crate::hotspot::counters::Variables;
use crate::hotspot::jvm::Jvm;
use crate::hotspot::tables::{Field, Tables};
use crate::{Instance, Memory, Weaver};

/// In perf's numbers.
const SP_AND_PC: u64 = 1 << 7 | 1 << 8;
const STACK_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Snapshot {
    pub tables: Tables,
    pub variables: Variables,
    pub stack_pointer: u64,
    pub instruction_pointer: u64,
    pub bytes: Mutex<BTreeMap<u64, u8>>,
    /// What is read from it is added to `bytes`.
    pub live: Option<std::fs::File>,
    pub clock: AtomicU64,
}

impl Memory for Snapshot {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        let (mut bytes, addresses) = (self.bytes.lock().unwrap(), address..address.checked_add(into.len() as u64)?);
        if let Some(live) = &self.live {
            std::os::unix::fs::FileExt::read_exact_at(live, into, address).ok()?;
            bytes.extend(addresses.clone().zip(into.iter().copied()));
        }
        addresses.zip(into).try_for_each(|(address, byte)| bytes.get(&address).map(|&found| *byte = found))
    }

    fn now(&self) -> u64 {
        self.clock.fetch_add(2_000_000, Ordering::Relaxed)
    }
}

impl Stepper for Jvm {
    fn step(&mut self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Result<Caller, Stuck>> {
        Instance::step(self, frame)
    }
}

pub(super) struct Sample {
    time: u64,
    registers: Option<Registers>,
    stack: Vec<u8>,
}

impl Snapshot {
    pub(super) fn path(version: u64) -> String {
        format!("{}/fixtures/java-{version}.txt", env!("CARGO_MANIFEST_DIR"))
    }

    pub(super) fn load(version: u64) -> Arc<Self> {
        let (mut it, number) = (Self::default(), |word: &str| u64::from_str_radix(word, 16).unwrap());
        for line in std::fs::read_to_string(Self::path(version)).unwrap().lines() {
            match Vec::from_iter(line.split(' '))[..] {
                ["sample", sp, pc] => (it.stack_pointer, it.instruction_pointer) = (number(sp), number(pc)),
                ["variable", index, address] => it.variables.0[number(index) as usize] = Some(number(address)),
                ["type", name, size] => it.tables.sizes.extend([(name.to_owned(), number(size))]),
                ["field", name, offset, size] => {
                    let field = Field { offset: number(offset), size: number(size) as usize };
                    it.tables.fields.insert(name.to_owned(), field);
                }
                ["memory", address, digits] => {
                    let bytes = (0..digits.len()).step_by(2).map(|at| number(&digits[at..at + 2]) as u8);
                    it.bytes.get_mut().unwrap().extend((number(address)..).zip(bytes));
                }
                _ => panic!("{line}"),
            }
        }
        Arc::new(it)
    }

    /// Of the tables, it keeps the rows that the layout names.
    pub(super) fn text(&self) -> String {
        let is_used = |name: &str| include_str!("../layout.rs").contains(&format!("\"{name}\""));
        let variables = self.variables.0.iter().enumerate();
        let mut rows = vec![format!("sample {:x} {:x}", self.stack_pointer, self.instruction_pointer)];
        rows.extend(variables.filter_map(|(index, &address)| Some(format!("variable {index:x} {:x}", address?))));
        let sizes = self.tables.sizes.iter().filter(|(name, _)| is_used(name));
        rows.extend(sizes.map(|(name, size)| format!("type {name} {size:x}")));
        let fields = self.tables.fields.iter().filter(|(name, _)| is_used(name));
        rows.extend(fields.map(|(name, Field { offset, size })| format!("field {name} {offset:x} {size:x}")));
        rows.sort();
        let (mut text, mut next) = (rows.join("\n"), 0);
        for (&address, byte) in self.bytes.lock().unwrap().iter() {
            if std::mem::replace(&mut next, address + 1) != address {
                write!(text, "\nmemory {address:x} ").unwrap();
            }
            write!(text, "{byte:02x}").unwrap();
        }
        text + "\n"
    }

    pub(super) fn attach(self: &Arc<Self>) -> Option<Jvm> {
        Jvm::with_tables(&self.tables, self.variables, self.clone())
    }

    pub(super) fn sample(&self) -> Sample {
        let registers = [self.stack_pointer, self.instruction_pointer].map(u64::to_ne_bytes).concat();
        let stack = (self as &dyn Memory).bytes(self.stack_pointer, STACK_BYTES).unwrap();
        Sample { time: self.now(), registers: Registers::from_perf(SP_AND_PC, &registers), stack }
    }

    /// Raises the lowest byte of a count.
    pub(super) fn raise(&self, address: u64) {
        let mut bytes = self.bytes.lock().unwrap();
        bytes.entry(address).and_modify(|byte| *byte = byte.wrapping_add(1));
    }
}

impl Sample {
    /// From the root, with `:line` after a method that has one. No native code is known.
    pub(super) fn walk(&self, jvm: &mut Jvm) -> String {
        let (mut profile, mut weaver, mut walked) = (Profile::default(), Weaver::default(), Vec::new());
        jvm.forget_profile();
        let Some(claim) = jvm.claim(self.time, &mut weaver, &mut profile) else { return String::new() };
        let state = UserState {
            registers: self.registers.clone(),
            stack: &self.stack,
            pieces: None,
            dump_is_full: true,
            chain: &[],
            chain_is_full: false,
            in_kernel: false,
            highest_address: u64::MAX,
            relies_on_chain: false,
        };
        let mut locate = |address: CodeAddress| {
            let place = Place { frame: claim.unknown, rule: Rule::GENERATED_FRAMELESS, address, rules: None };
            claim.addresses.contains(&address.inside()).then_some(place)
        };
        let Some(leaf) = state.leaf().and_then(&mut locate) else { return String::new() };
        prof_unwind::walk(&state, leaf, &mut locate, jvm, &mut prof_unwind::Roots::default(), &mut walked);
        jvm.name(&mut walked, &mut weaver, &mut profile);
        let frames = walked.iter().rev().filter_map(Walked::reached);
        let names = frames.flat_map(|reached| profile.symbols(reached.frame)).map(|symbol| match symbol.line {
            Some(line) => format!("{}:{line}", &profile[symbol.name]),
            None => profile[symbol.name].replace("[unknown Java function]", "?"),
        });
        Vec::from_iter(names).join(";")
    }
}
