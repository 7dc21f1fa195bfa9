//! The system call that a thread waits in, and the files and sockets that it is about.

use std::fs;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use foldhash::HashMap;
use prof_pipeline::records::Task;
use syscalls::Sysno;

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
    /// By network namespace, and then by inode.
    sockets: HashMap<PathBuf, HashMap<String, String>>,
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
        let socket = target.strip_prefix("socket:[").and_then(|rest| {
            let namespace = fs::read_link(format!("{folder}/ns/net")).ok()?;
            self.sockets.entry(namespace).or_insert_with(|| sockets(&folder)).get(rest.strip_suffix(']')?).cloned()
        });
        Some(socket.unwrap_or(target))
    }
}

fn sockets(folder: &str) -> HashMap<String, String> {
    let mut all = HashMap::default();
    for table in ["tcp", "tcp6", "udp", "udp6", "unix"] {
        let text = fs::read(format!("{folder}/net/{table}")).unwrap_or_default();
        all.extend(String::from_utf8_lossy(&text).lines().filter_map(|line| socket(table.trim_end_matches('6'), line)));
    }
    all
}

/// The inode, and words for people.
fn socket(protocol: &str, line: &str) -> Option<(String, String)> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    if protocol == "unix" {
        return Some((
            (*fields.get(6)?).to_owned(),
            format!("unix {}", fields.get(7..).filter(|it| !it.is_empty())?.join(" ")),
        ));
    }
    let (local, remote) = (address(fields.get(1)?)?, address(fields.get(2)?)?);
    let peer = if remote.port() == 0 { String::new() } else { format!(" -> {remote}") };
    Some(((*fields.get(9)?).to_owned(), format!("{protocol} {local}{peer}")))
}

/// The kernel prints each four bytes of an address as one of its own integers.
fn address(field: &str) -> Option<SocketAddr> {
    let (host, port) = field.split_once(':')?;
    let word = |digits: &[u8]| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok().map(u32::to_ne_bytes);
    let bytes = host.as_bytes().chunks(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let host = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from).or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some(SocketAddr::new(host.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
