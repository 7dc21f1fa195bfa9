//! What `/proc` says about processes that were there before we were.

use std::fmt::Display;
use std::fs;

use crate::records::{Found, Identity, Region};

pub(crate) fn all() -> Vec<u32> {
    numbered_entries("/proc")
}

pub(crate) fn threads(pid: u32) -> Vec<u32> {
    numbered_entries(&format!("/proc/{pid}/task"))
}

/// A line of `/proc/PID/status`, without its label.
pub(crate) fn status(process: impl Display, label: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{process}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| Some(line.strip_prefix(label)?.strip_prefix(':')?.trim().to_owned()))
}

pub(crate) fn process_of(tid: u32) -> Option<u32> {
    status(tid, "Tgid")?.parse().ok()
}

pub(crate) fn find(pid: u32) -> Option<Found> {
    let name = |tid: u32| {
        let name = fs::read(format!("/proc/{pid}/task/{tid}/comm")).ok()?;
        Some((tid, String::from_utf8_lossy(name.strip_suffix(b"\n").unwrap_or(&name)).into_owned()))
    };
    let threads: Vec<(u32, String)> = threads(pid).into_iter().filter_map(name).collect();
    // The main thread has no mappings once it has exited.
    let mapped = threads.iter().take(3).map(|&(tid, _)| (regions(tid), tid)).find(|(regions, _)| !regions.is_empty());
    let (regions, holder) = mapped.unwrap_or((Vec::new(), pid));
    (!threads.is_empty()).then_some(Found { pid, threads, holder, regions })
}

pub(crate) fn regions(process: impl Display) -> Vec<Region> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    maps.split(|&byte| byte == b'\n').filter_map(executable_region).collect()
}

fn executable_region(line: &[u8]) -> Option<Region> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut text = || str::from_utf8(fields.next()?).ok();
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let ((start, end), _permissions) = (text()?.split_once('-')?, text().filter(|flags| flags.contains('x'))?);
    let (file_offset, (major, minor), inode) = (hex(text()?)?, text()?.split_once(':')?, text()?.parse().ok()?);
    let identity = match inode {
        0 => Identity::Unknown,
        _ => Identity::Inode { device: (hex(major)? as u32, hex(minor)? as u32), inode, generation: 0 },
    };
    Some(Region::new(
        hex(start)?..hex(end)?,
        file_offset,
        fields.next().unwrap_or_default().trim_ascii_start(),
        identity,
    ))
}

fn numbered_entries(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_path_with_spaces_and_skips_data() {
        let line = b"55d0c000-55d0e000 r-xp 00002000 fe:01 1234       /opt/my app/run (deleted)";
        let region = executable_region(line).unwrap();
        assert_eq!((region.addresses, region.file_offset), (0x55d0_c000..0x55d0_e000, 0x2000));
        assert_eq!(region.path.to_str(), Some("/opt/my app/run (deleted)"));
        assert_eq!(region.identity, Identity::Inode { device: (0xfe, 1), inode: 1234, generation: 0 });
        assert!(executable_region(b"55d0c000-55d0e000 rw-p 00002000 fe:01 1234 /opt/x").is_none());
    }
}
