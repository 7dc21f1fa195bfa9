//! What `/proc` says about one thread, and the memory of its process. None of it wakes the thread.

use std::fs;

use prof_pipeline::records::Task;

use super::StatusFile;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Status {
    /// As `ps` shows it.
    pub state: char,
    /// How often it has left a CPU. While this stays the same, a waiting thread has not run.
    pub switches: u64,
    /// As its own process knows it.
    pub inner_tid: u32,
}

/// Where a thread that does not run has entered the kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    /// The number and the arguments, unless it came by a fault or an interrupt.
    pub call: Option<(usize, [u64; 6])>,
    pub sp: u64,
    pub pc: u64,
}

fn read(Task { pid, tid }: Task, name: &str) -> Option<String> {
    fs::read(format!("/proc/{pid}/task/{tid}/{name}")).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

pub(crate) fn status(task: Task) -> Option<Status> {
    let file = StatusFile::read(format_args!("{}/task/{}", task.pid, task.tid))?;
    let count = |label| file.first::<u64>(label);
    Some(Status {
        state: file.first("State")?,
        switches: count("voluntary_ctxt_switches")? + count("nonvoluntary_ctxt_switches")?,
        inner_tid: file.last("NSpid").unwrap_or(task.tid),
    })
}

/// Needs the right to trace the thread.
pub(crate) fn entry(task: Task) -> Option<Entry> {
    let text = read(task, "syscall")?;
    let (number, rest) = text.trim_end().split_once(' ')?;
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let words: Vec<u64> = rest.split(' ').map(hex).collect::<Option<_>>()?;
    let (arguments, &[sp, pc]) = words.split_last_chunk()?;
    Some(Entry { call: number.parse().ok().zip(arguments.try_into().ok()).filter(|_| pc != 0), sp, pc })
}

/// Functions and offsets into them, leaf first. Needs CAP_SYS_ADMIN.
pub(crate) fn kernel_stack(task: Task) -> Vec<(String, u64)> {
    let frame = |line: &str| {
        let (function, rest) = line.split(' ').nth(1)?.split_once("+0x")?;
        Some((function.to_owned(), u64::from_str_radix(rest.split('/').next()?, 16).ok()?))
    };
    read(task, "stack").unwrap_or_default().lines().filter_map(frame).collect()
}

/// All the time that it has spent on a run queue.
pub(crate) fn time_queued(task: Task) -> Option<u64> {
    read(task, "schedstat")?.split(' ').nth(1)?.parse().ok()
}

/// Fills as much of `buffer` as is mapped from `address` on, and gives that part.
pub(crate) fn read_memory(task: Task, address: u64, buffer: &mut [u8]) -> &[u8] {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: address as *mut libc::c_void, iov_len: buffer.len() };
    // SAFETY: the kernel writes only to `buffer`, within its length, and checks the other range itself.
    let count = unsafe { libc::process_vm_readv(task.tid as libc::pid_t, &local, 1, &remote, 1, 0) };
    &buffer[..usize::try_from(count).unwrap_or(0)]
}

/// Whether a system call can wait, and has a descriptor as its first argument.
pub(crate) fn takes_descriptor(call: &str) -> bool {
    const ON_DESCRIPTOR: &str = "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 accept accept4 \
        connect recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg sendfile splice tee copy_file_range fsync fdatasync \
        sync_file_range syncfs fallocate ftruncate flock fcntl ioctl getdents64 fstat";
    ON_DESCRIPTOR.split(' ').any(|known| known == call)
}
