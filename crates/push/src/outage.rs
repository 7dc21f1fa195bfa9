//! When to try again after a failure, and what to say of it.

use std::time::{Duration, Instant};

use crate::{Cause, Failure, Notice};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The attempts that have failed since the last that worked. It is told of once, however long it lasts.
#[derive(Default)]
pub(crate) struct Outage {
    retries: u32,
    paused_until: Option<Instant>,
    told_of_retrying: bool,
    told_of_dropping: bool,
}

impl Outage {
    /// What is left of the pause before the next attempt.
    pub(crate) fn pause(&self) -> Duration {
        self.paused_until.map_or(Duration::ZERO, |end| end.saturating_duration_since(Instant::now()))
    }

    fn tell_of_dropping<'a>(&mut self, failure: &'a Failure) -> Option<Notice<'a>> {
        (!std::mem::replace(&mut self.told_of_dropping, true)).then_some(Notice::Dropping(failure))
    }

    pub(crate) fn note<'a>(&mut self, outcome: &'a Result<(), Failure>) -> Option<Notice<'a>> {
        // What was already on its way when a pause began says nothing new.
        let is_paused = !self.pause().is_zero();
        match outcome {
            Err(failure) if !failure.is_outage() => self.tell_of_dropping(failure),
            _ if is_paused => None,
            Ok(()) => std::mem::take(self).told_of_retrying.then_some(Notice::Recovered),
            Err(failure) => {
                let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.retries)).min(LONGEST_PAUSE);
                // The hosts of a fleet fail together, and should not come back together.
                let jitter = 0.5 + fastrand::f64() / 2.0;
                let asked_for = failure.retry_after.unwrap_or_default().min(LONGEST_PAUSE);
                self.paused_until = Some(Instant::now() + pause.mul_f64(jitter).max(asked_for));
                self.retries = self.retries.saturating_add(1);
                if !failure.is_retryable() {
                    return self.tell_of_dropping(failure);
                }
                // Being asked to slow down is part of sending a large profile.
                let is_routine = failure.cause == Cause::RateLimit && self.retries <= 2;
                (!is_routine && !std::mem::replace(&mut self.told_of_retrying, true))
                    .then_some(Notice::Retrying(failure))
            }
        }
    }
}
