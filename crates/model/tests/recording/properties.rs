use prof_model::file::{self, Writer};
use prof_model::{Merger, Profile, Sample};

use crate::profiles::{Growing, record, spell};

#[track_caller]
fn assert_same(left: &Profile, right: &Profile) {
    assert_eq!((spell(left), &left.runs), (spell(right), &right.runs));
    assert_eq!((left.frames().len(), left.stacks().len()), (right.frames().len(), right.stacks().len()));
}

#[test]
fn a_recording_gives_back_its_profile_however_often_it_was_appended_to() {
    for seed in 0..100 {
        let (bytes, stages) = record(seed, 1 + usize::from(seed) % 4);
        let recording = file::read(&bytes).unwrap();
        assert_eq!(recording.damage, None);
        assert_same(&recording.profile, &stages.last().unwrap().1);
    }
}

#[test]
fn a_profile_too_large_for_one_chunk_comes_back_whole() {
    let mut profile = Growing::new(0).grow().clone();
    let mut stack = None;
    for index in 0..100_000 {
        let frame = profile.add_named_frame(None, &format!("function_{index}"));
        stack = Some(profile.stack(stack.filter(|_| index % 3 > 0), frame));
        profile.samples.push(Sample { stack, time: Some(index), ..Sample::default() });
    }
    let bytes = Writer::new(Vec::new()).unwrap().finish(&profile).unwrap();
    assert!(memchr::memmem::find_iter(&bytes, b"\xffchk").count() > 2);
    let read = file::read(&bytes).unwrap().profile;
    assert!(read.samples == profile.samples && read.stacks().eq(profile.stacks()));
    assert!(profile.frames().all(|(frame, _)| read.calls(frame).eq(profile.calls(frame))));
}

fn merge(profiles: &[&Profile]) -> Profile {
    let mut merger = Merger::default();
    profiles.iter().for_each(|profile| merger.add(profile).unwrap());
    merger.finish()
}

#[test]
fn merging_keeps_every_sample_and_is_associative() {
    for seed in 0..100 {
        let [a, b, c] = [seed, seed + 100, seed / 2].map(|seed| Growing::new(seed).grow().clone());
        let all = merge(&[&a, &b, &c]);
        assert_eq!(spell(&all), [spell(&a), spell(&b), spell(&c)].concat());
        assert_same(&merge(&[&merge(&[&a, &b]), &c]), &all);
        assert_same(&merge(&[&a, &merge(&[&b, &c])]), &all);
    }
}

#[test]
fn merging_stores_equal_stacks_once() {
    let profile = Growing::new(0).grow().clone();
    assert_eq!(merge(&[&profile, &profile]).stacks().len(), merge(&[&profile]).stacks().len());
}
