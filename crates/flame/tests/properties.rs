//! What holds for every profile, checked against plain loops over lists of names.

#![cfg(test)]

use std::collections::{BTreeMap, BTreeSet};

use prof_flame::diff::Diff;
use prof_flame::report::{self, By};
use prof_flame::select::{Filter, Simplify};
use prof_flame::svg::{self, Colors, Graph, MinWidth, Options};
use prof_flame::tree::{Annotations, write_folded};
use prof_flame::{Verdict, Weight};
use prof_model::{Process, Profile, Sample, Symbol, Thread};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};
use regex::Regex;

/// A thread, frames of a function and those inlined into it, and a count.
type Spec = (&'static str, Vec<Vec<&'static str>>, u32);

fn specs() -> impl Strategy<Value = Vec<Spec>> {
    let frame = vec(select(&["a", "a.b", "b", "c<&>", "é"][..]), 1..3);
    vec((select(&["t", "t-1", "t-2"][..]), vec(frame, 1..7), 1..50_u32), 1..20)
}

fn profile(specs: &[Spec]) -> Profile {
    let mut profile = Profile::default();
    let mut frames = BTreeMap::new();
    for (thread, stack, count) in specs {
        let name = profile.intern(thread);
        let process = profile.add_process(Process { pid: None, name, host: None });
        let thread = Some(profile.add_thread(Thread::new(process, None, name)));
        let stack = stack.iter().fold(None, |parent, calls| {
            let frame = *frames.entry(calls).or_insert_with(|| {
                let symbol = |name: &&str| Symbol::named(profile.intern(name));
                let symbols: Vec<Symbol> = calls.iter().map(symbol).collect();
                let frame = profile.add_frame(None, None);
                profile.name_frame(frame, &symbols);
                frame
            });
            Some(profile.stack(parent, frame))
        });
        profile.samples.push(Sample { thread, stack, count: f64::from(*count), ..Sample::default() });
    }
    profile
}

fn fold(profile: &Profile) -> String {
    let mut text = Vec::new();
    write_folded(&mut text, profile, Weight::Samples, &Annotations::default()).unwrap();
    String::from_utf8(text).unwrap()
}

