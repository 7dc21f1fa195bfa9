//! What any user can tell of this machine, and a reader needs to know whether a recording was made on it.

use std::fs;

pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn kernel_release() -> String {
    rustix::system::uname().release().to_string_lossy().into_owned()
}

/// The depth at which the kernel ends a chain.
pub fn max_stack() -> u32 {
    let setting = fs::read_to_string("/proc/sys/kernel/perf_event_max_stack");
    setting.ok().and_then(|depth| depth.trim().parse().ok()).unwrap_or(127)
}

/// The kernel maps the same image into every 64-bit process.
pub fn vdso() -> Option<Vec<u8>> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let line = maps.lines().find(|line| line.split_whitespace().skip(5).eq(["[vdso]"]))?;
    let mut bounds = line.split([' ', '-']).map(|address| usize::from_str_radix(address, 16).ok());
    let (start, end) = (bounds.next()??, bounds.next()??);
    // SAFETY: the kernel has just listed this range as our vDSO, which stays mapped, readable and unchanged.
    Some(unsafe { std::slice::from_raw_parts(start as *const u8, end.checked_sub(start)?) }.to_vec())
}
