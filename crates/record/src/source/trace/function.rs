//! The probes of `uprobe:BINARY:FUNCTION`: one in each overload, where every call is counted once.

use prof_symbols::{Entry, Functions};

use super::code::{Code, Instruction};

/// A name that stands for more is a template whose copies are best probed one by one.
const MOST_SITES: usize = 1024;

/// `function` is a name, or an address in the file. Errors are clauses with their fix.
pub(super) fn sites(functions: &Functions, function: &str, path: &str) -> Result<Vec<Instruction>, String> {
    let code = Code::of(functions);
    let entries = match function.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()) {
        Some(address) if functions.around(address).is_some_and(|found| found.start == address) => vec![address],
        Some(_) => return Err(format!("no function of {path} starts there. `nm` lists their addresses")),
        None => named(functions, &code, function, path)?,
    };
    let site = |&entry: &u64| {
        let name = functions.name_at(entry).filter(|_| entries.len() > 1).unwrap_or(function);
        code.counting_site(entry).map_err(|problem| format!("the calls of {name} cannot be counted: {problem}"))
    };
    entries.iter().map(site).collect()
}

fn named(functions: &Functions, code: &Code<'_>, function: &str, path: &str) -> Result<Vec<u64>, String> {
    let found = functions.spelled(function);
    if found.is_empty() {
        let fix = match &functions.resembling(function)[..] {
            [] if functions.is_stripped() => "It is stripped: install its debug file, or pass --debug-dir".to_owned(),
            [] => "If every call was inlined, probe a caller".to_owned(),
            names => format!("The nearest: {}", names.join(", ")),
        };
        return Err(format!("{path} has no function {function}. {fix}"));
    } else if found.iter().any(|entry| entry.is_resolver) {
        let names = functions.resembling(function).join(", ");
        return Err(format!(
            "{function} only chooses, once, the code for this CPU, so a probe would see no calls. Probe that code, \
             whose names come with the debug file{}{names}",
            if names.is_empty() { "" } else { ": " }
        ));
    } else if found.len() > MOST_SITES {
        return Err(format!("{} functions have that name, and {MOST_SITES} is the most. Probe a caller", found.len()));
    } else if let Some((other, Entry { address, .. })) = functions.merged_with(function, &found) {
        return Err(format!(
            "the compiler gave {function} and {other} the same code, so their calls cannot be told apart. To count \
             both, probe {address:#x}"
        ));
    }
    let mut entries: Vec<u64> = found.iter().map(|entry| entry.address).collect();
    entries.dedup();
    // A copy that passes each call on to another copy would count it twice.
    let passes_on = |&entry: &u64| {
        let callee = code.first_callee(entry).filter(|callee| *callee != entry && entries.contains(callee));
        let names = callee.and_then(|callee| functions.name_at(entry).zip(functions.name_at(callee)));
        names.is_some_and(|(caller, callee)| are_copies(caller, callee))
    };
    Ok(entries.iter().copied().filter(|entry| !passes_on(entry)).collect())
}

/// Whether two symbols are one function of the source: `f` and `f.isra.0`, or two forms of a constructor or destructor.
fn are_copies(one: &str, other: &str) -> bool {
    let plain = |symbol: &str| {
        let suffixes = [".isra", ".constprop", ".lto_priv", ".llvm", ".abi0", ".localalias"];
        let end = suffixes.iter().filter_map(|suffix| symbol.find(suffix)).min().unwrap_or(symbol.len());
        let forms = [("C1E", "C2E"), ("C1I", "C2I"), ("D0E", "D2E"), ("D1E", "D2E")];
        forms.iter().fold(symbol[..end].to_owned(), |symbol, (form, base)| symbol.replace(form, base))
    };
    plain(one) == plain(other)
}
