//! An annotated function in words: its figures, what undermines them, and its listing.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::anyhow;
use prof_annotate::{Annotation, Error, Options, RowKind, SourceFile, SourceState, annotate};
use prof_flame::{Amount, Weight};
use prof_model::{Language, ModuleId, Profile};
use prof_symbols::DebugSearch;

use crate::{advice, tables};

const SKID: &str = "A sample lands a little after the work that caused it, so look just above a hot row too.";
/// With fewer, one sample is over 2% of the function.
const FEW_SAMPLES: f64 = 50.0;

/// Prints nothing. `function` is an exact name.
pub(crate) fn text(
    profile: &Profile,
    weight: Weight,
    function: &str,
    width: usize,
    search: &DebugSearch,
    options: &Options,
) -> anyhow::Result<String> {
    let annotation = annotate(profile, |sample| weight.of(sample), function, search, options);
    let annotation = annotation.map_err(|error| anyhow!("{}", with_fix(&error, profile)))?;
    let (total, unit) = (annotation.weights.total, weight.unit(profile));
    let share = 100.0 * total / weight.total(profile);
    let heading =
        format!("{function}: {}, {share:.1}% of all. Shares below are of this function.", Amount(total, unit));

    let mut head = vec![tables::heading(&heading, width)];
    head.extend(opened(&annotation.sources).map(|line| tables::remark(&line, width)));
    let mut faults = binary_faults(&annotation, profile);
    faults.extend(source_faults(&annotation.sources));
    if weight == Weight::Samples && total < FEW_SAMPLES {
        faults
            .push(("With so few samples, the shares are mostly chance.".into(), "Raise -F, or record longer.".into()));
    }
    head.extend(faults.iter().map(|(problem, fix)| tables::fault(problem, Some(fix.as_str()), width)));
    let has_instructions = annotation.rows.iter().any(|row| row.kind == RowKind::Instruction);
    let listing = tables::listing(&annotation.rows, total, if has_instructions { "Address" } else { "Line" }, width);
    Ok([head.join("\n"), listing, tables::remark(SKID, width)].join("\n\n"))
}

fn with_fix(error: &Error, profile: &Profile) -> String {
    match *error {
        Error::OtherBuild { module, .. } | Error::NotFound { module, .. } => {
            let put_back = match &profile[module].build_id[..] {
                [] => "put that one back, with its time".to_owned(),
                id => format!("pass --debug-dir with a folder that has build id {}", prof_model::hex(id)),
            };
            format!("{error}: {put_back}; prof report --by line needs only the recording")
        }
        Error::NoAddresses { .. } => format!("{error}: annotate a recording or a perf.data"),
        Error::NoLines { language: Language::Java, .. } => format!(
            "{error}: in compiled code, the JVM keeps lines only at calls and safepoints. Start it with \
             -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints, and record again. A native method, or a class \
             that was compiled with -g:none, has no lines even then"
        ),
        Error::NoLines { language, .. } => format!(
            "{error}: {} keeps none for built-in functions, nor for some of the code that it compiles. Annotate a \
             caller, which prof report --function lists",
            language.name()
        ),
        _ => error.to_string(),
    }
}

/// One line for each folder.
fn opened(sources: &[SourceFile]) -> impl Iterator<Item = String> {
    let mut by_folder: BTreeMap<&Path, Vec<String>> = BTreeMap::new();
    for file in sources.iter().filter(|file| file.was_read()) {
        let name = file.path.file_name().unwrap_or_default().display().to_string();
        by_folder.entry(file.path.parent().unwrap_or(&file.path)).or_default().push(name);
    }
    by_folder.into_iter().map(|(folder, names)| format!("Source: {}", folder.join(names.join(", ")).display()))
}

/// Problems, each with its fix.
fn binary_faults(annotation: &Annotation, profile: &Profile) -> Vec<(String, String)> {
    let path = |module: ModuleId| &profile[profile[module].path];
    let without_lines = annotation.without_lines.iter().map(|&module| {
        (
            format!("{} has no line tables for it, so these are its instructions.", path(module)),
            advice::for_lines(profile, module),
        )
    });
    let unverified = annotation.unverified.iter().map(|&module| {
        let problem = format!("prof cannot tell whether these sources are those of the {} that ran.", path(module));
        (problem, "Check that they are of the same version.".to_owned())
    });
    let left_out = (annotation.left_out.iter())
        .map(|error| ("Another function of this name is not listed.".to_owned(), with_fix(error, profile)));
    without_lines.chain(unverified.filter(|_| !annotation.sources.is_empty())).chain(left_out).collect()
}

fn source_faults(sources: &[SourceFile]) -> Vec<(String, String)> {
    const CHECK_OUT: &str = "Check out the version that was built, or point --source-map at it.";
    let mut by_fault: BTreeMap<String, (Vec<&SourceFile>, String)> = BTreeMap::new();
    for file in sources {
        let (fault, fix) = match &file.state {
            SourceState::Newer => ("newer than the binary, so lines may have moved".to_owned(), CHECK_OUT.to_owned()),
            SourceState::TooShort => ("shorter than what was built".to_owned(), CHECK_OUT.to_owned()),
            SourceState::NotOpened => (
                "not opened, since a binary can name any file and this is not named like source code".to_owned(),
                "Look the line numbers up by hand.".to_owned(),
            ),
            SourceState::Unreadable(error) => {
                let folder = Path::new(&file.stated).parent().unwrap_or(Path::new("/")).display();
                let fix =
                    format!("Say where the sources are: --source-map {folder}=DIR, or the same for a folder above.");
                let is_missing = error.kind() == std::io::ErrorKind::NotFound;
                (if is_missing { "not found".to_owned() } else { format!("not read ({})", error.kind()) }, fix)
            }
            _ => continue,
        };
        by_fault.entry(fault).or_insert((Vec::new(), fix)).0.push(file);
    }
    let tell = |(fault, (files, fix)): (String, (Vec<&SourceFile>, String))| {
        let others = if files.len() > 1 { format!(" and {} more", files.len() - 1) } else { String::new() };
        (format!("{}{others}: {fault}.", files[0].path.display()), fix)
    };
    by_fault.into_iter().map(tell).collect()
}
