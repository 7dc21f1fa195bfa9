//! The source of names for one body of code. Nothing is read until a name is wanted.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use prof_model::Problem;
use prof_symbols::{Binary, BinaryNames, DebugSearch, ElfAddress, KernelNames, Name, Root};

use super::{Answer, Wanted};
use crate::files::{JitSource, MappedFile};

/// Only the naming thread takes its locks, so the pipeline never waits for debug information to be parsed.
#[derive(Clone)]
pub struct Namer(Arc<Source>);

enum Source {
    File { binary: Arc<Binary>, path: PathBuf, root: Option<Arc<Root>>, names: OnceLock<Box<Mutex<BinaryNames>>> },
    Kernel { anchor: OnceLock<Anchor>, names: OnceLock<Result<KernelNames, Problem>> },
    Jit(Arc<JitSource>),
}

/// Where the kernel lay when a `perf.data` was recorded. Each boot moves it.
struct Anchor {
    symbol: String,
    address: u64,
    image: Range<u64>,
}

impl Namer {
    pub fn of_file(binary: Arc<Binary>, path: PathBuf, root: Option<Arc<Root>>) -> Self {
        Self(Arc::new(Source::File { binary, path, root, names: OnceLock::new() }))
    }

    pub fn of_kernel() -> Self {
        Self(Arc::new(Source::Kernel { anchor: OnceLock::new(), names: OnceLock::new() }))
    }

    pub fn of_jit(source: Arc<JitSource>) -> Self {
        Self(Arc::new(Source::Jit(source)))
    }

    pub fn anchor_kernel(&self, symbol: &str, address: u64, image: Range<u64>) {
        if let Source::Kernel { anchor, .. } = &*self.0 {
            anchor.get_or_init(|| Anchor { symbol: symbol.to_owned(), address, image });
        }
    }

    /// For a decision that cannot wait for the naming thread.
    pub fn kernel_names(&self) -> Option<&KernelNames> {
        let Source::Kernel { names, .. } = &*self.0 else { return None };
        names.get_or_init(KernelNames::load_cached).as_ref().ok()
    }

    pub fn add_jitdump(&self, file: &MappedFile) {
        if let Source::Jit(source) = &*self.0 {
            source.listed.add_jitdump(|| file.growing_file());
        }
    }

    pub fn has_jitdump(&self) -> bool {
        matches!(&*self.0, Source::Jit(source) if source.listed.has_jitdump())
    }

    /// Adds the names of `frames` to `found`, and says why some may be missing.
    pub(super) fn name(&self, frames: &[Wanted], search: &DebugSearch, found: &mut Answer) -> Option<Problem> {
        let mut name_each = |lookup: &mut dyn FnMut(&Wanted) -> Vec<Name>| {
            found.names.extend(frames.iter().map(|wanted| (wanted.frame, lookup(wanted))));
        };
        match &*self.0 {
            Source::File { binary, path, root, names } => {
                let open = || Box::new(BinaryNames::open(binary.clone(), path, root.as_deref(), search).into());
                let mut names = lock(names.get_or_init(open));
                name_each(&mut |wanted| {
                    let address = ElfAddress(wanted.address);
                    let functions = names.lookup(address);
                    let unnamed = functions.is_empty().then(|| names.function_around(address)).flatten();
                    found.starts.extend(unnamed.map(|code| (wanted.frame, code.start)));
                    functions
                });
                names.problem()
            }
            Source::Kernel { anchor, names } => {
                let names = match names.get_or_init(KernelNames::load_cached) {
                    Ok(names) => names,
                    Err(problem) => return Some(*problem),
                };
                let now = anchor.get().map(|anchor| (anchor, names.address_of(&anchor.symbol)));
                name_each(&mut |wanted| kernel_name(names, now, wanted.address).into_iter().collect());
                None
            }
            Source::Jit(source) => {
                let names = source.listed.names(frames.iter().map(|wanted| (wanted.address, wanted.time)));
                let (problem, mut names) = (names.as_ref().err().copied(), names.into_iter().flatten());
                name_each(&mut |_| names.next().flatten().into_iter().collect());
                problem
            }
        }
    }
}

/// `anchor` comes with the address that its symbol has now.
fn kernel_name(names: &KernelNames, anchor: Option<(&Anchor, Option<u64>)>, address: u64) -> Option<Name> {
    let address = match anchor {
        None => address,
        Some((anchor, now)) if now == Some(anchor.address) => address,
        // After a reboot the image has moved as one piece, and everything else is somewhere else.
        Some((anchor, now)) => {
            anchor.image.contains(&address).then_some(address.wrapping_sub(anchor.address).wrapping_add(now?))?
        }
    };
    names.lookup(address)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
