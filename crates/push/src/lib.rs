//! Sends profiles to Grafana Pyroscope, or by OTLP. It serves the `prof` binary, and promises nothing to other programs.
//!
//! `pyroscope` and `otlp` each turn a profile into requests, `queue` holds and retries those on threads of its own, and
//! `client` makes one attempt at one of them.

#![forbid(unsafe_code)]

mod client;
mod compression;
mod credentials;
mod otlp;
mod outage;
mod pyroscope;
mod queue;
mod rounding;
mod tls;

use std::path::PathBuf;
use std::time::Duration;

use prof_model::Profile;

pub use client::{Cause, Failure};
use client::{Client, SENDERS};
pub use pyroscope::MAX_DEPTH;
pub use queue::Delivery;
use queue::{Queue, Request};

pub const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server may show a profile as one point in time, so a longer one is sent in slices of this many nanoseconds.
const SLICE: u64 = 60_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Protocol {
    #[default]
    Pyroscope,
    Otlp,
}

/// What is not given here may come from the protocol's own variables in the environment.
#[derive(Default)]
pub struct Settings {
    pub protocol: Protocol,
    pub url: Option<String>,
    pub service: Option<String>,
    /// They win over those that a profile gives.
    pub labels: Vec<(String, String)>,
    /// The keys of the threads' own labels that Pyroscope is sent too.
    pub thread_labels: Vec<&'static str>,
    pub tenant: Option<String>,
    pub credentials: Option<PathBuf>,
    /// Whether they may go to another host without TLS.
    pub allows_plain_http: bool,
    pub ca_file: Option<PathBuf>,
    pub timeout: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    // The first three do not repeat the URL, which may hold a password.
    #[error("the server's URL must look like https://HOST:PORT")]
    NotHttp,
    #[error("other users can see a password in a URL")]
    PasswordInUrl,
    #[error("the server's URL takes no query")]
    QueryInUrl,
    #[error("no server is named: give its URL, as in http://localhost:4318, or set OTEL_EXPORTER_OTLP_ENDPOINT")]
    NoUrl,
    #[error("{name} {problem}")]
    Variable { name: String, problem: &'static str },
    #[error("{0}")]
    Label(&'static str),
    #[error("the credentials would cross the network unencrypted")]
    UnencryptedCredentials,
    #[error("the tenant has a control character")]
    Tenant,
    #[error("{0}")]
    Credentials(&'static str),
    #[error("cannot use {}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("cannot start a thread: {0}")]
    Thread(std::io::Error),
}

/// What the user should hear of at once. It may come from any thread.
pub enum Notice<'a> {
    Retrying(&'a Failure),
    Recovered,
    Dropping(&'a Failure),
    QueueIsFull,
    /// The server's words about a request that it took.
    Warning(&'a str),
    /// Some stacks have more than [`MAX_DEPTH`] frames.
    DeepStacks,
    /// Counts with fractions were multiplied by this, and rounded.
    Rounded {
        scale: f64,
    },
}

enum Encoder {
    Pyroscope(pyroscope::Encoder),
    Otlp(otlp::Encoder),
}

impl Encoder {
    fn encode(&mut self, profile: &Profile, tell: fn(Notice), send: impl FnMut(Request)) {
        match self {
            Self::Pyroscope(encoder) => encoder.encode(profile, tell, send),
            Self::Otlp(encoder) => encoder.encode(profile, tell, send),
        }
    }
}

pub struct Pusher {
    encoder: Encoder,
    queue: Queue,
    timeout: Duration,
    tell: fn(Notice),
}

impl Pusher {
    /// Checks the settings and reads the credentials. It does not call the server, which may be down just now.
    pub fn start(settings: &Settings, tell: fn(Notice)) -> Result<Self, Error> {
        let (encoder, endpoint) = match settings.protocol {
            Protocol::Pyroscope => {
                (Encoder::Pyroscope(pyroscope::Encoder::new(settings)?), pyroscope::endpoint(settings)?)
            }
            Protocol::Otlp => (Encoder::Otlp(otlp::Encoder::new(settings)?), otlp::endpoint(settings)?),
        };
        let timeout = endpoint.timeout;
        let client = Client::new(endpoint, settings.allows_plain_http, tell)?;
        Ok(Self { encoder, queue: Queue::start(client, tell).map_err(Error::Thread)?, timeout, tell })
    }

    /// Encodes the profile and queues it. It never waits for the network.
    pub fn send(&mut self, profile: &Profile) {
        self.encoder.encode(profile, self.tell, |request| self.queue.add(request));
    }

    /// Waits for what is queued, but no longer than the timeout.
    pub fn finish(&self) -> Delivery {
        self.queue.wait_until_empty(self.timeout);
        self.queue.close()
    }

    /// Sends a profile of any size at the server's pace, and gives up once it has waited a whole timeout in vain.
    pub fn finish_with(mut self, profile: &Profile) -> Delivery {
        let mut keeps_up = true;
        self.encoder.encode(profile, self.tell, |request| {
            self.queue.add(request);
            keeps_up = keeps_up && self.queue.wait_for_backlog(SENDERS, self.timeout);
        });
        if keeps_up {
            self.queue.wait_for_backlog(0, self.timeout);
        }
        self.queue.close()
    }
}
