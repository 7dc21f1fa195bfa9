//! A perf.data, and through it the kernel's records, the pipeline and the unwinder.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(profile) = prof_pipeline::PerfData::default().read_stream(input) {
        prof_fuzz::write(&profile, input.len());
    }
});
