//! Sends profiles to Grafana Pyroscope. It serves the `prof` binary, and promises nothing to other programs.
//!
//! `types` names an event as the server does, `series` sorts a profile's samples by their labels, `requests` encodes them, `queue` holds and retries the requests
//! on threads of its own, and `client` makes one attempt at one of them.

#![forbid(unsafe_code)]

mod client;
mod credentials;
mod outage;
mod queue;
mod requests;
mod series;
mod types;

use std::path::PathBuf;
use std::time::Duration;

use prof_model::Profile;

pub use client::{Cause, Failure};
use client::{Client, SENDERS};
pub use queue::Delivery;
use queue::Queue;
pub use series::parse_label;

/// Pyroscope cuts a stack of more frames, unless it is told otherwise.
pub const MAX_DEPTH: usize = 1000;

pub struct Settings {
    pub url: String,
    /// They win over those that a profile gives.
    pub labels: Vec<(String, String)>,
    /// The keys of the threads' own labels that are sent too.
    pub thread_labels: Vec<&'static str>,
    pub tenant: Option<String>,
    /// Without a file, they come from the environment.
    pub credentials: Option<PathBuf>,
    /// Whether they may go to another host without TLS.
    pub allows_plain_http: bool,
    pub ca_file: Option<PathBuf>,
    pub timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    // The first three do not repeat the URL, which may hold a password.
    #[error("the server's URL must look like https://pyroscope.example:4040")]
    NotHttp,
    #[error("other users can see a password in a URL")]
    PasswordInUrl,
    #[error("the server's URL takes no query")]
    QueryInUrl,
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
    /// Some stacks have more than [`MAX_DEPTH`] frames.
    DeepStacks,
    /// Counts with fractions were multiplied by this, and rounded.
    Rounded {
        scale: f64,
    },
}

pub struct Pusher {
    labels: series::Labels,
    queue: Queue,
    timeout: Duration,
    tell: fn(Notice),
    has_met_deep_stacks: bool,
}

impl Pusher {
    /// Checks the settings and reads the credentials. It does not call the server, which may be down just now.
    pub fn start(settings: Settings, tell: fn(Notice)) -> Result<Self, Error> {
        let queue = Queue::start(Client::new(&settings)?, tell).map_err(Error::Thread)?;
        let labels = series::Labels { fixed: settings.labels, of_threads: settings.thread_labels };
        Ok(Self { labels, queue, timeout: settings.timeout, tell, has_met_deep_stacks: false })
    }

    /// Encodes the profile and queues it. It never waits for the network.
    pub fn send(&mut self, profile: &Profile) {
        self.look_for_deep_stacks(profile);
        requests::for_each(profile, &self.labels, self.tell, |request| self.queue.add(request));
    }

    /// Waits for what is queued, but no longer than the timeout.
    pub fn finish(&self) -> Delivery {
        self.queue.wait_until_empty(self.timeout);
        self.queue.close()
    }

    /// Sends a profile of any size at the server's pace, and gives up once it has waited a whole timeout in vain.
    pub fn finish_with(mut self, profile: &Profile) -> Delivery {
        self.look_for_deep_stacks(profile);
        let mut keeps_up = true;
        requests::for_each(profile, &self.labels, self.tell, |request| {
            self.queue.add(request);
            keeps_up = keeps_up && self.queue.wait_for_backlog(SENDERS, self.timeout);
        });
        if keeps_up {
            self.queue.wait_for_backlog(0, self.timeout);
        }
        self.queue.close()
    }

    fn look_for_deep_stacks(&mut self, profile: &Profile) {
        let mut depths: Vec<usize> = Vec::with_capacity(profile.stacks().len());
        for (_, stack) in profile.stacks() {
            depths.push(1 + stack.parent.map_or(0, |parent| depths[parent.index()]));
        }
        let mut stacks = profile.tracks().flat_map(|track| &track.samples).filter_map(|sample| sample.stack);
        if !self.has_met_deep_stacks && stacks.any(|stack| depths[stack.index()] > MAX_DEPTH) {
            self.has_met_deep_stacks = true;
            (self.tell)(Notice::DeepStacks);
        }
    }
}
