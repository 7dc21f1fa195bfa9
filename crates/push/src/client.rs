//! One attempt at one request.

use std::io::Read;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Once;
use std::time::Duration;

use ureq::http::{HeaderMap, HeaderValue, Response, Uri};
use ureq::{Agent, Body, SendBody};

use crate::credentials::Credentials;
use crate::otlp::answers;
use crate::{Error, Notice, Protocol, Settings, pyroscope, tls};

/// Requests on their way at once. A machine has a series for each of its programs, and a server may be far away.
pub(crate) const SENDERS: usize = 8;
const MAX_ANSWER_SIZE: u64 = 4 << 20;
const ANSWER_CHARACTERS_SHOWN: usize = 300;

/// Where requests go, and with what.
pub(crate) struct Endpoint {
    url: String,
    protocol: Protocol,
    pub timeout: Duration,
    /// They win over credentials of the same name.
    pub headers: HeaderMap,
    pub credentials: Vec<Credentials>,
    pub ca_file: Option<PathBuf>,
    /// A certificate and its key.
    pub client_files: Option<(PathBuf, PathBuf)>,
}

impl Endpoint {
    /// With what the flags give, whatever the protocol.
    pub(crate) fn new(url: String, settings: &Settings, timeout: Duration) -> Result<Self, Error> {
        let mut headers = HeaderMap::new();
        if let Some(tenant) = &settings.tenant {
            headers.insert("x-scope-orgid", HeaderValue::try_from(tenant.as_str()).map_err(|_| Error::Tenant)?);
        }
        let credentials = Vec::from_iter(settings.credentials.as_deref().map(Credentials::from_file).transpose()?);
        let (protocol, ca_file) = (settings.protocol, settings.ca_file.clone());
        Ok(Self { url, protocol, timeout, headers, credentials, ca_file, client_files: None })
    }
}

pub(crate) struct Client {
    agent: Agent,
    endpoint: Endpoint,
    tell: fn(Notice),
    first_warning: Once,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    /// A clause, with the server's own words.
    pub reason: String,
    /// The least time that the server asks to be left alone.
    pub(crate) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Unavailable,
    /// The whole request went out and no answer came in time. A server that has only paused will still store it.
    Unanswered,
    RateLimit,
    Certificate,
    Redirect,
    Unauthorized,
    NotFound,
    TooLarge,
    /// The profile's time is too far from the server's.
    Age,
    Other,
}

impl Failure {
    fn new(cause: Cause, reason: String) -> Self {
        Self { cause, reason, retry_after: None }
    }

    /// Whether another attempt may work, and would do no harm.
    pub(crate) fn is_retryable(&self) -> bool {
        matches!(self.cause, Cause::Unavailable | Cause::RateLimit)
    }

    /// Whether the fault lies with the server, and not with the request.
    pub(crate) fn is_outage(&self) -> bool {
        self.is_retryable() || self.cause == Cause::Unanswered
    }
}

