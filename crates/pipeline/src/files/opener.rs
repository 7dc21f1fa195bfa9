//! Opens what a process has mapped, each file once, and reads none of it.

use std::convert::identity;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use prof_model::Problem;
use prof_runtimes::LEAST_CODE;
use prof_symbols::{Binary, Root};

use super::JitSource;
use super::mapped_file::{MappedFile, Proof, is_same_build};
use crate::records::{Change, Identity, Record, Region, Task};
use crate::{MOST_UNUSED_FILES, UNUSED_FILE_LIFETIME, host};

/// A region, with what was opened of it while its process still ran.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub region: Region,
    pub file: Option<Arc<MappedFile>>,
    pub jit: Option<Arc<JitSource>>,
    /// That of the process, if the file may be a runtime. Containers may share the file, but not this.
    pub root: Option<Arc<Root>>,
}

impl Mapping {
    pub fn unopened(region: Region) -> Self {
        Self { region, file: None, jit: None, root: None }
    }

    pub fn may_be_runtime(&self) -> bool {
        let is_large = self.region.addresses.end.saturating_sub(self.region.addresses.start) >= LEAST_CODE;
        is_large && self.file.as_ref().is_some_and(|file| file.is_runtime.get() != Some(&false))
    }
}

/// Where records come from, which decides how their files can be reached. Times are those of the records.
pub trait Origin {
    fn is_this_kernel(&self) -> bool;

    /// Whether a file that is already open is also what was mapped at this time.
    fn can_reuse(&self, file: &MappedFile, time: u64) -> bool;

    fn open(&mut self, file: &mut MappedFile, time: u64, task: Task, region: &Region);

    fn jit(&mut self, task: Task) -> JitSource;

    fn root(&mut self, _: Task) -> Option<Arc<Root>> {
        None
    }

    /// The part of a file of which an anonymous region is a copy.
    fn copied_text(&self, _: Task, _: &Region, _has_compiler: bool) -> Option<Region> {
        None
    }

    fn sweep(&mut self) {}
}

pub struct Opener<O> {
    origin: O,
    /// With the time since which no mapping has used each.
    files: HashMap<(PathBuf, Identity), (Arc<MappedFile>, Option<u64>)>,
    jits: HashMap<u32, Weak<JitSource>>,
}

impl<O: Origin> Opener<O> {
    pub fn new(origin: O) -> Self {
        Self { origin, files: HashMap::default(), jits: HashMap::default() }
    }

    pub fn open<B>(&mut self, time: u64, record: Record<B>) -> Record<B, Mapping> {
        record.map(identity, |change| {
            if let Change::Fork { child: task, .. } | Change::Exec { task, .. } = &*change
                && task.pid == task.tid
            {
                self.jits.remove(&task.pid);
            }
            Box::new(change.map_regions(|task, region| self.mapping(time, task, region)))
        })
    }

    pub fn mapping(&mut self, time: u64, task: Task, region: Region) -> Mapping {
        let (mut file, mut jit) = (None, None);
        if !task.is_one_thread() {
            return Mapping::unopened(region);
        }
        let has_compiler = self.jits.get(&task.pid).is_some_and(|jit| jit.strong_count() > 0);
        let region = self.origin.copied_text(task, &region, has_compiler).unwrap_or(region);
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
        let mapping = Mapping { region, file, jit, root: None };
        Mapping { root: mapping.may_be_runtime().then(|| self.origin.root(task)).flatten(), ..mapping }
    }

    /// Closes files that nothing has had mapped for a while.
    pub fn sweep(&mut self, now: u64) {
        let is_unused = |file: &Arc<MappedFile>| Arc::strong_count(file) == 1;
        let crowded = self.files.values().filter(|(file, _)| is_unused(file)).count() > MOST_UNUSED_FILES;
        self.files.retain(|_, (file, unused_since)| {
            *unused_since = is_unused(file).then(|| unused_since.unwrap_or(now));
            unused_since.is_none_or(|since| !crowded && now - since < UNUSED_FILE_LIFETIME)
        });
        self.origin.sweep();
        self.jits.retain(|_, jit| jit.strong_count() > 0);
    }

    fn file(&mut self, time: u64, task: Task, path: PathBuf, region: &Region) -> Arc<MappedFile> {
        let key = (path, region.identity.clone());
        if let Some((file, unused_since)) = self.files.get_mut(&key).filter(|(it, _)| self.origin.can_reuse(it, time)) {
            *unused_since = None;
            return file.clone();
        }
        let mut file = unopened(key.clone());
        self.origin.open(&mut file, time, task, region);
        let file = Arc::new(file);
        self.files.insert(key, (file.clone(), None));
        file
    }

    fn vdso(&mut self, region: &Region) -> Arc<MappedFile> {
        // A 32-bit process has another image, which we cannot copy.
        let is_64_bit = region.addresses.start > u32::MAX.into();
        let key =
            (region.path.clone(), if is_64_bit { region.identity.clone() } else { Identity::BuildId(Vec::new()) });
        let is_ours = |binary: &Binary| match &region.identity {
            Identity::BuildId(build_id) => is_same_build(binary, build_id),
            _ => self.origin.is_this_kernel(),
        };
        let (file, _) = self.files.entry(key).or_insert_with_key(|key| {
            let binary = host::vdso().and_then(|image| Binary::from_bytes(image).ok());
            let binary = binary.filter(|binary| is_64_bit && is_ours(binary)).map(Arc::new);
            (Arc::new(MappedFile { binary: binary.ok_or(Problem::Unreadable).into(), ..unopened(key.clone()) }), None)
        });
        file.clone()
    }

    fn jit(&mut self, task: Task) -> Arc<JitSource> {
        self.jits.get(&task.pid).and_then(Weak::upgrade).unwrap_or_else(|| {
            let source = Arc::new(self.origin.jit(task));
            self.jits.insert(task.pid, Arc::downgrade(&source));
            source
        })
    }
}

fn unopened((path, identity): (PathBuf, Identity)) -> MappedFile {
    MappedFile {
        path,
        identity,
        root: None,
        root_is_borrowed: false,
        held: None,
        was_let_go: false,
        proof: Proof::None,
        binary: OnceLock::new(),
        is_runtime: OnceLock::new(),
    }
}
