//! `prof report --function`.

use anyhow::bail;
use prof_flame::report::{self, By, Row};
use prof_flame::select::Simplify;
use prof_model::Module;
use serde_json::json;

use super::{Page, View};
use crate::messages;
use crate::tables::{self, Whole};

const MOST_CANDIDATES: usize = 10;

/// The page's profile is not yet split by line, since `name` may mean a function or one of its lines.
pub(super) fn view(page: &Page<'_>, name: &str) -> anyhow::Result<View> {
    let find_on = |page: &Page<'_>| find(report::rows(page.profile, page.weight, By::Function), name);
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
    let is_whole_file = |(_, module): (_, &Module)| page.profile[module.label] == function.name;
    if !page.args.select.split_unnamed && page.profile.modules().any(is_whole_file) {
        let name = &function.name;
        messages::note(format_args!(
            "{name} stands for all its functions without a name; --split-unnamed tells them apart"
        ));
    }
    let (whole, width) = (Whole::of(page.profile, page.weight), page.width);
    let mut neighbours = report::neighbours(page.profile, page.weight, &function.name);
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

pub(crate) fn find(mut functions: Vec<Row>, name: &str) -> anyhow::Result<Row> {
    let is_exact = functions.iter().any(|row| row.name == name);
    functions.retain(|row| if is_exact { row.name == name } else { row.name.contains(name) });
    match functions.len() {
        0 => bail!("no sampled function has {name:?} in its name; prof report -n 0 lists them all"),
        1 => Ok(functions.remove(0)),
        count => {
            functions.sort_by(|a, b| b.total.total_cmp(&a.total));
            let names: Vec<&str> = functions.iter().take(MOST_CANDIDATES).map(|row| row.name.as_str()).collect();
            bail!("{count} functions have {name:?} in their names; choose one, such as:\n  {}", names.join("\n  "))
        }
    }
}
