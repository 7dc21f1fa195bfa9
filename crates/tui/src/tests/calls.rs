//! The histogram of a function's calls.

use prof_model::{Attributes, Profile, Run, Sample, State};

use super::driver::{Driver, profile, server};

const MILLISECOND: u64 = 1_000_000;

/// A hundred calls of `handle` wait 4 ms in `fetch`, and three of them 80 ms in `retry` too.
fn service() -> Profile {
    let stacks = ["main;idle", "main;handle;fetch", "main;handle;retry"];
    let mut profile = profile(0..1, &stacks.map(|stack| ("server", stack, 1)));
    let [idle, fetch, retry]: [Sample; 3] = profile.samples[..].try_into().unwrap();
    // One call has one chain of callers.
    let inside = |profile: &mut Profile, sample: Sample| {
        let (caller, leaf) = (profile[fetch.stack.unwrap()].parent, profile[sample.stack.unwrap()].frame);
        Sample { stack: Some(profile.stack(caller, leaf)), ..sample }
    };
    let (retry, mut now) = (inside(&mut profile, retry), 0);
    profile.samples.truncate(1);
    for call in 0..100 {
        for (sample, length) in
            [(idle, 1), (fetch, 4), (retry, 80)].into_iter().take(if call % 40 == 9 { 3 } else { 2 })
        {
            let period = length * MILLISECOND;
            let lengths = Attributes { wait_count: 1, wait_length: period, ..Attributes::default() };
            let attributes = Some(profile.add_attributes(lengths));
            profile.samples.push(Sample { time: Some(now), period, state: State::Blocked, attributes, ..sample });
            now += period;
        }
    }
    profile.runs[0].event = Run::WALL_CLOCK.to_owned();
    profile
}

#[test]
fn choosing_long_calls_selects_them_and_compares_them_with_the_rest() {
    let mut driver = Driver::recorded(service());
    let mut screens = driver.press("/handle⏎d").picture();
    screens += &driver.press("k").picture();
    screens += &driver.press("⏎").picture();
    insta::assert_snapshot!(screens);
    assert_eq!(driver.app.shown.as_ref().unwrap().snapshot.selection.profile.samples.len(), 6);
    assert!(driver.press("⎋").click("2 ms to 5 ms").press("hhhh").screen().contains("Only 2 ms to 5 ms in handle"));
    assert!(driver.press("⎋").screen().contains("idle"));
    (0..30).for_each(|height| _ = driver.resize(40 + height, height).press("dkhjl⎋"));
}

#[test]
fn without_waits_there_are_no_calls() {
    assert!(Driver::recorded(server()).press("⇲d").screen().contains("record with --wall"));
}
