//! The row of the HTML page.

use std::fs::File;
use std::io::{BufWriter, Write};

use serde_json::Value;

use super::generate::{Stacks, function_names};
use super::harness::Bench;
use super::table::{Line, Target, Unit};

const TWO_FRAMES: f64 = 2.0 / 60.0;

pub(super) fn scale(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let stacks = bench.scaled(200_000.0) as usize;
    write_samples(bench, stacks, 2)?;
    let folded: f64 = bench.output("\"$PROF\" flame samples -o page.html; \"$PROF\" fold samples | wc -c")?.parse()?;
    let script = crate::project_root().join("xtask/src/bench/viewer.js");
    bench.run("echo 'main 1' | \"$PROF\" flame -o least.html")?;
    let open =
        |page| Ok(serde_json::from_str::<Value>(&bench.output(&format!("node '{}' {page}", script.display()))?)?);
    let rounds = bench.alternate([&|| open("page.html"), &|| open("least.html")]);
    let seconds = |page: usize, key| rounds[page].median(|times| times[key].as_f64().unwrap_or(f64::NAN) / 1e3);
    let work = format!("HTML page of {} samples over {stacks} generated stacks of depth 60: size", 2 * stacks);
    Ok(vec![
        Line::beside(
            &work,
            Unit::Bytes,
            Ok(bench.size("page.html")?.into()),
            ("folded text", Ok(folded.into())),
            Target::Below(0.1),
        ),
        Line::within("The same: from opening it to the graph", Unit::Seconds, seconds(0, "paint"), 0.5),
        Line::alone("The same, for a page of one sample", Unit::Seconds, seconds(1, "paint")),
        Line::within("The large page: a zoom", Unit::Seconds, seconds(0, "zoom"), TWO_FRAMES),
    ])
}

/// As `perf script` text, so that the page has its timeline. Each stack has so many samples, far apart.
pub(super) fn write_samples(bench: &Bench, stacks: usize, each: usize) -> anyhow::Result<()> {
    let frames: Vec<String> = function_names().iter().map(|name| format!("\t1 {name} (/app)\n")).collect();
    let mut output = BufWriter::new(File::create(bench.path("samples"))?);
    for (index, stack) in Stacks::default().take(stacks).enumerate() {
        let text: String = stack.iter().rev().map(|&function| frames[function].as_str()).collect();
        for place in (0..each).map(|turn| turn * stacks + if turn == 0 { index } else { index * 7919 % stacks }) {
            writeln!(output, "app 1/{} {:.6}: 1000000 cpu-clock:\n{text}", 1 + place % 8, place as f64 * 150e-6)?;
        }
    }
    Ok(output.flush()?)
}
