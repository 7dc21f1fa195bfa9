//! Sends profiles to Grafana Pyroscope.
//!
//! `requests` turns a profile into requests, `queue` holds and retries them on a thread of its own, and `client`
//! makes one attempt at one of them.

mod client;
mod credentials;
mod queue;
mod requests;

use std::path::PathBuf;
use std::time::Duration;

use prof_model::Profile;

use client::Client;
pub(crate) use queue::Delivery;
use queue::Queue;
use requests::Labels;

const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
#[command(next_help_heading = "Pyroscope")]
pub(crate) struct PushArgs {
    /// The label service_name of every sample [default: the name of its process]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    service: Option<String>,
    /// Add a label to every sample; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = requests::parse_label)]
    label: Vec<(String, String)>,
    /// The tenant, for a server that has several
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
    /// A file that holds USER:PASSWORD or a bearer token [default: $PYROSCOPE_AUTH_TOKEN, or
    /// $PYROSCOPE_BASIC_AUTH_USER and $PYROSCOPE_BASIC_AUTH_PASSWORD]
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Trust the certificates in this PEM file instead of the public authorities
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// How long to wait for each answer, and at the end for what is still unsent
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_timeout)]
    push_timeout: Duration,
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let timeout = humantime::parse_duration(text).ok().filter(|&timeout| !timeout.is_zero() && timeout <= MAX_TIMEOUT);
    timeout.ok_or("write a time of up to an hour, such as 500ms or 30s")
}

pub(crate) struct Pusher {
    labels: Labels,
    queue: Queue,
    timeout: Duration,
}

impl Pusher {
    /// Checks the flags and reads the credentials. It does not call the server, which may be down just now.
    pub(crate) fn start(url: &str, args: &PushArgs) -> anyhow::Result<Self> {
        let queue = Queue::start(Client::new(url, args)?)?;
        Ok(Self { labels: Labels::new(args), queue, timeout: args.push_timeout })
    }

    /// Encodes the profile and queues it. It never waits for the network.
    pub(crate) fn send(&self, profile: &Profile) {
        requests::for_each(profile, &self.labels, |request| self.queue.add(request));
    }

    /// Waits for what is queued, but no longer than the timeout.
    pub(crate) fn finish(self) -> Delivery {
        self.queue.wait_until_empty(self.timeout);
        self.queue.close()
    }

    /// Sends a profile of any size at the server's pace, and gives up once a request has taken the whole timeout.
    pub(crate) fn finish_with(self, profile: &Profile) -> Delivery {
        let mut keeps_up = true;
        requests::for_each(profile, &self.labels, |request| {
            self.queue.add(request);
            keeps_up = keeps_up && self.queue.wait_until_empty(self.timeout);
        });
        self.queue.close()
    }
}
