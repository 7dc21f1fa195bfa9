//! The rows of `tests/versions.txt`.

use super::have;

/// The commands of a runtime's versions that CI tests or, with `ALL_VERSIONS` set, of all. One that is not installed is
/// left out, and the test counts as skipped.
#[track_caller]
pub fn versions(runtime: &str) -> Vec<String> {
    let table = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/versions.txt")).unwrap();
    let rows = table.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let rows = Vec::from_iter(rows.filter(|row| row.first() == Some(&runtime)));
    assert!(!rows.is_empty(), "versions.txt has no {runtime}");
    let wants_all = std::env::var_os("ALL_VERSIONS").is_some();
    let commands = rows.iter().filter(|row| wants_all || row[2] == "ci").map(|row| row[1]);
    commands.filter(|command| have(&[command])).map(str::to_owned).collect()
}
