//! Recognises the functions at which a stack is whole although a walk can go no further.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use foldhash::HashMap;
use prof_symbols::{Binary, ElfAddress};

use super::abi;
use super::cfi::Cfi;
use super::frame::CodeAddress;
use super::instructions;
use super::row::Recover;

/// `std::thread::_M_start_thread`, which hands libstdc++'s hidden start routine to `pthread_create`.
const STD_THREAD_STARTER: &str =
    "_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Entry {
    None,
    Main,
    /// The library function that calls `main` or a thread's own function.
    Starter,
    /// Go ends the chain of each of its stacks with a zero.
    WhereChainEnds,
}

/// The entry points of one file.
#[derive(Default)]
pub(super) struct Entries {
    landmarks: OnceCell<Landmarks>,
    known: RefCell<HashMap<u64, Entry>>,
}

/// Starters are hidden, so in a stripped library they are known by the exported functions that they deal with.
struct Landmarks {
    /// Of all glibc's hidden functions, only the two starters call `_setjmp`.
    setjmp: Option<u64>,
    /// musl's starters pass the result of their one call straight to one of these.
    exits: Vec<u64>,
    std_thread_starter: Option<Range<u64>>,
    /// It plants the address to which the function of a coroutine returns.
    makecontext: Option<Range<u64>>,
    /// Before glibc 2.34, threads have a library of their own.
    starts_threads: bool,
    /// `_start`, which takes the address of `main`.
    start_code: Option<Range<u64>>,
}

impl Entries {
    pub(super) fn at(&self, address: CodeAddress, binary: &Binary, cfi: &Cfi, is_go: bool) -> Entry {
        *self.known.borrow_mut().entry(address.inside()).or_insert_with(|| {
            match cfi.in_eh_frame(address.inside()).map(|described| described.function) {
                None if is_go => Entry::WhereChainEnds,
                function => self.recognise(address, binary, cfi, function),
            }
        })
    }

    fn recognise(&self, address: CodeAddress, binary: &Binary, cfi: &Cfi, function: Option<Range<u64>>) -> Entry {
        let name = binary.symbol_at(ElfAddress(address.inside())).map(|(name, _)| name);
        match name {
            Some("main") => return Entry::Main,
            Some(
                "__libc_start_call_main"
                | "__libc_start_main"
                | "libc_start_main_stage2"
                | "execute_native_thread_routine",
            ) => return Entry::Starter,
            // A program's own function may have one of these names.
            Some("start_thread" | "start") | None => {}
            Some(_) => return Entry::None,
        }
        let landmarks = self.landmarks.get_or_init(|| Landmarks::of(binary, cfi));
        let refers_to = |code: &Range<u64>, target: u64| instructions::refers_to(binary, code, target);
        if (name == Some("start_thread") && landmarks.starts_threads)
            || landmarks.makecontext.as_ref().is_some_and(|code| refers_to(code, address.next()))
        {
            return Entry::Starter;
        }
        if let (Some(start_code), Some(function)) = (&landmarks.start_code, &function)
            && refers_to(start_code, function.start)
        {
            return Entry::Main;
        }
        let is_starter = match function {
            Some(function) => {
                landmarks.setjmp.is_some_and(|setjmp| refers_to(&function, setjmp))
                    || landmarks.std_thread_starter.as_ref().is_some_and(|starter| refers_to(starter, function.start))
            }
            None => {
                let after_call = address.next()..address.next().saturating_add(8);
                landmarks.exits.iter().any(|&exit| refers_to(&after_call, exit))
            }
        };
        if is_starter { Entry::Starter } else { Entry::None }
    }
}

impl Landmarks {
    fn of(binary: &Binary, cfi: &Cfi) -> Self {
        let is_libc = binary.symbol_named("__libc_start_main").is_some();
        let in_libc = |name| is_libc.then(|| binary.symbol_named(name)).flatten().map(|range| range.start);
        let start = cfi.in_eh_frame(binary.entry().0);
        let start = start.filter(|start| start.row.rule(abi::RA) == Some(&Recover::Undefined));
        Self {
            start_code: start.map(|start| start.function),
            setjmp: in_libc("_setjmp"),
            exits: ["exit", "pthread_exit"].into_iter().filter_map(in_libc).collect(),
            std_thread_starter: binary.symbol_named(STD_THREAD_STARTER),
            makecontext: is_libc.then(|| binary.symbol_named("makecontext")).flatten(),
            starts_threads: binary.symbol_named("pthread_create").is_some(),
        }
    }
}
