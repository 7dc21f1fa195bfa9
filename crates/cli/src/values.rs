//! The values that flags of several commands take.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use prof_record::parse_cpu_list;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Share {
    #[value(name = "self")]
    Own,
    Total,
}

#[derive(Clone)]
pub(crate) struct CpuList {
    pub text: String,
    pub cpus: Vec<u32>,
}

pub(crate) fn parse_cpus(text: &str) -> Result<CpuList, &'static str> {
    Ok(CpuList {
        text: text.to_owned(),
        cpus: parse_cpu_list(text).ok_or("write CPUs as numbers and rising ranges, as in 0,4-7")?,
    })
}

/// A bare number is seconds, as for `sleep`.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let duration = humantime::parse_duration(text).or_else(|_| humantime::parse_duration(&format!("{text}s")));
    duration.ok().filter(|duration| !duration.is_zero()).ok_or("write a time above zero, such as 500ms, 30s or 1h")
}

pub(crate) fn parse_folder(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_dir()).ok_or("there is no such folder")
}

pub(crate) fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("write a number from 0 to 100")
}

/// In nanoseconds.
pub(crate) fn parse_length(text: &str) -> Result<u64, &'static str> {
    let length = humantime::parse_duration(text).ok().and_then(|length| u64::try_from(length.as_nanos()).ok());
    length.ok_or("write a length with its unit, as in 50ms")
}

/// A parser for one of a few words, each of which stands for a value of a library's type.
pub(crate) fn one_of<T>(choices: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(choices.iter().map(|&(word, _)| word)).try_map(|chosen| {
        choices.iter().find(|(word, _)| *word == chosen).map(|&(_, value)| value).ok_or("no such choice")
    })
}
