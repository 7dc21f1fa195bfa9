//! A server, which gets each interval as it ends.

use prof_model::Profile;
use prof_push::Pusher;

use super::Sink;
use crate::{messages, pushing};

pub(super) struct Server {
    pub pusher: Pusher,
    pub is_quiet: bool,
    /// What it drops is kept nowhere else.
    pub is_only_sink: bool,
    pub dropped: f64,
}

impl Sink for Server {
    fn complete(&mut self, profile: &Profile) -> anyhow::Result<()> {
        let mut shown = profile.clone();
        prof_flame::select::tidy_interpreted(&mut shown);
        self.pusher.send(&shown);
        Ok(())
    }

    fn close(&mut self) -> anyhow::Result<()> {
        let delivery = self.pusher.finish();
        self.dropped = delivery.dropped;
        match pushing::describe(&delivery) {
            _ if delivery.is_complete() && self.is_quiet => {}
            outcome if delivery.is_complete() => messages::note(outcome),
            outcome if self.is_only_sink => anyhow::bail!("{outcome}. With -o DIR, prof keeps the samples on disk too"),
            outcome => messages::warning(outcome),
        }
        Ok(())
    }

    fn unkept(&self) -> f64 {
        self.dropped
    }
}
