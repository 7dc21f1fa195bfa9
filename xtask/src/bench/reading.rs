//! The rows that read text.

use std::fs::File;
use std::io::{BufWriter, Write};

use super::generate::{Stacks, function_names};
use super::growth::LINEAR;
use super::harness::{Bench, Cost};
use super::recording::loaded_redis;
use super::table::{Line, Target, Unit};
use crate::stacks::compile_regex_syntax;

pub(super) fn fold(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let size = bench.scaled(200e6);
    let redis = loaded_redis()?;
    // Real samples, none of them repeated, since repeats would flatter a reader that remembers lines.
    bench.run(&format!(
        "touch recorded
         while [ $(stat -c %s recorded) -lt {size} ]; do
             perf record -N -q -e cpu-clock -F 10000 -g -p {} -- sleep {}
             perf script >> recorded
             test -s recorded
         done
         cut() {{ awk -v size=$1 '{{ print; sum += length + 1 }} sum >= size && !NF {{ exit }}' recorded; }}
         cut {size} > large; cut {} > small",
        redis.pid(),
        bench.scaled(10.0),
        size / 10.0
    ))?;
    drop(redis);
    let work = format!("Fold {} MB of `perf script` text", size / 1e6);
    let mut lines = compare(bench, &work, "fold", "inferno-collapse-perf", 0.2);
    bench.run(&format!(
        "perf record -N -q -e cpu-clock -F 999 --call-graph dwarf,65528 -m 16M -- {} -Copt-level=1
         perf script --no-inline > small; for _ in $(seq 10); do cat small; done > large",
        compile_regex_syntax()?
    ))?;
    let work =
        format!("Fold the text of a DWARF recording of rustc, ten times over: {:.0} MB", bench.size("large")? / 1e6);
    lines.extend(compare(bench, &work, "fold", "inferno-collapse-perf", 0.2));
    Ok(lines)
}

pub(super) fn draw(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    let size = bench.scaled(60e6);
    let names = function_names();
    for (file, size) in [("large", size), ("small", size / 10.0)] {
        let mut output = BufWriter::new(File::create(bench.path(file))?);
        let mut written = 0;
        for (index, stack) in Stacks::default().enumerate() {
            let line = format!("{} {}\n", stack.map(|function| names[function].as_str()).join(";"), 1 + index % 7);
            output.write_all(line.as_bytes())?;
            written += line.len();
            if written as f64 >= size {
                break;
            }
        }
        output.flush()?;
        // Every tool that folds writes its lines in order.
        bench.run(&format!("sort -o {file} {file}"))?;
    }
    let work = format!("Draw an SVG from {} MB of generated folded text", size / 1e6);
    let mut lines = compare(bench, &work, "flame", "inferno-flamegraph", 0.25);
    let stacks = bench.scaled(35_000.0);
    bench.run(&format!(
        "\"$PROF\" record -q --no-flame -F 9999 --call-graph full -- {} -O
         \"$PROF\" fold prof.data > all; shuf -n {stacks} --random-source all all | sort > large
         awk 'NR % 10 == 0' large > small",
        compile_regex_syntax()?
    ))?;
    let work = format!("Draw an SVG from {} whole stacks of rustc", bench.output("wc -l < large")?);
    lines.extend(compare(bench, &work, "flame", "inferno-flamegraph", 0.25));
    Ok(lines)
}

/// Runs a subcommand and its peer on the file `large`, and the subcommand on `small`.
fn compare(bench: &Bench, work: &str, subcommand: &str, peer: &str, most: f64) -> Vec<Line> {
    let prof = |input| bench.run(&format!("\"$PROF\" {subcommand} {input} > output"));
    let [large, peer, small] =
        bench.alternate([&|| prof("large"), &|| bench.run(&format!("{peer} large > output")), &|| prof("small")]);
    let (wall, resident) = (|cost: &Cost| cost.wall, |cost: &Cost| cost.resident);
    let memory = ("a tenth", small.median(resident));
    vec![
        Line::beside(work, Unit::Seconds, large.median(wall), ("inferno", peer.median(wall)), Target::AtMost(most)),
        Line::beside("The same", Unit::Seconds, large.median(wall), ("a tenth", small.median(wall)), LINEAR),
        Line::beside("The same: resident memory", Unit::Bytes, large.median(resident), memory, Target::None),
    ]
}