impl Client {
    pub(crate) fn new(endpoint: Endpoint, allows_plain_http: bool, tell: fn(Notice)) -> Result<Self, Error> {
        let server = parse_url(&endpoint.url)?;
        let is_exposed = server.scheme_str() != Some("https") && !is_loopback(&server);
        if !endpoint.credentials.is_empty() && is_exposed && !allows_plain_http {
            return Err(Error::UnencryptedCredentials);
        }
        let client_files = endpoint.client_files.as_ref().map(|(chain, key)| (chain.as_path(), key.as_path()));
        let config = Agent::config_builder()
            .user_agent(concat!("prof/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls::config(endpoint.ca_file.as_deref(), client_files)?)
            .timeout_global(Some(endpoint.timeout))
            .max_idle_connections_per_host(SENDERS)
            .http_status_as_error(false)
            // A redirect would turn the POST into a GET, whose success means nothing.
            .max_redirects(0);
        // A proxy from the environment would carry the request, and its credentials, off this host.
        let config = if is_loopback(&server) { config.proxy(None) } else { config };
        Ok(Self { agent: config.build().into(), endpoint, tell, first_warning: Once::new() })
    }

    pub(crate) fn post(&self, body: &[u8]) -> Result<(), Failure> {
        let Endpoint { url, protocol, headers, credentials, .. } = &self.endpoint;
        let mut request = self.agent.post(url);
        if let Some(all) = request.headers_mut() {
            credentials.iter().for_each(|secret| _ = all.insert(secret.name.clone(), secret.value.clone()));
            all.extend(headers.clone());
            all.insert("content-length", body.len().into());
        }
        let mut unsent = body;
        let answer = request.send(SendBody::from_reader(&mut unsent));
        let (cause, reason) = match answer {
            Ok(answer) => return self.judge(answer),
            Err(error) if tls::is_bad_certificate(&error) => {
                (Cause::Certificate, format!("the server's certificate is not trusted ({error})"))
            }
            // Pyroscope stores a profile once, however often it comes.
            Err(ureq::Error::Timeout(_)) if unsent.is_empty() && *protocol == Protocol::Otlp => {
                (Cause::Unanswered, format!("{url} was sent a request and did not answer in time"))
            }
            Err(error) => (Cause::Unavailable, format!("no answer from {url} ({error})")),
        };
        Err(Failure::new(cause, reason))
    }

    fn judge(&self, mut answer: Response<Body>) -> Result<(), Failure> {
        let (status, mut body) = (answer.status(), Vec::new());
        // The status is enough if the rest does not arrive, and a part could end in half a secret.
        if answer.body_mut().as_reader().take(MAX_ANSWER_SIZE).read_to_end(&mut body).is_err() {
            body.clear();
        }
        let is_otlp = self.endpoint.protocol == Protocol::Otlp;
        if status.is_success() && answer.body().mime_type() == Some("text/html") {
            return Err(Failure::new(Cause::NotFound, "the server answered with a web page".to_owned()));
        } else if status.is_success() {
            return answers::partial_success(&body).filter(|_| is_otlp).map_or(Ok(()), |it| self.judge_partial(it));
        }
        let words = answers::words(&body).filter(|_| is_otlp);
        let words = words.unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned());
        let cause = match status.as_u16() {
            300..=399 => Cause::Redirect,
            401 | 403 => Cause::Unauthorized,
            404 => Cause::NotFound,
            429 => Cause::RateLimit,
            other if is_otlp => answers::cause(other),
            other => pyroscope::cause(other, &words),
        };
        let retry_after = answer.headers().get("Retry-After").and_then(|value| parse_delay(value.to_str().ok()?));
        Err(Failure { cause, reason: format!("the server answered {status}{}", self.quote(words)), retry_after })
    }

    fn judge_partial(&self, (rejected, words): (i64, String)) -> Result<(), Failure> {
        let words = self.quote(words);
        if rejected > 0 {
            let reason =
                format!("the server rejected {rejected} of a request's profiles, and did not say which{words}");
            return Err(Failure::new(Cause::Other, reason));
        } else if let Some(words) = words.strip_prefix(": ") {
            self.first_warning.call_once(|| (self.tell)(Notice::Warning(words)));
        }
        Ok(())
    }

    /// After a colon, unless there are none.
    fn quote(&self, words: String) -> String {
        let words = self.endpoint.credentials.iter().fold(words, |words, secret| secret.remove_from(words));
        let words: String = words.trim().chars().take(ANSWER_CHARACTERS_SHOWN).collect();
        if words.is_empty() { words } else { format!(": {}", words.replace(['\r', '\n'], " ")) }
    }
}

/// Seconds, or a date.
fn parse_delay(text: &str) -> Option<Duration> {
    let until_date =
        || jiff::Timestamp::now().duration_until(jiff::fmt::rfc2822::parse(text).ok()?.timestamp()).try_into().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}

fn parse_url(url: &str) -> Result<Uri, Error> {
    let is_http = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    let uri = url.parse().ok().filter(is_http).ok_or(Error::NotHttp)?;
    if url.contains('@') {
        return Err(Error::PasswordInUrl);
    } else if url.contains(['?', '#']) {
        return Err(Error::QueryInUrl);
    }
    Ok(uri)
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
