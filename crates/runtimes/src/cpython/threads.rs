//! The names that `threading` has for threads. The kernel gets them only from 3.14, and cut short.

use foldhash::HashSet;

use super::objects::Objects;
use crate::ThreadNames;

pub(super) fn name(objects: &Objects<'_>, threads: &mut ThreadNames) {
    for interpreter in objects.interpreters().unwrap_or_default() {
        name_in(interpreter, objects, threads);
    }
}

fn name_in(interpreter: u64, objects: &Objects<'_>, threads: &mut ThreadNames) -> Option<()> {
    let module = objects.module(interpreter, "threading")?;
    let main_thread = objects.attribute(module, "_main_thread");
    let states = objects.thread_states(interpreter);
    let idents: HashSet<u64> = states.filter_map(|state| objects.word(state, objects.at().thread_id)).collect();
    let mut name_one = |[ident, thread]: [u64; 2]| {
        // gevent lists greenlets here too.
        objects.integer(ident).filter(|ident| idents.contains(ident))?;
        let id = u32::try_from(objects.integer(objects.attribute(thread, "_native_id")?)?).ok()?;
        // After a fork, the thread that is left keeps the id that it had in the parent.
        let id = if Some(thread) == main_thread && !threads.by_id.contains_key(&id) { threads.first? } else { id };
        *threads.by_id.get_mut(&id)? = objects.string(objects.attribute(thread, "_name")?)?.text().decode();
        Some(())
    };
    for item in objects.items(objects.attribute(module, "_active")?)? {
        name_one(item);
    }
    Some(())
}
