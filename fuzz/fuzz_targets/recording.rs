//! A recording if the input starts like one, and otherwise the content of a chunk, which gets its checksums here.

#![no_main]

use prof_model::file::{self, MAGIC, Writer};

fn with_one_chunk(content: &[u8]) -> Vec<u8> {
    let payload = zstd::bulk::compress(content, 1).unwrap();
    let head = [*b"\xffchk", (payload.len() as u32).to_le_bytes(), crc32fast::hash(&payload).to_le_bytes()].concat();
    [MAGIC.as_slice(), &1_u32.to_le_bytes(), &head, &crc32fast::hash(&head).to_le_bytes(), &payload].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let bytes = if input.starts_with(MAGIC) { input.to_vec() } else { with_one_chunk(input) };
    let Ok(recording) = file::read(&bytes) else { return };
    prof_fuzz::write(&recording.profile, input.len());
    let again = file::read(&Writer::new(Vec::new()).unwrap().finish(&recording.profile).unwrap()).unwrap();
    assert_eq!((&again.profile.samples, again.damage), (&recording.profile.samples, None));
});
