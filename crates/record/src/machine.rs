//! Facts about this machine and this process.

use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::str::FromStr;
use std::sync::LazyLock;
use std::{fs, io};

use prof_pipeline::records::{Identity, Region};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CpuSet, capabilities, sched_getaffinity, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

use crate::SECOND;

fn sysctl<T: FromStr>(name: &str) -> Option<T> {
    fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok()
}

pub(crate) fn paranoid_level() -> Option<i32> {
    sysctl("perf_event_paranoid")
}

/// The kernel lowers this by itself when sampling gets slow.
pub(crate) fn max_frequency() -> Option<u64> {
    sysctl("perf_event_max_sample_rate")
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

/// Of all threads of a process, in nanoseconds.
pub(crate) fn cpu_time_of(pid: u32) -> Option<u64> {
    let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
    // SAFETY: each call writes only the variable that it is given.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid.cast_signed(), &mut clock) == 0 && libc::clock_gettime(clock, &mut time) == 0
    };
    is_read.then(|| time.tv_sec as u64 * SECOND + time.tv_nsec as u64)
}

/// The clock of live records, which is the host's even in a time namespace.
pub(crate) fn now() -> u64 {
    static AHEAD: LazyLock<u64> = LazyLock::new(|| time_namespace_offset().unwrap_or(0));
    nanoseconds(ClockId::Monotonic).wrapping_sub(*AHEAD)
}

fn time_namespace_offset() -> Option<u64> {
    // The file describes the namespace of our children.
    let [own, of_children] = ["time", "time_for_children"].map(|name| fs::read_link(format!("/proc/self/ns/{name}")));
    let offsets = (own.ok()? == of_children.ok()?).then(|| fs::read_to_string("/proc/self/timens_offsets"))?.ok()?;
    let mut fields = offsets.split_whitespace().skip(1).map(str::parse::<i64>);
    let (seconds, nanoseconds) = (fields.next()?.ok()?, fields.next()?.ok()?);
    Some((seconds as u64).wrapping_mul(SECOND).wrapping_add(nanoseconds as u64))
}

/// What turns the time of a record into a date. It changes when the clock is set, and after a suspend.
pub(crate) fn unix_clock_offset() -> u64 {
    // A reading during which this thread lost its CPU takes longer, and is wrong by as much.
    let read = || {
        let (before, date) = (now(), nanoseconds(ClockId::Realtime));
        (now() - before, date.wrapping_sub(before))
    };
    read().min(read()).min(read()).1
}

/// Raises the soft limit on descriptors as far as it goes, and returns it.
pub(crate) fn raise_descriptor_limit() -> u64 {
    let limit = getrlimit(Resource::Nofile);
    let raised = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    if raised.is_ok() { limit.maximum } else { limit.current }.unwrap_or(u64::MAX)
}

/// The last quarter is kept for files that are sampled, their debug files and the output. The kernel gives out the
/// lowest free number.
pub(crate) fn is_among_last_descriptors(file: &impl AsRawFd) -> bool {
    getrlimit(Resource::Nofile).current.is_some_and(|limit| file.as_raw_fd() as u64 >= limit - limit / 4)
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

pub(crate) fn is_in_first_pid_namespace() -> bool {
    const FIRST_PID_NAMESPACE: u64 = 0xefff_fffc;
    fs::metadata("/proc/self/ns/pid").is_ok_and(|namespace| namespace.ino() == FIRST_PID_NAMESPACE)
}

/// Whether prof has any of these capabilities.
pub(crate) fn holds(wanted: CapabilitySet) -> bool {
    // Capabilities count only in the first user namespace, whose inode number is fixed.
    const FIRST_USER_NAMESPACE: u64 = 0xefff_fffd;
    capabilities(None).is_ok_and(|sets| sets.effective.intersects(wanted))
        && fs::metadata("/proc/self/ns/user").ok().is_none_or(|namespace| namespace.ino() == FIRST_USER_NAMESPACE)
}
