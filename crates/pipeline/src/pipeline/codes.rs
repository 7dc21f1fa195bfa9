//! All the code that processes have mapped, each file once, for as long as it may be sampled again.

use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use foldhash::HashMap;
use prof_model::{ModuleKind, Problem};
use prof_symbols::Binary;
use prof_unwind::Rules;

use super::code::Code;
use super::space::Mapped;
use crate::files::{JitSource, MappedFile};
use crate::naming::{Namer, Wanted};
use crate::records::Identity;
use crate::{MOST_UNUSED_FILES, UNUSED_FILE_LIFETIME};

type Key = (PathBuf, Identity, Option<Problem>);

#[derive(Default)]
pub(super) struct Codes {
    all: Vec<Rc<Code>>,
    files: HashMap<Key, Weak<Code>>,
    /// A file could not be read, and with more descriptors it could have been.
    pub lacked_descriptors: bool,
}

impl Codes {
    /// The code of a region, and its load bias.
    pub(super) fn load(&mut self, mapped: &Mapped) -> (Rc<Code>, u64) {
        let region = &mapped.region;
        let (start, size) = (region.addresses.start, region.addresses.end - region.addresses.start);
        let loaded = mapped.file.as_ref().ok_or(Problem::Unreadable).and_then(|file| {
            let binary = file.binary()?;
            let bias = binary.load_bias(start, size, region.file_offset).ok_or(Problem::Unsupported)?;
            let code = self.of_binary(file, binary);
            file.is_runtime.get_or_init(|| code.runtime.is_some());
            Ok((code, bias))
        });
        match (loaded, &mapped.jit) {
            (Ok(loaded), _) => loaded,
            (Err(_), Some(jit)) => (jit.clone(), 0),
            (Err(problem), None) => {
                self.lacked_descriptors |= mapped.file.as_ref().is_some_and(|file| file.lacked_descriptor());
                let path = mapped.file.as_ref().map_or(&region.path, |file| &file.path);
                let code = self.of_file((path.clone(), region.identity.clone(), Some(problem)), |_| {});
                (code, start.wrapping_sub(region.file_offset))
            }
        }
    }

    pub(super) fn add_jit(&mut self, source: &Arc<JitSource>) -> Rc<Code> {
        self.add(Code::new(source.listed.path(), ModuleKind::Jit).with(|code| {
            code.default_rule = source.listed.rule;
            code.namer = Some(Namer::of_jit(source.clone()));
        }))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Code> {
        self.all.iter().map(|code| &**code)
    }

    /// Lets go of code that nothing has had mapped for a while, and with it of its descriptor and its symbols.
    pub(super) fn sweep(&mut self, now: u64, unnamed: &mut Vec<Wanted>) {
        let is_unused = |code: &Rc<Code>| Rc::strong_count(code) == 1;
        let crowded = self.all.iter().filter(|code| is_unused(code)).count() > MOST_UNUSED_FILES;
        self.all.retain(|code| {
            code.unused_since.set(is_unused(code).then(|| code.unused_since.get().unwrap_or(now)));
            let lifetime = if crowded || code.kind == ModuleKind::Jit { 0 } else { UNUSED_FILE_LIFETIME };
            let expired = code.unused_since.get().is_some_and(|since| now.saturating_sub(since) >= lifetime);
            if expired {
                code.name_generated_again(unnamed);
            }
            !expired
        });
        self.files.retain(|_, code| code.strong_count() > 0);
    }

    fn of_binary(&mut self, file: &MappedFile, binary: Arc<Binary>) -> Rc<Code> {
        // Each container may have its own inode for one build, but it is parsed only once.
        let identity = match binary.build_id() {
            [] => file.identity.clone(),
            build_id => Identity::BuildId(build_id.to_vec()),
        };
        self.of_file((file.path.clone(), identity, None), |code| {
            code.runtime = prof_runtimes::recognise(&binary, &file.path);
            let starter = prof_runtimes::stack_starter(&binary, &file.path);
            code.rules = binary.is_native().then(|| Rules::new(binary.clone(), starter));
            code.namer = Some(Namer::of_file(binary, file.path.clone(), file.root.clone()));
        })
    }

    fn of_file(&mut self, key: Key, describe: impl FnOnce(&mut Code)) -> Rc<Code> {
        let known = self.files.get(&key).and_then(Weak::upgrade);
        if let Some(code) = known.filter(|code| code.rules.as_ref().is_none_or(Rules::file_is_unchanged)) {
            code.unused_since.set(None);
            return code;
        }
        let mut code = Code::new(key.0.to_string_lossy().into_owned(), ModuleKind::User).with(describe);
        code.problem = key.2;
        if let Identity::BuildId(build_id) = &key.1 {
            code.build_id.clone_from(build_id);
        }
        let code = self.add(code);
        self.files.insert(key, Rc::downgrade(&code));
        code
    }

    fn add(&mut self, code: Code) -> Rc<Code> {
        let code = Rc::new(code);
        self.all.push(code.clone());
        code
    }
}
