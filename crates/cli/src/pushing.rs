//! The flags for Pyroscope, and what is said of pushing to it.

use std::path::PathBuf;
use std::time::Duration;

use prof_flame::Amount;
use prof_model::Label;

use crate::messages;
use crate::values::one_of;
use prof_push::{Cause, Delivery, Error, Failure, MAX_DEPTH, Notice, Pusher, Settings, parse_label};

const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
const THREAD_LABELS: &[(&str, &str)] =
    &[("cgroup", Label::CGROUP), ("unit", Label::UNIT), ("container", Label::CONTAINER), ("pod", Label::POD)];

#[derive(clap::Args)]
#[command(next_help_heading = "Pyroscope")]
pub(crate) struct PushArgs {
    /// The label service_name of every sample [default: the name of its process]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    service: Option<String>,
    /// Add a label to every sample; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_label)]
    label: Vec<(String, String)>,
    /// Also send these labels of each process
    #[arg(long, value_name = "KEY", value_delimiter = ',', value_parser = one_of(THREAD_LABELS))]
    label_by: Vec<&'static str>,
    /// The tenant, for a server that has several
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
    /// A file that holds USER:PASSWORD or a bearer token [default: $PYROSCOPE_AUTH_TOKEN, or
    /// $PYROSCOPE_BASIC_AUTH_USER and $PYROSCOPE_BASIC_AUTH_PASSWORD]
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Send the credentials to another host even over plain HTTP, where the network can read them
    #[arg(long)]
    allow_plain_http: bool,
    /// Trust the certificates in this PEM file instead of the system's authorities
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

impl PushArgs {
    pub(crate) fn start(&self, url: &str) -> anyhow::Result<Pusher> {
        let service = self.service.clone().map(|service| ("service_name".to_owned(), service));
        let settings = Settings {
            url: url.to_owned(),
            labels: self.label.iter().cloned().chain(service).collect(),
            thread_labels: self.label_by.clone(),
            tenant: self.tenant.clone(),
            credentials: self.credentials.clone(),
            allows_plain_http: self.allow_plain_http,
            ca_file: self.ca_file.clone(),
            timeout: self.push_timeout,
        };
        Pusher::start(settings, tell).map_err(|error| match error {
            Error::PasswordInUrl => {
                messages::wrong_usage(format_args!("{error}: put it in a file, and name that with --credentials"))
            }
            Error::QueryInUrl => messages::wrong_usage(format_args!("{error}: give labels with --service and --label")),
            Error::UnencryptedCredentials => messages::wrong_usage(format_args!(
                "{error}: use an https URL or, on a network that you trust, add --allow-plain-http"
            )),
            Error::NotHttp | Error::Tenant => messages::wrong_usage(error),
            _ => error.into(),
        })
    }
}

fn tell(notice: Notice) {
    messages::warning(match notice {
        Notice::Recovered => return messages::note("Pyroscope takes profiles again"),
        Notice::Retrying(failure) => format!("cannot push to Pyroscope, and will try again: {}", explain(failure)),
        Notice::Dropping(failure) => format!("dropping a profile for Pyroscope: {}", explain(failure)),
        Notice::QueueIsFull => "the queue for Pyroscope is full, so its oldest profiles are being dropped".to_owned(),
        Notice::DeepStacks => format!(
            "some stacks have over {}, which Pyroscope cuts by default; to keep them whole, start it with a higher \
             -validation.max-profile-stacktrace-depth",
            Amount(MAX_DEPTH as f64, "frames")
        ),
        Notice::Rounded { scale: 1.0 } => "Pyroscope has only whole numbers, so fractional counts are rounded".into(),
        Notice::Rounded { scale } => {
            format!("Pyroscope has only whole numbers, so it will show each count multiplied by {scale}")
        }
    });
}

fn explain(failure: &Failure) -> String {
    let advice = match failure.cause {
        Cause::Certificate => "; name its authority with --ca-file",
        Cause::Redirect => "; give the URL that it redirects to",
        Cause::Unauthorized => "; check the credentials and --tenant",
        Cause::NotFound => "; check that the URL is Pyroscope's",
        Cause::Age => {
            "; by default it refuses a profile that is over an hour old, or ten minutes ahead: check the clocks, or \
             start it with a longer -validation.reject-older-than"
        }
        Cause::Unavailable | Cause::RateLimit | Cause::Other => "",
    };
    format!("{}{advice}", failure.reason)
}

/// What became of the samples, as a clause.
pub(crate) fn describe(delivery: &Delivery) -> String {
    let figure =
        |count: f64| if count < 1.0 && count > 0.0 { format!("{}", count as f32) } else { format!("{count:.0}") };
    let mut text = format!("pushed {} samples", figure(delivery.sent));
    if !delivery.is_complete() {
        let reason = delivery.failure.as_ref().map_or_else(|| "the server did not answer in time".to_owned(), explain);
        text += &format!(" and dropped {}: {reason}", figure(delivery.dropped));
    }
    text
}
