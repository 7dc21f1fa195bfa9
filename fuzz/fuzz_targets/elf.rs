//! An ELF file with its symbols and DWARF, asked for names throughout its code.

#![no_main]

use std::path::Path;
use std::sync::Arc;

use prof_symbols::{Binary, BinaryNames, DebugSearch, ElfAddress, inspect};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(binary) = Binary::from_bytes(input.to_vec()).map(Arc::new) else { return };
    let (path, search) = (Path::new("/nonexistent/app"), DebugSearch::new(Vec::new(), ""));
    binary.load_bias(0x5000, 0x1000, 0x1000);
    inspect(binary.clone(), path, &search);
    let mut names = BinaryNames::open(binary.clone(), path, None, &search);
    for code in [".text", ".plt"].into_iter().filter_map(|section| binary.section_range(section)) {
        code.step_by(7).take(100).for_each(|address| drop(names.lookup(ElfAddress(address))));
    }
});
