//! The figures of a report: where the weight is, by function, module or thread, and who calls whom.
//!
//! A function is its name. A stack counts once towards a total, however often recursion puts the name on it.

mod calls;
mod chores;
mod cpu;
mod inlining;
mod intervals;
mod owners;
mod unnamed;
mod waits;

use std::collections::BTreeSet;

use foldhash::HashMap;
use prof_model::{Call, Frame, FrameKind, Language, ModuleId, Profile};
use serde::Serialize;

use crate::Weight;
use crate::analysis::innermost;
pub use crate::analysis::own_code::is_runtime;
use crate::analysis::select::with_line;
use crate::analysis::tree::{Functions, Label, Naming, Order, Tree};
pub use calls::{Branch, Neighbour, Neighbours, callee_tree, caller_tree, neighbours};
pub use chores::chores;
pub use inlining::unplaced_java;
pub use intervals::{Interval, Leader, intervals};
pub use owners::{Owner, Owners, owners};
pub use unnamed::named_callers;
pub(crate) use unnamed::needs_no_names;
pub(crate) use waits::place;
pub use waits::place::waits_for_lock;
pub use waits::{FileWaits, LongWait, Place, RareWaits, Rival, Sleepers, Waiting, waiting};

/// What a [`Row`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Function,
    Module,
    Thread,
    /// All threads of one name together.
    ThreadName,
    Process,
    /// The functions of one language alone. A stack's innermost one owns it, with all the native code that it called.
    Interpreted(Language),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub name: String,
    /// Of a thread or a process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u32>,
    /// Of a thread's or a process's program, if it was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command_line: Option<String>,
    /// The file names of the modules that have a function of this name, with commas between.
    pub module: Option<String>,
    /// The weight of the stacks that end here.
    #[serde(rename = "self")]
    pub own: f64,
    /// The weight of the stacks that hold it anywhere.
    pub total: f64,
}

/// The greatest own weight comes first, then the greatest total.
pub fn rows(profile: &Profile, weight: Weight, by: By) -> Vec<Row> {
    sorted(match by {
        By::Function => with_modules(profile, rows_of_frames(profile, weight, &Functions)),
        By::Module => rows_of_frames(profile, weight, &Modules),
        By::Thread | By::ThreadName | By::Process => rows_of_threads(profile, weight, by),
        By::Interpreted(language) => rows_of_interpreted(profile, weight, language),
    })
}

/// One row for each source line of a function, as [`rows`] orders them.
pub fn lines(profile: &Profile, weight: Weight, function: &str) -> Vec<Row> {
    let mut rows = rows_of_frames(profile, weight, &LinesOf(function));
    rows.retain(|row| !row.name.is_empty());
    sorted(rows)
}

fn sorted(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by(|a, b| {
        (b.own.total_cmp(&a.own).then(b.total.total_cmp(&a.total))).then_with(|| (&a.name, a.id).cmp(&(&b.name, b.id)))
    });
    rows
}

/// All other functions have no name.
struct LinesOf<'f>(&'f str);

impl Naming for LinesOf<'_> {
    fn call<'a>(&self, _: &'a Profile, _: &Frame, call: &Call<'a>) -> Label<'a> {
        if call.function == self.0 { Label::plain(with_line(call)) } else { Label::plain("") }
    }
}

struct Modules;

impl Naming for Modules {
    fn call<'a>(&self, profile: &'a Profile, _: &Frame, call: &Call<'a>) -> Label<'a> {
        let without_module = if call.kind == FrameKind::Marker { call.name } else { Profile::UNKNOWN };
        Label::plain(call.module.map_or(without_module, |module| file_name(profile, module)))
    }
}

fn file_name(profile: &Profile, module: ModuleId) -> &str {
    let path = &profile[profile[module].path];
    path.rsplit('/').next().unwrap_or(path)
}

fn tree<'a>(profile: &'a Profile, weight: Weight, naming: &dyn Naming, order: Order) -> Tree<'a, 1> {
    let mut tree = Tree::new();
    tree.add(profile, naming, order, |sample| [weight.of(sample)]);
    tree
}

fn rows_of_frames(profile: &Profile, weight: Weight, naming: &dyn Naming) -> Vec<Row> {
    (tree(profile, weight, naming, Order::CallersFirst).sums())
        .map(|sum| Row {
            name: sum.name.to_owned(),
            id: None,
            command_line: None,
            module: None,
            own: sum.own[0],
            total: sum.total[0],
        })
        .collect()
}

fn rows_of_interpreted(profile: &Profile, weight: Weight, language: Language) -> Vec<Row> {
    let is_interpreted = |frame| profile.frame_kind(frame) == FrameKind::Interpreted(language);
    let name = |frame| profile.calls(frame).next_back().map_or("", |call| call.function);
    let frames = profile.frames().map(|(frame, _)| frame).filter(|&frame| is_interpreted(frame));
    let mut own: HashMap<&str, f64> =
        frames.flat_map(|frame| profile.calls(frame)).map(|call| (call.function, 0.0)).collect();
    if own.is_empty() {
        return Vec::new();
    }
    let innermost = innermost::frames(profile, is_interpreted);
    for (frame, sample) in profile.samples.iter().filter_map(|sample| Some((innermost[sample.stack?.index()]?, sample)))
    {
        *own.entry(name(frame)).or_default() += weight.of(sample);
    }
    let rows = rows_of_frames(profile, weight, &Functions).into_iter();
    rows.filter_map(|row| Some(Row { own: *own.get(row.name.as_str())?, ..row })).collect()
}

fn with_modules(profile: &Profile, mut rows: Vec<Row>) -> Vec<Row> {
    let mut modules: HashMap<&str, BTreeSet<&str>> = HashMap::default();
    for call in profile.frames().flat_map(|(frame, _)| profile.calls(frame)) {
        if let Some(module) = call.module {
            modules.entry(call.function).or_default().insert(file_name(profile, module));
        }
    }
    for row in &mut rows {
        row.module = modules.remove(row.name.as_str()).map(|names| Vec::from_iter(names).join(", "));
    }
    rows
}

fn rows_of_threads(profile: &Profile, weight: Weight, by: By) -> Vec<Row> {
    let titles = owners::titles(profile, weight);
    let mut sums: HashMap<_, (f64, Option<&str>)> = HashMap::default();
    for sample in &profile.samples {
        let key = sample.thread.map(|thread| profile[thread]).map(|thread| match by {
            By::Process => (profile[thread.process].name, profile[thread.process].pid),
            _ => (thread.name, thread.tid.filter(|_| by == By::Thread)),
        });
        let (sum, title) = sums.entry(key).or_default();
        *sum += weight.of(sample);
        *title =
            title.or_else(|| Some(titles.get(&profile[sample.thread?].process).filter(|_| by != By::ThreadName)?.text));
    }
    let row = |(key, (sum, title)): (Option<_>, (f64, Option<&str>))| {
        let (name, id) = key.map_or((Profile::UNKNOWN, None), |(name, id)| (&profile[name], id));
        Row { name: name.to_owned(), id, command_line: title.map(str::to_owned), module: None, own: sum, total: sum }
    };
    sums.into_iter().map(row).collect()
}
