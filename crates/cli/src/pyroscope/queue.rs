//! Holds requests until the server takes them, within a bound, and keeps count of those that it never will.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io, thread};

use super::client::{Client, Failure};
use super::requests::Request;
use crate::messages;

const MAX_QUEUED_BYTES: usize = 32 << 20;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// After this many, a request that the server always fails on makes way for the others.
const MAX_ATTEMPTS: u32 = 10;

/// What became of the samples. It displays as a clause.
#[derive(Clone, Default)]
pub(crate) struct Delivery {
    sent: f64,
    dropped: f64,
    /// Why the last attempt to fail did.
    reason: Option<String>,
}

impl Delivery {
    pub(crate) fn is_complete(&self) -> bool {
        self.dropped == 0.0
    }
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pushed {:.0} samples", self.sent)?;
        if !self.is_complete() {
            let reason = self.reason.as_deref().unwrap_or("the server did not answer in time");
            write!(f, " and dropped {:.0}: {reason}", self.dropped)?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Request>,
    bytes: usize,
    /// The samples of the request that is being sent.
    in_flight: Option<f64>,
    delivery: Delivery,
    /// It has dropped requests since the server last took one.
    overflowed: bool,
    closed: bool,
}

impl State {
    fn pop(&mut self) -> Option<Request> {
        self.waiting.pop_front().inspect(|request| self.bytes -= request.body.len())
    }

    fn push(&mut self, request: Request) {
        self.bytes += request.body.len();
        self.waiting.push_back(request);
        while self.bytes > MAX_QUEUED_BYTES
            && let Some(oldest) = self.pop()
        {
            self.delivery.dropped += oldest.samples;
            if !std::mem::replace(&mut self.overflowed, true) {
                messages::warning("the queue for Pyroscope is full, so its oldest profiles are being dropped");
            }
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Queue(Arc<(Mutex<State>, Condvar)>);

impl Queue {
    pub(super) fn start(client: Client) -> io::Result<Self> {
        let queue = Self::default();
        let sender = queue.clone();
        // It is never joined: it may be stuck in a name lookup, which must not keep prof from ending.
        thread::Builder::new().name("push".to_owned()).spawn(move || sender.send_all(&client))?;
        Ok(queue)
    }

    pub(super) fn add(&self, request: Request) {
        self.change(|state| state.push(request));
    }

    /// Returns whether it became empty in time.
    pub(super) fn wait_until_empty(&self, timeout: Duration) -> bool {
        self.wait_until(timeout, |state| state.waiting.is_empty() && state.in_flight.is_none())
    }

    pub(super) fn close(self) -> Delivery {
        self.change(|state| {
            state.closed = true;
            let unsent: f64 = state.waiting.iter().map(|request| request.samples).chain(state.in_flight).sum();
            Delivery { dropped: state.delivery.dropped + unsent, ..state.delivery.clone() }
        })
    }

    fn send_all(&self, client: &Client) {
        let mut outage = Outage::default();
        while let Some(mut request) = self.take() {
            let outcome = client.post(&request.body);
            let pause = outage.note(&outcome);
            request.attempts += 1;
            self.change(|state| {
                state.in_flight = None;
                match outcome {
                    Ok(()) => (state.delivery.sent, state.overflowed) = (state.delivery.sent + request.samples, false),
                    Err(Failure::Lasting { reason }) => {
                        state.delivery.dropped += request.samples;
                        state.delivery.reason = Some(reason);
                    }
                    Err(Failure::Passing { reason, .. }) => {
                        state.delivery.reason = Some(reason);
                        if request.attempts % MAX_ATTEMPTS == 0 {
                            return state.push(request);
                        }
                        state.bytes += request.body.len();
                        state.waiting.push_front(request);
                    }
                }
            });
            self.wait_until(pause, |state| state.closed);
        }
    }

    fn take(&self) -> Option<Request> {
        let state = self.0.1.wait_while(self.lock(), |state| state.waiting.is_empty() && !state.closed);
        let mut state = Some(state.unwrap_or_else(PoisonError::into_inner)).filter(|state| !state.closed)?;
        state.pop().inspect(|request| state.in_flight = Some(request.samples))
    }

    fn wait_until(&self, timeout: Duration, is_met: impl Fn(&State) -> bool) -> bool {
        let waited = self.0.1.wait_timeout_while(self.lock(), timeout, |state| !is_met(state));
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.0.1.notify_all();
        result
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The attempts that have failed since the last that worked. It is told of once, however long it lasts.
#[derive(Default)]
struct Outage {
    retries: u32,
    rejected: bool,
}

impl Outage {
    /// Returns how long to pause before the next attempt.
    fn note(&mut self, outcome: &Result<(), Failure>) -> Duration {
        match outcome {
            Ok(()) if std::mem::take(self).retries > 0 => messages::note("Pyroscope takes profiles again"),
            Ok(()) => {}
            Err(Failure::Lasting { reason }) if !std::mem::replace(&mut self.rejected, true) => {
                messages::warning(format_args!("dropping a profile for Pyroscope: {reason}"));
            }
            Err(Failure::Lasting { .. }) => {}
            Err(Failure::Passing { reason, retry_after }) => {
                if self.retries == 0 {
                    messages::warning(format_args!("cannot push to Pyroscope, and will try again: {reason}"));
                }
                let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.retries)).min(LONGEST_PAUSE);
                self.retries = self.retries.saturating_add(1);
                // The hosts of a fleet fail together, and should not come back together.
                let jitter = 0.5 + f64::from(RandomState::new().hash_one(()) as u8) / 512.0;
                return pause.mul_f64(jitter).max(retry_after.unwrap_or_default().min(LONGEST_PAUSE));
            }
        }
        Duration::ZERO
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_QUEUED_BYTES, Queue, Request};

    #[test]
    fn a_full_queue_drops_its_oldest_and_counts_them() {
        let queue = Queue::default();
        for samples in [1.0, 10.0, 100.0, 1000.0] {
            queue.add(Request { body: vec![0; MAX_QUEUED_BYTES / 2], samples, attempts: 0 });
        }
        assert_eq!(queue.lock().delivery.dropped, 11.0);
        assert_eq!(queue.take().unwrap().samples, 100.0);
        assert_eq!(queue.close().dropped, 1111.0);
    }
}
