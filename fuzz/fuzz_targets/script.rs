//! `perf script` text, with each choice of what is kept.

#![no_main]

use prof_flame::import::{self, Events, Options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let events = if choice & 4 > 0 { Events::Named("cycles".to_owned()) } else { Events::First };
    let options = Options { events, times: choice & 1 > 0, addresses: choice & 2 > 0, ..Options::default() };
    if let Ok(text) = import::read(input, &options) {
        prof_fuzz::write(&text.profile, usize::from(choice >> 3));
    }
});
