//! The bar that a terminal shows once a read has taken a second.

use std::fs::File;
use std::io::Seek;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::status_line;

const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(200);
const WIDTH: usize = 30;

/// The readers count, and a thread of its own draws.
#[derive(Default)]
pub(super) struct Progress {
    inputs: AtomicUsize,
    done: AtomicUsize,
    /// The latest to be opened. It shares its offset with the reader's.
    file: Mutex<Option<File>>,
}

impl Progress {
    /// Shows how far `read` has come, and leaves no trace.
    pub(super) fn during<T>(is_wanted: bool, read: impl FnOnce(&Self) -> T) -> T {
        let (progress, start, (is_reading, reading)) = (&Self::default(), Instant::now(), channel::<()>());
        let show = move || {
            let mut pause = PATIENCE;
            while reading.recv_timeout(std::mem::replace(&mut pause, TICK)) == Err(RecvTimeoutError::Timeout) {
                status_line::draw(&progress.line(start.elapsed()));
            }
            status_line::erase();
        };
        std::thread::scope(|scope| {
            let _is_reading = is_reading;
            if is_wanted && status_line::is_possible() {
                // The read matters, and the bar does not.
                let _ = std::thread::Builder::new().spawn_scoped(scope, show);
            }
            read(progress)
        })
    }

    /// This many more are yet to be read.
    pub(super) fn expect_more(&self, inputs: usize) {
        self.inputs.store(self.done.load(Ordering::Relaxed) + inputs, Ordering::Relaxed);
    }

    pub(super) fn begin(&self, file: &File) {
        // A second handle would keep a pipe open.
        let is_regular = file.metadata().is_ok_and(|facts| facts.is_file());
        *self.file.lock().unwrap_or_else(PoisonError::into_inner) = file.try_clone().ok().filter(|_| is_regular);
    }

    pub(super) fn end(&self) {
        self.file.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.done.fetch_add(1, Ordering::Relaxed);
    }

    /// A pipe has none, nor a file that is mapped, or that was read whole and is still being decoded.
    fn share_of_file(&self) -> Option<f64> {
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut file = file.as_ref()?;
        let (offset, size) = (file.stream_position().ok()?, file.metadata().ok()?.len());
        (0 < offset && offset < size).then(|| offset as f64 / size as f64)
    }

    fn line(&self, elapsed: Duration) -> String {
        let (inputs, done) = (self.inputs.load(Ordering::Relaxed), self.done.load(Ordering::Relaxed));
        let seconds = elapsed.as_secs();
        let Some(of_file) = self.share_of_file().or((inputs > 1).then_some(0.0)).filter(|_| done < inputs) else {
            let at = (elapsed.as_millis() / TICK.as_millis()) as usize % (WIDTH - 2);
            return format!("Reading [{:WIDTH$}] {seconds} s", " ".repeat(at) + "===");
        };
        let share = (done as f64 + of_file) / inputs as f64;
        let bar = "=".repeat((share * WIDTH as f64) as usize);
        let files = if inputs > 1 { format!(", {done} of {inputs} files") } else { String::new() };
        format!("Reading [{bar:WIDTH$}] {}%{files}, {seconds} s", (100.0 * share) as u32)
    }
}
