//! Small files that stand for huge profiles.

use std::cell::RefCell;
use std::io::{self, Write};

use prof_model::file::{self, ReadError, Writer};
use prof_model::{Allowance, Notice, Profile, Run, Symbol, Track};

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
        profile.name_frame(frame, &vec![Symbol::named(name); inlined]);
        (0..depth).fold(None, |parent, _| Some(profile.stack(parent, frame)));
        Writer::new(Vec::new()).unwrap().finish(&profile).unwrap()
    };
    let least = Allowance::for_stored(0);
    assert!(file::read_within(&recording(20, 65_000, "f"), least).is_ok());
    for bytes in [recording(1000, 5000, "f"), recording(3000, 1, &"f".repeat(100_000))] {
        assert_eq!(file::read_within(&bytes, least).unwrap_err(), ReadError::PastAllowance);
        assert!(file::read(&bytes).is_ok());
    }
}

struct Shared<'a>(&'a RefCell<Vec<u8>>);

impl Write for Shared<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_recording_is_read_after_each_append_however_well_it_compresses() {
    let bytes = RefCell::default();
    let (mut profile, mut writer) = (Profile::default(), Writer::new(Shared(&bytes)).unwrap());
    let mut append = |profile: &Profile| {
        writer.append(profile).unwrap();
        let bytes = bytes.borrow();
        let read = file::read(&bytes).unwrap();
        assert_eq!((read.profile.stacks().len(), read.damage), (profile.stacks().len(), None));
        bytes.len()
    };
    let (frame, name) = (profile.add_frame(None, None), profile.intern("f"));
    (0..5000).fold(None, |parent, _| Some(profile.stack(parent, frame)));
    assert!(append(&profile) < 1000, "a small profile needs no padding");
    // Names come after the stacks that use them.
    profile.name_frame(frame, &vec![Symbol::named(name); 1000]);
    assert!(append(&profile) < 100_000);
    // These cost more to decode than to hold.
    profile.runs = vec![Run { notices: vec![Notice::Sentence { text: "n".repeat(5 << 20) }], ..Run::default() }];
    (0..3).for_each(|_| _ = append(&profile));
}

#[test]
fn the_writer_refuses_what_the_reader_would() {
    let mut profile = Profile::default();
    profile.set_tracks(vec![Track::new(vec![Run::default()], Vec::new()); Track::MOST + 2]);
    let error = Writer::new(Vec::new()).unwrap().finish(&profile).unwrap_err();
    assert_eq!(error.downcast::<file::Limit>().unwrap(), file::Limit::Events);
}
