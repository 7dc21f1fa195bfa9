//! The file or socket that a thread waits for. `source/bpf/programs/descriptor.h` writes this format.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use super::parse::Cursor;

/// In words for people.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Descriptor {
    File(String),
    Socket(String),
}

/// What a socket is called. It leaves out a client's port, which differs with each connection.
#[derive(Clone, Copy, Debug)]
pub enum SocketName<'a> {
    /// Each of these three starts with its protocol.
    ConnectedTo(&'a str, SocketAddr),
    AcceptedFrom(&'a str, u16, IpAddr),
    Unconnected(&'a str, SocketAddr),
    /// The name of either end, if any has one.
    Unix(&'a str),
}

impl fmt::Display for SocketName<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ConnectedTo(protocol, server) => write!(out, "{protocol} -> {server}"),
            Self::AcceptedFrom(protocol, port, host) => write!(out, "{protocol} :{port} <- {host}"),
            Self::Unconnected(protocol, address) => write!(out, "{protocol} {address}"),
            Self::Unix("") => write!(out, "unix, without a name"),
            Self::Unix(name) => write!(out, "unix {name}"),
        }
    }
}

impl Descriptor {
    /// The bytes before the name or the address.
    pub(super) const HEAD: u64 = 8;

    pub(crate) fn parse(raw: &[u8]) -> Option<Self> {
        let mut body = Cursor(raw);
        let (sort, socket_type, port, _) = (body.u16()?, body.u16()?, body.u16()?, body.u16()?);
        let bytes = body.0;
        let protocol = ["tcp", "udp"].get(usize::from(socket_type).wrapping_sub(1)).unwrap_or(&"raw");
        let host = || {
            let host = <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from));
            Some(host.ok()?.to_canonical())
        };
        let socket = |name: SocketName<'_>| Self::Socket(name.to_string());
        Some(match sort {
            0 => Self::File(format!("/{}", path(bytes))),
            1 => Self::File(format!("…/{}", path(bytes))),
            2 => Self::File(path(bytes)),
            3 => Self::File(format!("pipe:[{}]", body.u64()?)),
            4 => socket(SocketName::Unix(&unix_name(bytes))),
            5 => socket(SocketName::ConnectedTo(protocol, SocketAddr::new(host()?, port))),
            6 => socket(SocketName::AcceptedFrom(protocol, port, host()?)),
            7 => socket(SocketName::Unconnected(protocol, SocketAddr::new(host()?, port))),
            _ => return None,
        })
    }
}

fn path(parts_from_last: &[u8]) -> String {
    let parts = parts_from_last.rsplit(|&byte| byte == 0).filter(|part| !part.is_empty());
    parts.map(String::from_utf8_lossy).collect::<Vec<_>>().join("/")
}

fn unix_name(path: &[u8]) -> String {
    let (mark, name) = path.strip_prefix(&[0]).map_or(("", path), |abstract_name| ("@", abstract_name));
    format!("{mark}{}", String::from_utf8_lossy(name).trim_end_matches('\0'))
}
