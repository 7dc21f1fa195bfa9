//! Grafana Pyroscope's push API. `types` names an event as the server does, `series` sorts a profile's samples by their
//! labels, and `requests` encodes them.

mod requests;
mod series;
mod types;

use prof_model::Profile;
use ureq::http::HeaderValue;

use crate::client::Endpoint;
use crate::credentials::Credentials;
use crate::queue::Request;
use crate::{Cause, DEFAULT_TIMEOUT, Error, Notice, Settings};

/// Pyroscope cuts a stack of more frames, unless it is told otherwise.
pub const MAX_DEPTH: usize = 1000;
const PATH: &str = "/push.v1.PusherService/Push";

pub(crate) fn endpoint(settings: &Settings) -> Result<Endpoint, Error> {
    let base = settings.url.as_deref().ok_or(Error::NotHttp)?.trim_end_matches('/');
    let base = base.strip_suffix(PATH).or_else(|| base.strip_suffix("/ingest")).unwrap_or(base);
    let mut endpoint = Endpoint::new(format!("{base}{PATH}"), settings, settings.timeout.unwrap_or(DEFAULT_TIMEOUT))?;
    endpoint.headers.insert("content-type", HeaderValue::from_static("application/json"));
    if settings.credentials.is_none() {
        endpoint.credentials.extend(Credentials::from_pyroscope_variables()?);
    }
    Ok(endpoint)
}

/// For a status that means something else to each kind of server.
pub(crate) fn cause(status: u16, words: &str) -> Cause {
    match status {
        400 if words.contains("outside of ingestion window") => Cause::Age,
        408 | 500 | 502.. => Cause::Unavailable,
        _ => Cause::Other,
    }
}

pub(crate) struct Encoder {
    labels: series::Labels,
    has_met_deep_stacks: bool,
}

impl Encoder {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Error> {
        settings.labels.iter().try_for_each(|(key, _)| series::check_key(key)).map_err(Error::Label)?;
        let service = settings.service.clone().map(|service| ("service_name".to_owned(), service));
        let fixed = settings.labels.iter().cloned().chain(service).collect();
        let labels = series::Labels { fixed, of_threads: settings.thread_labels.clone() };
        Ok(Self { labels, has_met_deep_stacks: false })
    }

    pub(crate) fn encode(&mut self, profile: &Profile, tell: fn(Notice), send: impl FnMut(Request)) {
        if !self.has_met_deep_stacks && has_deep_stacks(profile) {
            self.has_met_deep_stacks = true;
            tell(Notice::DeepStacks);
        }
        requests::for_each(profile, &self.labels, tell, send);
    }
}

fn has_deep_stacks(profile: &Profile) -> bool {
    let mut depths: Vec<usize> = Vec::with_capacity(profile.stacks().len());
    for (_, stack) in profile.stacks() {
        depths.push(1 + stack.parent.map_or(0, |parent| depths[parent.index()]));
    }
    let mut stacks = profile.tracks().flat_map(|track| &track.samples).filter_map(|sample| sample.stack);
    stacks.any(|stack| depths[stack.index()] > MAX_DEPTH)
}
