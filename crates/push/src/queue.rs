//! Holds requests until the server takes them, within a bound, and keeps count of those that it never will.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, thread};

use crate::client::{Client, SENDERS};
use crate::outage::Outage;
use crate::{Failure, Notice};

const MAX_QUEUED_BYTES: usize = 32 << 20;
/// After this many, a request that the server always fails on makes way for the others.
const MAX_ATTEMPTS: u32 = 10;

pub(crate) struct Request {
    pub body: Vec<u8>,
    pub samples: f64,
    pub attempts: u32,
}

/// What became of the samples.
#[derive(Clone, Default)]
pub struct Delivery {
    pub sent: f64,
    pub dropped: f64,
    /// Why the last attempt to fail did.
    pub failure: Option<Failure>,
    dropped_requests: usize,
}

impl Delivery {
    pub fn is_complete(&self) -> bool {
        self.dropped_requests == 0
    }

    fn count_as_dropped(&mut self, request: &Request) {
        (self.dropped, self.dropped_requests) = (self.dropped + request.samples, self.dropped_requests + 1);
    }
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Request>,
    bytes: usize,
    requests_in_flight: usize,
    samples_in_flight: f64,
    /// The last attempt worked. Until one does, one at a time is enough.
    server_is_up: bool,
    outage: Outage,
    delivery: Delivery,
    /// It has dropped requests since the server last took one.
    overflowed: bool,
    closed: bool,
}

impl State {
    fn backlog(&self) -> usize {
        self.waiting.len() + self.requests_in_flight
    }

    fn pop(&mut self) -> Option<Request> {
        self.waiting.pop_front().inspect(|request| self.bytes -= request.body.len())
    }

    fn settle(&mut self, request: Request, outcome: &Result<(), Failure>) {
        self.requests_in_flight -= 1;
        self.samples_in_flight -= request.samples;
        self.server_is_up = outcome.as_ref().err().is_none_or(|failure| !failure.is_outage());
        let Err(failure) = outcome else {
            (self.delivery.sent, self.overflowed) = (self.delivery.sent + request.samples, false);
            return;
        };
        self.delivery.failure = Some(failure.clone());
        if !failure.is_retryable() {
            return self.delivery.count_as_dropped(&request);
        }
        self.bytes += request.body.len();
        let place = if request.attempts.is_multiple_of(MAX_ATTEMPTS) { self.waiting.len() } else { 0 };
        self.waiting.insert(place, request);
    }
}

#[derive(Clone)]
pub(crate) struct Queue {
    shared: Arc<(Mutex<State>, Condvar)>,
    tell: fn(Notice),
}

impl Queue {
    pub(crate) fn start(client: Client, tell: fn(Notice)) -> io::Result<Self> {
        let (queue, client) = (Self { shared: Arc::default(), tell }, Arc::new(client));
        for _ in 0..SENDERS {
            let (sender, client) = (queue.clone(), client.clone());
            // It is never joined: it may be stuck in a name lookup, which must not keep prof from ending.
            thread::Builder::new().name("push".to_owned()).spawn(move || sender.send_all(&client))?;
        }
        Ok(queue)
    }

    pub(crate) fn add(&self, request: Request) {
        self.change(|state| {
            state.bytes += request.body.len();
            state.waiting.push_back(request);
            while state.bytes > MAX_QUEUED_BYTES
                && let Some(oldest) = state.pop()
            {
                state.delivery.count_as_dropped(&oldest);
                if !std::mem::replace(&mut state.overflowed, true) {
                    (self.tell)(Notice::QueueIsFull);
                }
            }
        });
    }

    /// Waits until at most this many requests are unsettled. Returns false if a whole timeout passes without progress.
    pub(crate) fn wait_for_backlog(&self, most: usize, timeout: Duration) -> bool {
        loop {
            let backlog = self.lock().backlog();
            if backlog <= most || !self.wait_until(timeout, |state| state.backlog() < backlog) {
                return backlog <= most;
            }
        }
    }

    pub(crate) fn wait_until_empty(&self, timeout: Duration) {
        self.wait_until(timeout, |state| state.backlog() == 0);
    }

    pub(crate) fn close(&self) -> Delivery {
        self.change(|state| {
            state.closed = true;
            let mut delivery = state.delivery.clone();
            state.waiting.iter().for_each(|request| delivery.count_as_dropped(request));
            if state.requests_in_flight > 0 {
                delivery.dropped += state.samples_in_flight;
                delivery.dropped_requests += state.requests_in_flight;
            }
            delivery
        })
    }

    fn send_all(&self, client: &Client) {
        while let Some(mut request) = self.take() {
            let outcome = client.post(&request.body);
            request.attempts += 1;
            self.change(|state| {
                state.outage.note(&outcome).into_iter().for_each(self.tell);
                state.settle(request, &outcome);
            });
        }
    }

    fn take(&self) -> Option<Request> {
        let mut state = self.lock();
        while !state.closed {
            let (pause, has_room) = (state.outage.pause(), state.server_is_up || state.requests_in_flight == 0);
            if pause.is_zero()
                && has_room
                && let Some(request) = state.pop()
            {
                state.requests_in_flight += 1;
                state.samples_in_flight += request.samples;
                return Some(request);
            }
            let timeout = if pause.is_zero() { Duration::MAX } else { pause };
            state = self.shared.1.wait_timeout(state, timeout).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }

    fn wait_until(&self, timeout: Duration, is_met: impl Fn(&State) -> bool) -> bool {
        let waited = self.shared.1.wait_timeout_while(self.lock(), timeout, |state| !is_met(state));
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.shared.1.notify_all();
        result
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::{Arc, MAX_QUEUED_BYTES, Queue, Request};

    #[test]
    fn a_full_queue_drops_its_oldest_and_counts_them() {
        let queue = Queue { shared: Arc::default(), tell: |_| {} };
        for samples in [1.0, 10.0, 100.0, 1000.0] {
            queue.add(Request { body: vec![0; MAX_QUEUED_BYTES / 2], samples, attempts: 0 });
        }
        assert_eq!(queue.lock().delivery.dropped, 11.0);
        assert_eq!(queue.take().unwrap().samples, 100.0);
        assert_eq!(queue.close().dropped, 1111.0);
    }
}
