//! The system call that a thread waits in, and the files and sockets that it is about.

use std::fs;
use std::path::PathBuf;

use foldhash::HashMap;
use prof_pipeline::records::Task;
use syscalls::Sysno;

use crate::process::sockets::{self, Sockets};
use crate::process::thread;

const MOST_POLLED: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SystemCall {
    pub name: String,
    /// Each is a descriptor with what it stands for, or a path that is being opened.
    pub files: Vec<(Option<u32>, String)>,
}

#[derive(Default)]
pub(super) struct Describer {
    /// By network namespace.
    sockets: HashMap<PathBuf, Sockets>,
}

impl Describer {
    pub(super) fn describe(&mut self, task: Task, (number, arguments): (usize, [u64; 6])) -> SystemCall {
        let name = Sysno::new(number).map_or_else(|| format!("system call {number}"), |call| call.name().to_owned());
        let mut buffer = [0; 4096];
        let mut descriptor = |number: u32| Some((Some(number), self.file(task, number)?));
        let files = match name.as_str() {
            "poll" | "ppoll" if arguments[1] <= MOST_POLLED as u64 => {
                let polled = thread::read_memory(task, arguments[0], &mut buffer[..8 * arguments[1] as usize]);
                let numbers = polled.as_chunks::<4>().0.iter().step_by(2).map(|&number| u32::from_ne_bytes(number));
                numbers.filter_map(descriptor).collect()
            }
            "open" | "openat" | "openat2" => {
                let bytes = thread::read_memory(task, arguments[usize::from(name != "open")], &mut buffer);
                let path = memchr::memchr(0, bytes).map(|end| String::from_utf8_lossy(&bytes[..end]).into_owned());
                path.into_iter().map(|path| (None, path)).collect()
            }
            name if thread::takes_descriptor(name) => Vec::from_iter(descriptor(arguments[0] as u32)),
            _ => Vec::new(),
        };
        SystemCall { name, files }
    }

    fn file(&mut self, Task { pid, tid }: Task, descriptor: u32) -> Option<String> {
        let folder = format!("/proc/{pid}/task/{tid}");
        let target = fs::read_link(format!("{folder}/fd/{descriptor}")).ok()?.to_string_lossy().into_owned();
        let inode = target.strip_prefix("socket:[").and_then(|rest| rest.strip_suffix(']')?.parse().ok());
        let socket = inode.and_then(|inode| {
            let namespace = fs::read_link(format!("{folder}/ns/net")).ok()?;
            let listed = self.sockets.entry(namespace).or_insert_with(|| Sockets::of(&folder)).name(inode);
            listed.or_else(|| sockets::protocol(&format!("{folder}/fd/{descriptor}")))
        });
        Some(socket.unwrap_or(target))
    }
}
