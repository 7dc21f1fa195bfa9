//! What a program must not do on kernels with a known fault. Trying it would be the harm, so versions decide.

use std::ops::Range;

use super::kernel::{Kernel, Version};
use super::obstacle::BpfObstacle;

#[derive(Clone, Copy)]
pub(super) enum Hazard {
    /// Reading a process's memory with interrupts off. A hardened kernel checks the buffer under `vmap_area_lock`,
    /// which the interrupted code may hold. Per-CPU maps and the interrupt's own stack are both checked that way.
    /// Linux commit d319f344561d mends it.
    ReadInInterrupt,
    /// Writing to a perf ring from a uprobe. If the program is preempted, two tasks share one buffer
    /// (CVE-2023-54303).
    OutputFromProbe,
}

impl Hazard {
    pub(super) fn rule_out(self) -> Result<(), BpfObstacle> {
        self.rule_out_on(&Kernel::running())
    }

    fn rule_out_on(self, kernel: &Kernel) -> Result<(), BpfObstacle> {
        let faulty = kernel.version().filter(|version| self.versions().iter().any(|range| range.contains(version)));
        let Some((major, minor, patch)) = faulty else { return Ok(()) };
        let (harm, fix) = match self {
            Self::ReadInInterrupt if kernel.has_hardened_usercopy() => {
                ("freeze", "Boot a kernel with the fix, which came in 6.1.36 and 6.3.10")
            }
            Self::OutputFromProbe if kernel.is_preemptible() => {
                ("crash", "Boot a kernel with the fix, which came in 6.1.45 and 6.4.10")
            }
            _ => return Ok(()),
        };
        Err(BpfObstacle::FaultyKernel { version: format!("{major}.{minor}.{patch}"), harm, fix })
    }

    fn versions(self) -> [Range<Version>; 2] {
        match self {
            Self::ReadInInterrupt => [(5, 19, 0)..(6, 1, 36), (6, 2, 0)..(6, 3, 10)],
            Self::OutputFromProbe => [(6, 0, 0)..(6, 1, 45), (6, 2, 0)..(6, 4, 10)],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hazards_of(kernel: &Kernel) -> [bool; 2] {
        [Hazard::ReadInInterrupt, Hazard::OutputFromProbe].map(|hazard| hazard.rule_out_on(kernel).is_err())
    }

    #[test]
    fn each_fault_lasts_from_its_first_version_to_its_fix() {
        for (releases, expected) in [
            (&["5.10.223", "5.18.19", "6.1.45", "6.1.195", "6.4.10", "6.5.0", "7.3.0"][..], [false, false]),
            (&["5.19.0", "5.19.17"], [true, false]),
            (&["6.0.0", "6.1.35", "6.2.0", "6.2.16", "6.3.9"], [true, true]),
            (&["6.1.36", "6.1.44", "6.3.10", "6.4.9"], [false, true]),
        ] {
            for &release in releases {
                let kernel = Kernel { release: release.into(), build: "#1 SMP PREEMPT".into(), ..Kernel::default() };
                assert_eq!(hazards_of(&kernel), expected, "{release}");
            }
        }
    }

    #[test]
    fn a_kernel_that_never_takes_the_faulty_path_is_safe() {
        let faulty = || Kernel { release: "6.1.27".into(), build: "#1 SMP".into(), ..Kernel::default() };
        assert_eq!(hazards_of(&Kernel { config: "CONFIG_HARDENED_USERCOPY=y".into(), ..faulty() }), [true, false]);
        assert_eq!(hazards_of(&Kernel { config: "CONFIG_BPF=y".into(), ..faulty() }), [false, false]);
        assert_eq!(hazards_of(&Kernel { command_line: "ro hardened_usercopy=off".into(), ..faulty() }), [false, false]);
    }
}
