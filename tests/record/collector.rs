//! `--otlp`, against the real OpenTelemetry Collector.

use prof_model::Profile;
use rustix::process::Signal;

use crate::fixture::*;
use crate::support::Folder;
use crate::support::collector::{Collector, assert_same, observations};

fn intervals(folder: &Folder) -> Vec<Profile> {
    let names = folder.sh("ls parts/*.data").ok().stdout;
    names.lines().map(|name| recording(folder, name)).collect()
}

#[test]
fn the_collector_stores_each_sample_once_though_it_is_away_for_a_while() {
    let (Some(folder), Some(mut collector)) = (with(&["spin"]), Collector::start()) else { return };
    let target = started(&folder, "./spin 600000");
    let (pid, url) = (target.0.id(), &collector.url);
    let recorder =
        Background::start(&folder, &format!("-p {pid} --rotate 250ms -o parts --otlp {url} --push-timeout 1m"));
    wait_until(|| !collector.messages().is_empty());
    collector.stop();
    let files = || std::fs::read_dir(folder.path("parts")).unwrap().count();
    let before = files();
    wait_until(|| folder.read("stderr").contains("will try again") && files() >= before + 2);
    collector.restart();
    wait_until(|| folder.read("stderr").contains("takes profiles again"));
    recorder.signal(Signal::INT);
    let outcome = recorder.outcome(&folder).ok();
    collector.stop();

    let recorded = observations(&intervals(&folder));
    assert_same(&collector.observations(), &recorded);
    assert!(recorded.iter().any(|sample| sample.frames.iter().any(|frame| frame.contains(" inner "))));
    outcome.says(&format!("pushed {} samples", recorded.iter().map(|sample| sample.count).sum::<u64>()));
}

#[test]
fn what_the_collector_never_gets_is_counted_and_fails_the_run() {
    let (Some(folder), Some(mut collector)) = (with(&["spin"]), Collector::start()) else { return };
    let target = started(&folder, "./spin 600000");
    collector.stop();
    let (pid, url) = (target.0.id(), &collector.url);
    let recorder = Background::start(&folder, &format!("-p {pid} --rotate 250ms --otlp {url} --push-timeout 500ms"));
    wait_until(|| folder.path("stderr").exists() && folder.read("stderr").contains("will try again"));
    recorder.signal(Signal::INT);
    let stderr = recorder.outcome(&folder).exits(1).stderr;
    let dropped = &regex::Regex::new(r"pushed 0 samples and dropped ([1-9]\d*)").unwrap().captures(&stderr).unwrap()[1];
    let words = stderr.replace(',', "").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains(&format!(" {dropped} lost")), "{stderr}");
}

#[test]
fn waits_and_several_events_arrive_as_they_were_recorded() {
    let (Some(folder), Some(mut collector)) = (with(&["spin"]), Collector::start()) else { return };
    let record = |name: &str, flags: &str| {
        let send = format!("OTEL_EXPORTER_OTLP_ENDPOINT={} $PROF record --otlp --push-timeout 1m", collector.url);
        folder.sh(&format!("{send} --no-flame {flags} -o {name} -- sh -c './spin 100; sleep 0.1'")).ok();
        recording(&folder, name)
    };
    let recordings = [record("wall", "--wall"), record("events", "-e cpu-clock,page-faults")];
    collector.stop();
    assert_same(&collector.observations(), &observations(&recordings));
}
