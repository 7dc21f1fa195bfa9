//! The secret that a server asks for. Nothing here may print it, so its type has neither `Debug` nor `Display`.

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ureq::http::HeaderValue;

const TOKEN: &str = "PYROSCOPE_AUTH_TOKEN";
const USER: &str = "PYROSCOPE_BASIC_AUTH_USER";
const PASSWORD: &str = "PYROSCOPE_BASIC_AUTH_PASSWORD";
/// More than a server takes in a header.
const MAX_FILE_SIZE: u64 = 64 << 10;

pub(super) struct Credentials {
    pub authorization: HeaderValue,
    /// Each form in which an answer might repeat the secret.
    secrets: [String; 2],
}

impl Credentials {
    pub(super) fn find(file: Option<&Path>) -> anyhow::Result<Option<Self>> {
        if let Some(path) = file {
            let credentials = Self::read(path).with_context(|| format!("cannot use {}", path.display()))?;
            return Ok(Some(credentials));
        }
        let variable =
            |name| env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        match (variable(TOKEN), variable(USER), variable(PASSWORD)) {
            (None, None, None) => Ok(None),
            (Some(token), None, None) => Self::new("Bearer", token.clone(), token).map(Some),
            (None, Some(user), Some(password)) => Self::basic(&user, &password).map(Some),
            _ => bail!("set either {TOKEN}, or both {USER} and {PASSWORD}"),
        }
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let text = io::read_to_string(File::open(path)?.take(MAX_FILE_SIZE))?;
        let line = text.trim_start_matches('\u{feff}').trim();
        ensure!(line.lines().count() == 1, "it must hold one line: USER:PASSWORD, or a bearer token");
        match (line.strip_prefix("Bearer "), line.split_once(':')) {
            (None, Some((user, password))) => Self::basic(user, password),
            (token, _) => Self::new("Bearer", token.unwrap_or(line).to_owned(), token.unwrap_or(line).to_owned()),
        }
    }

    fn basic(user: &str, password: &str) -> anyhow::Result<Self> {
        Self::new("Basic", STANDARD.encode(format!("{user}:{password}")), password.to_owned())
    }

    fn new(scheme: &str, sent: String, plain: String) -> anyhow::Result<Self> {
        let mut authorization = HeaderValue::try_from(format!("{scheme} {sent}"))
            .context("the token has a line break or another control character")?;
        authorization.set_sensitive(true);
        Ok(Self { authorization, secrets: [sent, plain] })
    }

    pub(super) fn remove_from(&self, text: String) -> String {
        let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
        secrets.fold(text, |text, secret| text.replace(secret, "[secret]"))
    }
}
