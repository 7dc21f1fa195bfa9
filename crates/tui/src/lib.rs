//! The screen of `prof top` and `prof view`. It serves the `prof` binary, and promises nothing to other programs.
//!
//! | Module | Job |
//! |---|---|
//! | `data` | What is shown: the samples, and a snapshot of those that are selected |
//! | `app` | Where the user is, and what each key and click does. It touches no terminal |
//! | `screen` | Draws an app into a buffer |
//! | `terminal` | Takes the terminal over, gives it back, and runs the loop |
//!
//! Whatever takes time in proportion to the samples is a job on another thread, so a key never waits for it.

#![forbid(unsafe_code)]

mod app;
mod data;
mod screen;
mod terminal;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use prof_flame::select::Filter;
use prof_flame::{Verdict, Weight};
use prof_model::Profile;

pub use data::size_of_part;
pub use terminal::{Feed, Viewer};

/// How far back the samples of a live source are kept.
pub const HISTORY: Duration = Duration::from_secs(300);

/// What the viewer asks of the program around it. An error is a message for the user.
pub trait Host: Send + Sync {
    /// The samples that pass the filter, which may be none, and their verdict.
    fn select(&self, profile: Profile, filter: &Filter) -> (Profile, Verdict);

    /// Returns a sentence that says where it went.
    fn save(&self, selection: &Selection) -> Result<String, String>;

    /// The function's lines, with their shares.
    fn annotate(&self, selection: &Selection, function: &str, width: usize) -> Result<String, String>;

    /// A moment of a profile that has dates, as the time of day.
    fn time_of_day(&self, unix_nanoseconds: u64) -> String;

    fn has_command(&self) -> bool {
        false
    }

    /// The latest output of the command that is sampled.
    fn output(&self) -> String {
        String::new()
    }
}

#[derive(Clone)]
pub struct Selection {
    pub profile: Arc<Profile>,
    pub weight: Weight,
    pub verdict: Verdict,
}

pub enum Source {
    Recorded(Selection),
    /// The samples come through a [`Feed`], and those of the last `window` are shown.
    Live {
        window: Duration,
    },
}

pub struct Settings {
    pub title: String,
    pub source: Source,
    pub has_colors: bool,
}
