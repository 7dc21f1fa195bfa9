//! A redis-server under load on loopback, for the benchmark and the screenshots.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread::sleep;
use std::time::Duration;

use anyhow::ensure;

use crate::background::Background;

/// The server and its clients end when this is dropped.
pub(crate) struct Redis {
    clients: Vec<Background>,
    server: Background,
    port: u16,
}

impl Redis {
    pub(crate) fn start() -> anyhow::Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let flags = ["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", "", "--appendonly", "no"];
        let server = Background::start("redis-server", &flags)?;
        let listens = |_| {
            sleep(Duration::from_millis(50));
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
        };
        ensure!((0..200).any(listens), "redis-server does not listen");
        Ok(Self { clients: Vec::new(), server, port })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.server.pid()
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    /// Starts one more redis-benchmark with these flags.
    pub(crate) fn load(&mut self, flags: &str) -> anyhow::Result<()> {
        let flags = format!("-h 127.0.0.1 -p {} -q {flags}", self.port);
        self.clients.push(Background::start("redis-benchmark", &flags.split(' ').collect::<Vec<_>>())?);
        Ok(())
    }

    /// Ends every redis-benchmark but the first.
    pub(crate) fn calm(&mut self) {
        self.clients.truncate(1);
    }
}
