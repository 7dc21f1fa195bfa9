//! `perf script` text, with each choice of what is kept.

#![no_main]

use prof_flame::text::{self, Options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let options =
        Options { event: (choice & 4 > 0).then_some("cycles"), times: choice & 1 > 0, addresses: choice & 2 > 0 };
    if let Ok(text) = text::read(input, &options) {
        prof_fuzz::write(&text.profile, usize::from(choice >> 3));
    }
});
