//! Takes the terminal over, runs the loop, and gives the terminal back however that ends.

use std::io::{self, BufWriter, Write};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

use prof_model::Profile;
use ratatui_core::terminal::Terminal;
use ratatui_crossterm::CrosstermBackend;
use ratatui_crossterm::crossterm::{event, terminal};
use rustix::process::{Signal, getpid, kill_process};

use crate::app::{App, Event, Request};
use crate::data::condense;
use crate::{Host, Settings, screen};

/// The other screen, no cursor, no wrapping, and the mouse's buttons and drags but not its every move.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?1002h\x1b[?1006h";
const LEAVE: &str = "\x1b[?2026l\x1b[?1006l\x1b[?1002l\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";
/// The terminal shows what comes between these at once.
const FRAME: [&str; 2] = ["\x1b[?2026h", "\x1b[?2026l"];
/// While the terminal takes no output, the samples wait in the recorder, which has a bound of its own.
const QUEUED_EVENTS: usize = 16;

static IS_ENTERED: AtomicBool = AtomicBool::new(false);

/// Tells the viewer of samples, from any thread. Once the viewer has ended, it does nothing.
#[derive(Clone)]
pub struct Feed {
    /// `None` only wakes the loop.
    events: SyncSender<Option<Event>>,
    must_end: Arc<AtomicBool>,
}

impl Feed {
    /// The samples since the last complete part.
    pub fn samples(&self, mut part: Profile, is_complete: bool) {
        condense(&mut part);
        self.send(Event::Samples { part: Box::new(part), is_complete });
    }

    /// Says why no more samples will come. The screen stays.
    pub fn ended(&self, reason: String) {
        self.send(Event::Ended(reason));
    }

    /// Ends the viewer. It never waits.
    pub fn quit(&self) {
        self.must_end.store(true, Ordering::SeqCst);
        // A loop with a full queue is awake.
        let _ = self.events.try_send(None);
    }

    fn send(&self, event: Event) {
        let _ = self.events.send(Some(event));
    }
}

pub struct Viewer {
    feed: Feed,
    events: Receiver<Option<Event>>,
}

impl Default for Viewer {
    fn default() -> Self {
        let (sender, events) = sync_channel(QUEUED_EVENTS);
        Self { feed: Feed { events: sender, must_end: Arc::default() }, events }
    }
}

impl Viewer {
    pub fn feed(&self) -> Feed {
        self.feed.clone()
    }

    /// Draws on stdout until the user leaves. It can run once in a process, since its reader of keys never ends.
    pub fn run(self, settings: Settings, host: Arc<dyn Host>) -> io::Result<()> {
        let (report, feed, has_panicked) = (std::panic::take_hook(), self.feed(), Arc::new(AtomicBool::new(false)));
        let panicked = has_panicked.clone();
        std::panic::set_hook(Box::new(move |panic| {
            leave();
            report(panic);
            panicked.store(true, Ordering::SeqCst);
            feed.quit();
        }));
        let outcome = enter().and_then(|()| self.show(App::new(settings, host)));
        leave();
        if has_panicked.load(Ordering::SeqCst) { Err(io::Error::other("a thread panicked")) } else { outcome }
    }

    fn show(&self, mut app: App) -> io::Result<()> {
        let feed = self.feed();
        thread::Builder::new().name("prof-keys".to_owned()).spawn(move || {
            while let Ok(input) = event::read() {
                feed.send(Event::Input(input));
            }
            feed.quit();
        })?;
        let backend = CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout()));
        // Dropping it would panic after a hang-up, and `leave` does all that it would.
        let mut terminal = ManuallyDrop::new(Terminal::new(backend)?);
        let mut is_stale = true;
        while !self.feed.must_end.load(Ordering::SeqCst) {
            for job in app.take_jobs() {
                let feed = self.feed();
                thread::Builder::new().name("prof-viewer".to_owned()).spawn(move || feed.send(job()))?;
            }
            if std::mem::take(&mut is_stale) && IS_ENTERED.load(Ordering::SeqCst) {
                terminal.backend_mut().write_all(FRAME[0].as_bytes())?;
                terminal.draw(|frame| screen::draw(&mut app, frame.buffer_mut()))?;
                terminal.backend_mut().write_all(FRAME[1].as_bytes())?;
                terminal.backend_mut().flush()?;
            }
            for event in self.events.recv().into_iter().chain(self.events.try_iter().take(QUEUED_EVENTS)).flatten() {
                // New samples show once they are analysed. While paused, a command's output still changes.
                is_stale |= !matches!(event, Event::Samples { .. }) || app.paused.is_some();
                match app.handle(event) {
                    Some(Request::Quit) => return Ok(()),
                    Some(request) => {
                        if request == Request::Suspend {
                            suspend()?;
                        }
                        let size = terminal.size()?;
                        terminal.resize(size.into())?;
                    }
                    None => {}
                }
            }
        }
        Ok(())
    }
}

fn enter() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    IS_ENTERED.store(true, Ordering::SeqCst);
    write_now(ENTER)
}

/// After a hang-up there is no terminal to restore, so failures are ignored.
fn leave() {
    if IS_ENTERED.swap(false, Ordering::SeqCst) {
        let _ = terminal::disable_raw_mode();
        let _ = write_now(LEAVE);
    }
}

fn suspend() -> io::Result<()> {
    leave();
    kill_process(getpid(), Signal::TSTP)?;
    enter()
}

fn write_now(codes: &str) -> io::Result<()> {
    io::stdout().write_all(codes.as_bytes()).and_then(|()| io::stdout().flush())
}
