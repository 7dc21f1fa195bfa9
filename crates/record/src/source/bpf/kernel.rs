//! What the running kernel says of its version and its build.

use std::fs;

/// Major, minor and patch level, as kernel.org counts them.
pub(super) type Version = (u32, u32, u32);

/// Each is the text of a file, and empty if that cannot be read.
#[derive(Default)]
pub(super) struct Kernel {
    /// `uname -r`.
    pub release: String,
    /// `uname -v`.
    pub build: String,
    /// Only Ubuntu's kernels have one.
    pub signature: String,
    pub command_line: String,
    pub config: String,
    /// The modes of preemption, with the current one in parentheses.
    pub preemption: String,
}

impl Kernel {
    pub(super) fn running() -> Self {
        let read = |path: &str| fs::read_to_string(path).unwrap_or_default().trim().to_owned();
        let release = read("/proc/sys/kernel/osrelease");
        Self {
            build: read("/proc/sys/kernel/version"),
            signature: read("/proc/version_signature"),
            command_line: read("/proc/cmdline"),
            config: read(&format!("/boot/config-{release}")),
            preemption: read("/sys/kernel/debug/sched/preempt"),
            release,
        }
    }

    /// Debian and Ubuntu keep the release's patch level at 0, and give the real one elsewhere.
    pub(super) fn version(&self) -> Option<Version> {
        let (major, minor, _) = versions_in(&self.release).next()?;
        let stated = [&self.release, &self.build, &self.signature].into_iter().flat_map(|text| versions_in(text));
        stated.filter(|version| (version.0, version.1) == (major, minor)).max()
    }

    /// Taken to be so unless the kernel shows otherwise.
    pub(super) fn has_hardened_usercopy(&self) -> bool {
        let is_off = matches!(self.parameter("hardened_usercopy"), Some("off" | "0" | "n" | "N"));
        !is_off && self.may_be_built_with("CONFIG_HARDENED_USERCOPY=y")
    }

    /// Whether a task can lose its CPU anywhere in the kernel. Taken to be so unless the kernel shows otherwise.
    pub(super) fn is_preemptible(&self) -> bool {
        match self.build.split(' ').find(|word| word.starts_with("PREEMPT")) {
            None => false,
            Some("PREEMPT_DYNAMIC") => {
                let current = self.preemption.split(['(', ')']).nth(1);
                match current.or_else(|| self.parameter("preempt")) {
                    Some(mode) => !matches!(mode, "none" | "voluntary"),
                    None => self.may_be_built_with("CONFIG_PREEMPT=y"),
                }
            }
            Some(_) => true,
        }
    }

    fn may_be_built_with(&self, setting: &str) -> bool {
        self.config.is_empty() || self.config.lines().any(|line| line == setting)
    }

    /// The last one counts, and those after `--` are for init.
    fn parameter(&self, name: &str) -> Option<&str> {
        let own = self.command_line.split(' ').take_while(|&word| word != "--");
        own.filter_map(|word| word.strip_prefix(name)?.strip_prefix('=')).last()
    }
}

fn versions_in(text: &str) -> impl Iterator<Item = Version> {
    text.split(|letter: char| letter != '.' && !letter.is_ascii_digit()).filter_map(|word| {
        let mut numbers = word.split('.').map(|number| number.parse().ok());
        Some((numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_has_the_real_patch_level() {
        for (release, build, signature, version) in [
            ("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", "", (6, 1, 27)),
            ("6.1.0-0.deb11.11-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.38-4~bpo11+1 (2023-08-08)", "", (6, 1, 38)),
            ("6.1.0-rpi4-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.54-1+rpt2 (2023-10-05)", "", (6, 1, 54)),
            ("6.2.0-26-generic", "#26~22.04.1-Ubuntu SMP", "Ubuntu 6.2.0-26.26~22.04.1-generic 6.2.13", (6, 2, 13)),
            ("6.1.25-37.47.amzn2023.x86_64", "#1 SMP PREEMPT_DYNAMIC Mon Apr 24 23:20:16 UTC 2023", "", (6, 1, 25)),
            ("5.14.0-503.34.1.el9_5.x86_64", "#1 SMP PREEMPT_DYNAMIC", "", (5, 14, 0)),
            ("5.15.153.1-microsoft-standard-WSL2", "#1 SMP", "", (5, 15, 153)),
            ("6.3-rc2", "", "", (6, 3, 0)),
        ] {
            let [release, build, signature] = [release, build, signature].map(str::to_owned);
            assert_eq!(Kernel { release, build, signature, ..Kernel::default() }.version(), Some(version));
        }
    }

    #[test]
    fn preemption_is_judged_by_the_latest_word_on_it() {
        const DYNAMIC: &str = "#1 SMP PREEMPT_DYNAMIC Debian";
        const VOLUNTARY: &str = "CONFIG_PREEMPT_VOLUNTARY=y\n# CONFIG_PREEMPT is not set";
        for (build, config, command_line, preemption, expected) in [
            ("#1 SMP Debian", "", "preempt=full", "", false),
            ("#1 SMP PREEMPT_RT Debian", "", "preempt=none", "", true),
            (DYNAMIC, "", "", "", true),
            (DYNAMIC, VOLUNTARY, "", "", false),
            (DYNAMIC, VOLUNTARY, "preempt=none preempt=full -- preempt=none", "", true),
            (DYNAMIC, VOLUNTARY, "preempt=none", "none voluntary (full)", true),
            (DYNAMIC, "CONFIG_PREEMPT=y", "", "none (voluntary) full", false),
        ] {
            let [build, config, command_line, preemption] =
                [build, config, command_line, preemption].map(str::to_owned);
            let kernel = Kernel { build, config, command_line, preemption, ..Kernel::default() };
            assert_eq!(kernel.is_preemptible(), expected, "{} {}", kernel.build, kernel.command_line);
        }
    }
}
