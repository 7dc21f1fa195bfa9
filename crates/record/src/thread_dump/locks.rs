//! Which thread a thread waits for. A futex holds whatever its user likes, so its user must be known first.

use foldhash::{HashMap, HashSet};
use prof_model::{FrameKind, Profile};
use prof_pipeline::records::Task;
use syscalls::Sysno;

use super::ThreadState;
use crate::process::{listing, thread};

const ID_BITS: u32 = 0x3fff_ffff;
/// The word of a plain glibc mutex that is held and waited for.
const CONTENDED: u32 = 2;
/// A join watches the thread's id before glibc 2.43, and since then its state, which is no greater than this.
const LAST_JOIN_STATE: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Awaited {
    /// Absent if a mutex's holder is no thread of the process any more: it has exited, or a fork left it behind.
    pub tid: Option<u32>,
    pub role: AwaitedAs,
    /// The address of the mutex, or of the word that the join watches.
    pub address: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AwaitedAs {
    MutexHolder,
    Joined,
}

/// A wait on a futex, and the memory there while it lasted.
pub(super) struct Futex {
    pub address: u64,
    inherits_priority: bool,
    is_private: bool,
    has_timeout: bool,
    word: u32,
    /// In a glibc mutex, its holder.
    third_word: u32,
    /// The id of the glibc thread in whose descriptor the word lies.
    descriptor_of: Option<u32>,
}

impl Futex {
    pub(super) fn of(task: Task, (number, [address, operation, _, timeout, ..]): (usize, [u64; 6])) -> Option<Self> {
        const LOCK_PI2: i32 = 13;
        let command = operation as i32 & libc::FUTEX_CMD_MASK;
        let inherits_priority = matches!(command, libc::FUTEX_LOCK_PI | LOCK_PI2);
        let waits = inherits_priority || matches!(command, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET);
        let (mut bytes, is_private) = ([0; 12], operation as i32 & libc::FUTEX_PRIVATE_FLAG != 0);
        let bytes =
            (number == Sysno::futex as usize && waits).then(|| thread::read_memory(task, address, &mut bytes))?;
        let word = |index: usize| bytes.as_chunks().0.get(index).map(|&word| u32::from_ne_bytes(word));
        Some(Self {
            address,
            inherits_priority,
            is_private,
            has_timeout: timeout != 0,
            word: word(0)?,
            third_word: word(2).unwrap_or(0),
            // The kernel wakes the word of a join as a shared futex.
            descriptor_of: (!is_private).then(|| thread_described_at(task, address)).flatten(),
        })
    }
}

/// On x86-64 a descriptor is aligned, and has its own address in its first and third words. Where it keeps the id is
/// the same in all versions, but where it keeps the state is not.
fn thread_described_at(task: Task, address: u64) -> Option<u32> {
    const ALIGNMENT: usize = 64;
    const LEAST_SIZE: u64 = 0x800;
    const ID_OFFSET: u64 = 0x2d0;
    let last = address.checked_sub(ID_OFFSET)? & !(ALIGNMENT as u64 - 1);
    let descriptor = (address.saturating_sub(LEAST_SIZE)..=last).rev().step_by(ALIGNMENT).find(|&start| {
        let mut bytes = [0; 24];
        let words = thread::read_memory(task, start, &mut bytes).as_chunks().0;
        matches!(*words, [first, _, third] if [first, third] == [start.to_ne_bytes(); 2])
    })?;
    Some(u32::from_ne_bytes(thread::read_memory(task, descriptor + ID_OFFSET, &mut [0; 4]).try_into().ok()?))
}

/// By the id of the waiter.
pub(super) fn awaited(all: &HashMap<u32, ThreadState>, profile: &Profile) -> HashMap<u32, Awaited> {
    // By process: the ids that its threads have for themselves, and those that they have for us.
    let mut siblings: HashMap<u32, HashMap<u32, u32>> = HashMap::default();
    let inner_id = |task: Task| all.get(&task.tid).map(|seen| seen.status).or_else(|| thread::status(task));
    let threads_of = |pid| {
        let statuses = listing::threads(pid).into_iter().filter_map(|tid| Some((inner_id(Task { pid, tid })?, tid)));
        statuses.filter(|(status, _)| status.state != 'Z').map(|(status, tid)| (status.inner_tid, tid)).collect()
    };
    // musl gives all threads the same word.
    let mut exit_words: HashMap<(u32, u64), Option<u32>> = HashMap::default();
    for seen in all.values() {
        exit_words.entry((seen.task.pid, seen.exit_word)).and_modify(|it| *it = None).or_insert(Some(seen.task.tid));
    }
    let mut of = |seen: &ThreadState| {
        let (futex, pid) = (seen.futex.as_ref()?, seen.task.pid);
        let (address, callers) = (futex.address, glibc_callers(profile, seen.sample?));
        let is_in = |part: &str| callers.iter().any(|name| name.contains(part));
        let siblings = siblings.entry(pid).or_insert_with(|| threads_of(pid));
        let is_in_mutex = is_in("pthread_mutex_") && is_in("lock") && !is_in("unlock");
        let agrees = futex.word == CONTENDED || futex.word & ID_BITS == futex.third_word;
        if futex.inherits_priority || (is_in_mutex && agrees) {
            let holder = if futex.inherits_priority { futex.word & ID_BITS } else { futex.third_word };
            let tid = siblings.get(&holder).copied();
            // Another process may hold a shared one.
            let is_known = holder != 0 && (tid.is_some() || futex.is_private);
            return is_known.then_some(Awaited { tid, role: AwaitedAs::MutexHolder, address });
        }
        let holds_id = (is_in("pthread_join") || is_in("clockjoin")) && futex.word > LAST_JOIN_STATE;
        let inner_tid = futex.descriptor_of.or(holds_id.then_some(futex.word));
        let joined = exit_words.get(&(pid, address)).copied().flatten();
        let tid = joined.or_else(|| siblings.get(&inner_tid?).copied())?;
        Some(Awaited { tid: Some(tid), role: AwaitedAs::Joined, address })
    };
    all.iter().filter_map(|(&tid, seen)| Some((tid, of(seen)?))).collect()
}

/// The innermost functions of a sample's user space, as long as they are glibc's.
fn glibc_callers(profile: &Profile, sample: usize) -> Vec<&str> {
    let frames = profile.frames_from_leaf(profile.samples.get(sample).and_then(|sample| sample.stack));
    let calls = frames.flat_map(|frame| profile.calls(frame).rev()).filter(|call| call.kind != FrameKind::Kernel);
    let (mut names, mut is_static) = (Vec::new(), false);
    for call in calls {
        let file = call.module.and_then(|module| profile[profile[module].path].rsplit('/').next()).unwrap_or_default();
        // No other C library has this one.
        is_static |= call.name.contains("lll_lock_wait");
        let is_linked_in =
            call.name.contains("futex") || (is_static && ["lll_", "pthread_"].iter().any(|it| call.name.contains(it)));
        if !(is_linked_in || ["libc.so.6", "libc-2.", "libpthread"].iter().any(|name| file.starts_with(name))) {
            break;
        }
        names.push(call.name);
    }
    names
}

/// Each starts with its lowest id.
pub(super) fn deadlocks(awaited: &HashMap<u32, Awaited>, all: &HashMap<u32, ThreadState>) -> Vec<Vec<u32>> {
    let next = |tid: &u32| awaited.get(tid)?.tid.filter(|_| all[tid].futex.as_ref().is_some_and(|it| !it.has_timeout));
    // They were read one after another, and wait all at once only if none has moved since.
    let stands_still = |tid: &u32| {
        thread::status(all[tid].task).is_some_and(|now| now.state != 'R' && now.switches == all[tid].status.switches)
    };
    let (mut cycles, mut visited) = (Vec::new(), HashSet::default());
    for &start in awaited.keys() {
        let path: Vec<u32> = std::iter::successors(Some(start), next).take_while(|&tid| visited.insert(tid)).collect();
        let Some(from) = path.last().and_then(next).and_then(|tid| path.iter().position(|&it| it == tid)) else {
            continue;
        };
        let mut cycle = path[from..].to_vec();
        let lowest = cycle.iter().enumerate().min_by_key(|&(_, tid)| tid).map_or(0, |(index, _)| index);
        cycle.rotate_left(lowest);
        cycles.extend(cycle.iter().all(stands_still).then_some(cycle));
    }
    cycles.sort();
    cycles
}

#[cfg(all(test, target_arch = "x86_64", target_env = "gnu"))]
mod tests {
    use super::*;

    #[test]
    fn a_word_in_a_descriptor_leads_to_its_thread() {
        let task = Task { pid: std::process::id(), tid: rustix::thread::gettid().as_raw_nonzero().get() as u32 };
        // SAFETY: it has no preconditions.
        let descriptor = unsafe { libc::pthread_self() };
        let [id, state, beyond] = [0x2d0, 0x628, 0x900].map(|offset| thread_described_at(task, descriptor + offset));
        assert_eq!([id, state, beyond], [Some(task.tid), Some(task.tid), None]);
    }
}
