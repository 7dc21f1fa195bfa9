//! The rows that read a day of `--rotate 10s`.

use super::harness::Bench;
use super::recording::{FULL, loaded_redis};
use super::table::{Line, Unit};

pub(super) fn reading(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let redis = loaded_redis()?;
    let (pid, seconds) = (redis.pid(), bench.scaled(30.0));
    bench.run(&format!("\"$PROF\" record --no-flame -F 4999 {FULL} -p {pid} --duration {seconds}s"))?;
    drop(redis);
    let (files, manifest) = (bench.scaled(8640.0), crate::project_root().join("Cargo.toml"));
    let repeat =
        format!("cargo run -q --release --manifest-path '{}' -p prof-model --example repeat", manifest.display());
    bench.run(&format!("{repeat} prof.data day {files}"))?;
    let size = bench.output("du --summarize --apparent-size --block-size=MB day | cut -f 1")?;
    let rounds = bench.alternate([&|| bench.run("\"$PROF\" report day"), &|| bench.run("\"$PROF\" flame day")]);
    let lines = ["report", "flame"].iter().zip(rounds).flat_map(|(command, rounds)| {
        let work = format!("`{command}` of {files} intervals with 1,980 samples of redis-server each, {size}");
        [
            Line::within(&work, Unit::Seconds, rounds.median(|cost| cost.wall), 10.0),
            Line::alone("The same: CPU", Unit::Seconds, rounds.median(|cost| cost.cpu)),
            Line::within("The same: resident memory", Unit::Bytes, rounds.median(|cost| cost.resident), 500e6),
        ]
    });
    Ok(lines.collect())
}
