//! Debug files from debuginfod servers, within a fixed time for a whole recording.

use std::fs::DirBuilder;
use std::net::IpAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, io};

use prof_model::{Notice, hex};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use crate::{Binary, open_regular};

const PATIENCE: Duration = Duration::from_secs(30);
/// A server that takes longer to connect, or to start its answer, is not asked again.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOWNLOAD: u64 = 4 << 30;

pub(super) struct Debuginfod {
    pub(super) cache: Option<PathBuf>,
    pub(super) patience: Duration,
    is_enabled: bool,
    servers: Mutex<Servers>,
}

#[derive(Default)]
struct Servers {
    /// Those that have not failed yet.
    urls: Vec<String>,
    waited: Duration,
    agent: Option<ureq::Agent>,
    /// Why a server that the user named is not asked.
    notices: Vec<Notice>,
}

impl Debuginfod {
    pub(super) fn new(setting: &str) -> Self {
        let servers = Servers::listed_in(setting);
        let is_enabled = !setting.trim().is_empty();
        Self { cache: default_cache(), patience: PATIENCE, is_enabled, servers: Mutex::new(servers) }
    }

    /// The path, in the cache, of the `debuginfo` or the `executable` with this build id.
    pub(super) fn fetch(&self, id: &[u8], kind: &str) -> Option<PathBuf> {
        if !self.is_enabled || id.is_empty() {
            return None;
        }
        let mut servers = self.servers.lock().ok()?;
        let Some(cache) = &self.cache else {
            servers.give_up(0, "there is no folder for downloads; set DEBUGINFOD_CACHE_PATH");
            return None;
        };
        let path = cache.join(hex(id)).join(kind);
        let mut index = 0;
        while !has_build_id(&path, id) {
            let url = format!("{}/buildid/{}/{kind}", servers.urls.get(index)?, hex(id));
            let time_left = self.patience.saturating_sub(servers.waited);
            let start = Instant::now();
            let outcome = match time_left {
                Duration::ZERO => Err(ureq::Error::Timeout(ureq::Timeout::Global)),
                _ => download(servers.agent.get_or_insert_with(new_agent), &url, time_left, id, &path),
            };
            servers.waited += start.elapsed();
            match outcome {
                Err(ureq::Error::StatusCode(status @ (401 | 403 | 407))) => {
                    servers.give_up(index, &format!("it refuses prof, with status {status}"));
                }
                Ok(()) | Err(ureq::Error::StatusCode(_)) => index += 1,
                Err(_) if servers.waited >= self.patience => {
                    servers.give_up(index, &format!("the time for downloads ran out; {}", fetch_by_hand(&hex(id))));
                }
                Err(error) => servers.give_up(index, &error.to_string()),
            }
        }
        Some(path)
    }

    pub(super) fn notices(&self) -> Vec<Notice> {
        self.servers.lock().map(|servers| servers.notices.clone()).unwrap_or_default()
    }
}

impl Servers {
    /// Besides URLs, the list can have tags that say whether the files of the servers after them must be signed.
    fn listed_in(setting: &str) -> Self {
        let (mut servers, mut needs_signatures) = (Self::default(), false);
        for word in setting.split_whitespace() {
            if let Some(policy) = word.strip_prefix("ima:") {
                needs_signatures = policy != "ignore";
                continue;
            }
            // As for curl, a bare host means plain HTTP.
            let url = if word.contains("://") { word.to_owned() } else { format!("http://{word}") };
            let is_web = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some();
            let obstacle = if needs_signatures {
                Some(format!("ima:enforcing covers it, and prof checks no signatures; {}", fetch_by_hand("BINARY")))
            } else if url.parse().is_ok_and(|uri| exposes_password(&uri)) {
                Some(format!(
                    "its password would cross the network unencrypted; use https. Also, {}",
                    fetch_by_hand("BINARY")
                ))
            } else {
                (!url.parse().is_ok_and(is_web)).then(|| "it is no http:// or https:// URL".to_owned())
            };
            servers.urls.push(url.trim_end_matches('/').to_owned());
            if let Some(obstacle) = obstacle {
                servers.give_up(servers.urls.len() - 1, &obstacle);
            }
        }
        servers
    }

    fn give_up(&mut self, index: usize, why: &str) {
        if index < self.urls.len() {
            let url = self.urls.remove(index);
            // Notices are stored in recordings, and a URL can hold a password.
            let server = url.rsplit_once('@').map_or(url.as_str(), |(_, server)| server);
            self.notices.push(Notice::UnusedDebuginfod { server: server.to_string(), why: why.to_string() });
        }
    }
}

fn exposes_password(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    let has_password = server.authority().is_some_and(|authority| authority.as_str().contains('@'));
    has_password && server.scheme_str() == Some("http") && !is_loopback
}

fn fetch_by_hand(binary: &str) -> String {
    format!("prof reads what `debuginfod-find debuginfo {binary}` has fetched")
}

/// The cache of elfutils, so that gdb, perf and prof download each file once between them.
fn default_cache() -> Option<PathBuf> {
    let stated = env::var_os("DEBUGINFOD_CACHE_PATH").filter(|folder| !folder.is_empty());
    stated.map(PathBuf::from).or_else(|| Some(crate::cache::of_user()?.join("debuginfod_client")))
}

fn new_agent() -> ureq::Agent {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).root_certs(RootCerts::PlatformVerifier);
    ureq::Agent::config_builder()
        .user_agent(concat!("prof/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls.build())
        .timeout_resolve(Some(ANSWER_TIMEOUT))
        .timeout_connect(Some(ANSWER_TIMEOUT))
        .build()
        .into()
}

/// Puts the file at `path` only once it is whole and is the one that was asked for.
fn download(agent: &ureq::Agent, url: &str, time_left: Duration, id: &[u8], path: &Path) -> Result<(), ureq::Error> {
    let request = agent.get(url).config().timeout_global(Some(time_left));
    let mut response = request.timeout_recv_response(Some(ANSWER_TIMEOUT)).build().call()?;
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut response.body_mut().with_config().limit(MAX_DOWNLOAD).reader(), &mut file)?;
    if has_build_id(file.path(), id) {
        file.persist(path).map_err(|error| error.error)?;
    }
    Ok(())
}

fn has_build_id(path: &Path, id: &[u8]) -> bool {
    open_regular(path).is_ok_and(|file| Binary::from_file(file).is_ok_and(|binary| binary.build_id() == id))
}
