//! What `--wall` costs, beside the last release if `PROF_RELEASED` names its binary, and how fast calls are cut.

use anyhow::Context;

use super::harness::Bench;
use super::recording::DWARF;
use super::table::Target::{self, AtMost};
use super::table::{Line, Unit};

const PROF: &str = "\"$PROF\"";
const RELEASED: &str = "\"${PROF_RELEASED:?name the binary of the last release}\"";

pub(super) fn switches(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    bench.compile("switches", include_str!("switches.c"))?;
    let target = format!("./switches {}", bench.scaled(1e6));
    let time = |profiler: &str| Ok(bench.output(&format!("{profiler} {target}"))?.parse::<f64>()?);
    let record = |prof: &str, flag: &str| time(&format!("{prof} record --wall {flag} --"));
    let [alone, by_pointer, by_tables, released] = bench
        .alternate([&|| time(""), &|| record(PROF, "-g"), &|| record(PROF, DWARF), &|| record(RELEASED, "-g")])
        .map(|rounds| rounds.median(|&time| time));
    let line = |work, time| Line::beside(work, Unit::Seconds, time, ("alone", alone.clone()), Target::None);
    Ok(vec![
        line("`--wall`, frame pointers: one context switch", by_pointer.clone()),
        Line::beside("The same", Unit::Seconds, by_pointer, ("the last release", released), AtMost(1.5)),
        line("The same, DWARF", by_tables),
    ])
}

pub(super) fn calls(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    bench.compile("requests", include_str!("requests.c"))?;
    let requests = bench.scaled(20e3);
    let size = |prof: &str| {
        bench.run(&format!("{prof} record --wall -g -- ./requests {}", requests / 4.0))?;
        bench.size("prof.data")
    };
    let [now, released] = bench.alternate([&|| size(PROF), &|| size(RELEASED)]).map(|it| it.median(|&size| size));
    let recording = format!("`--wall` of {} requests: the recording", requests / 4.0);

    bench.run(&format!("{PROF} record --wall -g -F 50000 --no-flame -- ./requests {requests}"))?;
    let samples = bench
        .output(&format!("{PROF} fold prof.data --weight samples | awk '{{ sum += $NF }} END {{ print sum }}'"))?;
    let millions = samples.parse::<f64>().context("the samples were not counted")? / 1e6;
    let [report] = bench.alternate([&|| bench.run(&format!("{PROF} report --calls handle"))]);
    let work = format!("`report --calls` of {millions:.2} million samples: the time for a million");
    Ok(vec![
        Line::beside(&recording, Unit::Bytes, now, ("the last release", released), AtMost(2.0)),
        Line::within(&work, Unit::Seconds, report.median(|cost| cost.wall / millions), 1.0),
    ])
}
