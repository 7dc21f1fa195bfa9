//! The names of functions and events.

#![no_main]

use prof_model::{event_matches, printable, tidy_name};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let name = String::from_utf8_lossy(input);
    assert!(!printable(&tidy_name(&name)).contains(char::is_control));
    assert!(event_matches(&name, &name));
});
