//! `--by state` and `--by file`: time running, blocked and waiting for a CPU, and the places and files of waits.

use prof_flame::report::{self, Sleepers};
use prof_model::{Run, State, Walk};
use serde_json::json;

use super::{Page, View};
use crate::tables;

const LONGEST_WAITS: usize = 10;

pub(super) fn view(page: &Page<'_>, sleepers: &Sleepers) -> anyhow::Result<View> {
    let (profile, is_of_wakers) = (page.profile, page.profile.event() == Some(Run::WAKEUPS));
    // Text has no field for the state, so its waits read as running.
    let has_states = profile.samples.iter().any(|it| it.walk != Walk::Imported || it.state != State::Running);
    anyhow::ensure!(
        profile.samples.is_empty() || ((profile.is_wall_clock() || is_of_wakers) && has_states),
        "the input holds no waiting time: report on a recording made with --wall, or by function"
    );
    let mut all = report::waiting(profile, sleepers);
    let more = [&mut all.places, &mut all.places_asleep, &mut all.places_running].map(|places| page.limit(places));
    page.limit(&mut all.files);
    page.limit(&mut all.rivals);
    let rows = page.args.limit.unwrap_or(LONGEST_WAITS);
    all.longest.truncate(if rows == 0 { usize::MAX } else { rows });
    let is_of_long_waits = page.args.select.longer_than.is_some() && page.args.select.calls.is_none();
    if is_of_long_waits {
        // The usual waits, beside which some are rare, are gone.
        all.rare.clear();
    }
    let mut tables = match is_of_wakers {
        true => vec![tables::places(&all.places, all.blocked, "Function", page.width)],
        false => tables::waiting(&all, page.width),
    };
    if more.iter().any(|more| !more.is_empty()) {
        tables.push(tables::remark("There are more places; -n 0 shows all.", page.width));
    }
    if is_of_long_waits {
        tables.push(tables::longest_waits(&all.longest, &tables::Clock::of(profile), page.width));
    }
    let mut json = json!(all);
    json["by"] = json!("state");
    Ok(View { json, tables })
}

pub(super) fn files_view(page: &Page<'_>, sleepers: &Sleepers) -> anyhow::Result<View> {
    let all = report::waiting(page.profile, sleepers);
    let (total, mut files) = (all.whole_of_files(), all.files);
    anyhow::ensure!(
        !files.is_empty() || page.profile.samples.is_empty(),
        "no wait here names a file or a socket: only --wall with BPF records them, and a poll of several has none"
    );
    let more = page.limit(&mut files);
    let table = tables::files(&files, total, page.width) + &more;
    Ok(View { json: json!({ "by": "file", "rows": files }), tables: vec![table] })
}
