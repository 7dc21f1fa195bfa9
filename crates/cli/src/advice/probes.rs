//! How to go on after probes have overrun their budget.

use prof_record::Overrun;

pub(crate) fn after_overrun(overrun: &Overrun) -> String {
    // The load varies, so the next budget has room to spare.
    let next = overrun.slowdown().map_or("none".to_owned(), |percent| ((percent * 0.15).ceil() * 10.0).to_string());
    let problem = super::describe(&overrun.notice());
    format!(
        "{problem} What was recorded until then is kept.\n\
         If the target can bear that, add --max-slowdown {next} and a short --duration. Otherwise, try a replica or a \
         quieter hour; -e page-faults shows where memory is first touched, with no probe"
    )
}
