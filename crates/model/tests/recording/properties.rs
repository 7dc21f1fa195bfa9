use prof_model::file::{self, Writer};
use prof_model::{Clock, Copier, Merger, Process, Profile, Run, Sample, Thread, Track};

use crate::profiles::{Growing, record, spell};

fn other_events(profile: &Profile) -> Vec<(Vec<String>, Vec<Run>)> {
    profile.unselected().map(|event| (spell(&event), event.runs.clone())).collect()
}

#[track_caller]
fn assert_same(left: &Profile, right: &Profile) {
    assert_eq!((spell(left), &left.runs), (spell(right), &right.runs));
    assert_eq!(other_events(left), other_events(right));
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

/// Each event has as many samples as its place in the list, from 1.
fn of_events(events: &[&str]) -> Profile {
    let track = |(place, &event): (usize, &&str)| {
        Track::new(vec![Run { event: event.to_owned(), ..Run::default() }], vec![Sample::default(); place + 1])
    };
    let mut profile = Profile::default();
    profile.set_tracks(events.iter().enumerate().map(track));
    profile
}

#[test]
fn merging_adds_each_event_to_its_own() {
    let (a, b) =
        (of_events(&["cycles:u", "cycles:k", "faults"]), of_events(&["faults:u", "cycles:k", "misses", "cycles:u"]));
    let mut sum = merge(&[&a, &b, &of_events(&[""])]);
    assert_eq!(Vec::from_iter(sum.events()), ["cycles:u", "cycles:k", "faults", "misses"]);
    assert_eq!(Vec::from_iter(sum.tracks().map(|track| track.samples.len())), [6, 4, 4, 3]);
    assert!(sum.select_event("misses") && !sum.select_event("branches"));
    assert_eq!((sum.event(), sum.samples.len()), (Some("misses"), 3));

    let mut merger = Merger::default();
    merger.add(&a).unwrap();
    assert!(merger.add(&of_events(&["faults"])).is_err());
}

#[test]
fn a_copy_holds_only_what_was_asked_for() {
    for seed in 0..100 {
        let (source, mut copy) = (Growing::new(seed).grow().clone(), Profile::default());
        let sample = Copier::new(&source).sample(&source.samples[0], &mut copy);
        copy.samples.push(sample);
        assert_eq!(spell(&copy), spell(&source)[..1]);
        assert_eq!(copy.stacks().len(), source.frames_from_leaf(source.samples[0].stack).count());
    }
}

#[test]
fn merging_stores_equal_stacks_once() {
    let profile = Growing::new(0).grow().clone();
    assert_eq!(merge(&[&profile, &profile]).stacks().len(), merge(&[&profile]).stacks().len());
}

/// Ten seconds of a host, with a process of id 7 for each list of seconds at which it was sampled.
fn interval(host: &str, start: u64, processes: &[&[u64]]) -> Profile {
    const SECOND: u64 = 1_000_000_000;
    let mut profile = Profile::default();
    let span = Some(start * SECOND..(start + 10) * SECOND);
    profile.runs.push(Run { host: host.to_owned(), clock: Clock::Unix, span, ..Run::default() });
    let (name, host) = (profile.intern("server"), Some(profile.intern(host)));
    for seconds in processes {
        let process = profile.add_process(Process { pid: Some(7), name, host });
        let thread = Some(profile.add_thread(Thread::new(process, Some(8), name)));
        let sample = |second: &u64| Sample { thread, time: Some(second * SECOND), ..Sample::default() };
        profile.samples.extend(seconds.iter().map(sample));
    }
    profile
}

#[test]
fn a_thread_stays_one_across_rotations_but_a_reused_id_joins_nothing() {
    let threads = |profile: Profile| -> Vec<usize> {
        assert_eq!(profile.processes().len(), profile.threads().len());
        profile.samples.iter().map(|sample| sample.thread.unwrap().index()).collect()
    };
    let (a, b, c) =
        (interval("x", 0, &[&[1, 10]]), interval("x", 10, &[&[10, 12], &[15]]), interval("x", 20, &[&[25]]));
    assert_eq!(threads(merge(&[&a, &b, &c])), [0, 0, 0, 0, 1, 1]);
    assert_eq!(threads(merge(&[&merge(&[&a, &b]), &c])), [0, 0, 0, 0, 1, 1]);
    assert_eq!(threads(merge(&[&a, &merge(&[&b, &c])])), [0, 0, 0, 0, 1, 1]);
    assert_eq!(threads(merge(&[&a, &c])), [0, 0, 1]);
    assert_eq!(threads(merge(&[&merge(&[&a, &c]), &interval("x", 10, &[])])), [0, 0, 0]);
    assert_eq!(threads(merge(&[&a, &interval("y", 10, &[&[15]])])), [0, 0, 1]);
}
