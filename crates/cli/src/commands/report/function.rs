//! `prof report --function`.

use prof_flame::Weight;
use prof_flame::report::{self, By, Neighbours, Row};
use prof_flame::select::Simplify;
use prof_model::Profile;
use serde_json::json;

use super::{Page, View};
use crate::{function_name, messages, tables};

/// The page's profile is not yet split by line, since `name` may mean a function or one of its lines.
pub(super) fn view(page: &Page<'_>, name: &str) -> anyhow::Result<View> {
    let find_on =
        |page: &Page<'_>| function_name::among_rows(report::rows(page.profile, page.weight, By::Function), name);
    if !page.args.select.lines {
        return Ok(view_of(page, &find_on(page)?, Vec::new()));
    }
    let with_lines = find_on(page).map(|function| (report::lines(page.profile, page.weight, &function.name), function));
    if let Ok((lines, function)) = with_lines
        && lines.len() > 1
    {
        return Ok(view_of(page, &function, lines));
    }
    let split = Simplify { lines: true, ..Simplify::default() }.apply(page.profile);
    let page = Page { profile: &split, ..*page };
    Ok(view_of(&page, &find_on(&page)?, Vec::new()))
}

fn view_of(page: &Page<'_>, function: &Row, mut lines: Vec<Row>) -> View {
    if !page.args.select.split_unnamed && is_whole_file(page.profile, &function.name) {
        let name = &function.name;
        messages::note(format_args!(
            "{name} stands for all its functions without a name; --split-unnamed tells them apart"
        ));
    }
    let (whole, width) = (page.whole(), page.width);
    // Programs rely on the names of the JSON.
    let neighbours_of = if page.args.json { report::neighbours } else { neighbours_told_apart };
    let mut neighbours = neighbours_of(page.profile, page.weight, &function.name);
    let more = page.limit(&mut lines);
    let mut tables = vec![
        tables::rows(std::slice::from_ref(function), "Function", whole, width),
        tables::rows(&lines, "Line", whole, width) + &more,
    ];
    for (list, heading) in [(&mut neighbours.callers, "Caller"), (&mut neighbours.callees, "Callee")] {
        let more = page.limit(list);
        tables.push(tables::neighbours(list, heading, function.total, whole, width) + &more);
    }
    let mut json = json!({ "function": function, "callers": neighbours.callers, "callees": neighbours.callees });
    if !lines.is_empty() {
        json["lines"] = json!(lines);
    }
    View { json, tables }
}

/// Whether the name stands for all of a file's functions that have none, as `[nginx]` does.
fn is_whole_file(profile: &Profile, name: &str) -> bool {
    profile.modules().any(|(_, module)| profile[module.label] == *name)
}

/// Spells those without a name as the table of all functions does, unless `function` would go with that.
fn neighbours_told_apart(profile: &Profile, weight: Weight, function: &str) -> Neighbours {
    let mut profile = profile.clone();
    if !is_whole_file(&profile, function) {
        profile.split_unnamed();
    }
    report::neighbours(&profile, weight, function)
}

#[cfg(test)]
mod tests {
    use prof_model::{ModuleKind, Sample};

    use super::*;

    #[test]
    fn a_caller_without_a_name_shows_where_it_starts() {
        let mut profile = Profile::default();
        let module = Some(profile.add_module("/bin/nginx", &[], ModuleKind::User));
        let (caller, callee) = (profile.add_frame(module, Some(0x1240)), profile.add_named_frame(module, "send"));
        profile.set_function_start(caller, 0x1234);
        let root = Some(profile.stack(None, caller));
        let stack = Some(profile.stack(root, callee));
        profile.samples.push(Sample { stack, count: 1.0, ..Sample::default() });
        assert_eq!(neighbours_told_apart(&profile, Weight::Samples, "send").callers[0].name, "[nginx+0x1234]");
        assert_eq!(neighbours_told_apart(&profile, Weight::Samples, "[nginx]").callees[0].name, "send");
    }
}
