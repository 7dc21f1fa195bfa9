//! The variables that every OpenTelemetry exporter reads. No error repeats a value, which may be a secret.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use prof_flame::otlp::conventions;

use crate::credentials::Credentials;
use crate::{Error, MAX_TIMEOUT};

struct Variable {
    name: String,
    value: String,
}

impl Variable {
    /// An empty one is not set.
    fn named(name: &str) -> Option<Self> {
        let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
        (!value.is_empty()).then(|| Self { name: name.to_owned(), value })
    }

    /// The one for profiles, or else that for all signals.
    fn of_exporter(option: &str) -> Option<Self> {
        ["PROFILES_", ""].iter().find_map(|signal| Self::named(&format!("OTEL_EXPORTER_OTLP_{signal}{option}")))
    }

    fn refuse(&self, problem: &'static str) -> Error {
        Error::Variable { name: self.name.clone(), problem }
    }

    fn pairs(&self) -> Result<Vec<(String, String)>, Error> {
        let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8().ok().map(String::from);
        let pair = |text: &str| {
            let (key, value) = text.split_once('=')?;
            decode(key).filter(|key| !key.is_empty()).zip(decode(value))
        };
        let pairs: Option<_> = self.value.split(',').filter(|text| !text.trim().is_empty()).map(pair).collect();
        pairs.ok_or_else(|| self.refuse("must look like KEY=VALUE,KEY=VALUE, with %2C for a comma in a value"))
    }
}

pub(super) fn url() -> Result<String, Error> {
    let endpoint = Variable::of_exporter("ENDPOINT").ok_or(Error::NoUrl)?;
    if let Some(protocol) = Variable::of_exporter("PROTOCOL").filter(|it| it.value.eq_ignore_ascii_case("grpc")) {
        return Err(
            protocol.refuse("asks for gRPC, and prof sends over HTTP: give it the URL of that port, usually 4318")
        );
    }
    Ok(if endpoint.name.contains("PROFILES") { endpoint.value } else { super::with_path(&endpoint.value) })
}

pub(super) fn timeout() -> Result<Option<Duration>, Error> {
    let parse = |variable: Variable| match variable.value.parse() {
        // It stands for no limit.
        Ok(0) => Ok(MAX_TIMEOUT),
        Ok(milliseconds) => Ok(Duration::from_millis(milliseconds).min(MAX_TIMEOUT)),
        Err(_) => Err(variable.refuse("must be a number of milliseconds")),
    };
    Variable::of_exporter("TIMEOUT").map(parse).transpose()
}

pub(super) fn is_gzipped() -> Result<bool, Error> {
    match Variable::of_exporter("COMPRESSION") {
        Some(variable) if variable.value.eq_ignore_ascii_case("none") => Ok(false),
        Some(variable) if !variable.value.eq_ignore_ascii_case("gzip") => Err(variable.refuse("must be gzip or none")),
        _ => Ok(true),
    }
}

/// Each vendor has its own name for the header with the key, so all count as secrets.
pub(super) fn headers() -> Result<Vec<Credentials>, Error> {
    let Some(variable) = Variable::of_exporter("HEADERS") else { return Ok(Vec::new()) };
    let headers: Option<_> = variable.pairs()?.iter().map(|(name, value)| Credentials::header(name, value)).collect();
    headers.ok_or_else(|| variable.refuse("has a character that no header may have"))
}

pub(super) fn ca_file() -> Option<PathBuf> {
    Variable::of_exporter("CERTIFICATE").map(|variable| variable.value.into())
}

/// A certificate and its key.
pub(super) fn client_files() -> Result<Option<(PathBuf, PathBuf)>, Error> {
    match ["CLIENT_CERTIFICATE", "CLIENT_KEY"].map(Variable::of_exporter) {
        [None, None] => Ok(None),
        [Some(certificate), Some(key)] => Ok(Some((certificate.value.into(), key.value.into()))),
        [Some(certificate), None] => Err(certificate.refuse("needs OTEL_EXPORTER_OTLP_CLIENT_KEY too")),
        [None, Some(key)] => Err(key.refuse("needs OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE too")),
    }
}

/// Of two with one key, the later counts.
pub(super) fn resource_attributes() -> Result<Vec<(String, String)>, Error> {
    let mut attributes = Variable::named("OTEL_RESOURCE_ATTRIBUTES").map_or(Ok(Vec::new()), |it| it.pairs())?;
    attributes.extend(Variable::named("OTEL_SERVICE_NAME").map(|it| (conventions::SERVICE.to_owned(), it.value)));
    Ok(attributes)
}
