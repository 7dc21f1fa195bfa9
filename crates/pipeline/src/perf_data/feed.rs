//! Passes the records of a `perf.data` to the pipeline.

use linux_perf_data::linux_perf_event_reader::RecordType;

use super::deferred::{self, Deferred};
use super::description::Description;
use crate::files::{Opener, Recorded};
use crate::pipeline::{Pipeline, Walking};
use crate::records::{Change, Identity, Layout, Record, Stamp};

/// How often addresses are sent off to be named.
const RECORDS_A_ROUND: u64 = 2048;

pub(super) struct Feed {
    description: Description,
    opener: Opener<Recorded>,
    pipeline: Pipeline,
    deferred: Deferred<Stored<Vec<u8>>>,
    records: u64,
}

/// A sample as the file has it.
struct Stored<B> {
    layout: Layout,
    misc: u16,
    body: B,
    /// In place of its own.
    period: Option<u64>,
    track: usize,
    walking: Walking,
}

impl Feed {
    pub(super) fn new(description: Description, opener: Opener<Recorded>, pipeline: Pipeline) -> Self {
        Self { description, opener, pipeline, deferred: Deferred::default(), records: 0 }
    }

    /// `event` is an index among the file's events.
    pub(super) fn take(&mut self, event: usize, kind: RecordType, misc: u16, body: &[u8]) {
        let Some(&(layout, track)) = self.description.events.get(event) else { return };
        let stamp = match kind {
            RecordType::SAMPLE => self.sample(layout, misc, body, track),
            RecordType(deferred::CHAIN_RECORD) => layout.stamp(body).inspect(|stamp| {
                self.deferred.chain(stamp.task, body, |sample, chain| sample.pass_on(chain, &mut self.pipeline));
            }),
            _ => self.other(layout, kind, misc, body),
        };
        self.records += 1;
        if let Some(stamp) = stamp.filter(|_| self.records >= RECORDS_A_ROUND) {
            self.records = 0;
            self.pipeline.advance(stamp.time);
        }
    }

    pub(super) fn finish(mut self) -> Pipeline {
        self.deferred.into_waiting().for_each(|sample| sample.pass_on(None, &mut self.pipeline));
        self.pipeline
    }

    fn sample(&mut self, layout: Layout, misc: u16, body: &[u8], track: Option<usize>) -> Option<Stamp> {
        let Some((stamp, _)) = layout.parse_body(RecordType::SAMPLE.0, misc, body) else {
            self.pipeline.take(Stamp { track: track?, ..Stamp::default() }, Record::Lost(1));
            return None;
        };
        let Self { description: Description { members, walkings, .. }, deferred, pipeline, .. } = self;
        let cookie = deferred::cookie(layout.counts_and_chain(body)?.1);
        let own = track.filter(|track| members.iter().all(|(member, _)| member != track)).map(|track| (track, None));
        let counted = members.iter_mut().filter_map(|(track, member)| {
            Some((*track, Some(member.increase(stamp.task.tid, layout.counts_and_chain(body)?.0)?)))
        });
        for (track, period) in own.into_iter().chain(counted) {
            let walking = walkings[track];
            match cookie {
                Some(cookie) => {
                    let held = Stored { layout, misc, body: body.to_vec(), period, track, walking };
                    deferred.sample(stamp.task, cookie, held, |held, chain| held.pass_on(chain, pipeline));
                }
                None => Stored { layout, misc, body, period, track, walking }.pass_on(None, pipeline),
            }
        }
        Some(stamp)
    }

    fn other(&mut self, layout: Layout, kind: RecordType, misc: u16, body: &[u8]) -> Option<Stamp> {
        let (stamp, mut record) = layout.parse_body(kind.0, misc, body)?;
        if let Record::Change(change) = &mut record {
            match &mut **change {
                Change::Map { region, .. } if !matches!(region.identity, Identity::BuildId(_)) => {
                    let listed = self.description.build_ids.get(&region.path).filter(|id| !id.is_empty());
                    listed.inspect(|&id| region.identity = Identity::BuildId(id.clone()));
                }
                Change::Exec { task, .. } | Change::Exit(task) => {
                    self.deferred.abandon(*task, |sample, chain| sample.pass_on(chain, &mut self.pipeline));
                }
                _ => {}
            }
        }
        self.pipeline.take(stamp, self.opener.open(stamp.time, record));
        Some(stamp)
    }
}

impl<B: AsRef<[u8]>> Stored<B> {
    fn pass_on(&self, deferred_chain: Option<&[u8]>, pipeline: &mut Pipeline) {
        let parsed = self.layout.parse_body(RecordType::SAMPLE.0, self.misc, self.body.as_ref());
        let Some((stamp, Record::Sample(mut sample))) = parsed else { return };
        // perf never opens two events on one thread, but ids change with the type of core.
        sample.facts.event_id = None;
        sample.facts.period = self.period.or(sample.facts.period);
        sample.user_chain = deferred_chain.filter(|chain| !chain.is_empty()).unwrap_or(sample.user_chain);
        pipeline.walk_as(self.walking);
        pipeline.take(Stamp { track: self.track, ..stamp }, Record::Sample(sample));
    }
}
