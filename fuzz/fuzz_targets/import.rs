//! Any input but a `perf.data`, plain or packed: the way in for other profilers' formats.

#![no_main]

use prof_flame::import::{self, Options};
use prof_flame::size::{self, View};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(read) = import::read(input, &Options::default()) else { return };
    if size::check(&read.profile, &[View::Threads, View::Reversed, View::Chart, View::Lists]).is_ok() {
        prof_fuzz::write(&read.profile, input.len());
    }
});
