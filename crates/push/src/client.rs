//! One attempt at one request.

use std::io::Read;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ureq::http::{HeaderValue, Response, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::credentials::Credentials;
use crate::{Error, Settings};

/// Requests on their way at once. A machine has a series for each of its programs, and a server may be far away.
pub(crate) const SENDERS: usize = 8;
const ENDPOINT: &str = "/push.v1.PusherService/Push";
const MAX_ANSWER_SIZE: u64 = 256 << 10;
const ANSWER_CHARACTERS_SHOWN: usize = 300;

pub(crate) struct Client {
    agent: Agent,
    url: String,
    tenant: Option<HeaderValue>,
    credentials: Option<Credentials>,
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
    RateLimit,
    Certificate,
    Redirect,
    Unauthorized,
    NotFound,
    /// The profile's time is too far from the server's.
    Age,
    Other,
}

impl Failure {
    /// Whether another attempt may work.
    pub(crate) fn may_pass(&self) -> bool {
        matches!(self.cause, Cause::Unavailable | Cause::RateLimit)
    }
}

impl Client {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Error> {
        let server = parse_url(&settings.url)?;
        let tenant = settings.tenant.as_deref().map(HeaderValue::try_from).transpose().map_err(|_| Error::Tenant)?;
        let credentials = Credentials::find(settings.credentials.as_deref())?;
        let is_exposed = server.scheme_str() != Some("https") && !is_loopback(&server);
        if credentials.is_some() && is_exposed && !settings.allows_plain_http {
            return Err(Error::UnencryptedCredentials);
        }
        let roots = match &settings.ca_file {
            Some(path) => read_roots(path).map_err(|problem| Error::File { path: path.clone(), problem })?,
            None => RootCerts::PlatformVerifier,
        };
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let config = Agent::config_builder()
            .user_agent(concat!("prof/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).root_certs(roots).build())
            .timeout_global(Some(settings.timeout))
            .max_idle_connections_per_host(SENDERS)
            .http_status_as_error(false)
            // A redirect would turn the POST into a GET, whose success means nothing.
            .max_redirects(0);
        // A proxy from the environment would carry the request, and its credentials, off this host.
        let config = if is_loopback(&server) { config.proxy(None) } else { config };
        let base = settings.url.trim_end_matches('/');
        let base = base.strip_suffix(ENDPOINT).or_else(|| base.strip_suffix("/ingest")).unwrap_or(base);
        Ok(Self { agent: config.build().into(), url: format!("{base}{ENDPOINT}"), tenant, credentials })
    }

    pub(crate) fn post(&self, body: &[u8]) -> Result<(), Failure> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(tenant) = &self.tenant {
            request = request.header("X-Scope-OrgID", tenant);
        }
        if let Some(credentials) = &self.credentials {
            request = request.header("Authorization", &credentials.authorization);
        }
        let (cause, reason) = match request.send(body) {
            Ok(mut answer) if answer.status().is_success() => {
                // Only a connection whose answer has been read is used again.
                let _ = answer.body_mut().with_config().limit(MAX_ANSWER_SIZE).read_to_vec();
                return Ok(());
            }
            Ok(answer) => return Err(self.refusal(answer)),
            Err(error) if is_bad_certificate(&error) => {
                (Cause::Certificate, format!("the server's certificate is not trusted ({error})"))
            }
            Err(error) => (Cause::Unavailable, format!("no answer from {} ({error})", self.url)),
        };
        Err(Failure { cause, reason, retry_after: None })
    }

    fn refusal(&self, mut answer: Response<Body>) -> Failure {
        let status = answer.status();
        let mut text = Vec::new();
        // The status is reason enough if the rest does not arrive, and a part could end in half a secret.
        if answer.body_mut().as_reader().take(MAX_ANSWER_SIZE).read_to_end(&mut text).is_err() {
            text.clear();
        }
        let text =
            self.credentials.iter().fold(String::from_utf8_lossy(&text).into_owned(), |text, c| c.remove_from(text));
        let cause = match status.as_u16() {
            300..=399 => Cause::Redirect,
            400 if text.contains("outside of ingestion window") => Cause::Age,
            401 | 403 => Cause::Unauthorized,
            404 => Cause::NotFound,
            429 => Cause::RateLimit,
            408 | 500 | 502.. => Cause::Unavailable,
            _ => Cause::Other,
        };
        let text: String = text.trim().chars().take(ANSWER_CHARACTERS_SHOWN).collect();
        let text = if text.is_empty() { text } else { format!(": {}", text.replace(['\r', '\n'], " ")) };
        let seconds = answer.headers().get("Retry-After").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        Failure {
            cause,
            reason: format!("the server answered {status}{text}"),
            retry_after: seconds.map(Duration::from_secs),
        }
    }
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

fn read_roots(path: &Path) -> Result<RootCerts, String> {
    let mut certificates = Vec::new();
    for item in ureq::tls::parse_pem(&std::fs::read(path).map_err(|error| error.to_string())?) {
        if let PemItem::Certificate(certificate) = item.map_err(|error| error.to_string())? {
            certificates.push(certificate);
        }
    }
    if certificates.is_empty() {
        return Err("it holds no certificate in PEM form".to_owned());
    }
    Ok(RootCerts::new_with_certs(&certificates))
}

fn is_bad_certificate(error: &ureq::Error) -> bool {
    let tls = match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref().and_then(|cause| cause.downcast_ref()),
        _ => None,
    };
    // `General` is how the verifier says that the system has no authorities.
    matches!(tls, Some(rustls::Error::InvalidCertificate(_) | rustls::Error::General(_)))
}
