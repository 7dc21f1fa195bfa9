//! The rows for a machine that runs every runtime at once.

use std::fs;

use anyhow::ensure;

use super::harness::{Bench, Cost};
use super::recording::{FULL, WARM_CACHE};
use super::table::{Line, Unit};
use super::whole::interrupt_time;
use crate::background::Background;

/// Each command, and text that only its frames have. They run until they are ended.
const PROGRAMS: [(&str, &str); 5] = [
    ("/usr/bin/python3 shares.py 1e9", "(shares.py)"),
    ("java -cp . Work calls 1000000000000", "Work.serve"),
    ("node work.js mixed 1e9", "(work.js"),
    ("php work.php mixed 1e9", "(work.php)"),
    ("ruby work.rb mixed 1e9", "(work.rb)"),
];

pub(super) fn together(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let in_kernel = interrupt_time(bench)?;
    let workloads = crate::project_root().join("tests/workloads");
    fs::write(bench.path("shares.py"), include_str!("shares.py"))?;
    let sources = "{java/Work.java,node/work.js,php/work.php,ruby/work.rb}";
    bench.run(&format!("cp '{}'/{sources} . && javac Work.java && {WARM_CACHE}", workloads.display()))?;
    let start = |(command, _)| Background::script(&format!("cd '{}' && exec {command}", bench.path("").display()));
    let _running = PROGRAMS.into_iter().map(start).collect::<Result<Vec<_>, _>>()?;

    let (seconds, cpus) = (bench.scaled(60.0), std::thread::available_parallelism()?.get() as f64);
    let [own] = bench.alternate([&|| {
        let cost = bench.run(&format!("\"$PROF\" record -F 99 -a {FULL} -- sleep {seconds}"))?;
        let folded = bench.output("\"$PROF\" fold prof.data")?;
        for (command, frames) in PROGRAMS {
            ensure!(folded.contains(frames), "the recording has no frames of `{command}`");
        }
        Ok(cost)
    }]);
    let share = |cost: &Cost| 100.0 * cost.cpu / seconds / cpus;
    let with_interrupts = |cost: &Cost| share(cost) + 100.0 * 99.0 * in_kernel.median();
    let work = format!("`full`, `-F 99 -a` for {seconds} s over Python, Java, node, PHP and Ruby: share of all CPUs");
    Ok(vec![
        Line::within(&work, Unit::Percent, own.median(share), 1.0),
        Line::within(
            "The same, with the interrupts of native samples",
            Unit::Percent,
            own.median(with_interrupts),
            1.0,
        ),
        Line::within("The same: resident memory", Unit::Bytes, own.median(|cost| cost.resident), 250e6),
    ])
}
