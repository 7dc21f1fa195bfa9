//! What ten times the samples, threads, processes or input cost.

use std::fs;

use super::harness::{Bench, Cost};
use super::recording::{DWARF, FULL, WARM_CACHE};
use super::table::{Line, Target, Unit};
use super::viewer::write_samples;

/// Ten times the work may take about ten times as long.
pub(super) const LINEAR: Target = Target::AtMost(11.0);

const PYTHON_THREADS: &str = "import sys, threading, time
def take_turns():
    for _ in range(5):
        sum(range(20000))
        time.sleep(0.2)
for _ in range(int(sys.argv[1])):
    threading.Thread(target=take_turns).start()";

pub(super) fn of_recording(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    bench.compile("busy", include_str!("busy.c"))?;
    bench.compile("crowd", include_str!("crowd.c"))?;
    bench.compile("allocations", include_str!("allocations.c"))?;
    fs::write(bench.path("threads.py"), PYTHON_THREADS)?;
    bench.run(&format!("touch go; {WARM_CACHE}"))?;
    let (dwarf, full, wall) = (format!("-F 4999 {DWARF}"), format!("-F 4999 {FULL}"), format!("--wall {FULL}"));
    let cases: [(&str, f64, &str, &str); 11] = [
        (&dwarf, 2000.0, "million steps", "./busy $N"),
        (&full, 2000.0, "million steps", "./busy $N"),
        (&full, 2000.0, "threads", "./crowd $N 5 100"),
        (&full, 3000.0, "processes", "for n in $(seq $N); do ./busy 0.3; done"),
        (&full, 200e6, "Python additions", "/usr/bin/python3 -c \"sum(range($N))\""),
        (&full, 1000.0, "Python threads", "/usr/bin/python3 threads.py $N"),
        (&full, 300.0, "Python processes", "for n in $(seq $N); do /usr/bin/python3 -c pass; done"),
        (&wall, 2000.0, "threads", "./crowd $N 5 100"),
        ("--wall --wakers", 2000.0, "threads", "./crowd $N 5 100"),
        ("--heap", 500e3, "allocations", "./allocations $N"),
        ("-e syscalls:sys_enter_write", 200e3, "hits", "dd if=/dev/zero of=/dev/null bs=4k count=$N status=none"),
    ];
    let recordings = cases.into_iter().flat_map(|(flags, count, what, script)| {
        tenfold(bench, &format!("`{flags}`"), (count, what), &|count| {
            bench.own_cost(&format!("N={count} \"$PROF\" record {flags}"), script)
        })
    });
    let mut lines: Vec<Line> = recordings.collect();
    lines.extend(tenfold(bench, "`prof stacks`", (2000.0, "threads"), &|count| {
        let dump = "TIMEFORMAT='%U %S'; { time \"$PROF\" stacks -p $! &> said; } 2> times";
        let cost = bench.run(&format!("./crowd {count} 1 60000 & trap 'kill $!' EXIT; sleep 2; {dump}"))?;
        Ok(Cost { cpu: bench.sum_in("times")?, ..cost })
    }));
    Ok(lines)
}

pub(super) fn of_reading(bench: &Bench) -> anyhow::Result<Vec<Line>> {
    const SAMPLES: f64 = 400e3;
    for count in [bench.scaled(SAMPLES), bench.scaled(SAMPLES) / 10.0] {
        write_samples(bench, count as usize / 10, 10)?;
        bench.run(&format!("\"$PROF\" merge samples -o {count}.data; \"$PROF\" export {count}.data -o {count}.pb"))?;
    }
    let cases = [
        ("`prof report --by time`", "report --by time $N.data"),
        ("`prof diff`", "diff $N.data $N.data"),
        ("`prof report` of pprof", "report $N.pb"),
    ];
    let lines = cases.into_iter().flat_map(|(work, command)| {
        tenfold(bench, work, (SAMPLES, "samples"), &|count| bench.run(&format!("N={count}; \"$PROF\" {command}")))
    });
    Ok(lines.collect())
}

fn tenfold(
    bench: &Bench,
    work: &str,
    (count, what): (f64, &str),
    cost: &dyn Fn(f64) -> anyhow::Result<Cost>,
) -> [Line; 2] {
    let count = bench.scaled(count);
    let [more, less] = bench.alternate([&|| cost(count), &|| cost(count / 10.0)]);
    let line = |work: &str, unit, figure: fn(&Cost) -> f64, target| {
        Line::beside(work, unit, more.median(figure), ("a tenth", less.median(figure)), target)
    };
    [
        line(&format!("{work}, {count} {what}: CPU"), Unit::Seconds, |cost| cost.cpu, LINEAR),
        line("The same: resident memory", Unit::Bytes, |cost| cost.resident, Target::None),
    ]
}
