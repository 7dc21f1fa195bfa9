//! Keeps a recorder's profile flowing to its file, its folder and its server.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use prof_model::Profile;
use prof_record::Recorder;

use super::folder::Folder;
use super::growing::GrowingFile;
use super::summary::{Progress, Totals};
use crate::{advice, messages};
use prof_push::Pusher;

/// Samples arrive at least four times a second, so this appends at least once a second.
const APPEND_AFTER: Duration = Duration::from_millis(740);

pub(super) enum Destination {
    File(PathBuf),
    Folder(Folder),
    /// Only the server gets the intervals.
    Nowhere,
}

pub(super) struct Session {
    pub recorder: Recorder,
    pub destination: Destination,
    pub interval: Option<Duration>,
    pub pusher: Option<Pusher>,
    pub progress: Progress,
}

pub(super) struct Ended {
    /// Of the last interval.
    pub profile: Profile,
    pub saved: anyhow::Result<()>,
    pub totals: Totals,
    pub is_only_interval: bool,
}

impl Session {
    /// Runs until sampling stops, and calls `on_stop` before it waits for the last names.
    pub(super) fn run(&mut self, on_stop: impl FnOnce()) -> Ended {
        let (mut totals, mut file, mut last_append) = (Totals::default(), self.next_file(), Instant::now());
        let interval = self.interval.map(|interval| u64::try_from(interval.as_nanos()).unwrap_or(u64::MAX));
        let first_start = self.span().0;
        let mut is_only_interval = true;
        self.progress.show(totals);
        while self.recorder.advance() {
            // Counting from the very start keeps late rounds from adding up.
            let (start, end) = self.span();
            if interval.is_some_and(|interval| (end - first_start) / interval > (start - first_start) / interval) {
                let (profile, saved) = self.close(file.as_mut());
                saved.unwrap_or_else(|error| messages::warning(format_args!("{error:#}")));
                if std::mem::take(&mut is_only_interval) {
                    self.warn_of_faults(&profile);
                }
                (totals, file, last_append) = (totals.plus(&profile), self.next_file(), Instant::now());
                drop(profile);
                return_free_memory();
            } else if last_append.elapsed() >= APPEND_AFTER {
                last_append = Instant::now();
                self.recorder.await_names();
                file.iter_mut().for_each(|file| file.append(self.recorder.profile()));
                self.progress.show(totals.plus(self.recorder.profile()));
            }
        }
        on_stop();
        // A second Ctrl-C may not wait for the names.
        file.iter_mut().for_each(|file| file.append(self.recorder.profile()));
        self.progress.draw("Naming the last frames");
        let (profile, saved) = self.close(file.as_mut());
        self.progress.erase();
        Ended { totals: totals.plus(&profile), profile, saved, is_only_interval }
    }

    /// Whoever starts a continuous recording should learn of broken stacks now, not during the incident.
    fn warn_of_faults(&self, first: &Profile) {
        let findings = advice::verdict(first).findings.into_iter().filter(|_| !first.samples.is_empty());
        for finding in findings.filter(|finding| !self.recorder.notices().contains(&finding.problem)) {
            self.progress.erase();
            messages::warning(format!("{} {}", finding.problem, finding.fix.unwrap_or_default()).trim_end());
        }
    }

    fn span(&self) -> (u64, u64) {
        self.recorder.profile().span().map_or((0, 0), |span| (span.start, span.end))
    }

    fn next_file(&self) -> Option<GrowingFile> {
        let path = match &self.destination {
            Destination::File(path) => path.clone(),
            Destination::Folder(folder) => {
                if let Err(error) = folder.delete_expired() {
                    messages::warning(format_args!("cannot delete expired recordings: {error}"));
                }
                folder.file_starting_at(self.span().0)
            }
            Destination::Nowhere => return None,
        };
        let mut file = GrowingFile::create(path);
        file.append(self.recorder.profile());
        Some(file)
    }

    fn close(&mut self, file: Option<&mut GrowingFile>) -> (Profile, anyhow::Result<()>) {
        let profile = self.recorder.cut();
        let saved = file.map_or(Ok(()), |file| file.finish(&profile));
        self.pusher.iter_mut().for_each(|pusher| pusher.send(&profile));
        (profile, saved)
    }
}

/// glibc keeps what was freed, so one large debug file would otherwise count against a recorder for ever.
fn return_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
