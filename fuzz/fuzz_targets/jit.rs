//! A perf map or a jitdump, read as it grows.

#![no_main]

use std::fs::File;
use std::io::Write;

use prof_symbols::JitNames;
use rustix::fs::{MemfdFlags, memfd_create};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for read in [JitNames::read_perf_map, JitNames::read_jitdump] {
        let (mut file, mut names) =
            (File::from(memfd_create("jit", MemfdFlags::CLOEXEC).unwrap()), JitNames::default());
        for half in input.chunks(input.len() / 2 + 1) {
            file.write_all(half).unwrap();
            read(&mut names, &file);
        }
        for address in (0..0x2000).step_by(0x100).chain([u64::MAX]) {
            names.lookup(address, 0);
            names.lookup(address, u64::MAX);
        }
    }
});
