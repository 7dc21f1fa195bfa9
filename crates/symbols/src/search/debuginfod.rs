//! Debug files from debuginfod servers, within a fixed time for a whole recording.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, io};

use ureq::tls::TlsConfig;

use super::hex;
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

struct Servers {
    /// Those that have not failed yet.
    urls: Vec<String>,
    waited: Duration,
    agent: Option<ureq::Agent>,
}

impl Debuginfod {
    pub(super) fn new(urls: &str) -> Self {
        let urls: Vec<String> = urls.split_whitespace().map(|url| url.trim_end_matches('/').to_owned()).collect();
        Self {
            cache: default_cache(),
            patience: PATIENCE,
            is_enabled: !urls.is_empty(),
            servers: Mutex::new(Servers { urls, waited: Duration::ZERO, agent: None }),
        }
    }

    /// The path, in the cache, of the debug file with this build id.
    pub(super) fn fetch(&self, id: &[u8]) -> Option<PathBuf> {
        if !self.is_enabled || id.is_empty() {
            return None;
        }
        let path = self.cache.as_ref()?.join(hex(id)).join("debuginfo");
        let mut servers = self.servers.lock().ok()?;
        let mut index = 0;
        while !has_build_id(&path, id) {
            let url = format!("{}/buildid/{}/debuginfo", servers.urls.get(index)?, hex(id));
            let time_left = self.patience.checked_sub(servers.waited)?;
            let start = Instant::now();
            let outcome = download(servers.agent.get_or_insert_with(new_agent), &url, time_left, id, &path);
            servers.waited += start.elapsed();
            match outcome {
                Ok(()) | Err(ureq::Error::StatusCode(_)) => index += 1,
                Err(_) => drop(servers.urls.remove(index)),
            }
        }
        Some(path)
    }
}

/// The cache of elfutils, so that gdb, perf and prof download each file once between them.
fn default_cache() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("DEBUGINFOD_CACHE_PATH").or_else(|| {
        Some(variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")))?.join("debuginfod_client"))
    })
}

fn new_agent() -> ureq::Agent {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    ureq::Agent::config_builder()
        .user_agent(concat!("prof/", env!("CARGO_PKG_VERSION")))
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(crypto).build())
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
