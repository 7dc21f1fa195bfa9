//! PHP 8.1 to 8.5, without thread safety. `frames.h` is its part of the BPF program.

mod generated;
mod layout;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use generated::GeneratedCode;
use layout::Layout;
use prof_model::{Language, Profile, Unsupported};
use prof_symbols::Binary;
use prof_unwind::{Caller, GeneratedFrame, StackStarter, Stuck, Walked};

use crate::frame_list::{Described, Dialect, FrameList};
use crate::{Build, Instance, Memory, Runtime, Weaver, machine_code};

/// Its id is as in `runtime.h`.
const PHP: Dialect = Dialect { id: 3, language: Language::Php, qualified_name };

pub(crate) struct Php;

impl Runtime for Php {
    fn language(&self) -> Language {
        Language::Php
    }

    fn recognise(&self, binary: &Arc<Binary>, path: &Path) -> Option<Result<Arc<dyn Build>, Unsupported>> {
        may_be_php(path).then(|| Some(Layout::of(binary)?.map(|layout| Arc::new(layout) as _)))?
    }

    /// A fiber begins in the one function whose address is handed to a new context.
    fn stack_starter(&self, binary: &Binary, path: &Path) -> Option<StackStarter> {
        let maker = may_be_php(path).then(|| machine_code::function(binary, "zend_fiber_init_context"))??;
        let taken = machine_code::addresses_taken(binary, &maker);
        Some(Box::new(move |_, function| taken.contains(&function.start)))
    }
}

/// As `php-fpm8.2`, `lsphp` and `libphp.so` are.
fn may_be_php(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().contains("php"))
}

impl Build for Layout {
    fn layout(&self, bias: u64) -> Option<crate::Layout> {
        Some(self.loaded_at(bias))
    }

    fn attach(self: Arc<Self>, bias: u64, _: Arc<dyn Memory>) -> Box<dyn Instance> {
        let evaluator = self.evaluator.loaded_at(bias);
        let generated = GeneratedCode::new(bias, evaluator.entry.first().cloned().unwrap_or_default());
        Box::new(Interpreter { generated, frames: FrameList::new(&PHP, evaluator) })
    }
}

struct Interpreter {
    generated: GeneratedCode,
    frames: FrameList,
}

impl Instance for Interpreter {
    fn step(&mut self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Result<Caller, Stuck>> {
        self.generated.step(frame).map(Ok)
    }

    fn weave(&mut self, copy: &[u8], walked: &mut Vec<Walked>, weaver: &mut Weaver, profile: &mut Profile) {
        self.frames.weave(copy, walked, weaver, profile);
    }
}

/// The names of anonymous classes, and from 8.4 those of closures, hold a path and a line, which each release changes.
fn qualified_name(function: &Described<'_>) -> Vec<u8> {
    let name: &[u8] = match &*function.name {
        b"" => b"{main}",
        name if memchr::memmem::find(name, b"{closure").is_some() => b"{closure}",
        name => name,
    };
    match function.class.and_then(|(class, _)| class.split(|&byte| byte == 0).next()) {
        Some(class) => [class, b"::", name].concat(),
        None => name.to_vec(),
    }
}
