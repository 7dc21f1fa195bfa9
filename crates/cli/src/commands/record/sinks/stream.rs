//! A recording that goes to a pipe or a device. A thread of its own writes it, so a slow reader holds up nothing else.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use prof_model::Profile;
use prof_model::file::Writer;

use super::{Ending, Sink, rescue};
use crate::messages;

/// Progress is seen in steps of this many bytes.
const PIECE: usize = 4096;
/// How long the reader may take nothing once a signal has come, and once `--duration` is over.
const PATIENCE_AFTER_SIGNAL: Duration = Duration::from_secs(1);
const PATIENCE_AFTER_DURATION: Duration = Duration::from_secs(10);

pub(super) struct Stream {
    path: PathBuf,
    ending: Arc<Ending>,
    has_duration: bool,
    /// With the outcome of each piece, from the thread.
    open: Option<(Writer<Pieces>, Receiver<io::Result<()>>)>,
    failure: Option<io::Error>,
    last_progress: Instant,
    unkept: f64,
}

impl Stream {
    pub(super) fn new(path: PathBuf, ending: Arc<Ending>, has_duration: bool) -> Self {
        Self { path, ending, has_duration, open: None, failure: None, last_progress: Instant::now(), unkept: 0.0 }
    }

    fn append(&mut self, profile: &Profile) -> io::Result<()> {
        let (mut writer, outcomes) = self.open.take().map_or_else(|| start(self.path.clone()), Ok)?;
        writer.append(profile)?;
        for outcome in outcomes.try_iter() {
            self.last_progress = outcome.map(|()| Instant::now())?;
        }
        self.open = Some((writer, outcomes));
        Ok(())
    }

    fn finish(&mut self, profile: &Profile) -> io::Result<()> {
        let (writer, outcomes) = self.open.take().map_or_else(|| start(self.path.clone()), Ok)?;
        drop(writer.finish(profile)?);
        let mut has_told = false;
        loop {
            match outcomes.recv_timeout(PATIENCE_AFTER_SIGNAL / 4) {
                Ok(outcome) => self.last_progress = outcome.map(|()| Instant::now())?,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(RecvTimeoutError::Timeout) if self.last_progress.elapsed() < PATIENCE_AFTER_SIGNAL => {}
                Err(RecvTimeoutError::Timeout) => {
                    let is_overdue = self.has_duration && self.last_progress.elapsed() > PATIENCE_AFTER_DURATION;
                    if is_overdue || self.ending.was_signalled.load(Ordering::SeqCst) {
                        return Err(io::Error::other("nobody reads it"));
                    } else if !std::mem::replace(&mut has_told, true) {
                        messages::note(format_args!("waiting for {} to be read; Ctrl-C gives up", self.name()));
                    }
                }
            }
        }
    }

    fn name(&self) -> impl std::fmt::Display {
        if self.path == Path::new("-") { Path::new("stdout") } else { &self.path }.display()
    }

    fn explain(&self, error: &io::Error) -> anyhow::Error {
        let cause =
            if error.kind() == io::ErrorKind::BrokenPipe { "its reader has left".into() } else { error.to_string() };
        anyhow::anyhow!("cannot write {}: {cause}", self.name())
    }
}

impl Sink for Stream {
    fn grow(&mut self, profile: &Profile) {
        if self.failure.is_none()
            && let Err(error) = self.append(profile)
        {
            messages::warning(self.explain(&error));
            self.failure = Some(error);
        }
    }

    fn complete(&mut self, profile: &Profile) -> anyhow::Result<()> {
        let outcome = self.failure.take().map_or_else(|| self.finish(profile), Err);
        let Err(error) = outcome else { return Ok(()) };
        let (error, unkept) = rescue(self.explain(&error), profile);
        self.unkept = unkept;
        Err(error)
    }

    fn unkept(&self) -> f64 {
        self.unkept
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn is_gone(&self) -> bool {
        self.failure.is_some()
    }
}

fn start(path: PathBuf) -> io::Result<(Writer<Pieces>, Receiver<io::Result<()>>)> {
    let ((pieces, received), (report, outcomes)) = (channel::<Vec<u8>>(), channel());
    let write_all = move || {
        let write = || {
            let is_stdout = path == Path::new("-");
            let mut file: File = match is_stdout {
                true => io::stdout().as_fd().try_clone_to_owned()?.into(),
                false => File::options().write(true).open(&path)?,
            };
            received.iter().try_for_each(|piece| file.write_all(&piece).map(|()| drop(report.send(Ok(())))))
        };
        if let Err(error) = write() {
            let _ = report.send(Err(error));
        }
    };
    std::thread::Builder::new().name("prof-output".to_owned()).spawn(write_all)?;
    Ok((Writer::new(Pieces(pieces))?, outcomes))
}

/// It needs no bound: the same profile is in memory anyway, and far larger.
struct Pieces(Sender<Vec<u8>>);

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(PIECE)];
        // If the thread has ended, it has reported why.
        let _ = self.0.send(piece.to_vec());
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
