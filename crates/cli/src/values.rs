//! The values that flags of several commands take.

use clap::builder::{PossibleValuesParser, TypedValueParser};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Share {
    #[value(name = "self")]
    Own,
    Total,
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
