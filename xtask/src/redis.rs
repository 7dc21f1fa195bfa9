//! A redis-server under load on loopback, for the benchmark and the screenshots.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, ensure};

/// The server and its clients end when this is dropped.
pub(crate) struct Redis {
    clients: Vec<Started>,
    server: Started,
    port: u16,
}

struct Started(Child);

impl Redis {
    pub(crate) fn start() -> anyhow::Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let flags = ["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", "", "--appendonly", "no"];
        let server = Started::new("redis-server", &flags)?;
        let listens = |_| {
            sleep(Duration::from_millis(50));
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
        };
        ensure!((0..200).any(listens), "redis-server does not listen");
        Ok(Self { clients: Vec::new(), server, port })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.server.0.id()
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    /// Starts one more redis-benchmark with these flags.
    pub(crate) fn load(&mut self, flags: &str) -> anyhow::Result<()> {
        let flags = format!("-h 127.0.0.1 -p {} -q {flags}", self.port);
        self.clients.push(Started::new("redis-benchmark", &flags.split(' ').collect::<Vec<_>>())?);
        Ok(())
    }

    /// Ends every redis-benchmark but the first.
    pub(crate) fn calm(&mut self) {
        self.clients.truncate(1);
    }
}

impl Started {
    fn new(program: &str, args: &[&str]) -> anyhow::Result<Self> {
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(Self).with_context(|| format!("cannot start {program}"))
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
