//! V8, as node has it. `frames.h` is its part of the BPF program.
//!
//! JavaScript runs on the native stack and keeps frame pointers, so the native walk finds its frames. The program says
//! which function each one runs, since by the time of the walk the collector may have moved that.

mod builtins;
mod catalog;
mod classes;
mod layout;
mod maglev;
mod matching;
mod parts;
mod positions;
mod source;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use catalog::Catalog;
use foldhash::HashMap;
use layout::Version;
use matching::{Candidates, Shown};
use parts::{Copied, Site, Tier};
use prof_model::{FrameId, Language, ModuleKind, Profile, Role, Symbol, Unsupported};
use prof_symbols::Binary;
use prof_unwind::Walked;

use crate::{Build, Instance, Layout, Memory, Runtime, Weaver};

const LANGUAGE: Language = Language::JavaScript;
const BYTECODE_SIZES: &str = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";

pub(crate) struct V8;

impl Runtime for V8 {
    fn language(&self) -> Language {
        LANGUAGE
    }

    fn recognise(&self, binary: &Arc<Binary>, _: &Path) -> Option<Result<Arc<dyn Build>, Unsupported>> {
        Some(layout::of(binary)?.map(|(version, fields)| {
            let (binary, layout) = (Some(binary.clone()), Layout::new(parts::ID, &[], fields));
            Arc::new(Node { binary, version, layout, builtins: OnceLock::new(), bytecode_sizes: OnceLock::new() }) as _
        }))
    }
}

struct Node {
    /// Absent in a replay.
    binary: Option<Arc<Binary>>,
    version: &'static Version,
    layout: Layout,
    builtins: OnceLock<Range<u64>>,
    bytecode_sizes: OnceLock<Vec<u8>>,
}

impl Node {
    /// Empty if they are stripped.
    fn bytecode_sizes(&self) -> &[u8] {
        let read =
            |binary: &Arc<Binary>| binary.read(binary.exported(BYTECODE_SIZES)?, 3 * self.version.bytecode_count);
        self.bytecode_sizes.get_or_init(|| self.binary.as_ref().and_then(read).unwrap_or_default())
    }
}

impl Build for Node {
    fn layout(&self, _: u64) -> Option<Layout> {
        Some(self.layout)
    }

    fn embedded_code(&self) -> Range<u64> {
        self.builtins.get_or_init(|| self.binary.as_deref().and_then(builtins::range).unwrap_or_default()).clone()
    }

    fn attach(self: Arc<Self>, _: u64, memory: Arc<dyn Memory>) -> Box<dyn Instance> {
        Box::new(Process { node: self, memory, catalog: Catalog::default(), frames: HashMap::default() })
    }
}

struct Process {
    node: Arc<Node>,
    memory: Arc<dyn Memory>,
    catalog: Catalog,
    frames: HashMap<Site, FrameId>,
}

impl Instance for Process {
    fn weaves_generated_code(&self) -> bool {
        true
    }

    fn weave(&mut self, copy: &[u8], walked: &mut Vec<Walked>, weaver: &mut Weaver, profile: &mut Profile) {
        let Copied { time: Some(time), is_whole, candidates, descriptions } = Copied::of(copy) else { return };
        descriptions.into_iter().for_each(|description| self.catalog.learn(time, description));
        if self.catalog.sweep(time) {
            self.frames.clear();
        }
        let (candidates, builtins) = (Candidates::new(candidates), self.node.embedded_code());
        let mut woven = Vec::with_capacity(walked.len() + 1);
        for (index, &native) in walked.iter().enumerate() {
            let Some(reached) = native.reached() else {
                woven.push(native);
                continue;
            };
            let within = candidates.below(walked.get(index + 1).and_then(Walked::reached));
            let (module, address) = (profile[reached.frame].module, profile[reached.frame].address);
            let (shown, caller) = match module.map(|module| (profile[module].kind, profile[module].role)) {
                Some((ModuleKind::Jit, _)) => candidates.of_generated(reached.address, within),
                Some((_, Some(Role::Interpreter(LANGUAGE)))) if address.is_some_and(|at| builtins.contains(&at)) => {
                    let was_examined = is_whole || !within.is_empty();
                    if was_examined { matching::of_builtin(reached.address, within) } else { (Shown::Unknown, None) }
                }
                _ => (Shown::Native, None),
            };
            for shown in [Some(shown), caller.map(Shown::Site)].into_iter().flatten() {
                woven.push(match shown {
                    Shown::Native => native,
                    Shown::Site(site) => Walked::Interpreted(self.frame(site, weaver, profile)),
                    Shown::Unknown => Walked::Interpreted(weaver.unknown(LANGUAGE, profile)),
                });
            }
        }
        *walked = woven;
    }

    fn forget_profile(&mut self) {
        self.frames.clear();
    }
}

impl Process {
    fn frame(&mut self, site: Site, weaver: &mut Weaver, profile: &mut Profile) -> FrameId {
        if let Some(&frame) = self.frames.get(&site) {
            return frame;
        }
        let (symbols, is_final) = match site.tier {
            Tier::RegExp => (vec![Symbol::named(profile.intern("[regular expression]"))], true),
            Tier::Wasm => (vec![Symbol::named(profile.intern("[WebAssembly]"))], true),
            _ => {
                let places = self.catalog.places(site, &self.node);
                let symbols = places.iter().map(|&place| {
                    let known = self.catalog.symbol(place, &*self.memory, profile);
                    known.unwrap_or_else(|| Weaver::unknown_symbol(LANGUAGE, profile))
                });
                (symbols.collect(), self.catalog.knows_all_of(site, &places))
            }
        };
        let frame = weaver.frame(LANGUAGE, &symbols, profile);
        if is_final {
            self.frames.insert(site, frame);
        }
        frame
    }
}
