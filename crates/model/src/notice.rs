//! What whoever reads a profile should be told about how it was made. The command line has the words.

use crate::printable;

/// A notice's fields in their order, as a recording keeps them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fields {
    pub numbers: Vec<u64>,
    pub texts: Vec<String>,
}

trait Field: Sized {
    fn put(&self, fields: &mut Fields);
    fn take(fields: &mut Fields) -> Option<Self>;
}

impl Field for u64 {
    fn put(&self, fields: &mut Fields) {
        fields.numbers.push(*self);
    }

    fn take(fields: &mut Fields) -> Option<Self> {
        (!fields.numbers.is_empty()).then(|| fields.numbers.remove(0))
    }
}

impl Field for bool {
    fn put(&self, fields: &mut Fields) {
        u64::from(*self).put(fields);
    }

    fn take(fields: &mut Fields) -> Option<Self> {
        u64::take(fields).map(|number| number != 0)
    }
}

impl Field for String {
    fn put(&self, fields: &mut Fields) {
        fields.texts.push(self.clone());
    }

    fn take(fields: &mut Fields) -> Option<Self> {
        (!fields.texts.is_empty()).then(|| printable(&fields.texts.remove(0)).into_owned())
    }
}

macro_rules! notices {
    ($($(#[$doc:meta])* $code:literal $name:ident $({ $($field:ident: $type:ty),* $(,)? })?,)*) => {
        /// Times are in nanoseconds, and sizes in bytes.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Notice {
            $($(#[$doc])* $name $({ $($field: $type),* })?,)*
        }

        impl Notice {
            pub(crate) fn encode(&self) -> (u32, Fields) {
                let mut fields = Fields::default();
                let code = match self {
                    $(Self::$name $({ $($field),* })? => {
                        $($($field.put(&mut fields);)*)?
                        $code
                    })*
                };
                (code, fields)
            }

            pub(crate) fn decode(code: u32, mut fields: Fields) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name $({ $($field: Field::take(&mut fields)?),* })?),)*
                    _ => None,
                }
            }
        }
    };
}

// The codes, and the order of each one's fields, are the file format: none may change or be reused.
notices! {
    /// One that a later prof wrote.
    0 Unknown,
    /// The first release stored its notices as sentences.
    1 Sentence { text: String },

    // Reading a file.
    10 SeveralRecordings,
    11 CutShort { bytes: u64 },
    12 Damaged { bytes: u64 },
    13 PerfDataCutShort,
    14 PerfDataWithoutCallers,
    15 OtherEvents { shown: String, others: String },

    // Where the recording differs from what was asked for.
    20 OnlyUserSpace,
    21 FrequencyLowered { asked: u64, allowed: u64 },
    22 PeriodRaised { period: u64 },
    23 SmallRings { bytes: u64 },
    24 NoProcFs,
    /// `cpu` is the first of them.
    25 OfflineCpus { count: u64, cpu: u64 },
    26 ChildrenLeftOut { parent: u64 },
    27 TracepointsByDump { dump_size: u64 },
    28 ProbesMissFirstCalls,

    // The machine changed meanwhile.
    40 ClockStepped { by: u64, is_ahead: bool },
    /// `cpu` is the first of them. `are_sampled` says that they were taken in after a moment.
    41 CpusCameOnline { count: u64, cpu: u64, are_sampled: bool },
    42 CgroupMadeAnew { path: String },
    43 CgroupGone { path: String },
    44 CannotFollowMachine { error: String },
    45 LateProcessLeftOut { pid: u64, error: String },

    // Something is missing.
    50 LostMappings,
    51 LostSwitches,
    52 TooFewDescriptors,
    53 HiddenInterrupts,
    /// `names` are the first few.
    54 UnseenThreads { count: u64, names: String, has_more_names: bool },
    /// CPU time of so many tasks that exited before their timers fired, or else in a kernel that was not sampled.
    55 ShortTasks { percent: u64, tasks: u64, lacks_kernel: bool },
    56 TimeInKernel { percent: u64 },
    57 UnusedDebuginfod { server: String, why: String },
    /// It is of a kind or a version whose functions prof cannot read.
    58 UnknownRuntime { language: String, why: String },
    59 UnreadableRuntime { language: String },

    // The target wanted a CPU.
    /// `quota` is in hundredths of a CPU.
    70 CgroupThrottled { cgroup: String, quota: u64, throttled_periods: u64, periods: u64, time: u64 },
    /// Of the time on run queues, `hidden` is shown as blocked.
    71 HiddenRunQueue { queued: u64, hidden: u64 },

    // Probes and the heap.
    /// `percent` is 0 if nearly all the time went to probes.
    80 ProbesOverran { victim: String, percent: u64, allowed_percent: u64 },
    81 HeapBreakpoints,
    82 ProbeCost { time: u64, hits: u64 },
    83 NoAllocatorCalls,
    84 UnsafeAllocator { path: String, problem: String },
    85 UnforeseenAllocator { path: String, is_probed: bool },
    86 BlockTableFull { bytes: u64 },
    87 LostReleases { count: u64 },
    /// These three give a percentage of what is held.
    88 UnseenGrowth { bytes: u64, percent: u64, may_be_free: bool },
    89 HeldByMappings { percent: u64 },
    90 HeldByExited { percent: u64 },
    91 SharedGrowth { bytes: u64 },
}

impl Notice {
    /// It is equal for notices that differ only in their figures, as those of a long recording's intervals do.
    pub fn topic(&self) -> (u32, String) {
        let (code, fields) = self.encode();
        let subject = match self {
            Self::Sentence { text } => text.split(' ').filter(|word| word.parse::<f64>().is_err()).collect(),
            _ => fields.texts.concat(),
        };
        (code, subject)
    }
}

#[cfg(test)]
mod tests {
    use super::{Fields, Notice};

    #[test]
    fn every_notice_is_stored_as_it_is_read() {
        let texts = ["a", "b", "c"].map(str::to_owned).to_vec();
        let all = (0..1000)
            .filter_map(|code| Notice::decode(code, Fields { numbers: vec![7, 0, 5, 1], texts: texts.clone() }));
        let all = Vec::from_iter(all);
        assert!(all.contains(&Notice::HiddenRunQueue { queued: 7, hidden: 0 }));
        for notice in all {
            let (code, fields) = notice.encode();
            assert_eq!(Notice::decode(code, fields), Some(notice));
        }
    }
}
