//! The secret that a server asks for. Nothing here may print it, so its type has neither `Debug` nor `Display`.

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ureq::http::{HeaderName, HeaderValue};

use crate::Error;

const TOKEN: &str = "PYROSCOPE_AUTH_TOKEN";
const USER: &str = "PYROSCOPE_BASIC_AUTH_USER";
const PASSWORD: &str = "PYROSCOPE_BASIC_AUTH_PASSWORD";
const MIXED_UP: &str =
    "set either PYROSCOPE_AUTH_TOKEN, or both PYROSCOPE_BASIC_AUTH_USER and PYROSCOPE_BASIC_AUTH_PASSWORD";
/// More than a server takes in a header.
const MAX_FILE_SIZE: u64 = 64 << 10;

/// One header.
pub(crate) struct Credentials {
    pub name: HeaderName,
    pub value: HeaderValue,
    /// Each form in which an answer might repeat the secret.
    secrets: [String; 2],
}

impl Credentials {
    pub(crate) fn from_file(path: &Path) -> Result<Self, Error> {
        let unusable = |problem: String| Error::File { path: path.to_owned(), problem };
        let text = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_FILE_SIZE)));
        let text = text.map_err(|error| unusable(error.to_string()))?;
        Self::parse(&text).map_err(|error| unusable(error.to_string()))
    }

    /// `None` if HTTP has no such header. The value may start with a scheme, as in `Bearer TOKEN`.
    pub(crate) fn header(name: &str, text: &str) -> Option<Self> {
        let mut value = HeaderValue::try_from(text).ok()?;
        value.set_sensitive(true);
        let secrets = [text, text.rsplit(' ').next().unwrap_or(text)].map(str::to_owned);
        Some(Self { name: name.try_into().ok()?, value, secrets })
    }

    pub(crate) fn from_pyroscope_variables() -> Result<Option<Self>, Error> {
        let variable =
            |name| env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        match (variable(TOKEN), variable(USER), variable(PASSWORD)) {
            (None, None, None) => Ok(None),
            (Some(token), None, None) => Self::new("Bearer", token.clone(), token).map(Some),
            (None, Some(user), Some(password)) => Self::basic(&user, &password).map(Some),
            _ => Err(Error::Credentials(MIXED_UP)),
        }
    }

    fn parse(text: &str) -> Result<Self, Error> {
        let line = text.trim_start_matches('\u{feff}').trim();
        if line.lines().count() != 1 {
            return Err(Error::Credentials("it must hold one line: USER:PASSWORD, or a bearer token"));
        }
        match (line.strip_prefix("Bearer "), line.split_once(':')) {
            (None, Some((user, password))) => Self::basic(user, password),
            (token, _) => Self::new("Bearer", token.unwrap_or(line).to_owned(), token.unwrap_or(line).to_owned()),
        }
    }

    fn basic(user: &str, password: &str) -> Result<Self, Error> {
        Self::new("Basic", STANDARD.encode(format!("{user}:{password}")), password.to_owned())
    }

    fn new(scheme: &str, sent: String, plain: String) -> Result<Self, Error> {
        let header = Self::header("authorization", &format!("{scheme} {sent}"))
            .ok_or(Error::Credentials("the token has a line break or another control character"))?;
        Ok(Self { secrets: [sent, plain], ..header })
    }

    pub(crate) fn remove_from(&self, text: String) -> String {
        let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
        secrets.fold(text, |text, secret| text.replace(secret, "[secret]"))
    }
}
