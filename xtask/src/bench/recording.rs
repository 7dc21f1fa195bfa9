//! The rows that sample.

use super::harness::{Bench, Cost};
use super::table::Target::{self, AtMost};
use super::table::{Line, Unit};
use crate::background::Background;
use crate::redis::Redis;

pub(super) const DWARF: &str = "--call-graph dwarf";
pub(super) const FULL: &str = "--call-graph full";

const COLD: &str = "The same: CPU with a cold cache";
const COLD_CACHE: &str = "PROF_CACHE_DIR=$(mktemp -d -p .)";
pub(super) const WARM_CACHE: &str = "\"$PROF\" record -F 999 -- dd if=/dev/zero of=/dev/null bs=1 count=500000";

/// What people run today to get a graph. `-N` spares perf its cache of build ids.
pub(super) fn pipeline(record_flags: &str, script_flags: &str) -> String {
    format!(
        "hash perf inferno-collapse-perf inferno-flamegraph
         perf record -N -q -e cpu-clock {record_flags}
         perf script {script_flags} | inferno-collapse-perf | inferno-flamegraph > perf.svg"
    )
}

pub(super) fn loaded_redis() -> anyhow::Result<Redis> {
    let mut redis = Redis::start()?;
    redis.load("-l -n 20000 -r 10000 -t set,get,incr,lpush,lpop,hset,zadd,mset")?;
    Ok(redis)
}

pub(super) fn system(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let _redis = loaded_redis()?;
    bench.run(WARM_CACHE)?;
    let flags = format!("-F 99 -a -g -- sleep {}", bench.scaled(60.0));
    let [cold, prof, perf] = bench.alternate([
        &|| bench.run(&format!("{COLD_CACHE} \"$PROF\" record {flags}")),
        &|| bench.run(&format!("\"$PROF\" record {flags}")),
        &|| bench.run(&pipeline(&flags, "--no-inline")),
    ]);
    let work = format!("`{flags}` over a loaded redis-server: CPU up to the SVG");
    let cpu = |cost: &Cost| cost.cpu;
    Ok(vec![
        Line::beside(&work, Unit::Seconds, prof.median(cpu), ("pipeline", perf.median(cpu)), AtMost(0.3)),
        Line::within("The same: resident memory", Unit::Bytes, prof.median(|cost| cost.resident), 100e6),
        Line::beside(COLD, Unit::Seconds, cold.median(cpu), ("pipeline", perf.median(cpu)), Target::None),
    ])
}

pub(super) fn churn(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let start_loop = || Background::script("while sleep 0.05; do :; done");
    let _load = (loaded_redis()?, start_loop()?, start_loop()?);
    bench.run(WARM_CACHE)?;
    let flags = format!("-F 99 -a -g -- sleep {}", bench.scaled(60.0));
    let [prof, perf] = bench
        .alternate([&|| bench.run(&format!("\"$PROF\" record {flags}")), &|| {
            bench.run(&pipeline(&flags, "--no-inline"))
        }])
        .map(|rounds| rounds.median(|cost| cost.cpu));
    let work = format!("`{flags}` over a loaded redis-server and two shell loops of `sleep 0.05`: CPU up to the SVG");
    Ok(vec![Line::beside(&work, Unit::Seconds, prof, ("pipeline", perf), AtMost(0.5))])
}

pub(super) fn attach(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let redis = loaded_redis()?;
    let (pid, seconds) = (redis.pid(), bench.scaled(5.0));
    let flags = format!("-F 999 {DWARF} -p {pid} -- sleep {seconds}");
    let samply = format!(
        "timeout --preserve-status -s INT {seconds} samply record --save-only --unstable-presymbolicate -r 999 -p {pid}"
    );
    bench.run(WARM_CACHE)?;
    let [cold, prof, perf, samply] = bench
        .alternate([
            &|| bench.run(&format!("{COLD_CACHE} \"$PROF\" record {flags}")),
            &|| bench.run(&format!("\"$PROF\" record {flags}")),
            &|| bench.run(&pipeline(&flags, "--no-inline")),
            &|| bench.run(&samply),
        ])
        .map(|rounds| rounds.median(|cost| cost.cpu));
    let work = format!("DWARF, 999 Hz, attached to that server for {seconds} s: CPU up to the SVG");
    Ok(vec![
        Line::beside(&work, Unit::Seconds, prof.clone(), ("pipeline", perf.clone()), AtMost(0.1)),
        Line::beside(COLD, Unit::Seconds, cold, ("pipeline", perf), Target::None),
        Line::beside("The same", Unit::Seconds, prof, ("samply", samply), AtMost(0.6)),
    ])
}

pub(super) fn startup(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let [prof, perf] = bench
        .alternate([&|| bench.run("\"$PROF\" record -- true"), &|| bench.run("perf record -N -q -- true")])
        .map(|rounds| rounds.median(|cost| cost.wall));
    Ok(vec![Line::beside("`record -- true`", Unit::Seconds, prof, ("perf", perf), AtMost(0.1))])
}

pub(super) fn lost(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    bench.compile("busy", include_str!("busy.c"))?;
    let target = format!("for cpu in $(seq $(nproc)); do ./busy {} & done; wait", bench.scaled(3000.0));
    let [prof] = bench.alternate([&|| {
        bench.run(&format!("\"$PROF\" record -F 4999 {DWARF} -- sh -c '{target}'"))?;
        super::whole::lost_share(bench)
    }]);
    Ok(vec![Line::within(
        "DWARF, 4999 Hz, every CPU busy: samples lost",
        Unit::Percent,
        prof.median(|&lost| lost),
        0.1,
    )])
}

pub(super) fn slowdown(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    bench.compile("busy", include_str!("busy.c"))?;
    let target = format!("./busy {}", bench.scaled(1000.0));
    let time = |profiler: &str| Ok(bench.output(&format!("{profiler} {target}"))?.parse::<f64>()?);
    let walks = [("frame pointers", "-g"), ("DWARF", DWARF)].map(|(walk, flag)| {
        let flags = format!("-F 10000 -e cpu-clock {flag} --");
        let rounds = bench.alternate([&|| time(""), &|| time(&format!("\"$PROF\" record {flags}")), &|| {
            time(&format!("perf record -N -q {flags}"))
        }]);
        let [alone, prof, perf] = rounds.each_ref().map(|rounds| rounds.median(|&seconds| seconds));
        let noise: f64 = rounds[1..].iter().flat_map(|rounds| rounds.noise(|&seconds| seconds)).sum();
        let allowed = AtMost(1.0 + perf.as_ref().map_or(0.0, |perf| noise / perf.median()));
        let work = format!("10 kHz, {walk}: the target's run time");
        [
            Line::beside(&work, Unit::Seconds, prof.clone(), ("alone", alone), Target::None),
            Line::beside("The same, allowing for the noise of both", Unit::Seconds, prof, ("perf", perf), allowed),
        ]
    });
    Ok(walks.into_iter().flatten().collect())
}
