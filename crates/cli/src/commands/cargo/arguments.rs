//! Cargo's own arguments, and the few that prof changes.

use std::ffi::{OsStr, OsString};

use crate::messages::wrong_usage;

/// A profile of its own builds into a folder of its own, so the usual builds stay fresh.
const PROFILE: &str = "prof";

pub(super) struct Arguments {
    /// As in `+nightly`.
    pub toolchain: Option<OsString>,
    subcommand: &'static str,
    /// The profile that the user asked for, or else an optimised one.
    base_profile: String,
    /// All others, with `--` and those for the program.
    rest: Vec<OsString>,
}

impl Arguments {
    pub(super) fn parse(words: &[OsString]) -> anyhow::Result<Self> {
        let mut words = words.iter().cloned().peekable();
        let toolchain = words.next_if(|word| word.as_encoded_bytes().starts_with(b"+"));
        let subcommand = match words.next().as_deref().and_then(OsStr::to_str) {
            Some("run" | "r") => "run",
            Some("test" | "t") => "test",
            Some("bench") => "bench",
            _ => return Err(wrong_usage("prof cargo takes run, test or bench, as in prof cargo run --bin server")),
        };
        let mut base_profile = if subcommand == "bench" { "bench" } else { "release" }.to_owned();
        let mut rest = Vec::new();
        while let Some(word) = words.next_if(|word| word != "--") {
            match word.to_str().map(|word| word.split_once('=').map_or((word, None), |(flag, to)| (flag, Some(to)))) {
                Some(("--release" | "-r", None)) => "release".clone_into(&mut base_profile),
                Some(("--profile", Some(name))) => name.clone_into(&mut base_profile),
                Some(("--profile", None)) => {
                    let name = words.next().ok_or_else(|| wrong_usage("--profile takes the name of a profile"))?;
                    base_profile = name.to_string_lossy().into_owned();
                }
                _ => rest.push(word),
            }
        }
        rest.extend(words);
        Ok(Self { toolchain, subcommand, base_profile, rest })
    }

    pub(super) fn is_bench(&self) -> bool {
        self.subcommand == "bench"
    }

    pub(super) fn fails_fast(&self) -> bool {
        !self.rest.iter().take_while(|&word| word != "--").any(|word| word == "--no-fail-fast")
    }

    /// What follows `cargo` and the toolchain. `settings` are further values of `--config`.
    pub(super) fn with_settings(&self, settings: impl IntoIterator<Item = String>) -> Vec<OsString> {
        let base = (self.base_profile != PROFILE).then(|| format!("inherits={:?}", self.base_profile));
        // With "line-tables-only", an inlined function would lose its module and its type.
        let profile = [r#"debug="limited""#.to_owned(), "strip=false".to_owned()].into_iter().chain(base);
        let settings = profile.map(|setting| format!("profile.{PROFILE}.{setting}")).chain(settings);
        let ours = settings.map(|setting| format!("--config={setting}")).chain([format!("--profile={PROFILE}")]);
        [self.subcommand.into()].into_iter().chain(ours.map(OsString::from)).chain(self.rest.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Arguments {
        Arguments::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn the_profile_that_is_asked_for_becomes_the_base_of_ours() {
        let cases = [
            ("run", "release", ""),
            ("+nightly bench -p a", "bench", "-p a"),
            ("t --lib -r name", "release", "--lib name"),
            ("run --profile fast --bin=a", "fast", "--bin=a"),
            ("run --profile=dev -- --profile x -r", "dev", "-- --profile x -r"),
        ];
        for (line, base_profile, rest) in cases {
            let arguments = parse(line);
            assert_eq!(arguments.base_profile, base_profile, "{line}");
            assert_eq!(arguments.rest.join(" ".as_ref()), rest, "{line}");
        }
    }
}
