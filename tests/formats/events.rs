//! Inputs with several events, and threads with labels.

use prof_model::{Label, Sample, State, Thread};

use crate::profiles::{FOLDED, SCRIPT, folder, profile, recording};
use crate::support::Folder;
use crate::support::pprof::Pprof;

const FAULT: &str = "db 80/80 [000] 11.0: 5 page-faults:u:\n\t10 touch (/srv/db)\n\n";

fn merged() -> Folder {
    let folder = folder();
    folder.write("two.perf", [SCRIPT, FAULT, &FAULT.replace("db 80/80", "app 70/70")].concat());
    assert_eq!(folder.prof(&["merge", "two.perf", "-o", "prof.data"]).ok().stderr, "");
    folder
}

#[test]
fn merge_keeps_every_event_and_a_filter_picks_one() {
    let folder = merged();
    let first = folder.prof(&["fold"]).ok().says("this is cpu-clock, and --event-filter picks another: page-faults:u");
    assert_eq!(first.stdout, FOLDED);
    let faults = |input| folder.prof(&["fold", input, "--event-filter", "page-faults"]).ok().stdout;
    assert_eq!(faults("prof.data"), "app;touch 1\ndb;touch 1\n");
    folder.prof(&["fold", "--event-filter", "cycles"]).exits(1).says("only of: cpu-clock, page-faults:u");

    folder.sh("sed -i s/web-1/web-2/ app.perf; sed -i s/web-1/web-3/ two.perf").ok();
    folder.prof(&["merge", "prof.data", "app.perf", "two.perf", "--process", "app", "-o", "sum.data"]).ok();
    assert_eq!(faults("sum.data"), "app;touch 2\n");
}

#[test]
fn one_call_of_the_library_opens_any_input_with_all_its_events() {
    let folder = merged();
    folder.sh("gzip -k two.perf prof.data").ok();
    for name in ["two.perf", "two.perf.gz", "prof.data", "prof.data.gz"] {
        let profile = prof_input::open(folder.path(name)).unwrap().profile;
        assert_eq!(Vec::from_iter(profile.events()), ["cpu-clock", "page-faults:u"], "{name}");
    }
}

fn export(folder: &Folder) -> Pprof {
    folder.prof(&["export", "-o", "out.pb.gz"]).ok();
    Pprof::decode(&std::fs::read(folder.path("out.pb.gz")).unwrap())
}

#[test]
fn pprof_has_a_type_of_sample_for_each_event() {
    let pprof = export(&merged());
    assert_eq!(pprof.sample_types, ["samples:count", "cpu:nanoseconds", "page-faults:u:count"]);
    let sums = [0, 1, 2].map(|at| pprof.samples.iter().map(|sample| sample.values[at]).sum::<u64>());
    assert_eq!(sums, [3, 30_000_000, 10]);
}

#[test]
fn labels_reach_pprof_through_a_merge_and_a_selection() {
    let (folder, mut profile) = (folder(), profile("cpu-clock", &[("work", 0, State::Running)]));
    let thread = Thread { tid: Some(71), ..profile[profile.samples[0].thread.unwrap()] };
    let labels = profile.add_labels([(Label::CGROUP, "/web"), ("tenant", "acme")]);
    let thread = Some(profile.add_thread(Thread { labels, ..thread }));
    let sample = Sample { thread, ..profile.samples[0] };
    profile.samples.push(sample);
    folder.write("one.data", recording(&profile));
    folder.prof(&["merge", "app.perf", "one.data", "--cgroup", "web", "-o", "prof.data"]).ok();
    let [sample] = &export(&folder).samples[..] else { panic!() };
    assert_eq!([&sample.labels["cgroup"], &sample.labels["tenant"]], ["/web", "acme"]);
}
