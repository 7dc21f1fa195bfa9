//! Joins samples with their user-space chains, for `--call-graph fp,defer`.
//!
//! There a sample holds only a cookie. The kernel follows the chain once, when the thread returns to user space, and
//! writes it in a record of its own.

use foldhash::HashMap;

use crate::records::{Task, words};

pub(super) const CHAIN_RECORD: u32 = 22;
/// The kernel keeps such a chain in one page, whatever `perf_event_max_stack` is.
pub(super) const MAX_STACK: u16 = 510;
/// In a sample's chain, the cookie comes after this word.
const COOKIE_CONTEXT: u64 = -640_i64 as u64;

/// The cookie of a sample whose user-space chain comes later.
pub(super) fn cookie(chain: &[u8]) -> Option<u64> {
    let mut backwards = words(chain).rev();
    backwards.next().filter(|_| backwards.next() == Some(COOKIE_CONTEXT))
}

/// `S` is a sample.
pub(super) struct Deferred<S> {
    threads: HashMap<Task, Thread<S>>,
}

struct Thread<S> {
    cookie: u64,
    /// Kept, since a sample can fall between the kernel's walk and the return.
    chain: Option<Vec<u8>>,
    waiting: Vec<S>,
}

impl<S> Default for Deferred<S> {
    fn default() -> Self {
        Self { threads: HashMap::default() }
    }
}

/// Each method passes the samples that wait no longer to `release`, with their chain if it came.
impl<S> Deferred<S> {
    pub(super) fn sample(&mut self, task: Task, cookie: u64, sample: S, mut release: impl FnMut(S, Option<&[u8]>)) {
        let thread = self.in_call(task, cookie, &mut release);
        match &thread.chain {
            Some(chain) => release(sample, Some(chain)),
            None => thread.waiting.push(sample),
        }
    }

    /// `body` is that of a [`CHAIN_RECORD`].
    pub(super) fn chain(&mut self, task: Task, body: &[u8], mut release: impl FnMut(S, Option<&[u8]>)) {
        let mut head = words(body);
        let Some((cookie, length)) = head.next().zip(head.next()) else { return };
        let Some(chain) = body[16..].get(..(length as usize).saturating_mul(8)) else { return };
        let thread = self.in_call(task, cookie, &mut release);
        thread.waiting.drain(..).for_each(|sample| release(sample, Some(chain)));
        thread.chain = Some(chain.to_vec());
    }

    /// The thread will not return to the program in which it was sampled.
    pub(super) fn abandon(&mut self, task: Task, mut release: impl FnMut(S, Option<&[u8]>)) {
        let waiting = self.threads.remove(&task).into_iter().flat_map(|thread| thread.waiting);
        waiting.for_each(|sample| release(sample, None));
    }

    pub(super) fn into_waiting(self) -> impl Iterator<Item = S> {
        self.threads.into_values().flat_map(|thread| thread.waiting)
    }

    fn in_call(&mut self, task: Task, cookie: u64, release: impl FnMut(S, Option<&[u8]>)) -> &mut Thread<S> {
        if self.threads.get(&task).is_some_and(|thread| thread.cookie != cookie) {
            self.abandon(task, release);
        }
        self.threads.entry(task).or_insert(Thread { cookie, chain: None, waiting: Vec::new() })
    }
}
