//! Copies named stacks from a finished profile into the next one, for waits that outlast an interval.

use foldhash::HashMap;
use prof_model::{FrameId, ModuleId, Profile, StackId, Symbol};

pub(super) struct Carrier<'a> {
    from: &'a Profile,
    modules: HashMap<ModuleId, ModuleId>,
    frames: HashMap<FrameId, FrameId>,
}

impl<'a> Carrier<'a> {
    pub(super) fn new(from: &'a Profile) -> Self {
        Self { from, modules: HashMap::default(), frames: HashMap::default() }
    }

    pub(super) fn carry(&mut self, stack: Option<StackId>, to: &mut Profile) -> Option<StackId> {
        let frames: Vec<FrameId> = self.from.frames_from_leaf(stack).map(|frame| self.frame(frame, to)).collect();
        frames.into_iter().rev().fold(None, |parent, frame| Some(to.stack(parent, frame)))
    }

    fn frame(&mut self, id: FrameId, to: &mut Profile) -> FrameId {
        let Self { from, modules, frames } = self;
        *frames.entry(id).or_insert_with(|| {
            let module = from[id].module.map(|module| {
                *modules.entry(module).or_insert_with(|| {
                    let copy = to.add_module(&from[from[module].path], &from[module].build_id, from[module].kind);
                    to.set_problem(copy, from[module].problem);
                    copy
                })
            });
            let symbol = |symbol: &Symbol| Symbol {
                name: to.intern(&from[symbol.name]),
                file: symbol.file.map(|file| to.intern(&from[file])),
                line: symbol.line,
            };
            let symbols: Vec<Symbol> = from.symbols(id).iter().map(symbol).collect();
            let frame = to.add_frame(module, from[id].address);
            to.name_frame(frame, &symbols);
            frame
        })
    }
}
