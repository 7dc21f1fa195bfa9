//! Opens what a process has mapped while the process is still there to ask. It reads none of it.

use std::convert::identity;
use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use prof_model::Problem;
use prof_symbols::{Binary, Root, open_regular};

use super::mapped_file::{MappedFile, Proof, is_same_build};
use super::{JitSource, listing};
use crate::records::{Change, Identity, Record, Region, Task};
use crate::{MOST_UNUSED_FILES, UNUSED_FILE_LIFETIME, machine};

/// A region, with what was opened of it while its process still ran.
#[derive(Clone, Debug)]
pub(crate) struct Mapping {
    pub region: Region,
    pub file: Option<Arc<MappedFile>>,
    pub jit: Option<Arc<JitSource>>,
}

impl Change<Mapping> {
    pub(crate) fn of_kernel_modules() -> impl Iterator<Item = Self> {
        let task = Task { pid: Task::GONE, tid: 0 };
        let modules = machine::kernel_modules().into_iter();
        modules.map(move |region| Self::Map { task, region: Mapping { region, file: None, jit: None } })
    }
}

pub(crate) struct Opener {
    age: Age,
    /// With the time since which no mapping has used each.
    files: HashMap<(PathBuf, Identity), (Arc<MappedFile>, Option<u64>)>,
    /// By mount namespace, device and inode.
    roots: HashMap<(u64, u64, u64), Weak<Root>>,
    jits: HashMap<u32, Weak<JitSource>>,
}

#[derive(Clone, Copy)]
enum Age {
    Live,
    /// The records come from a file, and their process ids mean nothing now.
    Recorded {
        at: Option<SystemTime>,
        by_this_kernel: bool,
    },
}

impl Opener {
    pub(crate) fn live() -> Self {
        Self { age: Age::Live, files: HashMap::default(), roots: HashMap::default(), jits: HashMap::default() }
    }

    pub(crate) fn recorded(at: Option<SystemTime>, by_this_kernel: bool) -> Self {
        Self { age: Age::Recorded { at, by_this_kernel }, ..Self::live() }
    }

    pub(crate) fn open<B>(&mut self, time: u64, record: Record<B>) -> Record<B, Mapping> {
        record.map(identity, |change| {
            if let Change::Fork { child: task, .. } | Change::Exec { task, .. } = &*change
                && task.pid == task.tid
            {
                self.jits.remove(&task.pid);
            }
            Box::new(change.map_regions(|task, region| self.mapping(time, task, region)))
        })
    }

