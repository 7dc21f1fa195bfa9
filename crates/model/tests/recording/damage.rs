use prof_model::file::{self, ReadError, Writer};
use prof_model::{Marker, Notice, Profile, Sample};

use crate::profiles::{record, spell};

const HEADER: &[u8] = b"PROFDATA\x01\0\0\0";

#[test]
fn a_file_cut_at_any_byte_gives_the_chunks_that_are_whole() {
    let (bytes, stages) = record(1, 3);
    for size in 0..bytes.len() {
        let Some((end, expected)) = stages.iter().rfind(|(end, _)| *end <= size) else {
            let error = if size < file::MAGIC.len() { ReadError::NotARecording } else { ReadError::CutInHeader };
            assert_eq!(file::read(&bytes[..size]).unwrap_err(), error);
            continue;
        };
        let recording = file::read(&bytes[..size]).unwrap();
        assert_eq!(spell(&recording.profile), spell(expected), "cut at {size}");
        assert_eq!(recording.damage.is_some(), size > *end, "cut at {size}");
        assert!(recording.profile.runs.last().unwrap().unfinished);
    }
}

fn names(profile: &Profile) -> Vec<String> {
    let stack = |sample: &Sample| {
        let calls = profile.frames_from_leaf(sample.stack).flat_map(|frame| profile.calls(frame).rev());
        calls.map(|call| call.name).collect::<Vec<_>>().join(" < ")
    };
    profile.samples.iter().map(stack).collect()
}

#[test]
fn a_damaged_chunk_costs_its_own_rows_and_never_gives_a_wrong_name() {
    let (mut profile, mut bytes, mut stack) = (Profile::default(), Vec::new(), None);
    let mut writer = Writer::new(&mut bytes).unwrap();
    let mut rows = Vec::new();
    for name in ["first", "second", "third"] {
        let frame = profile.add_named_frame(None, name);
        stack = Some(profile.stack(stack, frame));
        rows.push((frame, stack));
        profile.samples.push(Sample { stack, ..Sample::default() });
        writer.append(&profile).unwrap();
    }
    for (caller, callee) in [(0, 2), (2, 1)] {
        let stack = Some(profile.stack(rows[caller].1, rows[callee].0));
        profile.samples.push(Sample { stack, ..Sample::default() });
    }
    writer.finish(&profile).unwrap();

    let starts: Vec<usize> = memchr::memmem::find_iter(&bytes, b"\xffchk").collect();
    let cut = format!("third < {}", Marker::Truncated.name());
    for at in starts[1]..starts[2] {
        let mut bytes = bytes.clone();
        bytes[at] ^= 0x10;
        let recording = file::read(&bytes).unwrap();
        assert_eq!(names(&recording.profile), ["first", &cut, "third < first", &format!("[unknown] < {cut}")]);
        let run = recording.profile.runs.last().unwrap();
        assert!(!run.unfinished && run.notices == [recording.damage.unwrap()], "{run:?}");
        assert_eq!(run.notices, [Notice::Damaged { bytes: (starts[2] - starts[1]) as u64 }]);
    }
}

#[test]
fn a_second_recording_in_the_file_does_not_borrow_the_rows_of_the_first() {
    let ((first, stages), (second, _)) = (record(1, 2), record(2, 5));
    for (end, expected) in &stages[1..] {
        let recording = file::read(&[&first[..*end], &second].concat()).unwrap();
        assert_eq!(spell(&recording.profile), spell(expected));
        assert_eq!(recording.damage, Some(Notice::SeveralRecordings));
    }
}

#[test]
fn a_newer_version_is_refused() {
    let (mut bytes, _) = record(1, 1);
    bytes[file::MAGIC.len()] = 2;
    let message = file::read(&bytes).unwrap_err().to_string();
    assert_eq!(message, "the recording has format version 2 and this prof reads up to 1: use a newer prof");
}

/// A recording of one chunk with this protobuf message, framed as `docs/format.md` says.
pub(crate) fn framed(message: &[u8]) -> Vec<u8> {
    let payload = zstd::bulk::compress(message, 1).unwrap();
    let head = [*b"\xffchk", (payload.len() as u32).to_le_bytes(), crc32fast::hash(&payload).to_le_bytes()].concat();
    [HEADER, &head, &crc32fast::hash(&head).to_le_bytes(), &payload].concat()
}

/// One sample at time 0, whose walk has the code 99. Each column is a tag, a length and a value.
const SAMPLES: &[u8] = b"\x52\x15\x0a\x01\x02\x12\x01\0\x1a\x01\0\x22\x01\0\x32\x01\0\x3a\x01\x63\x42\x01\0";

#[test]
fn fields_and_codes_of_a_later_release_are_passed_over() {
    let (field_100, last) = (b"\xa2\x06\x03new".as_slice(), b"\x60\x01".as_slice());
    let recording = file::read(&framed(&[field_100, SAMPLES, last].concat())).unwrap();
    assert_eq!(recording.profile.samples, [Sample { time: Some(0), ..Sample::default() }]);
    assert_eq!(recording.damage, None);
}

#[test]
fn a_chunk_with_uneven_columns_is_damaged() {
    let recording = file::read(&framed(&[SAMPLES, b"\x52\x03\x0a\x01\x02"].concat())).unwrap();
    assert!(recording.damage.is_some() && recording.profile.samples.is_empty());
}

#[test]
fn a_recording_with_too_many_rows_is_refused() {
    assert_eq!(
        file::read(&framed(b"\x0a\x06\x08\xff\xff\xff\xff\x0f")).unwrap_err(),
        ReadError::PastLimit(file::Limit::Size)
    );
}

#[test]
fn a_recording_with_too_many_runs_is_refused() {
    let empty_runs = b"\x12\0".repeat(1_000_001);
    for end in [b"".as_slice(), b"\xff"] {
        assert_eq!(
            file::read(&framed(&[&empty_runs, end].concat())).unwrap_err(),
            ReadError::PastLimit(file::Limit::Size)
        );
    }
}
