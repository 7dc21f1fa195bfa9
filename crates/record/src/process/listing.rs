//! What `/proc` says about processes that were there before we were.

use std::fmt::Display;
use std::fs;
use std::ops::Range;

use prof_pipeline::records::{ExistingProcess, Identity, Region};

use super::StatusFile;
use crate::machine;

pub(crate) fn all() -> Vec<u32> {
    numbered_entries("/proc")
}

pub(crate) fn threads(pid: u32) -> Vec<u32> {
    numbered_entries(&format!("/proc/{pid}/task"))
}

pub(crate) fn children(pid: u32) -> Vec<u32> {
    let of_thread = |tid| fs::read_to_string(format!("/proc/{pid}/task/{tid}/children")).unwrap_or_default();
    threads(pid).into_iter().map(of_thread).collect::<String>().split(' ').filter_map(|id| id.parse().ok()).collect()
}

pub(crate) fn process_of(tid: u32) -> Option<u32> {
    StatusFile::read(tid)?.first("Tgid")
}

pub(crate) fn find(pid: u32) -> Option<ExistingProcess> {
    let read_at = machine::now();
    let name = |tid: u32| {
        let name = fs::read(format!("/proc/{pid}/task/{tid}/comm")).ok()?;
        Some((tid, String::from_utf8_lossy(name.strip_suffix(b"\n").unwrap_or(&name)).into_owned()))
    };
    let threads: Vec<(u32, String)> = threads(pid).into_iter().filter_map(name).collect();
    // The main thread has no mappings once it has exited.
    let mapped = threads.iter().take(3).map(|&(tid, _)| (regions(tid), tid)).find(|(regions, _)| !regions.is_empty());
    let (regions, holder) = mapped.unwrap_or((Vec::new(), pid));
    (!threads.is_empty()).then_some(ExistingProcess { pid, threads, holder, read_at, regions })
}

pub(crate) fn regions(process: impl Display) -> Vec<Region> {
    executable_regions(&maps(process))
}

/// The parts of files that a process has replaced with copies in anonymous memory.
pub(crate) fn copied_text(process: impl Display) -> Vec<Region> {
    let lines = maps(process);
    (0..lines.len()).filter_map(|index| copied_from(&lines, index)).collect()
}

struct Line {
    region: Region,
    is_executable: bool,
}

fn maps(process: impl Display) -> Vec<Line> {
    let maps = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    maps.split(|&byte| byte == b'\n').filter_map(parse_line).collect()
}

fn executable_regions(lines: &[Line]) -> Vec<Region> {
    let executable = lines.iter().enumerate().filter(|(_, line)| line.is_executable);
    executable.map(|(index, line)| copied_from(lines, index).unwrap_or_else(|| line.region.clone())).collect()
}

/// To get huge pages, servers copy their code to anonymous memory at the same address. That leaves a hole in the
/// middle of a file, where nothing else can land. What is left of the code tells the offset.
fn copied_from(lines: &[Line], index: usize) -> Option<Region> {
    let [before, copy, after] = lines.get(index.checked_sub(1)?..)?.first_chunk()?;
    let is_copy = copy.is_executable
        && copy.region.is_anonymous()
        && !before.region.is_anonymous()
        && before.region.identity == after.region.identity
        && before.region.file_offset < after.region.file_offset;
    let adjoins = |Range { start, end }| end == copy.region.addresses.start || start == copy.region.addresses.end;
    let is_rest = |line: &&Line| is_copy && line.is_executable && adjoins(line.region.addresses.clone());
    let rest = &[before, after].into_iter().find(is_rest)?.region;
    let file_offset = rest.file_offset.checked_add(copy.region.addresses.start)?.checked_sub(rest.addresses.start)?;
    Some(Region { addresses: copy.region.addresses.clone(), file_offset, ..rest.clone() })
}

fn parse_line(line: &[u8]) -> Option<Line> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut text = || str::from_utf8(fields.next()?).ok();
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let ((start, end), is_executable) = (text()?.split_once('-')?, text()?.contains('x'));
    let (file_offset, (major, minor), inode) = (hex(text()?)?, text()?.split_once(':')?, text()?.parse().ok()?);
    let identity = match inode {
        0 => Identity::Unknown,
        _ => Identity::Inode { device: (hex(major)? as u32, hex(minor)? as u32), inode, generation: 0 },
    };
    let path = fields.next().unwrap_or_default().trim_ascii_start();
    Some(Line { region: Region::new(hex(start)?..hex(end)?, file_offset, path, identity), is_executable })
}

fn numbered_entries(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn regions_in(maps: &str) -> Vec<Region> {
        executable_regions(&maps.lines().filter_map(|line| parse_line(line.trim().as_bytes())).collect::<Vec<_>>())
    }

    #[test]
    fn reads_a_path_with_spaces_and_skips_data() {
        let region = regions_in("55d0c000-55d0e000 r-xp 00002000 fe:01 1234       /opt/my app/run (deleted)").remove(0);
        assert_eq!((region.addresses, region.file_offset), (0x55d0_c000..0x55d0_e000, 0x2000));
        assert_eq!(region.path.to_str(), Some("/opt/my app/run (deleted)"));
        assert_eq!(region.identity, Identity::Inode { device: (0xfe, 1), inode: 1234, generation: 0 });
        assert!(regions_in("55d0c000-55d0e000 rw-p 00002000 fe:01 1234 /opt/x").is_empty());
    }

    #[test]
    fn only_a_hole_in_the_middle_of_one_file_is_copied_text() {
        let with_last = |last| regions_in(&format!("1000-2000 r-xp 3000 fe:01 7 /a\n2000-4000 r-xp 0 00:00 0\n{last}"));
        let copy = with_last("4000-5000 r--p 6000 fe:01 7 /a").remove(1);
        assert_eq!((copy.path.to_str(), copy.file_offset), (Some("/a"), 0x4000));
        for other in ["4000-5000 r--p 6000 fe:01 8 /b", "4000-5000 r--p 0 fe:01 7 /a"] {
            assert!(with_last(other)[1].is_anonymous(), "{other}");
        }
    }
}
