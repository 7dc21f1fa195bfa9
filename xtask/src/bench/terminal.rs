//! The rows of `prof top` and `prof view`.

use std::fs;

use anyhow::Context;

use super::harness::Bench;
use super::table::{Line, Target, Unit};
use crate::redis::Redis;
use crate::terminal::Terminal;

const SMALL: (u16, u16) = (80, 24);
const LARGE: (u16, u16) = (300, 80);
/// Each is one key. They move, zoom, go back, search, reverse, and go through the lists.
const KEYS: &str = "jjjlG\r\x7f/fun_1\rn\x7frjG\x7f2jjjl\r\x7f3j4?1";
const CLOCK_TICKS: f64 = 100.0;

pub(super) fn top(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let mut redis = Redis::start()?;
    redis.load("-l -c 10 -P 12 -t set,get")?;
    let seconds = bench.scaled(60.0);
    let [rounds] = bench.alternate([&|| {
        let mut top = Terminal::start(bench.prof, &["top", "-a", "-F", "99"], SMALL)?;
        let first_graph = top.time("", |screen| screen.contains("▏redis"))?;
        top.watch(seconds / 6.0)?;
        let (cpu, bytes) = (cpu_seconds(&top)?, top.bytes);
        let watched = top.watch(seconds)?;
        Ok([first_graph, 100.0 * (cpu_seconds(&top)? - cpu) / watched, (top.bytes - bytes) as f64 / watched])
    }]);
    let [idle] = bench.alternate([&|| {
        let mut top = Terminal::start(bench.prof, &["top", "-p", &std::process::id().to_string()], LARGE)?;
        let (_, bytes) = (top.watch(2.0)?, top.bytes);
        let watched = top.watch(seconds / 6.0)?;
        Ok((top.bytes - bytes) as f64 / watched)
    }]);
    let (busy, idle) = (rounds.median(|round| round[2]), idle.median(|&bytes| bytes));
    Ok(vec![
        Line::within(
            "`prof top -a` over a loaded redis-server: the first graph",
            Unit::Seconds,
            rounds.median(|round| round[0]),
            1.5,
        ),
        Line::within("The same: its share of one core", Unit::Percent, rounds.median(|round| round[1]), 2.0),
        Line::beside(
            "Output a second, for an idle target at 300 by 80",
            Unit::Bytes,
            idle,
            ("the server at 80 by 24", busy),
            Target::None,
        ),
    ])
}

/// The history is full after five minutes.
pub(super) fn hour(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let mut redis = Redis::start()?;
    redis.load("-l -c 10 -P 12 -t set,get")?;
    let mut top = Terminal::start(bench.prof, &["top", "-a"], SMALL)?;
    let early = top.watch(bench.scaled(600.0)).and_then(|_| resident(&top))?;
    let late = top.watch(bench.scaled(3000.0)).and_then(|_| resident(&top))?;
    Ok(vec![Line::beside(
        "`prof top -a`: memory after an hour",
        Unit::Bytes,
        Ok(late.into()),
        ("after ten minutes", Ok(early.into())),
        Target::AtMost(1.1),
    )])
}

pub(super) fn keys(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let samples = bench.scaled(1e6) as usize;
    super::viewer::write_samples(bench, samples / 20, 20)?;
    bench.run("\"$PROF\" merge samples -o million.data")?;
    let path = bench.path("million.data");
    let [rounds] = bench.alternate([&|| {
        let mut view = Terminal::start(bench.prof, &["view", &path.to_string_lossy()], LARGE)?;
        let opening = view.time("", |screen| screen.contains("▏all"))?;
        let mut slowest: f64 = 0.0;
        for key in KEYS.chars().chain(['-']) {
            slowest = slowest.max(view.time(&key.to_string(), |_| true)?);
        }
        let is_done = |screen: &str| !screen.contains("Working");
        let rest = if is_done(&view.emulator.screen().contents()) { 0.0 } else { view.time("", is_done)? };
        Ok([opening, slowest, rest])
    }]);
    let work =
        format!("`prof view` of {samples} samples over {} generated stacks of depth 60, at 300 by 80", samples / 20);
    let [opening, slowest, half] = [0, 1, 2].map(|figure| rounds.median(|round| round[figure]));
    Ok(vec![
        Line::within(&format!("{work}: the slowest of {} keys", KEYS.len() + 1), Unit::Seconds, slowest, 0.05),
        Line::beside(
            "The same: the graph of another time, while keys are answered",
            Unit::Seconds,
            half,
            ("opening it", opening),
            Target::None,
        ),
    ])
}

fn cpu_seconds(terminal: &Terminal) -> anyhow::Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/stat", terminal.pid()))?;
    let fields = status.rsplit(") ").next().unwrap_or_default().split(' ');
    Ok(fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / CLOCK_TICKS)
}

fn resident(terminal: &Terminal) -> anyhow::Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", terminal.pid()))?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(kibibytes.context("it has no resident size")?.trim().parse::<f64>()? * 1024.0)
}
