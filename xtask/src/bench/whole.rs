//! The rows of `--call-graph full`.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Context;
use serde_json::Value;

use super::harness::{Bench, Cost, Rounds, Spread};
use super::recording::{DWARF, FULL, WARM_CACHE, loaded_redis, pipeline};
use super::table::Target::{self, AtMost};
use super::table::{Line, Unit};
use crate::stacks::compile_regex_syntax;

struct Compilation {
    /// From the compiler's exit until the profiler's.
    wait: f64,
    size: f64,
    /// Of the compiler, which includes what interrupts it.
    cpu: f64,
    resident: f64,
    lost: f64,
}

pub(super) fn rustc(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let rustc = compile_regex_syntax()?;
    let optimize = if bench.scaled(1.0) < 1.0 { "" } else { "-O" };
    let peak = "awk '/VmHWM/ { print $2 * 1024 }' /proc/$PPID/status > resident";
    let script = format!("TIMEFORMAT='%U %S'; {{ time {rustc} {optimize}; }} 2> cpu; {peak}; date +%s.%N > exited");
    bench.run(WARM_CACHE)?;
    fs::write(bench.path("compile"), script)?;
    let measure = |script: &str, file: &str| {
        bench.run(script)?;
        let wait = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs_f64() - bench.sum_in("exited")?;
        let lost = if file == "prof.data" { lost_share(bench)? } else { 0.0 };
        Ok(Compilation {
            wait,
            size: bench.size(file)?,
            cpu: bench.sum_in("cpu")?,
            resident: bench.sum_in("resident")?,
            lost,
        })
    };
    let [prof, perf, alone] = bench.alternate([
        &|| measure(&format!("\"$PROF\" record -F 999 {FULL} -- bash -e compile"), "prof.data"),
        &|| measure(&pipeline(&format!("-F 999 {DWARF} -- bash -e compile"), "--no-inline"), "perf.data"),
        &|| measure("bash -e compile", "compile"),
    ]);
    let beside = |work, unit, (name, peer): (_, &Rounds<_>), figure: fn(&Compilation) -> f64, most| {
        Line::beside(work, unit, prof.median(figure), (name, peer.median(figure)), AtMost(most))
    };
    let work = "`full`, 999 Hz, `rustc -O` on regex-syntax: wait from its exit to the SVG";
    Ok(vec![
        beside(work, Unit::Seconds, ("DWARF pipeline, `--no-inline`", &perf), |run| run.wait, 0.03),
        beside("The same: size of the recording", Unit::Bytes, ("perf.data", &perf), |run| run.size, 0.004),
        beside("The same: rustc's CPU time", Unit::Seconds, ("alone", &alone), |run| run.cpu, 1.04),
        Line::within("The same: prof's resident memory", Unit::Bytes, prof.median(|run| run.resident), 300e6),
        Line::within("The same: samples lost", Unit::Percent, prof.median(|run| run.lost), 0.0),
    ])
}

pub(super) fn lost_share(bench: &Bench) -> anyhow::Result<f64> {
    let report: Value = serde_json::from_str(&bench.output("\"$PROF\" report --json")?)?;
    report["verdict"]["shares"]["lost_samples"].as_f64().context("the report has no share of lost samples")
}

pub(super) fn beside_dwarf(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    bench.run(WARM_CACHE)?;
    let redis = crate::redis::Redis::start()?;
    let (pid, port, requests) = (redis.pid(), redis.port(), bench.scaled(600e3));
    // Its first field is the nanoseconds that the server has run.
    let ran = || -> anyhow::Result<f64> {
        Ok(fs::read_to_string(format!("/proc/{pid}/schedstat"))?.split(' ').next().unwrap_or_default().parse()?)
    };
    let serve = |walk: &str| {
        let clients = format!("redis-benchmark -h 127.0.0.1 -p {port} -q -P 16 -r 10000 -n {requests} -t set,get,zadd");
        let (before, cost) = (ran()?, bench.own_cost(&format!("\"$PROF\" record -F 999 {walk} -p {pid}"), &clients)?);
        Ok((cost.cpu, (ran()? - before) / 1e9))
    };
    let [full, dwarf] = bench.alternate([&|| serve(FULL), &|| serve(DWARF)]);
    let line = |work, figure: fn(&(f64, f64)) -> f64| {
        Line::beside(work, Unit::Seconds, full.median(figure), ("`dwarf`", dwarf.median(figure)), AtMost(1.0))
    };
    let start = |walk: &str| bench.run(&format!("\"$PROF\" record {walk} -- true")).map(|cost| cost.wall);
    let [later] = bench.alternate([&|| Ok(start(FULL)? - start(DWARF)?)]);
    Ok(vec![
        line("`full`, 999 Hz, redis-server: prof's CPU", |run| run.0),
        line("The same: the server's CPU time for fixed work", |run| run.1),
        Line::within("`record -- true`: what `full` adds to `dwarf`", Unit::Seconds, later.median(|&time| time), 0.15),
    ])
}

