//! Elapsed time: how much of it threads ran, and where they waited.

use prof_flame::Amount;
use prof_flame::report::{FileWaits, LongWait, Place, RareWaits, Rival, Waiting};

use super::grid::{Cell, Column, Grid};
use super::lengths::{self, Clock, length};
use super::{QUIET, WARM, Whole};

/// The most rows of each table in a summary; of rare waits, files and rivals in a report too.
const MOST_ROWS: usize = 10;
const FEW_ROWS: usize = 3;
const NO_LENGTHS: &str =
    "Waits were recorded without their lengths, as an earlier prof did. Record again to have them.";

/// For the places that wait, rivals, rare waits, files, sleepers and the places that run.
type Tables<T> = [T; 6];

/// All places, and what is notable beside them. No part is empty.
pub(crate) fn waiting(all: &Waiting, width: usize) -> Vec<String> {
    parts(all, claims(all, [usize::MAX, MOST_ROWS]).each_ref().map(Vec::len), width)
}

/// Leaves out the least rows until it has `height` lines, with a blank one before each part.
pub(super) fn waiting_within(all: &Waiting, width: usize, height: usize) -> Vec<String> {
    let mut claims = claims(all, [MOST_ROWS, FEW_ROWS]);
    let [.., asleep, running] = &mut claims;
    asleep.truncate(MOST_ROWS / 2);
    running.truncate(FEW_ROWS);
    loop {
        let parts = parts(all, claims.each_ref().map(Vec::len), width);
        let fits = parts.iter().map(|part| part.lines().count() + 1).sum::<usize>() <= height;
        let last = |rows: &[f64]| rows.last().copied().unwrap_or(f64::INFINITY);
        match claims.iter_mut().min_by(|one, other| last(one).total_cmp(&last(other))) {
            Some(least) if !fits && last(least).is_finite() => least.pop(),
            _ => return parts,
        };
    }
}

/// The claim of each row to a place on the screen: its share of the time, or what a first row is deemed to be worth.
fn claims(all: &Waiting, [places, few]: [usize; 2]) -> Tables<Vec<f64>> {
    let awake = all.awake().max(1.0);
    let shares = |list: &[Place]| list.iter().take(places).map(|place| place.time / awake).collect::<Vec<_>>();
    let deemed = |rows: usize, first: f64| (1..=rows).map(|rank| first / (rank * rank * rank) as f64).collect();
    let mut waits = shares(&all.places);
    waits.iter_mut().take(1).for_each(|first| *first = f64::INFINITY);
    // An idle pool hides how far starvation slows the threads that have work.
    let wanted_cpu = (all.running + all.preempted).max(1.0);
    let rivals = all.rivals.iter().take(few).map(|rival| rival.time as f64 / wanted_cpu).filter(|&share| share >= 0.02);
    let files = all.files.iter().take(few).map(|file| file.time as f64 / awake).filter(|&share| share >= 0.01);
    [
        waits,
        rivals.map(|share| share / 2.0).collect(),
        deemed(all.rare.len().min(few), 0.6),
        files.collect(),
        deemed(all.places_asleep.len().min(places), if all.awake() > 0.0 { 0.6 } else { f64::INFINITY }),
        if all.running >= awake / 100.0 { shares(&all.places_running) } else { Vec::new() },
    ]
}

fn parts(all: &Waiting, rows: Tables<usize>, width: usize) -> Vec<String> {
    let [waits, of_rivals, of_rare, of_files, asleep, running] = rows;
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
    let under =
        |heading: String, table: String| (super::heading(&heading, width) + "\n" + &table).trim_end().to_owned();
    let parts = [
        (awake > 0.0).then(|| {
            under(
                format!("Thread time: {}.", states.join(", ")),
                places(&all.places[..waits], awake, "Function", width),
            )
        }),
        Some(rivals(&all.rivals[..of_rivals], awake, width)),
        (of_rare > 0).then(|| rare(&all.rare[..of_rare], width)),
        Some(files(&all.files[..of_files], all.whole_of_files(), width)),
        (all.asleep > 0.0).then(|| {
            under(
                format!("{sleepers}, for {} in all.", time(all.asleep)),
                places(&all.places_asleep[..asleep], all.asleep, "Function", width),
            )
        }),
        Some(places(&all.places_running[..running], awake, "Running in", width)),
        (all.unmeasured > 0.0).then(|| super::remark(NO_LENGTHS, width)),
    ];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect()
}

pub(crate) fn places(places: &[Place], total: f64, heading: &str, width: usize) -> String {
    let whole = Whole { total, unit: "ns" };
    let has_wakers = places.iter().any(|place| place.waker.is_some());
    let unless_woken = |column: Column| if has_wakers { column.optional() } else { column };
    let mut grid = Grid::new([
        Column::number("Share"),
        Column::number("Time"),
        Column::text("").optional(),
        unless_woken(Column::number("Waits")),
        unless_woken(Column::number("Median")),
        Column::number("p99").optional(),
        unless_woken(Column::number("Max")),
        Column::number("Threads").optional(),
        unless_woken(Column::text("Waits for").at_most(20)),
        Column::text("Woken by").at_most((width / 3).min(40)),
        Column::text("Its pid"),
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
            Cell::plain(pids(&place.waker_pids, 1)),
            Cell::plain(place.under.iter().fold(place.function.clone(), |name, caller| format!("{caller} > {name}"))),
        ]);
    }
    grid.fit(width)
}

fn rivals(rivals: &[Rival], total: f64, width: usize) -> String {
    let whole = Whole { total, unit: "ns" };
    let [share, time] = ["Share", "Time"].map(Column::number);
    let mut grid = Grid::new([share, time, Column::text("Waiting for a CPU that went to")]);
    for Rival { process, pids: ids, time } in rivals {
        let name = if ids.is_empty() { process.clone() } else { format!("{process} ({})", pids(ids, FEW_ROWS)) };
        grid.push([whole.percent(*time as f64), whole.amount(*time as f64), Cell::plain(name)]);
    }
    grid.fit(width)
}

fn pids(all: &[u32], most: usize) -> String {
    let shown = Vec::from_iter(all.iter().take(most).map(u32::to_string)).join(", ");
    if all.len() > most { format!("{shown} +{}", all.len() - most) } else { shown }
}

fn rare(places: &[RareWaits], width: usize) -> String {
    let mut grid = Grid::new([
        Column::number("Waits"),
        Column::number("Shortest"),
        Column::number("Longest"),
        Column::text("Waits for").at_most(20),
        Column::text("Mostly for").at_most(32),
        Column::text("Function"),
    ]);
    for place in places {
        grid.push([
            Cell::plain(lengths::count(place.count)),
            Cell::plain(length(place.shortest)),
            Cell::new(length(place.longest), WARM),
            Cell::plain(&place.waits_for),
            Cell::plain(place.file.as_deref().unwrap_or_default()),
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
        Column::text("File, peer or process").at_most(32).optional(),
        Column::text("Function"),
    ]);
    for wait in waits {
        let counterpart = wait.counterpart.as_ref().map(|name| lengths::thread(name, wait.counterpart_pid));
        grid.push([
            Cell::new(length(wait.length), WARM),
            Cell::plain(clock.show(wait.start)),
            Cell::plain(lengths::thread(&wait.thread, wait.tid)),
            Cell::plain(&wait.waits_for),
            Cell::plain(counterpart.or_else(|| wait.file.clone()).unwrap_or_default()),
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
