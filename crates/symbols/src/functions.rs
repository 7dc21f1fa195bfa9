//! From the name of a function to the places in its file at which calls enter it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::elf::Definition;
use crate::search::Placed;
use crate::spelling::{spell_go_symbol, spell_symbol};
use crate::{Binary, DebugSearch};

const MOST_RESEMBLING: usize = 8;

/// The functions of a binary, as its fullest symbol table lists them.
#[doc(hidden)]
pub struct Functions {
    binary: Arc<Binary>,
    listing: Arc<Binary>,
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Entry {
    /// From the start of the file.
    pub offset: u64,
    /// It is an IFUNC: the loader calls it once, to choose the real function.
    pub is_resolver: bool,
}

impl Functions {
    pub fn of(binary: Arc<Binary>, path: &Path, search: &DebugSearch) -> Self {
        let own = Placed { binary: binary.clone(), root: None, path: path.to_owned() };
        let separate = (!binary.has_symbol_table()).then(|| search.debug_file(&own)).flatten();
        let fuller = separate.map(|file| file.binary).filter(|file| file.has_symbol_table());
        Self { listing: fuller.unwrap_or(own.binary), binary }
    }

    pub fn is_stripped(&self) -> bool {
        !self.listing.has_symbol_table()
    }

    /// Visits each function under the linker's spelling, less any version.
    pub fn each(&self, mut visit: impl FnMut(&str, Entry)) {
        // A table that cannot be read lists nothing.
        let _ = self.listing.each_function(|Definition { name, address, is_resolver }| {
            if let Some(offset) = self.binary.file_offset(address) {
                visit(name.split_once('@').map_or(name, |(name, _)| name), Entry { offset, is_resolver });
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
