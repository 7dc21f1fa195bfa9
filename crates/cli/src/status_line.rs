//! One line on the terminal, redrawn in place.

use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::{AtomicBool, Ordering};

static IS_DRAWN: AtomicBool = AtomicBool::new(false);

pub(crate) fn is_possible() -> bool {
    stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
}

/// The cursor stays where it is, so a command that shares the terminal keeps its prompt and writes over this.
pub(crate) fn draw(text: &str) {
    if rustix::termios::tcgetpgrp(stderr()).ok().is_none_or(|group| group == rustix::process::getpgrp()) {
        let mut terminal = stderr().lock();
        let _ = terminal.write_all(format!("\x1b7\x1b[?7l{text}\x1b[K\x1b[?7h\x1b8").as_bytes());
        IS_DRAWN.store(!text.is_empty(), Ordering::Relaxed);
    }
}

pub(crate) fn erase() {
    if IS_DRAWN.load(Ordering::Relaxed) {
        draw("");
    }
}