/// Of one sample. The kernel's part is charged to whatever it interrupts, so a program that watches the clock measures it.
pub(super) fn interrupt_time(bench: &Bench) -> anyhow::Result<Spread> {
    fs::write(bench.path("stalls.c"), include_str!("stalls.c"))?;
    bench.run("cc -O2 -o stalls stalls.c")?;
    let stalled = |profiler: &str| anyhow::Ok(bench.output(&format!("{profiler} ./stalls"))?.parse::<f64>()?);
    let [sample] = bench.alternate([&|| {
        Ok((stalled(&format!("\"$PROF\" record -q --no-flame -F 999 {FULL} --"))? - stalled("")?) / 999.0)
    }]);
    sample.median(|&seconds| seconds).map_err(anyhow::Error::msg)
}

pub(super) fn machine(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    bench.run(WARM_CACHE)?;
    let in_kernel = interrupt_time(bench)?;
    let (seconds, cpus) = (bench.scaled(60.0), std::thread::available_parallelism()?.get() as f64);
    let _redis = loaded_redis()?;
    let [own] = bench.alternate([&|| bench.run(&format!("\"$PROF\" record -F 99 -a {FULL} -- sleep {seconds}"))]);
    let share = |cost: &Cost| 100.0 * (cost.cpu / seconds / cpus + 99.0 * in_kernel.median());
    let work = format!("`full`, `-F 99 -a` for {seconds} s on a busy machine: share of all CPUs, interrupts included");
    Ok(vec![
        Line::alone("`full`: interrupts' time for a sample of 16 KiB of stack", Unit::Seconds, Ok(in_kernel.clone())),
        Line::within(&work, Unit::Percent, own.median(share), 0.5),
    ])
}

pub(super) fn python(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    bench.run(WARM_CACHE)?;
    fs::write(bench.path("shares.py"), include_str!("shares.py"))?;
    let python = format!("/usr/bin/python3 shares.py {} > measured", bench.scaled(10.0));
    // In a subshell, `time` does not count the target.
    let run = |profiler: &str| {
        bench.run(&format!("{python} & sleep 0.2; TIMEFORMAT='%U %S'; (time {profiler} &> said) 2> cpu; wait"))?;
        let measured: Value = serde_json::from_str(&fs::read_to_string(bench.path("measured"))?)?;
        Ok((bench.sum_in("cpu")?, measured))
    };
    let with_prof = || {
        let (cpu, measured) = run(&format!("\"$PROF\" record -F 99 {FULL} -p $!"))?;
        Ok((cpu, measured, bench.output("\"$PROF\" fold prof.data")?))
    };
    let with_peer = || {
        let (cpu, measured) = run("py-spy record --native -r 99 -f raw -o spied -p $! || test -s spied")?;
        Ok((cpu, measured, fs::read_to_string(bench.path("spied"))?))
    };
    let [prof, peer] = bench.alternate([&with_prof, &with_peer]);
    type Run = (f64, Value, String);
    let stalled = |run: &Run| run.1["stalled"].as_f64().unwrap_or(f64::NAN);
    let error = |(_, measured, folded): &Run| {
        let known = measured["shares"].as_object().into_iter().flatten();
        let apart = known
            .map(|(name, share)| (share_with(folded, &format!(";{name} (")) - share.as_f64().unwrap_or(0.0)).abs());
        apart.fold(0.0, f64::max)
    };
    let [alone] =
        bench.alternate([&|| run("true").map(|(_, measured)| measured["stalled"].as_f64().unwrap_or(f64::NAN))]);
    let beside = |work, unit, figure: &dyn Fn(&Run) -> f64, target| {
        Line::beside(work, unit, prof.median(figure), ("`py-spy --native`", peer.median(figure)), target)
    };
    let quiet = alone.median(|&share| share).map_or(f64::NAN, |quiet| quiet.median());
    Ok(vec![
        beside("`full`, 99 Hz, attached to Python: the profiler's CPU", Unit::Seconds, &|run| run.0, AtMost(0.5)),
        beside("The same: time that the target loses", Unit::Percent, &|run| stalled(run) - quiet, Target::None),
        beside("The same: largest error of a function's share", Unit::Percent, &error, Target::None),
        Line::within(
            "The same: samples without Python frames",
            Unit::Percent,
            prof.median(|run| 100.0 - share_with(&run.2, "(shares.py)")),
            1.0,
        ),
    ])
}

fn share_with(folded: &str, text: &str) -> f64 {
    let stacks = || folded.lines().filter_map(|line| line.rsplit_once(' '));
    let sum = |text: &str| -> f64 {
        stacks().filter(|(stack, _)| stack.contains(text)).filter_map(|(_, count)| count.parse::<f64>().ok()).sum()
    };
    100.0 * sum(text) / sum("")
}
