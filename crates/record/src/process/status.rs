//! The fields of `/proc/PID/status`.

use std::fmt::Display;
use std::fs;
use std::str::FromStr;

/// One reading of the file, so its fields are of one moment.
pub(crate) struct StatusFile(String);

impl StatusFile {
    /// `folder` is below `/proc`: an id, `self` or `PID/task/TID`.
    pub(crate) fn read(folder: impl Display) -> Option<Self> {
        // A thread's name may be any bytes.
        Some(Self(String::from_utf8_lossy(&fs::read(format!("/proc/{folder}/status")).ok()?).into_owned()))
    }

    /// The field's first word, which leaves out a unit or the long name of a state.
    pub(crate) fn first<T: FromStr>(&self, label: &str) -> Option<T> {
        self.words(label)?.next()?.parse().ok()
    }

    /// Of a field with an id for each PID namespace, the innermost.
    pub(crate) fn last<T: FromStr>(&self, label: &str) -> Option<T> {
        self.words(label)?.next_back()?.parse().ok()
    }

    fn words(&self, label: &str) -> Option<std::str::SplitWhitespace<'_>> {
        self.0.lines().find_map(|line| line.strip_prefix(label)?.strip_prefix(':')).map(str::split_whitespace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_by_its_whole_label() {
        let status = StatusFile("Name:\tPid: 1\nState:\tS (sleeping)\nPidx:\t2\nPid:\t7\nNSpid:\t7\t3\n".to_owned());
        assert_eq!((status.first("State"), status.first("Pid"), status.last("NSpid")), (Some('S'), Some(7), Some(3)));
        assert_eq!(status.first::<u32>("Tgid"), None);
    }
}
