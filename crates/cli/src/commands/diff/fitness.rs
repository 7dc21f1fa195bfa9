//! Whether two sides did the same job and were recorded whole. A run that was cut short passes for a fast one.

use prof_flame::Weight;
use prof_model::{Failure, Profile};

const SIDES: [&str; 2] = ["before", "after"];
const CRASHES: [(i32, &str); 7] = [
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGSYS, "SIGSYS"),
    (libc::SIGTRAP, "SIGTRAP"),
];
/// In points. A smaller difference in what the sides have lost is within any run's noise.
const NOTABLE_LOSS: f64 = 1.0;

/// Why they cannot be compared, if so. `points` is the smallest change that matters.
pub(super) fn obstacle(sides: &[Profile; 2], is_absolute: bool, points: Option<f64>) -> Option<String> {
    failed_runs(sides)
        .or_else(|| missing_amounts(sides, points.unwrap_or(0.0).max(NOTABLE_LOSS)).filter(|_| is_absolute))
}

/// Some programs always end with another status than 0, or are always stopped by a signal.
fn failed_runs(sides: &[Profile; 2]) -> Option<String> {
    let endings = |side: usize| sides[side].runs.iter().map(|run| run.failure);
    let first = endings(0).next().flatten();
    let usual = first.filter(|_| endings(0).chain(endings(1)).all(|ending| ending == first));
    let is_fault = |&(_, failure): &(usize, Failure)| crash(failure).is_some() || Some(failure) != usual;
    let (side, failure) = [1, 0]
        .into_iter()
        .flat_map(|side| endings(side).flatten().map(move |failure| (side, failure)))
        .find(is_fault)?;
    let ending = match (crash(failure), failure) {
        (Some(signal), _) => format!("died of {signal}"),
        (None, Failure::Signal(signal)) => format!("was killed by signal {signal}"),
        (None, Failure::Status(status)) => format!("exited with {status}"),
    };
    let count = endings(side).filter(|&other| other == Some(failure)).count();
    let runs = if count == 1 { "a run".to_owned() } else { format!("{count} runs") };
    Some(format!("the command {ending} in {runs} {}, and may not have done all its work", SIDES[side]))
}

fn crash(failure: Failure) -> Option<&'static str> {
    CRASHES.into_iter().find(|&(signal, _)| failure == Failure::Signal(signal as u8)).map(|(_, name)| name)
}

fn missing_amounts(sides: &[Profile; 2], points: f64) -> Option<String> {
    if let Some(side) = sides.iter().position(|side| side.runs.iter().any(|run| run.unfinished)) {
        return Some(format!("a recording {} is unfinished, so its amounts are too small", SIDES[side]));
    }
    let [before, after] = sides.each_ref().map(|side| {
        // With --wall, the next sample takes the time of a lost one.
        let runs = side.runs.iter().filter(|run| run.is_gap || !side.is_wall_clock());
        let lost = runs.fold(0.0, |sum, run| sum + run.lost as f64);
        100.0 * lost / (lost + Weight::Samples.total(side)).max(1.0)
    });
    ((after - before).abs() > points).then(|| {
        format!("{before:.1}% of the samples before were lost and {after:.1}% after, which alone changes the amounts")
    })
}
