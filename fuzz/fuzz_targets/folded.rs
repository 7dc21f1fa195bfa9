//! Folded text of one column or two.

#![no_main]

use prof_flame::Weight;
use prof_flame::diff::Diff;
use prof_flame::import::{self, Options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(text) = import::read(input, &Options::default()) else { return };
    prof_fuzz::write(&text.profile, input.len());
    if let Some(baseline) = &text.baseline {
        Diff::new(baseline, &text.profile, Weight::Samples);
    }
});
