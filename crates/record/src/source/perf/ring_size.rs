//! How large the rings are.

use prof_model::CallGraph;

use super::plan::{Plan, Role, Sampling};
use crate::{Rate, SECOND};

/// A sample's header, registers and a chain of ordinary depth.
const SAMPLE_OVERHEAD: u64 = 600;
/// What a copy of a whole stack is taken to need. Most need a tenth of it, and a compiler's several times as much.
const USUAL_COPY: u64 = 64 << 10;
/// For the rings of one role on all CPUs together.
const RING_BUDGET: u64 = 256 << 20;
const LARGEST_RING: u64 = 16 << 20;
const RELEASE_RING: u64 = 2 << 20;
/// Half of it holds more than a second at 99 Hz.
const LONG_ROUND_RING: u64 = 512 << 10;
const SMALLEST_RING: u64 = 16 << 10;

impl Plan {
    /// Returns whether any ring could be made smaller.
    pub(super) fn shrink(&mut self, cpus: usize) -> bool {
        let before = self.ring_memory(cpus);
        if std::mem::take(&mut self.has_long_rounds) {
            return true;
        }
        self.concessions.halvings += 1;
        self.ring_memory(cpus) < before
    }

    pub(super) fn ring_memory(&self, cpus: usize) -> u64 {
        self.roles().into_iter().map(|role| self.ring_size(role, cpus) * cpus as u64).sum()
    }

    /// A ring wakes the reader each time that so many more bytes have been written.
    pub(super) fn watermark(&self, role: Role, cpus: usize) -> u64 {
        let size = self.ring_size(role, cpus);
        match role {
            _ if role.is_of_tasks() => 1,
            _ if self.has_long_rounds && size == LONG_ROUND_RING => size / 2,
            _ => size / 4,
        }
    }

    /// A power of two that holds about half a second of records.
    pub(super) fn ring_size(&self, role: Role, cpus: usize) -> u64 {
        let copy = match self.call_graph(role) {
            CallGraph::Full { size } if !matches!(role, Role::Changes | Role::Names | Role::Releases) => {
                u64::from(size)
            }
            _ => 0,
        };
        let largest = u64::from(self.dump_size(role)) + SAMPLE_OVERHEAD + copy + copy / 8;
        let sample = u64::from(self.dump_size(role)) + SAMPLE_OVERHEAD + copy.min(USUAL_COPY);
        let half_second = sample.saturating_mul(self.sampling(role).map_or(0, samples_a_second)) / 2;
        let (wanted, least) = match role {
            Role::Changes | Role::Names => (256 << 10, SMALLEST_RING),
            Role::SwitchStacks | Role::Snapshots | Role::Allocations => (LARGEST_RING, largest),
            Role::Reports => (4 << 20, SMALLEST_RING),
            Role::Releases => (RELEASE_RING, SMALLEST_RING),
            Role::TICKS if self.perf_reports_switches() => (half_second.max(4 << 20), largest),
            Role::Samples(_) if self.has_long_rounds => (half_second.max(LONG_ROUND_RING), largest),
            Role::Samples(_) => (half_second.max(128 << 10), largest),
        };
        let share = 1 << (RING_BUDGET / cpus.max(1) as u64).max(1).ilog2();
        let most = if copy > 0 { 2 * LARGEST_RING } else { LARGEST_RING };
        // Until a thread has hints, each of its samples may need the largest copy.
        let size = wanted.max(8 * copy).min(most).next_power_of_two().min(share);
        let size = size.checked_shr(self.concessions.halvings).unwrap_or(0);
        size.max(least.next_power_of_two()).max(SMALLEST_RING).max(rustix::param::page_size() as u64)
    }
}

fn samples_a_second(Sampling { event, rate, .. }: &Sampling) -> u64 {
    match *rate {
        Rate::Frequency(frequency) if event.is_clock() => frequency,
        Rate::Period(period) if event.is_clock() => SECOND / period.max(1),
        // Other events come in bursts.
        Rate::Frequency(frequency) => frequency.max(4000),
        Rate::Period(_) => 20_000,
    }
}
