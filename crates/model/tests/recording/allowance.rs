//! Small files that stand for huge profiles.

use prof_model::file::{self, ReadError, Writer};
use prof_model::{Allowance, Profile, Symbol};

use crate::damage::framed;

#[test]
fn a_chunk_of_countless_empty_rows_is_refused_before_it_is_decoded() {
    for tag in [3, 4, 8, 9, 11, 14, 15] {
        let rows = [tag << 3 | 2, 0].repeat(3_000_000);
        assert_eq!(file::read(&framed(&rows)).unwrap_err(), ReadError::PastAllowance, "tag {tag}");
    }
}

#[test]
fn inlined_functions_count_in_every_stack_that_has_them() {
    let recording = |inlined: usize, depth: usize, name: &str| {
        let mut profile = Profile::default();
        let (frame, name) = (profile.add_frame(None, None), profile.intern(name));
        profile.name_frame(frame, &vec![Symbol { name, file: None, line: None }; inlined]);
        (0..depth).fold(None, |parent, _| Some(profile.stack(parent, frame)));
        Writer::new(Vec::new()).unwrap().finish(&profile).unwrap()
    };
    assert!(file::read(&recording(20, 65_000, "f")).is_ok());
    for bytes in [recording(20_000, 20_000, "f"), recording(20_000, 1, &"f".repeat(100_000))] {
        assert_eq!(file::read(&bytes).unwrap_err(), ReadError::PastAllowance);
        assert!(file::read_within(&bytes, Allowance::UNLIMITED).is_ok());
    }
}
