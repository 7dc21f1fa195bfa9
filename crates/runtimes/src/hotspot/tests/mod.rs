//! A sample of each version, replayed while the JVM seems to do what makes addresses change hands.

mod capture;
mod snapshot;

use proptest::prelude::*;
use snapshot::Snapshot;

use super::processor::VERSIONS;
use crate::Instance;

const STACK: &str =
    "call_stub;Replay.main:18;Replay.interpreted:15;Replay.compiledCaller:10;Replay.compiled:8;Replay.inlined";

fn each_version(test: impl Fn(&Snapshot, &mut super::Jvm)) {
    for &version in VERSIONS {
        println!("JDK {version}");
        let snapshot = Snapshot::load(version);
        test(&snapshot, &mut snapshot.attach().unwrap());
    }
}

fn enter_safepoint(snapshot: &Snapshot) {
    snapshot.raise(snapshot.variables.0[0].unwrap());
}

fn sweep(snapshot: &Snapshot) {
    snapshot.variables.0[1..4].iter().flatten().for_each(|&address| snapshot.raise(address));
}

#[test]
fn a_sample_of_each_version_replays_without_its_jvm() {
    each_version(|snapshot, jvm| assert_eq!(snapshot.sample().walk(jvm), STACK));
}

#[test]
fn a_sample_from_before_the_first_reading_has_no_names() {
    for &version in VERSIONS {
        let snapshot = Snapshot::load(version);
        enter_safepoint(&snapshot);
        sweep(&snapshot);
        let (sample, mut jvm) = (snapshot.sample(), snapshot.attach().unwrap());
        assert_eq!(sample.walk(&mut jvm), "?;?;?;?;?");
        assert_eq!(snapshot.sample().walk(&mut jvm), STACK);
    }
}

#[test]
fn code_that_is_first_seen_after_a_sweep_has_no_name_however_old_it_looks() {
    each_version(|snapshot, jvm| {
        let sample = snapshot.sample();
        sweep(snapshot);
        assert!(sample.walk(jvm).ends_with(";?;?"));
        assert_eq!(snapshot.sample().walk(jvm), STACK);
        let sample = snapshot.sample();
        sweep(snapshot);
        assert_eq!(sample.walk(jvm), STACK);
    });
}

#[test]
fn a_safepoint_puts_known_methods_in_doubt_only_once_a_class_has_been_redefined() {
    each_version(|snapshot, jvm| {
        snapshot.sample().walk(jvm);
        let mut walk_after_safepoint = || {
            jvm.tend();
            let sample = snapshot.sample();
            enter_safepoint(snapshot);
            sample.walk(jvm)
        };
        assert_eq!(walk_after_safepoint(), STACK);
        snapshot.variables.0[4..].iter().flatten().for_each(|&address| snapshot.raise(address));
        assert!(walk_after_safepoint().starts_with("call_stub;?;?;Replay.compiledCaller"));
        assert_eq!(snapshot.sample().walk(jvm), STACK);
    });
}

#[test]
fn after_an_exit_only_what_cannot_have_been_replaced_has_a_name() {
    each_version(|snapshot, jvm| {
        snapshot.sample().walk(jvm);
        let sample = snapshot.sample();
        snapshot.bytes.lock().unwrap().clear();
        assert_eq!(sample.walk(jvm), "call_stub;Replay.main:18;Replay.interpreted:15;?;?");
    });
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn damaged_memory_gives_no_more_frames_than_the_stack_can_hold(
        version in prop::sample::select(VERSIONS),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..200),
    ) {
        let snapshot = Snapshot::load(version);
        let addresses = Vec::from_iter(snapshot.bytes.lock().unwrap().keys().copied());
        snapshot.bytes.lock().unwrap().extend(damage.iter().map(|(at, byte)| (*at.get(&addresses), *byte)));
        let stack = snapshot.attach().map(|mut jvm| snapshot.sample().walk(&mut jvm));
        prop_assert!(stack.is_none_or(|stack| stack.split(';').count() < 1024));
    }
}
