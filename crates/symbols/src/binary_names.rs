//! The functions at an address of one binary, from every source that it has.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use prof_model::Problem;

use crate::dwarf::Dwarf;
use crate::elf::{Bounds, Plt};
use crate::error::{BinaryError, Result};
use crate::go::GoTable;
use crate::search::Placed;
use crate::spelling::{spell_go_symbol, spell_symbol};
use crate::{Binary, DebugSearch, ElfAddress, Name, Root, vdso};

/// A binary together with its debug files.
pub struct BinaryNames {
    binary: Arc<Binary>,
    /// The files whose symbol tables describe the binary, the fullest first.
    symbol_files: Vec<Arc<Binary>>,
    dwarf: Option<Dwarf>,
    go: Option<GoTable>,
    plt: Plt,
    /// Read when an address first has no symbol.
    bounds: Option<Bounds>,
    /// Code that goes by the name of another address.
    vdso_bodies: Vec<(Range<u64>, u64)>,
    spell: fn(&str) -> Arc<str>,
    /// The functions named so far from symbols, by their first address.
    spelled: HashMap<u64, Arc<str>>,
    problem: Option<Problem>,
}

impl BinaryNames {
    /// Finds the debug files of a binary, which may take a download. `path` is where the binary is under
    /// `root`; without a root, on the host.
    pub fn open(binary: Arc<Binary>, path: &Path, root: Option<&Root>, search: &DebugSearch) -> BinaryNames {
        let own = Placed { binary: binary.clone(), root: root.cloned(), path: path.to_owned() };
        let separate =
            if binary.has_debug_info() && binary.has_symbol_table() { None } else { search.debug_file(&own) };
        let mut names = Self {
            symbol_files: vec![binary.clone()],
            dwarf: None,
            go: None,
            plt: Plt::default(),
            bounds: None,
            vdso_bodies: vdso::hidden_bodies(&binary),
            spell: if binary.is_go() { spell_go_symbol } else { spell_symbol },
            spelled: HashMap::default(),
            problem: None,
            binary,
        };

        if let Some(debug) = separate.iter().chain([&own]).find(|file| file.binary.has_debug_info()) {
            let supplement = names.noting(search.supplement(debug));
            let dwarf =
                Dwarf::open(&debug.binary, supplement.as_deref(), search.split_files(&own), search.cache.as_ref());
            names.dwarf = names.noting(dwarf.map(Some));
        }
        if !own.binary.has_symbol_table() {
            let fuller = match separate.filter(|file| file.binary.has_symbol_table()) {
                Some(file) => Some(file.binary),
                None => names.noting(own.binary.mini_debug_info()).map(Arc::new),
            };
            names.symbol_files.splice(..0, fuller);
        }
        names.go = GoTable::open(&own.binary);
        if !names.has_symbols() {
            names.problem.get_or_insert(Problem::Stripped);
        }
        names
    }

    /// The function at an address, then each function inlined into the one before. Empty if unknown.
    pub fn lookup(&mut self, address: ElfAddress) -> Vec<Name> {
        let ElfAddress(address) = address;
        // DWARF knows a function by the name of its definition, such as `__GI___libc_malloc`. The symbol
        // table has the aliases to choose from.
        let symbol = self.symbol_at(address);
        let frames = self.dwarf.as_mut().map(|dwarf| dwarf.frames(address, symbol.clone())).transpose();
        match (self.noting(frames), symbol) {
            (Some(frames), _) if !frames.is_empty() => frames,
            (_, symbol) => match (self.go.as_ref().and_then(|go| go.lookup(address)), symbol) {
                (Some(mut names), symbol) => {
                    names.iter_mut().zip(symbol).for_each(|(outermost, symbol)| outermost.function = symbol);
                    names
                }
                (None, symbol) => Vec::from_iter(symbol.map(Name::bare)),
            },
        }
    }

    /// The addresses of the function around an address, even if it has no name.
    pub fn function_around(&mut self, address: ElfAddress) -> Option<Range<u64>> {
        let by_symbol = self.symbol_files.iter().find_map(|file| Some(file.symbol_at(address)?.1));
        (by_symbol.or_else(|| self.go.as_ref()?.function_around(address.0)))
            .or_else(|| self.bounds.get_or_insert_with(|| Bounds::read(&self.binary)).around(address.0))
    }

    /// Why names may be missing. Damage can come to light with any lookup.
    pub fn problem(&self) -> Option<Problem> {
        let is_partial = self.dwarf.as_ref().is_some_and(|dwarf| dwarf.lacks_split_unit);
        self.problem.or(is_partial.then_some(Problem::PartialDebugInfo))
    }

    /// Looks for the problems that lookups would meet.
    pub(crate) fn check(&mut self) {
        let outcome = self.dwarf.as_mut().map(Dwarf::check).transpose();
        self.noting(outcome);
    }

    pub(crate) fn has_symbols(&self) -> bool {
        self.symbol_files.iter().any(|file| file.has_symbol_table()) || self.go.is_some() || self.has_debug_info()
    }

    pub(crate) fn has_debug_info(&self) -> bool {
        self.dwarf.is_some()
    }

    fn symbol_at(&mut self, address: u64) -> Option<Arc<str>> {
        if let Some(target) = self.plt.target(&self.binary, address) {
            return Some(format!("{}@plt", spell_symbol(&target)).into());
        }
        let body = self.vdso_bodies.iter().find(|(code, _)| code.contains(&address));
        let address = body.map_or(address, |&(_, export)| export);
        (0..self.symbol_files.len()).find_map(|index| {
            let file = self.symbol_files[index].clone();
            let (symbol, addresses) = self.noting(file.try_symbol_at(address))?;
            Some(self.spelled.entry(addresses.start).or_insert_with(|| (self.spell)(symbol)).clone())
        })
    }

    /// Turns a failure into a miss, and keeps its cause.
    fn noting<T>(&mut self, outcome: Result<Option<T>>) -> Option<T> {
        outcome.unwrap_or_else(|error| {
            self.problem = Some(match error {
                // References into the missing part lead nowhere.
                BinaryError::Damaged if self.problem == Some(Problem::PartialDebugInfo) => Problem::PartialDebugInfo,
                BinaryError::Damaged | BinaryError::NotElf | BinaryError::TooLarge => Problem::DamagedDebugInfo,
                other => other.problem(),
            });
            None
        })
    }
}
