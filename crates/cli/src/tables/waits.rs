//! Elapsed time: how much of it threads ran, and where they waited.

use prof_flame::Amount;
use prof_flame::report::{FileWaits, LongWait, Place, RareWaits, Waiting};

use super::grid::{Cell, Column, Grid};
use super::lengths::{self, Clock, length};
use super::{QUIET, WARM, Whole};

/// The rows of rare waits, and of files.
const FEW_IN_SUMMARY: usize = 3;
const FEW_IN_REPORT: usize = 10;
const NO_LENGTHS: &str =
    "Waits were recorded without their lengths, as an earlier prof did. Record again to have them.";

/// `rows` is the most for the places that wait, for the sleepers and for those that run. No part is empty.
pub(crate) fn waiting(all: &Waiting, rows: [usize; 3], width: usize) -> Vec<String> {
    let time = |time: f64| Amount(time, "ns").to_string();
    let awake = all.awake();
    let states = [(all.running, "running"), (all.blocked, "blocked"), (all.preempted, "waiting for a CPU")];
    let states = states.into_iter().chain((all.unknown > 0.0).then_some((all.unknown, "unknown")));
    let states: Vec<String> =
        states.map(|(part, state)| format!("{} {state} ({:.0}%)", time(part), 100.0 * part / awake)).collect();
    let sleepers = match (all.threads_asleep, awake > 0.0) {
        (1, false) => "The thread slept throughout".to_owned(),
        (_, false) => "Every thread slept throughout".to_owned(),
        (1, true) => "Apart from that, 1 thread slept throughout".to_owned(),
        (many, true) => format!("Apart from that, {} slept throughout", Amount(many as f64, "threads")),
    };
    let table =
        |list: &[Place], rows: usize, total, heading| places(&list[..rows.min(list.len())], total, heading, width);
    let under =
        |heading: String, table: String| (super::heading(&heading, width) + "\n" + &table).trim_end().to_owned();
    let few = if rows[0] == usize::MAX { FEW_IN_REPORT } else { FEW_IN_SUMMARY };
    let notable = all.files.iter().take(few).take_while(|file| file.time as f64 >= awake / 100.0);
    let notable_files = &all.files[..notable.count()];
    let parts = [
        (awake > 0.0).then(|| {
            under(format!("Thread time: {}.", states.join(", ")), table(&all.places, rows[0], awake, "Function"))
        }),
        (!all.rare.is_empty()).then(|| rare(&all.rare, few, width)),
        (!notable_files.is_empty()).then(|| files(notable_files, all.whole_of_files(), width)),
        (all.asleep > 0.0).then(|| {
            under(
                format!("{sleepers}, for {} in all.", time(all.asleep)),
                table(&all.places_asleep, rows[1], all.asleep, "Function"),
            )
        }),
        (all.running >= awake / 100.0).then(|| table(&all.places_running, rows[2], awake, "Running in")),
        (all.unmeasured > 0.0).then(|| super::remark(NO_LENGTHS, width)),
    ];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect()
}

pub(crate) fn places(places: &[Place], total: f64, heading: &str, width: usize) -> String {
    let whole = Whole { total, unit: "ns" };
    let mut grid = Grid::new([
        Column::number("Share"),
        Column::number("Time"),
        Column::text("").optional(),
        Column::number("Waits"),
        Column::number("Median"),
        Column::number("p99").optional(),
        Column::number("Max"),
        Column::number("Threads").optional(),
        Column::text("Waits for").at_most(20),
        Column::text("Woken by").at_most(40),
        Column::text(heading),
    ]);
    for place in places {
        let [count, median, p99, max] = lengths::cells(place.lengths.as_ref());
        grid.push([
            whole.percent(place.time),
            whole.amount(place.time),
            whole.bar(place.time, place.time),
            count,
            median,
            p99,
            max,
            Cell::new(place.threads.to_string(), QUIET),
            Cell::plain(&place.waits_for),
            Cell::plain(place.waker.as_deref().unwrap_or_default()),
            Cell::plain(place.under.iter().fold(place.function.clone(), |name, caller| format!("{caller} > {name}"))),
        ]);
    }
    grid.fit(width)
}

fn rare(places: &[RareWaits], rows: usize, width: usize) -> String {
    let mut grid = Grid::new([
        Column::number("Waits"),
        Column::number("Shortest"),
        Column::number("Longest"),
        Column::text("Waits for").at_most(20),
        Column::text("Function"),
    ]);
    for place in places.iter().take(rows) {
        grid.push([
            Cell::plain(lengths::count(place.count)),
            Cell::plain(length(place.shortest)),
            Cell::new(length(place.longest), WARM),
            Cell::plain(&place.waits_for),
            Cell::plain(&place.function),
        ]);
    }
    let milliseconds = places.first().map_or(0, |place| place.shortest.saturating_sub(1) / 1_000_000);
    let heading = format!("Rare long waits; prof report --longer-than {milliseconds}ms says when they were.");
    super::heading(&heading, width) + "\n" + &grid.fit(width)
}

pub(crate) fn longest_waits(waits: &[LongWait], clock: &Clock, width: usize) -> String {
    let mut grid = Grid::new([
        Column::number("Longest"),
        Column::text("Began"),
        Column::text("Thread").at_most(26),
        Column::text("Waits for").at_most(20),
        Column::text("File or peer").at_most(32).optional(),
        Column::text("Function"),
    ]);
    for wait in waits {
        grid.push([
            Cell::new(length(wait.length), WARM),
            Cell::plain(clock.show(wait.start)),
            Cell::plain(lengths::thread(&wait.thread, wait.tid)),
            Cell::plain(&wait.waits_for),
            Cell::plain(wait.file.as_deref().unwrap_or_default()),
            Cell::plain(&wait.function),
        ]);
    }
    grid.fit(width)
}

pub(crate) fn files(files: &[FileWaits], total: f64, width: usize) -> String {
    let whole = Whole { total, unit: "ns" };
    let mut grid = Grid::new([
        Column::number("Share"),
        Column::number("Time"),
        Column::number("Waits"),
        Column::number("Median"),
        Column::number("p99").optional(),
        Column::number("Max"),
        Column::text("Mostly in").at_most(28).optional(),
        Column::text("Waits for").at_most(20).optional(),
        Column::text("File or peer"),
    ]);
    for file in files {
        let [count, median, p99, max] = lengths::cells(Some(&file.lengths));
        grid.push([
            whole.percent(file.time as f64),
            whole.amount(file.time as f64),
            count,
            median,
            p99,
            max,
            Cell::plain(&file.function),
            Cell::plain(&file.waits_for),
            Cell::plain(&file.file),
        ]);
    }
    grid.fit(width)
}
