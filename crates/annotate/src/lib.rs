//! Where in one function the weight is: by source line, or by instruction. Only prof itself may rely on this crate.
//!
//! | Module | Job |
//! |---|---|
//! | `sites` | The addresses at which stacks pass through the function |
//! | `build` | The very binary that was sampled |
//! | `sources` | Source files, opened with care |
//! | `by_line`, `by_instruction` | The two listings |
//! | `disassemble` | Machine code as text |

#![forbid(unsafe_code)]

mod build;
mod by_instruction;
mod by_line;
mod disassemble;
mod listing;
mod sites;
mod sources;

use std::path::PathBuf;

use prof_model::{Language, ModuleId, Profile, Sample};
use prof_symbols::DebugSearch;

use build::Build;
pub use listing::{Row, RowKind, Weights};
use sites::Site;
use sources::Sources;
pub use sources::{SourceFile, SourceState};

#[derive(Clone, Debug)]
pub struct Options {
    /// List instructions even where there are source lines.
    pub instructions: bool,
    /// How many lines, or instructions, to show on each side of one that was sampled.
    pub context: Option<usize>,
    /// Inlined calls and copies of the function with less than this part of its weight, from 0 to 1, are not listed.
    pub least_share: f64,
    /// A path that starts with the first of a pair is looked for under the second.
    pub source_map: Vec<(PathBuf, PathBuf)>,
}

impl Default for Options {
    fn default() -> Self {
        Self { instructions: false, context: None, least_share: 0.01, source_map: Vec::new() }
    }
}

#[derive(Debug, Default)]
pub struct Annotation {
    /// Of the whole function.
    pub weights: Weights,
    pub rows: Vec<Row>,
    /// Each file that the rows draw on.
    pub sources: Vec<SourceFile>,
    /// Binaries that are listed by instruction because they have no lines for the function.
    pub without_lines: Vec<ModuleId>,
    /// Binaries that could not be shown to be the build that was sampled. They are listed all the same.
    pub unverified: Vec<ModuleId>,
    /// Why a function of this name in a lighter binary is not listed.
    pub left_out: Vec<Error>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no sample is in that function")]
    NotSampled,
    #[error("the input has neither the lines nor the place in its binary of {function}")]
    NoAddresses { function: String },
    #[error("{function} is in {path}, of which prof has neither lines nor instructions")]
    NoFile { function: String, path: String },
    #[error("no sample of {function} has a line")]
    NoLines { function: String, language: Language },
    #[error("{function} is a {} function, of which prof keeps lines but no instructions", .language.name())]
    NoInstructions { function: String, language: Language },
    #[error("{path} is not the build that was sampled")]
    OtherBuild { path: String, module: ModuleId },
    #[error("{path} is not on this machine, and the recording does not hold its instructions")]
    NotFound { path: String, module: ModuleId },
    #[error("{path} is for neither x86-64 nor aarch64")]
    OtherProcessor { path: String },
}

/// `function` is a name as [`Call::function`](prof_model::Call::function) spells it.
pub fn annotate(
    profile: &Profile,
    weight_of: impl Fn(&Sample) -> f64,
    function: &str,
    search: &DebugSearch,
    options: &Options,
) -> Result<Annotation, Error> {
    let by_module = sites::find(profile, weight_of, function);
    let weights: Weights = by_module.iter().flatten().map(|site| site.weights).sum();
    let mut lister = Lister {
        profile,
        function,
        search,
        options,
        least: weights.total * options.least_share,
        sources: Sources::new(&options.source_map),
        annotation: Annotation { weights, ..Annotation::default() },
    };
    let (heaviest, others) = by_module.split_first().ok_or(Error::NotSampled)?;
    lister.add(heaviest)?;
    for sites in others {
        if sites::total(sites) >= lister.least
            && let Err(error) = lister.add(sites)
        {
            lister.annotation.left_out.push(error);
        }
    }
    let mut annotation = lister.annotation;
    let listed: f64 =
        annotation.rows.iter().filter(|row| row.kind == RowKind::Heading).map(|row| row.weights.total).sum();
    // Less than this is rounding.
    if weights.total - listed > weights.total / 2000.0 {
        let rest = Weights { own: 0.0, total: weights.total - listed };
        annotation.rows.push(Row::new(RowKind::Heading, "in other copies of the function").weighing(rest));
    }
    Ok(Annotation { sources: lister.sources.into_files(), ..annotation })
}

/// What both kinds of listing work with.
struct Lister<'a> {
    profile: &'a Profile,
    function: &'a str,
    search: &'a DebugSearch,
    options: &'a Options,
    /// The weight below which a part is not listed.
    least: f64,
    sources: Sources<'a>,
    annotation: Annotation,
}

impl<'a> Lister<'a> {
    /// Lists the sites of one module.
    fn add(&mut self, sites: &[Site<'a>]) -> Result<(), Error> {
        let module = sites.first().and_then(|site| self.profile[site.frame].module);
        let has_lines = sites.iter().any(|site| site.calls(self.profile).any(|call| call.line.is_some()));
        let mut build = Build::find(self.profile, module, self.search)?;
        self.sources.built = build.time;
        if has_lines && !self.options.instructions {
            self.by_line(sites);
        } else {
            let code = build.code(self.profile, self.function, has_lines, self.search)?;
            self.by_instruction(sites, &code, &mut build)?;
            self.annotation.without_lines.extend(module.filter(|_| !has_lines));
        }
        self.annotation.unverified.extend(module.filter(|_| build.is_unverified));
        Ok(())
    }
}