    pub(crate) fn mapping(&mut self, time: u64, task: Task, region: Region) -> Mapping {
        let (mut file, mut jit) = (None, None);
        if !task.is_one_thread() {
            return Mapping { region, file, jit };
        }
        let region = self.copied_text(task, &region).unwrap_or(region);
        let spelled = region.path.as_os_str().as_bytes();
        let path = spelled.strip_suffix(b" (deleted)").unwrap_or(spelled);
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| path.starts_with(prefix.as_bytes()));
        let may_be_generated = starts(&["/memfd:"]);
        let (is_special, path) = (starts(&["[vsyscall]", "[uprobes]"]), PathBuf::from(OsStr::from_bytes(path)));
        if path == Path::new("[vdso]") {
            file = Some(self.vdso(&region));
        } else if !is_special {
            file = (!region.is_anonymous()).then(|| self.file(time, task, path, &region));
            if may_be_generated || file.as_ref().is_none_or(|file| file.is_jitdump()) {
                jit = Some(self.jit(task));
            }
        }
        Mapping { region, file, jit }
    }

    /// Closes files that nothing has had mapped for a while.
    pub(crate) fn sweep(&mut self, now: u64) {
        let is_unused = |file: &Arc<MappedFile>| Arc::strong_count(file) == 1;
        let crowded = self.files.values().filter(|(file, _)| is_unused(file)).count() > MOST_UNUSED_FILES;
        self.files.retain(|_, (file, unused_since)| {
            *unused_since = is_unused(file).then(|| unused_since.unwrap_or(now));
            unused_since.is_none_or(|since| !crowded && now - since < UNUSED_FILE_LIFETIME)
        });
        self.roots.retain(|_, root| root.strong_count() > 0);
        self.jits.retain(|_, jit| jit.strong_count() > 0);
    }

    /// Reading `/proc` for each of a JIT compiler's mappings would cost too much, so only its large ones are checked.
    fn copied_text(&self, task: Task, region: &Region) -> Option<Region> {
        const HUGE_PAGE: u64 = 2 << 20;
        let Range { start, end } = region.addresses;
        let has_compiler = self.jits.get(&task.pid).is_some_and(|jit| jit.strong_count() > 0);
        let may_be_copy = matches!(self.age, Age::Live)
            && region.is_anonymous()
            && region.path.starts_with("/")
            && (!has_compiler || end - start >= HUGE_PAGE);
        let copies = may_be_copy.then(|| listing::copied_text(task.tid))?;
        copies.into_iter().find(|copy| copy.addresses.start <= start && end <= copy.addresses.end)
    }

    fn file(&mut self, time: u64, task: Task, path: PathBuf, region: &Region) -> Arc<MappedFile> {
        let key = (path, region.identity.clone());
        let is_live = matches!(self.age, Age::Live);
        let mapped_at = SystemTime::now() - Duration::from_nanos(machine::now().saturating_sub(time));
        if let Some((file, unused_since)) =
            self.files.get_mut(&key).filter(|(file, _)| !is_live || file.serves(mapped_at))
        {
            *unused_since = None;
            return file.clone();
        }
        let mut file = unopened(key.clone());
        if let Age::Recorded { at, .. } = self.age {
            file.proof = at.map_or(Proof::None, Proof::RecordedAt);
        } else {
            // A thread can be gone while its process lives, and so can the main thread.
            let ids = [task.tid, task.pid];
            let (start, end) = (region.addresses.start, region.addresses.end);
            let open = |path: String| open_regular(Path::new(&path)).ok();
            // An ordinary user cannot follow `map_files`, but can still reach a deleted program.
            let as_program = |id| {
                let link = format!("/proc/{id}/exe");
                (fs::read_link(&link).ok()? == region.path).then(|| open(link))?
            };
            let mapped = ids.iter().find_map(|id| open(format!("/proc/{id}/map_files/{start:x}-{end:x}")));
            file.root = ids.into_iter().find_map(|id| self.root(id));
            file.hold(mapped.or_else(|| as_program(task.tid)), mapped_at);
        }
        let file = Arc::new(file);
        self.files.insert(key, (file.clone(), None));
        file
    }

    fn vdso(&mut self, region: &Region) -> Arc<MappedFile> {
        // A 32-bit process has another image, which we cannot copy.
        let is_64_bit = region.addresses.start > u32::MAX.into();
        let key =
            (region.path.clone(), if is_64_bit { region.identity.clone() } else { Identity::BuildId(Vec::new()) });
        let is_ours = |binary: &Binary| match (&region.identity, self.age) {
            (Identity::BuildId(build_id), _) => is_same_build(binary, build_id),
            (_, Age::Recorded { by_this_kernel, .. }) => by_this_kernel,
            (_, Age::Live) => true,
        };
        let (file, _) = self.files.entry(key).or_insert_with_key(|key| {
            let binary = own_vdso().and_then(|image| Binary::from_bytes(image).ok());
            let binary = binary.filter(|binary| is_64_bit && is_ours(binary)).map(Arc::new);
            (Arc::new(MappedFile { binary: binary.ok_or(Problem::Unreadable).into(), ..unopened(key.clone()) }), None)
        });
        file.clone()
    }

    fn jit(&mut self, task: Task) -> Arc<JitSource> {
        self.jits.get(&task.pid).and_then(Weak::upgrade).unwrap_or_else(|| {
            let source = Arc::new(match self.age {
                Age::Live => JitSource::of_live(task, self.root(task.tid).as_deref()),
                Age::Recorded { .. } => JitSource::of_recorded(task.pid),
            });
            self.jits.insert(task.pid, Arc::downgrade(&source));
            source
        })
    }

    fn root(&mut self, id: u32) -> Option<Arc<Root>> {
        let path = PathBuf::from(format!("/proc/{id}/root"));
        let (namespace, folder) = (fs::metadata(format!("/proc/{id}/ns/mnt")).ok()?, fs::metadata(&path).ok()?);
        let known = self.roots.entry((namespace.ino(), folder.dev(), folder.ino())).or_default();
        known.upgrade().or_else(|| Root::open(&path).ok().map(Arc::new).inspect(|root| *known = Arc::downgrade(root)))
    }
}

fn unopened((path, identity): (PathBuf, Identity)) -> MappedFile {
    MappedFile {
        path,
        identity,
        root: None,
        held: None,
        was_let_go: false,
        proof: Proof::None,
        binary: OnceLock::new(),
    }
}

/// The kernel maps the same image into every 64-bit process.
fn own_vdso() -> Option<Vec<u8>> {
    let region = listing::regions("self").into_iter().find(|region| region.path.as_os_str() == "[vdso]")?;
    let size = (region.addresses.end - region.addresses.start) as usize;
    // SAFETY: the kernel has just listed this range as our vDSO, which stays mapped, readable and unchanged.
    Some(unsafe { std::slice::from_raw_parts(region.addresses.start as *const u8, size) }.to_vec())
}
