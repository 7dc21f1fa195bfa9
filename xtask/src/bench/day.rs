//! The rows that read a day of `--rotate 10s`.

use super::harness::Bench;
use super::recording::loaded_redis;
use super::table::{Line, Unit};

pub(super) fn reading(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    // At ten times the rate, a second has the samples of an interval. Those are then repeated, under later dates.
    let redis = loaded_redis()?;
    bench.run(&format!("\"$PROF\" record -a -F 990 --rotate 1s -o real --duration {}s", bench.scaled(60.0)))?;
    drop(redis);
    let (files, manifest) = (bench.scaled(8640.0), crate::project_root().join("Cargo.toml"));
    let repeat =
        format!("cargo run -q --release --manifest-path '{}' -p prof-model --example repeat", manifest.display());
    bench.run(&format!("{repeat} real day {files}"))?;
    let size = bench.output("du --summarize --apparent-size --block-size=MB day | cut -f 1")?;
    let rounds = bench.alternate([&|| bench.run("\"$PROF\" report day"), &|| bench.run("\"$PROF\" flame day")]);
    let lines = ["report", "flame"].iter().zip(rounds).flat_map(|(command, rounds)| {
        let work = format!("`{command}` of {files} intervals of a machine that redis-server keeps busy, {size}");
        [
            Line::within(&work, Unit::Seconds, rounds.median(|cost| cost.wall), 10.0),
            Line::alone("The same: CPU", Unit::Seconds, rounds.median(|cost| cost.cpu)),
            Line::within("The same: resident memory", Unit::Bytes, rounds.median(|cost| cost.resident), 500e6),
        ]
    });
    Ok(lines.collect())
}
