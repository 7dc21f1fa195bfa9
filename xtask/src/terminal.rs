//! The terminal viewer in a terminal of its own, frame by frame.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Instant;

use anyhow::{Context, ensure};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

const END_OF_FRAME: &[u8] = b"\x1b[?2026l";

pub(crate) struct Terminal {
    child: Child,
    master: File,
    pub emulator: vt100::Parser,
    /// All that was read so far.
    pub bytes: usize,
}

impl Terminal {
    pub(crate) fn start(prof: &Path, arguments: &[&str], (columns, rows): (u16, u16)) -> anyhow::Result<Self> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(openpt(flags)?);
        unlockpt(&master)?;
        tcsetwinsize(&master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })?;
        let peer = || ioctl_tiocgptpeer(&master, flags);
        let mut command = Command::new("setsid");
        command.arg("--ctty").arg(prof).args(arguments).env("TERM", "xterm").env_remove("NO_COLOR");
        let child = command.env_remove("DEBUGINFOD_URLS").stdin(peer()?).stdout(peer()?).stderr(peer()?).spawn()?;
        Ok(Self { child, master, emulator: vt100::Parser::new(rows.try_into()?, columns.try_into()?, 0), bytes: 0 })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Presses keys, and gives the seconds until the end of the first frame that satisfies `is_answer`.
    pub(crate) fn time(&mut self, keys: &str, is_answer: impl Fn(&str) -> bool) -> anyhow::Result<f64> {
        let (start, mut frame, mut buffer) = (Instant::now(), Vec::new(), vec![0; 1 << 16]);
        self.master.write_all(keys.as_bytes())?;
        loop {
            let count = self.master.read(&mut buffer).with_context(|| self.emulator.screen().contents())?;
            ensure!(count > 0, "the viewer has ended");
            frame.extend(&buffer[..count]);
            if frame.ends_with(END_OF_FRAME) {
                let seconds = start.elapsed().as_secs_f64();
                self.bytes += frame.len();
                self.emulator.process(&std::mem::take(&mut frame));
                if is_answer(&self.emulator.screen().contents()) {
                    return Ok(seconds);
                }
            }
        }
    }

    /// Takes the frames of so many seconds. Only a live view has any.
    pub(crate) fn watch(&mut self, seconds: f64) -> anyhow::Result<f64> {
        let start = Instant::now();
        self.time("", |_| start.elapsed().as_secs_f64() >= seconds)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
