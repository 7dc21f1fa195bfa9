//! Reads the frames that `frame_list.h` has copied, and puts them among the native ones.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use prof_model::{Language, ModuleKind, Profile};
use prof_symbols::{Binary, ElfAddress};
use prof_unwind::copy::{Part, parts};
use prof_unwind::{Reached, Walked};

use crate::Weaver;
use crate::counting::{Evaluator, pair};
use crate::text::Text;
use crate::weaver::{Function, Interpreted};

/// As in `frame_list.h`.
pub(crate) mod kind {
    pub(crate) const FUNCTION: u8 = 0;
    pub(crate) const NAME: u8 = 1;
    pub(crate) const CLASS: u8 = 2;
    pub(crate) const FILE: u8 = 3;
    pub(crate) const FRAME: u8 = 4;
    pub(crate) const REVERSED_FRAME: u8 = 5;
    pub(crate) const UNKNOWN_FRAME: u8 = 6;
    pub(crate) const ENTRY: u8 = 7;
    pub(crate) const CUT: u8 = 8;
    pub(crate) const ABSENT_NAME: u8 = 9;
}

const LONGEST_LITERAL: u32 = 256;

/// As it lies in the process. A builtin has no file.
#[derive(Default)]
pub(crate) struct Described<'a> {
    pub name: Cow<'a, [u8]>,
    /// With the character that joins it to the name.
    pub class: Option<(&'a [u8], u8)>,
    file: Option<&'a [u8]>,
    first_line: u32,
    is_unreadable: bool,
}

pub(crate) struct Dialect {
    pub id: u8,
    pub language: Language,
    pub qualified_name: fn(&Described<'_>) -> Vec<u8>,
}

/// That of one process.
pub(crate) struct FrameList {
    dialect: &'static Dialect,
    evaluator: Evaluator,
    /// The interpreter's file and its bias, if names can lie in that.
    pub literals: Option<(Arc<Binary>, u64)>,
    /// The addresses from which the walk has seen the language's compiled code called.
    pub compiled_callers: HashSet<u64>,
}

impl FrameList {
    pub(crate) fn new(dialect: &'static Dialect, evaluator: Evaluator) -> Self {
        Self { dialect, evaluator, literals: None, compiled_callers: HashSet::default() }
    }

    pub(crate) fn weave(&self, copy: &[u8], walked: &mut Vec<Walked>, weaver: &mut Weaver, profile: &mut Profile) {
        let functions = self.functions(copy);
        let (mut runs, is_cut) = self.runs(copy, &functions);
        if runs.is_empty() {
            return;
        }
        let is_generated = |reached: &Reached| {
            profile[reached.frame].module.is_some_and(|module| profile[module].kind == ModuleKind::Jit)
        };
        // Compiled code keeps the position of its own frame nowhere.
        let mut innermost = walked.iter().map_while(Walked::reached).take_while(|it| !self.evaluator.begins_at(it));
        if let Some(Interpreted::Frame(_, line)) = runs[0].first_mut().filter(|_| innermost.any(is_generated)) {
            *line = None;
        }
        // It has no name but that of the function. One that the walk could not leave shows where that broke.
        let is_crossed = |at: usize| walked.get(at + 1).and_then(Walked::reached).is_some();
        let kept =
            walked.iter().enumerate().filter(|&(at, it)| !(it.reached().is_some_and(is_generated) && is_crossed(at)));
        *walked = kept.map(|(_, &it)| it).collect();

        let calls = self.evaluator.calls(walked, |reached| self.compiled_callers.contains(&reached.address.next()));
        let is_whole = !is_cut && walked.iter().all(|it| it.reached().is_some());
        weaver.weave(self.dialect.language, &pair(&runs, &calls, is_whole), walked, profile);
    }

    /// By their keys, with their qualified names.
    fn functions<'a>(&self, copy: &'a [u8]) -> HashMap<u64, (Vec<u8>, Described<'a>)> {
        let mut all: Vec<(u64, Described<'_>)> = Vec::new();
        let mut texts = HashMap::<u64, &[u8]>::default();
        for part in parts(copy).filter(|part| part.runtime == self.dialect.id) {
            let mut text = || *texts.entry(part.address).or_insert(part.bytes);
            match (part.kind, all.last_mut()) {
                (kind::FUNCTION, _) => {
                    all.push((part.address, Described { first_line: part.number, ..Described::default() }));
                }
                (kind::NAME, Some((_, last))) => last.name = part.bytes.into(),
                (kind::ABSENT_NAME, Some((_, last))) => {
                    let name = self.literal(&part);
                    (last.is_unreadable, last.name) = (name.is_none(), name.unwrap_or_default().into());
                }
                (kind::CLASS, Some((_, last))) => last.class = Some((text(), part.number as u8)),
                (kind::FILE, Some((_, last))) => last.file = Some(text()),
                _ => {}
            }
        }
        all.retain(|(_, described)| !described.is_unreadable);
        all.into_iter().map(|(key, described)| (key, ((self.dialect.qualified_name)(&described), described))).collect()
    }

    fn literal(&self, part: &Part<'_>) -> Option<Vec<u8>> {
        let (binary, bias) = self.literals.as_ref()?;
        let (address, constants) = (part.address.wrapping_sub(*bias), binary.section_range(".rodata")?);
        let is_inside = constants.contains(&address) && part.number <= LONGEST_LITERAL;
        is_inside.then(|| binary.read(ElfAddress(address), part.number as usize))?
    }

    /// The frames of each call of the evaluator, from the leaf to the root, and whether there are more.
    fn runs<'a>(
        &self,
        copy: &[u8],
        functions: &'a HashMap<u64, (Vec<u8>, Described<'a>)>,
    ) -> (Vec<Vec<Interpreted<'a>>>, bool) {
        let frame = |key: u64, line: u32| match functions.get(&key) {
            Some((name, Described { file: Some(file), first_line, .. })) => Interpreted::Frame(
                Function { name: Text::utf8(name), file: Some(Text::utf8(file)), first_line: *first_line },
                Some(line).filter(|&line| line > 0),
            ),
            Some((name, _)) => Interpreted::Builtin(Text::utf8(name)),
            None => Interpreted::Unknown,
        };
        let (mut runs, mut run, mut reversed) = (Vec::new(), Vec::new(), 0);
        for part in parts(copy).filter(|part| part.runtime == self.dialect.id) {
            match part.kind {
                kind::FRAME => run.push(frame(part.address, part.number)),
                kind::REVERSED_FRAME => run.insert(run.len() - reversed, frame(part.address, part.number)),
                kind::UNKNOWN_FRAME => run.push(Interpreted::Unknown),
                kind::ENTRY => runs.push(std::mem::take(&mut run)),
                kind::CUT => {
                    run.push(Interpreted::Unknown);
                    runs.push(run);
                    return (runs, true);
                }
                _ => continue,
            }
            reversed = if part.kind == kind::REVERSED_FRAME { reversed + 1 } else { 0 };
        }
        // What is left are builtins that no script has called.
        (runs, false)
    }
}
