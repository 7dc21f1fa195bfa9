//! How far a profile can be trusted.

mod culprits;
mod findings;
mod interpreters;
mod tally;

use prof_model::{Language, ModuleId, Notice, Profile, Walk};
use serde::Serialize;

use tally::Tally;

/// A fault below this percentage is part of any profile, and is not worth a reader's time.
const NOTABLE_PERCENT: f64 = 3.0;

/// Of a finding that has no share.
const UNKNOWN_GRAVITY: u8 = 20;

/// Judge a profile as it was read: once frames are hidden or merged, the faults no longer show.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// One line with the figures.
    pub summary: String,
    /// Empty for a healthy profile.
    pub findings: Vec<Finding>,
    shares: Shares,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// A sentence.
    pub problem: String,
    /// A sentence, if there is something to do. [`Verdict::of`] leaves it to the program, which knows its own flags.
    pub fix: Option<String>,
    /// What the fix depends on.
    #[serde(skip)]
    pub cause: Cause,
    /// About how many percent of the profile it puts in doubt.
    #[serde(skip)]
    pub gravity: u8,
}

/// What a finding is about. A module is the one most to blame, in the profile that was judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// There are no samples, since all were lost.
    AllLost,
    /// There are none, since the CPUs were idle.
    Idle,
    /// There are none, since the recording was too short for its frequency.
    TooShort,
    /// There are none, since no thread ran for a whole period.
    NothingRan,
    /// There are none, since the event was too rare.
    TooFewEvents,
    FewSamples,
    BrokenWalk {
        walk: Walk,
        module: Option<ModuleId>,
    },
    Unnamed {
        module: Option<ModuleId>,
    },
    DamagedDebugInfo {
        module: ModuleId,
    },
    /// Stacks lack the functions of an interpreted language, which another walk would have.
    Interpreted(Language),
    /// They lack them because prof cannot read this build of the interpreter.
    UnsupportedInterpreter(Language),
    Lost,
    /// The samples of some time were taken, and could not be written.
    Gap,
    Throttled,
    /// [`Verdict::of`] gives none of these: the program has the words for a run's notices.
    Notice(Notice),
    /// Only its words say.
    Other,
}

impl Finding {
    /// One without a fix.
    pub fn new(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: None, cause: Cause::Other, gravity: UNKNOWN_GRAVITY }
    }

    pub fn is_among(&self, notices: &[Notice]) -> bool {
        matches!(&self.cause, Cause::Notice(notice) if notices.contains(notice))
    }

    fn affecting(self, percent: f64) -> Self {
        Self { gravity: percent as u8, ..self }
    }
}

/// Percentages. Those of stacks are absent when another tool walked them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
struct Shares {
    whole_stacks: Option<f64>,
    cut_by_dump_size: Option<f64>,
    cut_by_max_stack: Option<f64>,
    missing_frame_pointers: Option<f64>,
    broken_otherwise: Option<f64>,
    unnamed_frames: f64,
    unnamed_leaves: f64,
    lost_samples: f64,
}

impl Verdict {
    pub fn of(profile: &Profile) -> Self {
        let tally = Tally::of(profile);
        let shares = Shares {
            whole_stacks: tally.walk_percent(&[Walk::Whole]),
            cut_by_dump_size: tally.walk_percent(&[Walk::CutByDump]),
            cut_by_max_stack: tally.walk_percent(&[Walk::CutByMaxStack]),
            missing_frame_pointers: tally.walk_percent(&[Walk::NoFramePointer, Walk::FramePointerOverwritten]),
            broken_otherwise: tally.walk_percent(&[
                Walk::NoUnwindInfo,
                Walk::NoUserState,
                Walk::ThirtyTwoBit,
                Walk::Lost,
                Walk::CutByAbsentPage,
                Walk::TooFewRegisters,
                Walk::NotCopied,
            ]),
            unnamed_frames: percent(tally.unnamed.values().sum(), tally.frames),
            unnamed_leaves: percent(tally.unnamed_leaves.values().sum(), tally.leaves),
            lost_samples: percent(tally.lost, tally.lost + tally.samples + tally.idle),
        };
        let summary = if profile.samples.is_empty() { "No samples.".to_owned() } else { summary(&shares) };
        Self { summary, findings: findings::findings(profile, &tally), shares }
    }
}

fn summary(shares: &Shares) -> String {
    let named = format!("{} of frames named", percent_text(100.0 - shares.unnamed_frames));
    let Some(whole) = shares.whole_stacks else {
        return format!("{named}; the input does not say whether its stacks are whole.");
    };
    let faults = [
        (shares.cut_by_dump_size, "cut by the dump size"),
        (shares.cut_by_max_stack, "cut by kernel.perf_event_max_stack"),
        (shares.missing_frame_pointers, "broken by missing frame pointers"),
        (shares.broken_otherwise, "incomplete for other reasons"),
    ];
    let faults: Vec<String> = (faults.into_iter())
        .filter_map(|(share, fault)| Some(format!("{} {fault}", percent_text(share.filter(|&share| share >= 1.0)?))))
        .collect();
    let faults = if faults.is_empty() { String::new() } else { format!(" ({})", faults.join(", ")) };
    format!(
        "{} of stacks whole{faults}, {named}, {} of samples lost.",
        percent_text(whole),
        percent_text(shares.lost_samples)
    )
}

fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 && part > 0.0 { 100.0 * part / whole } else { 0.0 }
}

/// Only nothing rounds to 0%, and only everything to 100%.
fn percent_text(percent: f64) -> String {
    match percent {
        ..=0.0 => "0%".to_owned(),
        ..0.1 => "under 0.1%".to_owned(),
        99.999_999.. => "100%".to_owned(),
        _ => format!("{:.1}%", percent.min(99.9)),
    }
}
