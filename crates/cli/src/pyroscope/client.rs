//! One attempt at one request.

use std::io::Read;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use ureq::http::{HeaderValue, Response, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::PushArgs;
use super::credentials::Credentials;
use crate::messages;

const ENDPOINT: &str = "/push.v1.PusherService/Push";
const MAX_ANSWER_SIZE: u64 = 256 << 10;
const ANSWER_CHARACTERS_SHOWN: usize = 300;

pub(super) struct Client {
    agent: Agent,
    url: String,
    tenant: Option<HeaderValue>,
    credentials: Option<Credentials>,
}

pub(super) enum Failure {
    /// Another attempt may work, though not before the time that the server asked for.
    Passing {
        reason: String,
        retry_after: Option<Duration>,
    },
    Lasting {
        reason: String,
    },
}

impl Client {
    pub(super) fn new(url: &str, args: &PushArgs) -> anyhow::Result<Self> {
        let server = parse_url(url).map_err(messages::wrong_usage)?;
        let tenant = args.tenant.as_deref().map(HeaderValue::try_from).transpose();
        let tenant = tenant.map_err(|_| messages::wrong_usage("--tenant has a control character"))?;
        let credentials = Credentials::find(args.credentials.as_deref())?;
        if credentials.is_some() && server.scheme_str() == Some("http") && !is_loopback(&server) {
            messages::warning("the credentials cross the network unencrypted: use an https URL");
        }
        let roots = match &args.ca_file {
            Some(path) => read_roots(path).with_context(|| format!("cannot use {}", path.display()))?,
            None => RootCerts::WebPki,
        };
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
        let crypto = Arc::new(rustls::crypto::ring::default_provider());
        let config = Agent::config_builder()
            .user_agent(concat!("prof/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).root_certs(roots).build())
            .timeout_global(Some(args.push_timeout))
            .http_status_as_error(false)
            // A redirect would turn the POST into a GET, whose success means nothing.
            .max_redirects(0);
        let base = url.trim_end_matches('/');
        let base = base.strip_suffix(ENDPOINT).or_else(|| base.strip_suffix("/ingest")).unwrap_or(base);
        Ok(Self { agent: config.build().into(), url: format!("{base}{ENDPOINT}"), tenant, credentials })
    }

    pub(super) fn post(&self, body: &[u8]) -> Result<(), Failure> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(tenant) = &self.tenant {
            request = request.header("X-Scope-OrgID", tenant);
        }
        if let Some(credentials) = &self.credentials {
            request = request.header("Authorization", &credentials.authorization);
        }
        match request.send(body) {
            Ok(answer) if answer.status().is_success() => Ok(()),
            Ok(answer) => Err(self.refusal(answer)),
            Err(error) if is_bad_certificate(&error) => Err(Failure::Lasting {
                reason: format!("the server's certificate is not trusted ({error}); name its authority with --ca-file"),
            }),
            Err(error) => {
                Err(Failure::Passing { reason: format!("no answer from {} ({error})", self.url), retry_after: None })
            }
        }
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
        let text: String = text.trim().chars().take(ANSWER_CHARACTERS_SHOWN).collect();
        let advice = match status.as_u16() {
            300..=399 => "; give the URL that it redirects to",
            401 | 403 => "; check the credentials and --tenant",
            404 => "; check that the URL is Pyroscope's",
            _ => "",
        };
        let text = if text.is_empty() { text } else { format!(": {}", text.replace(['\r', '\n'], " ")) };
        let reason = format!("the server answered {status}{text}{advice}");
        let retry_after = answer.headers().get("Retry-After").and_then(|seconds| seconds.to_str().ok()?.parse().ok());
        match status.as_u16() {
            408 | 429 | 500 | 502.. => Failure::Passing { reason, retry_after: retry_after.map(Duration::from_secs) },
            _ => Failure::Lasting { reason },
        }
    }
}

/// The errors do not repeat the URL, which may hold a password.
fn parse_url(url: &str) -> Result<Uri, &'static str> {
    let is_http = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    let uri =
        url.parse().ok().filter(is_http).ok_or("the server's URL must look like https://pyroscope.example:4040")?;
    if url.contains('@') {
        return Err("other users can see a password in a URL: put it in a file, and name that with --credentials");
    } else if url.contains(['?', '#']) {
        return Err("the server's URL takes no query: give labels with --service and --label");
    }
    Ok(uri)
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn read_roots(path: &Path) -> anyhow::Result<RootCerts> {
    let mut certificates = Vec::new();
    for item in ureq::tls::parse_pem(&std::fs::read(path)?) {
        if let PemItem::Certificate(certificate) = item? {
            certificates.push(certificate);
        }
    }
    ensure!(!certificates.is_empty(), "it holds no certificate in PEM form");
    Ok(RootCerts::new_with_certs(&certificates))
}

fn is_bad_certificate(error: &ureq::Error) -> bool {
    let tls = match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref().and_then(|cause| cause.downcast_ref()),
        _ => None,
    };
    matches!(tls, Some(rustls::Error::InvalidCertificate(_)))
}
