//! Pyroscope, which gets each interval as it ends.

use prof_model::Profile;
use prof_push::Pusher;

use super::Sink;
use crate::{messages, pushing};

pub(super) struct Server {
    pub pusher: Pusher,
    pub is_quiet: bool,
}

impl Sink for Server {
    fn complete(&mut self, profile: &Profile) -> anyhow::Result<()> {
        let mut shown = profile.clone();
        prof_flame::select::hide_interpreter_machinery(&mut shown);
        self.pusher.send(&shown);
        Ok(())
    }

    fn close(self: Box<Self>) {
        match self.pusher.finish() {
            delivery if !delivery.is_complete() => messages::warning(pushing::describe(&delivery)),
            delivery if !self.is_quiet => messages::note(pushing::describe(&delivery)),
            _ => {}
        }
    }
}
