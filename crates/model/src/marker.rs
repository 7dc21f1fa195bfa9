//! Frames that are no code.

use crate::{Call, FrameId, Profile, Symbol};

const WOKEN_BY: &str = "[woken by ";

macro_rules! markers {
    ($($(#[$doc:meta])* $marker:ident = $name:literal,)*) => {
        /// A frame that stands for what prof could not see, or that joins two stacks.
        ///
        /// Recordings and text have only its name, so that must never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Marker {
            $($(#[$doc])* $marker,)*
        }

        impl Marker {
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$marker => $name,)*
                }
            }

            /// The marker that a frame of this name is, if any.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$marker),)*
                    _ => name.starts_with(WOKEN_BY).then_some(Self::WokenBy),
                }
            }
        }
    };
}

markers! {
    /// The root is missing.
    Truncated = "[truncated]",
    /// Callers may be missing here.
    Gap = "[gap]",
    /// It stands between a waiter's stack and its waker's. [`Profile::woken_by`] gives one that names the waker.
    WokenBy = "[woken by another thread]",
    /// The leaf of the time from a thread's wake-up until it runs.
    RunQueue = "[run queue]",
    /// The thread may have run, or waited anywhere.
    LostSwitches = "[unknown: switches were lost]",
    AlreadyWaiting = "[waiting when sampling began]",
    /// Time on a CPU that ended before the thread's next sample.
    RunningNotSampled = "[running, not sampled]",
    BriefWaits = "[brief waits, not sampled]",
    /// The time of tasks that exited before their timers fired.
    ShortTasks = "[not sampled: short tasks]",
    /// The same, where it cannot be told from time in a kernel that was not sampled.
    ShortTasksOrKernel = "[not sampled: short tasks or the kernel]",
    /// Growth of a process that no probed allocation accounts for.
    UnseenMemory = "[not seen: other growth of memory]",
}

impl Marker {
    /// Whether it is a fault in the stack around it. The others are shown as functions are.
    pub const fn stands_for_frames(self) -> bool {
        matches!(self, Self::Truncated | Self::Gap)
    }
}

impl Profile {
    pub fn marker(&mut self, marker: Marker) -> FrameId {
        self.marker_named(marker.name())
    }

    /// A [`Marker::WokenBy`]. `waker` is a thread's name, or words such as `an interrupt`.
    pub fn woken_by(&mut self, waker: &str) -> FrameId {
        self.marker_named(&format!("{WOKEN_BY}{waker}]"))
    }

    fn marker_named(&mut self, name: &str) -> FrameId {
        let name = self.intern(name);
        if let Some(&frame) = self.tables.markers.get(&name) {
            return frame;
        }
        let frame = self.add_frame(None, None);
        self.name_frame(frame, &[Symbol::named(name)]);
        self.tables_mut().markers.insert(name, frame);
        frame
    }
}

impl<'a> Call<'a> {
    /// What was given to [`Profile::woken_by`].
    pub fn waker(&self) -> Option<&'a str> {
        self.marker.and_then(|_| self.name.strip_prefix(WOKEN_BY)?.strip_suffix(']'))
    }
}
