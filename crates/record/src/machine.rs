//! Facts about this machine and this process.

use std::os::unix::fs::MetadataExt;
use std::str::FromStr;
use std::{fs, io};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CpuSet, capabilities, sched_getaffinity, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

use crate::SECOND;
use crate::records::{Identity, Region};

fn sysctl<T: FromStr>(name: &str) -> Option<T> {
    fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok()
}

pub(crate) fn paranoid_level() -> Option<i32> {
    sysctl("perf_event_paranoid")
}

pub(crate) fn max_stack() -> u32 {
    sysctl("perf_event_max_stack").unwrap_or(127)
}

/// The kernel lowers this by itself when sampling gets slow.
pub(crate) fn max_frequency() -> Option<u64> {
    sysctl("perf_event_max_sample_rate")
}

pub(crate) fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub(crate) fn kernel_release() -> String {
    rustix::system::uname().release().to_string_lossy().into_owned()
}

pub(crate) fn online_cpus() -> io::Result<Vec<u32>> {
    let listed = fs::read_to_string("/sys/devices/system/cpu/online");
    if let Some(cpus) = listed.ok().and_then(|list| crate::parse_cpu_list(list.trim())) {
        return Ok(cpus);
    }
    // A minimal root has only /proc. This is second best, since some containers renumber the CPUs in it.
    let statistics = fs::read_to_string("/proc/stat")?;
    Ok(statistics.lines().filter_map(|line| line.strip_prefix("cpu")?.split(' ').next()?.parse().ok()).collect())
}

/// The CPUs on which a child of ours could run, whatever our own affinity.
pub(crate) fn reachable_cpus() -> io::Result<Vec<u32>> {
    let (own, mut all) = (sched_getaffinity(None)?, CpuSet::new());
    (0..CpuSet::MAX_CPU).for_each(|cpu| all.set(cpu));
    let granted = sched_setaffinity(None, &all).and_then(|()| sched_getaffinity(None))?;
    sched_setaffinity(None, &own)?;
    Ok((0..CpuSet::MAX_CPU).filter(|&cpu| granted.is_set(cpu)).map(|cpu| cpu as u32).collect())
}

pub(crate) fn nanoseconds(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    (time.tv_sec as u64).wrapping_mul(SECOND).wrapping_add(time.tv_nsec as u64)
}

/// The clock of live records.
pub(crate) fn now() -> u64 {
    nanoseconds(ClockId::Monotonic)
}

pub(crate) fn unix_clock_offset() -> u64 {
    nanoseconds(ClockId::Realtime).wrapping_sub(now())
}

/// Raises the soft limit on descriptors as far as it goes, and returns it.
pub(crate) fn raise_descriptor_limit() -> u64 {
    let limit = getrlimit(Resource::Nofile);
    let raised = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    if raised.is_ok() { limit.maximum } else { limit.current }.unwrap_or(u64::MAX)
}

/// Whether `/proc/PID/map_files` opens, which is the only way to a deleted library.
pub(crate) fn can_open_mapped_files() -> bool {
    let first = fs::read_dir("/proc/self/map_files").ok().and_then(|mut files| files.next()?.ok());
    first.is_some_and(|file| fs::metadata(file.path()).is_ok())
}

/// Where the kernel's modules lie, unless it hides that.
pub(crate) fn kernel_modules() -> Vec<Region> {
    let module = |line: &str| {
        let [name, size, _users, _dependants, _state, start, ..] = *line.split(' ').collect::<Vec<_>>() else {
            return None;
        };
        let start = u64::from_str_radix(start.strip_prefix("0x")?, 16).ok().filter(|&start| start != 0)?;
        let addresses = start..start.checked_add(size.parse().ok()?)?;
        Some(Region::new(addresses, 0, format!("[{name}]").as_bytes(), Identity::Unknown))
    };
    fs::read_to_string("/proc/modules").unwrap_or_default().lines().filter_map(module).collect()
}

/// Whether prof has any of these capabilities.
pub(crate) fn holds(wanted: CapabilitySet) -> bool {
    // Capabilities count only in the first user namespace, whose inode number is fixed.
    const FIRST_USER_NAMESPACE: u64 = 0xefff_fffd;
    capabilities(None).is_ok_and(|sets| sets.effective.intersects(wanted))
        && fs::metadata("/proc/self/ns/user").ok().is_none_or(|namespace| namespace.ino() == FIRST_USER_NAMESPACE)
}
