//! A program in a terminal of its own, whose screen can be read.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use crate::fixture::wait_until;
use crate::support::{Folder, Running};

/// Its two ends, at 80 by 24.
pub(crate) fn open_terminal() -> (File, File) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let master = File::from(openpt(flags).unwrap());
    unlockpt(&master).unwrap();
    tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    let terminal = ioctl_tiocgptpeer(&master, flags).unwrap().into();
    (master, terminal)
}

pub(crate) struct Pty {
    program: Running,
    master: File,
    /// The emulator, and every byte that it got.
    shown: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

impl Pty {
    pub(crate) fn start(folder: &Folder, command_line: &str) -> Self {
        let (master, terminal) = open_terminal();
        let peer = || terminal.try_clone().unwrap();
        let mut command = folder.command("setsid");
        command
            .args(["--ctty", "sh", "-c", &format!("exec {command_line}")])
            .env("TERM", "xterm")
            .env_remove("NO_COLOR");
        let program = Running(command.stdin(peer()).stdout(peer()).stderr(peer()).spawn().unwrap());
        let shown =
            Arc::new(Mutex::new((vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0), Vec::new())));
        let (mut reader, filled) = (master.try_clone().unwrap(), shown.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                let (emulator, all) = &mut *filled.lock().unwrap();
                emulator.process(&bytes[..count]);
                all.extend(&bytes[..count]);
            }
        });
        Self { program, master, shown }
    }

    pub(crate) fn press(&mut self, keys: &str) -> &mut Self {
        self.master.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub(crate) fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.shown.lock().unwrap().0.set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        tcsetwinsize(&self.master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        self
    }

    pub(crate) fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_child(&self.program.0), signal).unwrap();
        self
    }

    pub(crate) fn screen(&self) -> String {
        let shown = self.shown.lock().unwrap();
        shown.0.screen().rows(0, u16::MAX).map(|row| format!("{}\n", row.trim_end())).collect()
    }

    pub(crate) fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.shown.lock().unwrap().1).into_owned()
    }

    /// Waits until the screen matches a regular expression.
    #[track_caller]
    pub(crate) fn shows(&mut self, pattern: &str) -> &mut Self {
        let (pattern, start) = (regex::Regex::new(pattern).unwrap(), Instant::now());
        while !pattern.is_match(&self.screen()) {
            assert!(start.elapsed() < Duration::from_secs(30), "no {pattern} on:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(10));
        }
        self
    }

    /// Waits for the end, and asserts that the terminal is as it was before the start.
    #[track_caller]
    pub(crate) fn exits(&mut self, code: i32) -> &mut Self {
        wait_until(|| self.program.0.try_wait().unwrap().is_some());
        assert_eq!(self.program.0.wait().unwrap().code(), Some(code), "{}", self.screen());
        assert!(tcgetattr(&self.master).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO));
        wait_until(|| {
            let screen = self.shown.lock().unwrap().0.screen().clone();
            !screen.alternate_screen() && !screen.hide_cursor() && screen.mouse_protocol_mode() == Default::default()
        });
        self
    }
}
