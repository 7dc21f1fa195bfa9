//! The breakpoints that show all that the allocator in one file hands out and takes back.

use std::collections::BTreeMap;

use prof_symbols::Functions;

use super::signature::{Role, Signature};
use crate::source::trace::{Code, Exit, Instruction, Trap};

/// An allocator that has one of these serves C++ and `strdup` itself.
const REPLACING: [&str; 5] =
    ["mallocx", "je_mallocx", "tc_malloc", "mi_malloc", "MallocExtension_Internal_MarkThreadIdle"];

#[derive(Clone, Copy)]
pub(super) struct Breakpoint {
    pub address: u64,
    pub signature: Signature,
    pub trap: Trap,
}

/// None if the file has no allocator. The error is a clause that names the function which cannot be probed.
pub(super) fn breakpoints(functions: &Functions) -> Result<Vec<Breakpoint>, String> {
    let entries = entries(functions);
    // A function that only happens to be called `free` is no allocator.
    if !entries.values().any(|(_, signature)| *signature == Signature::MALLOC) {
        return Ok(Vec::new());
    }
    let (code, mut found) = (Code::of(functions), BTreeMap::new());
    for (&address, (name, signature)) in &entries {
        let is_alike =
            |other| entries.get(&other).is_some_and(|(_, it)| it.role.has_result() == signature.role.has_result());
        let sites = sites(&code, address, *signature, is_alike).map_err(|problem| format!("its {name}: {problem}"))?;
        found.extend(sites.into_iter().map(|breakpoint| (breakpoint.address, breakpoint)));
    }
    Ok(found.into_values().collect())
}

/// By address, since many names share one function.
fn entries(functions: &Functions) -> BTreeMap<u64, (String, Signature)> {
    let (mut entries, mut replacements, mut replaces) = (BTreeMap::new(), BTreeMap::new(), false);
    functions.each(|name, entry| {
        replaces |= REPLACING.contains(&name);
        // A name with a dot is a piece of a function.
        if !entry.is_resolver && !name.contains('.') {
            let named = |signature| (entry.address, (name.to_owned(), signature));
            entries.extend(Signature::of(name).map(named));
            replacements.extend(Signature::of_replacement(name).map(named));
        }
    });
    replacements.into_iter().filter(|_| replaces).chain(entries).collect()
}

fn sites(
    code: &Code<'_>,
    entry: u64,
    signature: Signature,
    is_alike: impl Fn(u64) -> bool,
) -> Result<Vec<Breakpoint>, &'static str> {
    let exits = code.exits(entry, is_alike);
    // The function that gets the call has its arguments too, and each site costs a trap.
    if signature.role != Role::Replace && exits.as_ref().is_ok_and(|exits| exits.only_passes_on) {
        return Ok(Vec::new());
    }
    let mut sites = vec![(code.entry_site(entry).ok_or("its code cannot be read")?, signature)];
    if signature.role.has_result() {
        let exits = exits?;
        if exits.sites.is_empty() && !exits.passes_on && exits.jumps_through_pointer {
            return Err("it leaves only through a pointer, so its result cannot be seen");
        }
        let role = |exit| if exit == Exit::Return { Role::Return } else { Role::ReturnFirstArgument };
        sites.extend(exits.sites.into_iter().map(|(instruction, exit)| (instruction, Signature::new(role(exit), &[]))));
    }
    let breakpoint = |(Instruction { address, trap, .. }, signature)| {
        Ok(Breakpoint {
            address,
            signature,
            trap: trap.ok_or("the kernel can set no breakpoint where it starts or ends")?,
        })
    };
    sites.into_iter().map(breakpoint).collect()
}
