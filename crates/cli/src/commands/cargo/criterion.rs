//! Keeps criterion's statistics out of the profile of a benchmark.

use super::plan::Program;
use crate::messages;

const SECONDS: &str = "3";
/// With one of these, the user has chosen what criterion does.
const MODES: [&str; 7] =
    ["--profile-time", "--test", "--list", "--baseline", "--save-baseline", "--load-baseline", "--measurement-time"];

/// Its analysis can take more CPU than the benchmark, and would store times that sampling has slowed as the baseline.
pub(super) fn skip_analysis(programs: &mut [Program]) {
    let mut is_changed = false;
    for program in programs.iter_mut().filter(|program| !has_mode(program) && uses_criterion(program)) {
        program.arguments.splice(..0, ["--profile-time".into(), SECONDS.into()]);
        is_changed = true;
    }
    if is_changed {
        messages::note(format_args!(
            "criterion runs each benchmark for {SECONDS} s, with no analysis; `-- --profile-time SECONDS` changes that"
        ));
    }
}

fn has_mode(program: &Program) -> bool {
    program.arguments.iter().any(|word| MODES.iter().any(|mode| word.as_encoded_bytes().starts_with(mode.as_bytes())))
}

fn uses_criterion(program: &Program) -> bool {
    let binary = std::fs::read(&program.path).unwrap_or_default();
    ["CRITERION_HOME", "profile-time"].iter().all(|word| memchr::memmem::find(&binary, word.as_bytes()).is_some())
}