/// Folds what `names` makes of each sample's frames.
fn fold_plainly(specs: &[Spec], names: impl Fn(&[Vec<&'static str>]) -> Option<Vec<&'static str>>) -> String {
    let mut sums: BTreeMap<String, u32> = BTreeMap::new();
    for (thread, names, count) in specs.iter().filter_map(|(thread, stack, n)| Some((thread, names(stack)?, n))) {
        let stack = if names.is_empty() { "[hidden]".to_owned() } else { names.join(";") };
        *sums.entry(format!("{thread};{stack}")).or_default() += count;
    }
    sums.iter().map(|(stack, count)| format!("{stack} {count}\n")).collect()
}

fn draw(profile: &Profile, before: Option<&Profile>, options: &Options) -> String {
    let diff = before.map(|before| Diff::new(before, profile, Weight::Samples));
    let graph =
        Graph { profile, baseline: before.zip(diff.as_ref()), weight: Weight::Samples, verdict: &Verdict::of(profile) };
    let mut text = Vec::new();
    svg::write(&mut text, &graph, options, &mut Colors::default()).unwrap();
    String::from_utf8(text).unwrap()
}

fn functions(profile: &Profile) -> BTreeMap<String, (f64, f64)> {
    report::rows(profile, Weight::Samples, By::Function)
        .into_iter()
        .map(|row| (row.name, (row.own, row.total)))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn folding_sorts_and_conserves_each_stacks_weight(specs in specs()) {
        let (profile, expected) = (profile(&specs), fold_plainly(&specs, |stack| Some(stack.concat())));
        prop_assert_eq!(&fold(&profile), &expected);
        prop_assert_eq!(&fold(&Simplify::default().apply(&profile)), &expected);
    }

    #[test]
    fn hiding_removes_just_those_frames(specs in specs(), without_inlined: bool) {
        let simplify = Simplify { hide: vec![Regex::new("^a$").unwrap()], without_inlined, ..Simplify::default() };
        let shown = |stack: &[Vec<&'static str>]| {
            let calls = stack.iter().flat_map(|calls| &calls[..if without_inlined { 1 } else { calls.len() }]);
            Some(calls.copied().filter(|&name| name != "a").collect())
        };
        prop_assert_eq!(fold(&simplify.apply(&profile(&specs))), fold_plainly(&specs, shown));
    }

    #[test]
    fn focus_and_ignore_split_a_profile_in_two(specs in specs(), focus: bool) {
        let (mut profile, mut filter) = (profile(&specs), Filter::default());
        if focus { &mut filter.focus } else { &mut filter.ignore }.push(Regex::new("é").unwrap());
        let kept = filter.apply(&mut profile).map(|_| fold(&profile)).unwrap_or_default();
        prop_assert_eq!(kept, fold_plainly(&specs, |stack| Some(stack.concat()).filter(|s| s.contains(&"é") == focus)));
    }

    #[test]
    fn a_function_weighs_what_its_stacks_do_with_or_without_recursion(specs in specs()) {
        let mut expected: BTreeMap<String, (f64, f64)> = BTreeMap::new();
        for (_, stack, count) in &specs {
            let names = stack.concat();
            for name in BTreeSet::from_iter(&names) {
                let (own, total) = expected.entry(name.to_string()).or_default();
                *own += f64::from(if names.last() == Some(name) { *count } else { 0 });
                *total += f64::from(*count);
            }
        }
        let profile = profile(&specs);
        let folded = Simplify { fold_recursion: true, ..Simplify::default() }.apply(&profile);
        prop_assert_eq!(&functions(&profile), &expected);
        prop_assert_eq!(&functions(&folded), &expected);
        prop_assert!(!fold(&folded).contains(";b;b") && !fold(&folded).contains(";b;é;b;é"));
    }

    #[test]
    fn a_least_width_removes_narrow_boxes_and_changes_no_other(specs in specs(), least in 0.0..30.0) {
        let text = fold_plainly(&specs, |stack| Some(stack.concat()));
        let profile = prof_flame::import::read(text.as_bytes(), &Default::default()).unwrap().profile;
        let boxes = |least| {
            let options = Options { min_width: MinWidth::Percent(least), ..Options::default() };
            let svg = draw(&profile, None, &options);
            Vec::from_iter(svg.split("data-box=\"").skip(1).map(|rest| rest.split("<rect").next().unwrap().to_owned()))
        };
        let share = |data: &str| data.split(' ').nth(2).unwrap().parse::<f64>().unwrap() / Weight::Samples.total(&profile);
        prop_assert_eq!(boxes(least), Vec::from_iter(boxes(0.0).into_iter().filter(|data| 100.0 * share(data) >= least)));
    }

    #[test]
    fn every_box_lies_on_its_parent_and_beside_its_siblings(
        specs in specs(),
        before in proptest::option::of(specs()),
        (reverse, chart, least) in (any::<bool>(), any::<bool>(), 0.0..10.0),
    ) {
        let (after, before) = (profile(&specs), before.as_deref().map(profile));
        let mut options = Options::default();
        (options.reverse, options.chart, options.min_width) = (reverse, chart, MinWidth::Percent(least));
        let svg = draw(&after, before.as_ref(), &options);
        let document = roxmltree::Document::parse(&svg).unwrap();

        // The room that is left on each box of the path.
        let mut free = vec![(12.0, 1188.0)];
        for group in document.descendants().filter(|node| node.has_attribute("data-box")) {
            let depth: usize = group.attribute("data-box").unwrap().split(' ').next().unwrap().parse().unwrap();
            let rect = group.children().find(|node| node.has_tag_name("rect")).unwrap();
            let [left, width] = ["x", "width"].map(|name| rect.attribute(name).unwrap().parse::<f64>().unwrap());
            free.truncate(depth + 1);
            prop_assert!(left > free[depth].0 - 0.02 && left + width < free[depth].1 + 0.03);
            prop_assert!(width > 11.76 * least - 0.01);
            free[depth].0 = left + width;
            free.push((left, left + width));
        }
        prop_assert_eq!(free[0].0, 1188.0);
    }
}

/// Draws `samples` samples from 40 functions, of which the first has `percent` and the others a long tail.
fn sampled(random: &mut TestRng, samples: usize, percent: u32) -> Profile {
    let mut profile = Profile::default();
    let frames: Vec<_> = (0..40).map(|n| profile.add_named_frame(None, &format!("f{n}"))).collect();
    for _ in 0..samples {
        let tail = 1 + (random.next_u32() % 39 * (random.next_u32() % 39) / 38) as usize;
        let stack = Some(profile.stack(None, frames[if random.next_u32() % 100 < percent { 0 } else { tail }]));
        profile.samples.push(Sample { stack, ..Sample::default() });
    }
    profile
}

#[test]
fn noise_seldom_raises_an_alarm_and_a_real_change_always_does() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    let mut changed = |before: (usize, u32), after: (usize, u32)| {
        let [before, after] = [before, after].map(|(samples, percent)| sampled(&mut random, samples, percent));
        let rows = Diff::new(&before, &after, Weight::Samples).rows;
        Vec::from_iter(rows.into_iter().filter(|row| !row.total.is_noise()).map(|row| row.name))
    };
    let false_alarms = (0..300).filter(|round| !changed((1000, 20), (50 + 5 * round, 20)).is_empty()).count();
    assert!(false_alarms <= 3, "{false_alarms} in 300");
    assert!((0..30).all(|_| changed((2000, 20), (2000, 30)).contains(&"f0".to_owned())));
}
