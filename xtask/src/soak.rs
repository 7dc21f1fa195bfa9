//! `cargo xtask soak`: records the whole machine over a storm of short processes, and watches what prof holds.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

/// Programs that live for a millisecond or so, every fiftieth of them a binary or a Python function never seen before.
const STORM: &str = r#"
    end=$(($(date +%s) + $0)); count=0
    while [ "$(date +%s)" -lt $end ]; do
        for _ in $(seq 16); do ls /usr/bin | sort | cksum >/dev/null; done
        cp /bin/ls "ls$count" && "./ls$count" -lR /usr/include >/dev/null && rm "ls$count"
        printf 'def f%s(): sum(range(500000))\nf%s()' $count $count | /usr/bin/python3 || exit
        count=$((count + 54)); echo $count >count
    done"#;
const CHECKPOINTS: u32 = 10;
/// What a kept sample may cost in memory, with its share of stacks, threads and names.
const BYTES_A_SAMPLE: f64 = 2000.0;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(long, default_value_t = 600)]
    seconds: u64,
    /// Record with --rotate 10s --keep 1m, in which memory must stay level
    #[arg(long)]
    rotate: bool,
}

#[derive(Clone, Copy)]
struct Held {
    descriptors: usize,
    megabytes: f64,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> anyhow::Result<()> {
    let (prof, folder) = (crate::release::binary(shell)?, tempfile::tempdir()?);
    let rotation = ["--rotate", "10s", "--keep", "1m"].into_iter().filter(|_| args.rotate);
    let mut recorder = Command::new(&prof);
    recorder.args(["record", "-a", "--call-graph", "full", "-o", "recorded"]).args(rotation);
    recorder.args(["--", "sh", "-c", STORM, &(args.seconds + 1).to_string()]).current_dir(&folder).stdin(Stdio::null());
    let (mut recorder, start) = (recorder.spawn()?, Instant::now());

    println!("| Seconds | Processes | Descriptors | Resident MB |\n|--:|--:|--:|--:|");
    let mut history = Vec::new();
    for checkpoint in 1..=CHECKPOINTS {
        let due = Duration::from_secs(args.seconds) * checkpoint / CHECKPOINTS;
        std::thread::sleep(due.saturating_sub(start.elapsed()));
        let held = held_by(recorder.id()).context("prof has ended early")?;
        let count = fs::read_to_string(folder.path().join("count")).unwrap_or_default();
        println!("| {} | {} | {} | {:.0} |", due.as_secs(), count.trim(), held.descriptors, held.megabytes);
        history.push(held);
    }
    ensure!(recorder.wait()?.success(), "prof failed");

    let recorded = folder.path().join("recorded");
    let folded = cmd!(shell, "{prof} fold --weight samples {recorded}").quiet().read()?;
    let samples: f64 = folded.lines().filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum();
    let (first_half, second_half) = history.split_at(history.len() / 2);
    let [before, after] = [first_half, second_half].map(|half| Held {
        descriptors: half.iter().map(|held| held.descriptors).max().unwrap_or(0),
        megabytes: half.iter().map(|held| held.megabytes).fold(0.0, f64::max),
    });
    let allowed = if args.rotate { before.megabytes / 10.0 } else { samples / 2.0 * BYTES_A_SAMPLE / 1e6 };
    let growth = after.megabytes - before.megabytes;
    println!("{samples} samples kept; the second half took {growth:.1} MB more, of {allowed:.1} MB allowed");
    ensure!(after.descriptors <= before.descriptors * 5 / 4, "descriptors are not level");
    ensure!(growth <= allowed, "memory grows faster than what is kept");
    Ok(())
}

fn held_by(pid: u32) -> Option<Held> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    let kibibytes: f64 = resident.split_whitespace().next()?.parse().ok()?;
    Some(Held { descriptors: fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count(), megabytes: kibibytes * 1024e-6 })
}
