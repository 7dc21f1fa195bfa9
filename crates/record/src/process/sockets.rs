//! The sockets of a network namespace, under the names that `--wall` gives them.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, FromRawFd};

use foldhash::{HashMap, HashSet};
use prof_pipeline::records::SocketName;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

const LISTENING: &str = "0A";

#[derive(Default)]
pub(crate) struct Sockets {
    /// By inode: the protocol, its own address, and that of the other end.
    internet: HashMap<u32, (&'static str, SocketAddr, SocketAddr)>,
    listening_ports: HashSet<u16>,
    /// By inode. A client's is empty.
    unix_names: HashMap<u32, String>,
    /// For the other ends of those, which `/proc` does not give.
    diagnostics: Option<File>,
}

impl Sockets {
    /// Of the thread that has this folder in `/proc`.
    pub(crate) fn of(folder: &str) -> Self {
        let table = |name: &str| {
            String::from_utf8_lossy(&fs::read(format!("{folder}/net/{name}")).unwrap_or_default()).into_owned()
        };
        let mut all = Self { diagnostics: open_diagnostics(folder), ..Self::default() };
        for name in ["tcp", "tcp6", "udp", "udp6"] {
            table(name).lines().for_each(|line| _ = all.add_internet(name.trim_end_matches('6'), line));
        }
        let unix = |line: &str| {
            let mut fields = line.split_whitespace().skip(6);
            Some((fields.next()?.parse().ok()?, Vec::from_iter(fields).join(" ")))
        };
        all.unix_names = table("unix").lines().filter_map(unix).collect();
        all
    }

    pub(crate) fn name(&self, inode: u32) -> Option<String> {
        let name = match self.internet.get(&inode) {
            Some(&(protocol, own, other)) if other.port() == 0 => SocketName::Unconnected(protocol, own),
            Some(&("tcp", own, other)) if self.listening_ports.contains(&own.port()) => {
                SocketName::AcceptedFrom("tcp", own.port(), other.ip())
            }
            Some(&(protocol, _, other)) => SocketName::ConnectedTo(protocol, other),
            None => match self.unix_names.get(&inode)?.as_str() {
                "" => SocketName::Unix(self.unix_names.get(&self.unix_peer(inode)?)?),
                name => SocketName::Unix(name),
            },
        };
        Some(name.to_string())
    }

    fn add_internet(&mut self, protocol: &'static str, line: &str) -> Option<()> {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let (own, other) = (address(fields.get(1)?)?, address(fields.get(2)?)?);
        self.listening_ports.extend((*fields.get(3)? == LISTENING).then_some(own.port()));
        self.internet.insert(fields.get(9)?.parse().ok()?, (protocol, own, other));
        Some(())
    }

    /// Asks as sock_diag(7) describes.
    fn unix_peer(&self, inode: u32) -> Option<u32> {
        const BY_FAMILY: u16 = 20;
        const SHOW_PEER: u32 = 4;
        const PEER: u16 = 2;
        const ANY: u32 = u32::MAX;
        let pair = |[one, other]: [u16; 2]| [one.to_ne_bytes(), other.to_ne_bytes()].concat();
        let head = [&40_u32.to_ne_bytes()[..], &pair([BY_FAMILY, libc::NLM_F_REQUEST as u16]), &[0; 8]].concat();
        let wanted = [ANY, inode, SHOW_PEER, ANY, ANY].map(u32::to_ne_bytes).concat();
        let (mut socket, mut answer) = (self.diagnostics.as_ref()?, [0; 256]);
        socket.write_all(&[&head[..], &[libc::AF_UNIX as u8, 0, 0, 0], &wanted].concat()).ok()?;
        let size = socket.read(&mut answer).ok()?;
        let word = |index: usize| answer[..size].as_chunks::<4>().0.get(index).copied();
        // The first attribute follows eight words of headers.
        let is_peer = word(1)?[..2] == BY_FAMILY.to_ne_bytes() && word(8)?[..] == pair([8, PEER])[..];
        word(9).filter(|_| is_peer).map(u32::from_ne_bytes)
    }
}

/// Such as `NETLINK`, for a descriptor's link in `/proc`.
pub(crate) fn protocol(link: &str) -> Option<String> {
    let mut name = [0_u8; 64];
    let size = rustix::fs::getxattr(link, "system.sockprotoname", &mut name[..]).ok()?;
    Some(String::from_utf8_lossy(name.get(..size)?).trim_end_matches('\0').to_owned())
}

/// A socket stays in the namespace in which it was made, so a thread goes there for that.
fn open_diagnostics(folder: &str) -> Option<File> {
    let namespace = File::open(format!("{folder}/ns/net")).ok()?;
    let open = move || {
        // Without the privilege for it we stay in our own, which is often the same.
        let _ = move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network));
        let kind = libc::SOCK_DGRAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
        // SAFETY: the call takes no pointer.
        let descriptor = unsafe { libc::socket(libc::AF_NETLINK, kind, libc::NETLINK_SOCK_DIAG) };
        // SAFETY: the descriptor is new, so nothing else owns it.
        (descriptor >= 0).then(|| unsafe { File::from_raw_fd(descriptor) })
    };
    std::thread::Builder::new().spawn(open).ok()?.join().ok()?
}

/// The kernel prints each four bytes of an address as one of its own integers.
fn address(field: &str) -> Option<SocketAddr> {
    let (host, port) = field.split_once(':')?;
    let word = |digits: &[u8]| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok().map(u32::to_ne_bytes);
    let bytes = host.as_bytes().chunks(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let host = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from).or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some(SocketAddr::new(host.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
