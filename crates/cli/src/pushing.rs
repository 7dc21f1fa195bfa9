//! The flags for a server, and what is said of pushing to it.

use std::path::PathBuf;
use std::time::Duration;

use prof_flame::Amount;
use prof_model::Label;
use prof_push::{Cause, Delivery, Error, Failure, MAX_DEPTH, MAX_TIMEOUT, Notice, Protocol, Pusher, Settings};

use crate::messages;
use crate::values::one_of;

const THREAD_LABELS: &[(&str, &str)] =
    &[("cgroup", Label::CGROUP), ("unit", Label::UNIT), ("container", Label::CONTAINER), ("pod", Label::POD)];

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub(crate) struct PushArgs {
    /// The service of every sample [default: the name of its process]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    service: Option<String>,
    /// Add a label, or by OTLP an attribute, to every sample; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_label)]
    label: Vec<(String, String)>,
    /// Also send Pyroscope these labels of each process; OTLP always has them
    #[arg(long, value_name = "KEY", value_delimiter = ',', value_parser = one_of(THREAD_LABELS))]
    label_by: Vec<&'static str>,
    /// The tenant, for a server that has several
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
    /// A file that holds USER:PASSWORD or a bearer token [default: $PYROSCOPE_AUTH_TOKEN, or
    /// $PYROSCOPE_BASIC_AUTH_USER and $PYROSCOPE_BASIC_AUTH_PASSWORD; for OTLP, $OTEL_EXPORTER_OTLP_HEADERS]
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// Send the credentials to another host even over plain HTTP, where the network can read them
    #[arg(long)]
    allow_plain_http: bool,
    /// Trust the certificates in this PEM file instead of the system's authorities
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// How long to wait for each answer, and at the end for what is still unsent [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout)]
    push_timeout: Option<Duration>,
}

fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, value)| !key.is_empty() && !value.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it as KEY=VALUE")
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let timeout = humantime::parse_duration(text).ok().filter(|&timeout| !timeout.is_zero() && timeout <= MAX_TIMEOUT);
    timeout.ok_or("write a time of up to an hour, such as 500ms or 30s")
}

impl PushArgs {
    pub(crate) fn start(&self, protocol: Protocol, url: Option<String>) -> anyhow::Result<Pusher> {
        let settings = Settings {
            protocol,
            url,
            service: self.service.clone(),
            labels: self.label.clone(),
            thread_labels: self.label_by.clone(),
            tenant: self.tenant.clone(),
            credentials: self.credentials.clone(),
            allows_plain_http: self.allow_plain_http,
            ca_file: self.ca_file.clone(),
            timeout: self.push_timeout,
        };
        let tell: fn(Notice) = match protocol {
            Protocol::Pyroscope => |notice| tell("Pyroscope", notice),
            Protocol::Otlp => |notice| tell("the OTLP server", notice),
        };
        Pusher::start(&settings, tell).map_err(|error| match error {
            Error::PasswordInUrl => {
                messages::wrong_usage(format_args!("{error}: put it in a file, and name that with --credentials"))
            }
            Error::QueryInUrl => messages::wrong_usage(format_args!("{error}: give labels with --service and --label")),
            Error::UnencryptedCredentials => messages::wrong_usage(format_args!(
                "{error}: use an https URL or, on a network that you trust, add --allow-plain-http"
            )),
            Error::NotHttp | Error::NoUrl | Error::Tenant | Error::Label(_) => messages::wrong_usage(error),
            _ => error.into(),
        })
    }
}

fn tell(server: &str, notice: Notice) {
    messages::warning(match notice {
        Notice::Recovered => return messages::note(format_args!("{server} takes profiles again")),
        Notice::Retrying(failure) => format!("cannot push to {server}, and will try again: {}", explain(failure)),
        Notice::Dropping(failure) => format!("dropping a profile for {server}: {}", explain(failure)),
        Notice::QueueIsFull => format!("the queue for {server} is full, so its oldest profiles are being dropped"),
        Notice::Warning(words) => format!("{server} says: {words}"),
        Notice::DeepStacks => format!(
            "some stacks have over {}, which Pyroscope cuts by default; to keep them whole, start it with a higher \
             -validation.max-profile-stacktrace-depth",
            Amount(MAX_DEPTH as f64, "frames")
        ),
        Notice::Rounded { scale: 1.0 } => format!("{server} has only whole numbers, so fractional counts are rounded"),
        Notice::Rounded { scale } => {
            format!("{server} has only whole numbers, so it will show each count multiplied by {scale}")
        }
    });
}

fn explain(failure: &Failure) -> String {
    let advice = match failure.cause {
        Cause::Certificate => "; name its authority with --ca-file",
        Cause::Redirect => "; give the URL that it redirects to",
        Cause::Unauthorized => "; check the credentials and --tenant",
        Cause::NotFound => "; check the URL, and that the server there takes profiles by this protocol",
        Cause::TooLarge => "; let it take requests of 4 MiB",
        Cause::Unanswered => "; it may still store that, so prof does not send it again. --push-timeout waits longer",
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
