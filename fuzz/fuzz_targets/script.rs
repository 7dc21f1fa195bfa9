//! `perf script` text, with each choice of what is kept.

#![no_main]

use prof_flame::import::{self, Events, Options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    let mut options = Options::default();
    options.events = if choice & 4 > 0 { Events::Named("cycles".to_owned()) } else { Events::First };
    (options.times, options.addresses) = (choice & 1 > 0, choice & 2 > 0);
    if let Ok(text) = import::read(input, &options) {
        prof_fuzz::write(&text.profile, usize::from(choice >> 3));
    }
});
