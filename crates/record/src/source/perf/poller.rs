//! Waits for the rings.

use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::Timespec;
use rustix::event::epoll::{self, EventData, EventFlags};

use super::Events;
use crate::{Error, machine};

const STOP: u64 = u64::MAX;

pub(super) struct Poller(OwnedFd);

/// Why a wait has ended, if not by its deadline or for changes.
#[derive(Default)]
pub(super) struct Readiness {
    /// A ring of samples has reached its watermark.
    pub ring_is_filling: bool,
    pub stop_is_requested: bool,
    /// Events of the mortal role whose tasks have all exited.
    pub hangups: usize,
}

impl Poller {
    pub(super) fn new(events: &Events, stop_request: &OwnedFd) -> Result<Self, Error> {
        let watch = || -> rustix::io::Result<OwnedFd> {
            let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
            epoll::add(&epoll, stop_request, EventData::new_u64(STOP), EventFlags::IN)?;
            for (channel, number) in events.channels.iter().zip(0_u64..) {
                for (counter, index) in channel.counters.iter().zip(0..) {
                    epoll::add(&epoll, counter.file(), EventData::new_u64(number << 32 | index), EventFlags::IN)?;
                }
            }
            Ok(epoll)
        };
        watch().map(Self).map_err(Error::during("watch the sample buffers"))
    }

    pub(super) fn wait(&self, events: &mut Events, deadline: u64) -> Readiness {
        let Self(set) = self;
        let timeout = Timespec::try_from(Duration::from_nanos(deadline.saturating_sub(machine::now()))).ok();
        let (mut ready, mut readiness) = (Vec::with_capacity(64), Readiness::default());
        // Interrupted by a debugger or by SIGSTOP, it has nothing to report.
        let _ = epoll::wait(set, spare_capacity(&mut ready), timeout.as_ref());
        for event in ready {
            let (key, flags) = (event.data.u64(), event.flags);
            let Some(channel) = events.channels.get_mut((key >> 32) as usize) else {
                readiness.stop_is_requested = true;
                continue;
            };
            let index = key as u32 as usize;
            readiness.ring_is_filling |= !channel.role.is_of_tasks() && flags.contains(EventFlags::IN);
            // Its task has exited. The other events of its ring go on, and will wake us in its place.
            if flags.contains(EventFlags::HUP) && epoll::delete(set, channel.counters[index].file()).is_ok() {
                channel.hung_up.insert(index);
                readiness.hangups += usize::from(channel.role == events.plan.mortal_role());
            }
        }
        readiness
    }
}
