//! The rows of `--heap`. memleak needs the kernel's headers, or others named by `BCC_KERNEL_SOURCE`, and debugfs.

use super::harness::{Bench, Rounds};
use super::table::{Line, Target, Unit};

pub(super) fn slowdown(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    bench.compile("allocations", include_str!("allocations.c"))?;
    let rounds = bench.scaled(500e3);
    let run = |script: &str| bench.run(script).and_then(|_| bench.sum_in("took"));
    let launched = |profiler: &str| run(&format!("touch go; {profiler} sh -c './allocations {rounds} > took' 2> said"));
    // memleak does not say when its probes are set, but its first report comes after that.
    let with_memleak = format!(
        "rm -f go said; ./allocations {rounds} > took & target=$!; trap 'kill $target $! || true; wait' EXIT; \
         PYTHONUNBUFFERED=1 memleak-bpfcc -p $target 1 > said & \
         until grep -q outstanding said; do kill -0 $!; sleep 0.2; done; touch go; wait $target"
    );
    let with_heaptrack = format!("touch go; heaptrack -o tracked ./allocations {rounds} | grep '^[0-9]' > took");
    let stated = || {
        bench.run(r"sed -n 's/.*target about \([0-9.]*\) s.*/\1/p' said > stated")?;
        Ok(bench.sum_in("stated")? / rounds)
    };
    let [prof, stated, memleak, heaptrack, alone] = bench.alternate([
        &|| launched("\"$PROF\" record --heap --"),
        &|| launched("\"$PROF\" record --heap --").and_then(|_| stated()),
        &|| run(&with_memleak),
        &|| run(&with_heaptrack),
        &|| launched(""),
    ]);
    let line = |work, (name, peer): (_, &Rounds<f64>), target| {
        Line::beside(work, Unit::Seconds, prof.median(|&time| time), (name, peer.median(|&time| time)), target)
    };
    Ok(vec![
        line("`--heap`: the target's CPU time for a `malloc` and a `free`", ("memleak", &memleak), Target::AtMost(1.0)),
        line("The same", ("as prof states it", &stated), Target::AtMost(1.5)),
        line("The same", ("heaptrack", &heaptrack), Target::None),
        line("The same", ("alone", &alone), Target::None),
    ])
}
