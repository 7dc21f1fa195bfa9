//! Turns a profile into requests that a Collector with the default limits takes.

use std::ops::Range;
use std::time::SystemTime;

use flate2::Compression;
use prof_flame::Weight;
use prof_flame::otlp::{self, Event, conventions};
use prof_model::{Profile, Sample};
use prost::Message;
use uuid::Uuid;

use crate::compression::gzip;
use crate::queue::Request;
use crate::rounding::scale_for;
use crate::{Notice, SLICE};

/// Before compression. The specification allows 20 MiB, but a Collector may pass it on by gRPC, which takes only this.
const MAX_SIZE: usize = 4 << 20;
/// As many as usually fit.
const MAX_SAMPLES: usize = 20_000;

pub(crate) struct Encoder {
    /// Of every resource. They win over its own, and of two with one key the later does.
    pub(super) attributes: Vec<(String, String)>,
    pub(super) is_gzipped: bool,
}

/// What the requests of one event and one slice of time share.
struct Slice<'a> {
    profile: &'a Profile,
    event: &'a Event<'a>,
    span: Range<u64>,
    /// What the counts were multiplied by.
    scale: f64,
}

impl Encoder {
    pub(crate) fn encode(&self, profile: &Profile, tell: fn(Notice), mut send: impl FnMut(Request)) {
        profile.by_event().for_each(|event| self.encode_event(&event, tell, &mut send));
    }

    fn encode_event(&self, profile: &Profile, tell: fn(Notice), send: &mut impl FnMut(Request)) {
        let (event, mut samples) = (&Event::of(profile), profile.samples.clone());
        let counts = samples.iter().map(|sample| sample.count).filter(|_| event.weight() == Weight::Samples);
        let scale = scale_for(counts).inspect(|&scale| tell(Notice::Rounded { scale })).unwrap_or(1.0);
        let span = profile.span().unwrap_or_default();
        // Input without dates is taken to have ended just now.
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |now| now.as_nanos() as u64);
        let shift = if profile.has_dates() { 0 } else { now.saturating_sub(span.end) };
        let span = span.start.saturating_add(shift)..span.end.saturating_add(shift);
        for sample in &mut samples {
            (sample.count, sample.time) = (sample.count * scale, sample.time.map(|time| time.saturating_add(shift)));
        }
        let number = |sample: &Sample| sample.time.map(|time| time.saturating_sub(span.start) / SLICE);
        // A request has fewer names if it has few processes.
        samples.sort_by_cached_key(|sample| (number(sample), sample.thread.map(|thread| profile[thread].process)));
        let mut lost = profile.runs.iter().fold(0, |sum: u64, run| sum.saturating_add(run.lost));
        for samples in samples.chunk_by(|a, b| number(a) == number(b)) {
            let start = samples.first().and_then(number).map(|number| span.start + number * SLICE);
            let span = start.map_or(span.clone(), |start| start..start.saturating_add(SLICE).min(span.end).max(start));
            let slice = Slice { profile, event, span, scale };
            samples.chunks(MAX_SAMPLES).for_each(|part| self.encode_part(&slice, part, &mut lost, send));
        }
    }

    /// In as many requests as it takes for each to be small enough. The first tells of the `lost` samples.
    fn encode_part(&self, slice: &Slice, samples: &[Sample], lost: &mut u64, send: &mut impl FnMut(Request)) {
        let encoded = self.message(slice, samples, *lost);
        if encoded.len() > MAX_SIZE && samples.len() > 1 {
            drop(encoded);
            return samples
                .chunks(samples.len().div_ceil(2))
                .for_each(|half| self.encode_part(slice, half, lost, send));
        }
        *lost = 0;
        let body = if self.is_gzipped { gzip(&encoded, Compression::new(2)) } else { encoded };
        send(Request { body, samples: samples.iter().map(|sample| sample.count / slice.scale).sum(), attempts: 0 });
    }

    fn message(&self, slice: &Slice, samples: &[Sample], lost: u64) -> Vec<u8> {
        let mut request = otlp::Request::new(slice.profile);
        request.add(slice.event, samples, Some(slice.span.clone()), lost);
        let mut message = request.finish();
        for owner in &mut message.resource_profiles {
            let attributes = &mut owner.resource.get_or_insert_default().attributes;
            // It may hold a password.
            attributes.retain(|attribute| attribute.key != conventions::COMMAND_LINE);
            for (key, value) in &self.attributes {
                attributes.retain(|attribute| attribute.key != *key);
                attributes.push(otlp::attribute(key, value));
            }
            // By these a server can tell a request that comes again.
            let profiles = owner.scope_profiles.iter_mut().flat_map(|scope| &mut scope.profiles);
            profiles.for_each(|profile| profile.profile_id = Uuid::new_v4().into_bytes().into());
        }
        message.encode_to_vec()
    }
}
