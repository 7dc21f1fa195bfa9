//! From the name of a function to the places in its file at which calls enter it.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::elf::{Bounds, Definition, Plt};
use crate::search::Placed;
use crate::spelling::{is_mangled, spell_go_symbol, spell_symbol};
use crate::{Binary, DebugSearch, ElfAddress};

const MOST_RESEMBLING: usize = 8;

/// The functions of a binary, as its fullest symbol table lists them.
pub struct Functions {
    binary: Arc<Binary>,
    listing: Arc<Binary>,
    bounds: OnceCell<Bounds>,
    plt: RefCell<Plt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub address: u64,
    /// It is an IFUNC: the loader calls it once, to choose the real function.
    pub is_resolver: bool,
}

impl Functions {
    pub fn of(binary: Arc<Binary>, path: &Path, search: &DebugSearch) -> Self {
        let own = Placed { binary: binary.clone(), root: None, path: path.to_owned() };
        let separate = (!binary.has_symbol_table()).then(|| search.debug_file(&own)).flatten();
        let fuller = separate.map(|file| file.binary).filter(|file| file.has_symbol_table());
        Self { listing: fuller.unwrap_or(own.binary), binary, bounds: OnceCell::new(), plt: RefCell::default() }
    }

    pub fn binary(&self) -> &Binary {
        &self.binary
    }

    /// A stripped file tells the bounds of its hidden functions in its unwind tables.
    pub fn around(&self, address: u64) -> Option<Range<u64>> {
        let described = self.bounds.get_or_init(|| Bounds::read(&self.binary)).around(address);
        described.or_else(|| Some(self.listing.symbol_at(ElfAddress(address))?.1))
    }

    /// As the linker spells it.
    pub fn name_at(&self, address: u64) -> Option<&str> {
        Some(self.listing.symbol_at(ElfAddress(address))?.0)
    }

    /// The function that a stub at this address leads to.
    pub fn import_at(&self, address: u64) -> Option<String> {
        self.plt.borrow_mut().target(&self.binary, address)
    }

    /// The function whose address the loader puts into this slot.
    pub fn import_in_slot(&self, slot: u64) -> Option<String> {
        self.plt.borrow_mut().in_slot(&self.binary, slot)
    }

    pub fn is_stripped(&self) -> bool {
        !self.listing.has_symbol_table()
    }

    /// Visits each function under the linker's spelling, less any version.
    pub fn each(&self, mut visit: impl FnMut(&str, Entry)) {
        // A table that cannot be read lists nothing.
        let _ = self.listing.each_function(|Definition { name, address, is_resolver }| {
            if self.binary.file_offset(address).is_some() {
                visit(name.split_once('@').map_or(name, |(name, _)| name), Entry { address, is_resolver });
            }
        });
    }

    /// Every overload and copy of what prof's outputs, or the linker, call `wanted`.
    pub fn spelled(&self, wanted: &str) -> Vec<Entry> {
        let (mut wholes, mut parts) = (BTreeSet::new(), BTreeSet::new());
        self.each_with(last_word(wanted), |symbol, spelled, entry| {
            // The compiler's pieces of a function are entered from the function itself.
            if (symbol == wanted || spelled == wanted) && !symbol.contains(".cold") {
                if symbol.contains(".part.") { &mut parts } else { &mut wholes }.insert(entry);
            }
        });
        if wholes.is_empty() { parts } else { wholes }.into_iter().collect()
    }

    /// Another function that the compiler or the linker has given the code of one of these. A second name in C is
    /// taken to be meant as an alias.
    pub fn merged_with(&self, wanted: &str, entries: &[Entry]) -> Option<(String, Entry)> {
        let (mut own, mut others) = (BTreeSet::new(), Vec::new());
        self.each(|symbol, entry| {
            if entries.contains(&entry) && is_mangled(symbol) {
                let spelled = spell_symbol(symbol).to_string();
                if symbol == wanted || spelled == wanted {
                    own.insert((spelled, entry));
                } else {
                    others.push((spelled, entry));
                }
            }
        });
        others.into_iter().find(|other| !own.contains(other) && own.iter().any(|(_, entry)| *entry == other.1))
    }

    /// The shortest other names that hold the last word of `wanted`, or else its first half.
    pub fn resembling(&self, wanted: &str) -> Vec<String> {
        let word = last_word(wanted);
        let mut names = BTreeSet::new();
        for part in [word, &word[..word.len().div_ceil(2)]] {
            if names.is_empty() && !part.is_empty() {
                self.each_with(part, |_, spelled, _| {
                    names.extend((spelled != wanted).then(|| (spelled.len(), spelled.to_owned())));
                });
            }
        }
        names.into_iter().take(MOST_RESEMBLING).map(|(_, name)| name).collect()
    }

    /// Demangling takes long, and a mangled name holds each of its words.
    fn each_with(&self, word: &str, mut visit: impl FnMut(&str, &str, Entry)) {
        let spell = if self.binary.is_go() { spell_go_symbol } else { spell_symbol };
        self.each(|symbol, entry| {
            if symbol.contains(word) {
                visit(symbol, &spell(symbol), entry);
            }
        });
    }
}

/// Empty if the name has no word that survives mangling, as with an operator.
fn last_word(name: &str) -> &str {
    let plain = name.split(['<', '{']).next().filter(|_| !name.contains("operator")).unwrap_or_default();
    plain.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').find(|word| !word.is_empty()).unwrap_or_default()
}
