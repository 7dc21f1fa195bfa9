//! Tells the formats that are JSON apart, by their keys.

use prof_model::{Allowance, Profile};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Error, cpuprofile, speedscope};

/// Two bytes of JSON can become a list or a sample of about this many times the size.
const EXPANSION: u64 = 32;

#[derive(Deserialize)]
struct Keys {
    nodes: Option<IgnoredAny>,
    profiles: Option<IgnoredAny>,
}

pub(super) fn read(bytes: &[u8], allowance: Allowance) -> Result<Profile, Error> {
    const OTHER: &str = "JSON, but neither speedscope's nor a .cpuprofile; prof reads no traces or Firefox profiles";
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    if bytes.len() as u64 > allowance.bytes() / EXPANSION {
        return Err(Error::PastAllowance);
    }
    match bytes.starts_with(b"{").then(|| parse(bytes)).transpose()? {
        Some(Keys { nodes: Some(_), .. }) => cpuprofile::read(&parse(bytes)?),
        Some(Keys { profiles: Some(_), .. }) => speedscope::read(&parse(bytes)?),
        _ => Err(Error::OtherKind(OTHER)),
    }
}

fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    serde_json::from_slice(bytes).map_err(|error| Error::Json(error.to_string()))
}
