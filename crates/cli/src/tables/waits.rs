//! Elapsed time: how much of it threads ran, and where they waited.

use prof_flame::Amount;
use prof_flame::report::{Place, Waiting};

use super::grid::{Cell, Column, Grid};
use super::{QUIET, Whole};

/// `rows` is the most for the places that wait, for the sleepers and for those that run. No part is empty.
pub(crate) fn waiting(all: &Waiting, rows: [usize; 3], width: usize) -> Vec<String> {
    let time = |time: f64| Amount(time, "ns").to_string();
    let awake = all.running + all.blocked + all.preempted + all.unknown;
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
    let parts = [
        (awake > 0.0).then(|| {
            under(format!("Thread time: {}.", states.join(", ")), table(&all.places, rows[0], awake, "Function"))
        }),
        (all.asleep > 0.0).then(|| {
            under(
                format!("{sleepers}, for {} in all.", time(all.asleep)),
                table(&all.places_asleep, rows[1], all.asleep, "Function"),
            )
        }),
        (all.running >= awake / 100.0).then(|| table(&all.places_running, rows[2], awake, "Running in")),
    ];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect()
}

pub(crate) fn places(places: &[Place], total: f64, heading: &str, width: usize) -> String {
    let whole = Whole { total, unit: "ns" };
    let mut grid = Grid::new([
        Column::number("Share"),
        Column::number("Time"),
        Column::text("").optional(),
        Column::number("Threads").optional(),
        Column::text("Waits for").at_most(20),
        Column::text("Woken by").at_most(40),
        Column::text(heading),
    ]);
    for place in places {
        grid.push([
            whole.percent(place.time),
            whole.amount(place.time),
            whole.bar(place.time, place.time),
            Cell::new(place.threads.to_string(), QUIET),
            Cell::plain(&place.waits_for),
            Cell::plain(place.waker.as_deref().unwrap_or_default()),
            Cell::plain(&place.function),
        ]);
    }
    grid.fit(width)
}
