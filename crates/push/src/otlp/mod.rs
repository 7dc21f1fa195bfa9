//! OTLP over HTTP, for an OpenTelemetry Collector or a store that takes its protocol. `environment` reads the usual
//! variables, `requests` encodes a profile, and `answers` reads what comes back.

pub(crate) mod answers;
mod environment;
mod requests;

use prof_flame::otlp::{DEVELOPMENT_VERSION, conventions};
use ureq::http::HeaderValue;

pub(crate) use self::requests::Encoder;
use crate::client::Endpoint;
use crate::{DEFAULT_TIMEOUT, Error, Settings};

const PATH: &str = "/v1development/profiles";

pub(crate) fn endpoint(settings: &Settings) -> Result<Endpoint, Error> {
    let url = settings.url.as_deref().map_or_else(environment::url, |base| Ok(with_path(base)))?;
    let timeout = settings.timeout.map_or_else(environment::timeout, |timeout| Ok(Some(timeout)))?;
    let mut endpoint = Endpoint::new(url, settings, timeout.unwrap_or(DEFAULT_TIMEOUT))?;
    // Of two headers with one name the later is sent, so flags win.
    endpoint.credentials.splice(..0, environment::headers()?);
    endpoint.ca_file = endpoint.ca_file.or_else(environment::ca_file);
    endpoint.client_files = environment::client_files()?;
    let headers = &mut endpoint.headers;
    headers.insert("content-type", HeaderValue::from_static("application/x-protobuf"));
    headers.insert("otlp-profiles-development-version", HeaderValue::from_static(DEVELOPMENT_VERSION));
    if environment::is_gzipped()? {
        headers.insert("content-encoding", HeaderValue::from_static("gzip"));
    }
    Ok(endpoint)
}

fn with_path(base: &str) -> String {
    let base = base.trim_end_matches('/');
    format!("{}{PATH}", base.strip_suffix(PATH).unwrap_or(base))
}

impl Encoder {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Error> {
        let mut attributes = environment::resource_attributes()?;
        attributes.extend_from_slice(&settings.labels);
        attributes.extend(settings.service.clone().map(|service| (conventions::SERVICE.to_owned(), service)));
        Ok(Self { attributes, is_gzipped: environment::is_gzipped()? })
    }
}
