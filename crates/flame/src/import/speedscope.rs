//! speedscope's format, as py-spy, rbspy and dotnet-trace write it. Each of its profiles is a thread.

use indexmap::IndexMap;
use prof_model::{FrameId, Profile, Run, Sample, StackId, Track, Unit, union_of_spans};
use serde::Deserialize;

use super::tables::Tables;
use super::{Error, units};

const DAMAGED: Error = Error::Malformed("a speedscope file whose samples, events and frames do not fit together");

#[derive(Deserialize)]
pub(super) struct File {
    shared: Shared,
    profiles: Vec<Thread>,
}

#[derive(Deserialize)]
struct Shared {
    frames: Vec<Frame>,
}

#[derive(Deserialize)]
struct Frame {
    name: String,
    file: Option<String>,
    line: Option<i64>,
}

/// It has either samples and their weights, or events.
#[derive(Deserialize)]
struct Thread {
    name: String,
    unit: String,
    /// Each from the root.
    #[serde(default)]
    samples: Vec<Vec<usize>>,
    #[serde(default)]
    weights: Vec<f64>,
    #[serde(default)]
    events: Vec<Event>,
    #[serde(rename = "endValue")]
    end: Option<f64>,
}

#[derive(Deserialize)]
struct Event {
    /// `O` opens a frame, and `C` closes it.
    #[serde(rename = "type")]
    kind: char,
    at: f64,
    frame: usize,
}

pub(super) fn read(file: &File) -> Result<Profile, Error> {
    let mut tables = Tables::default();
    let frame = |Frame { name, file, line }: &Frame| {
        tables.located(name, file.as_deref().unwrap_or_default(), line.and_then(|line| line.try_into().ok()))
    };
    let frames: Vec<FrameId> = file.shared.frames.iter().map(frame).collect();
    let mut tracks: IndexMap<&str, Track> = IndexMap::new();
    for source in &file.profiles {
        let conversion = units::convert(&source.unit);
        let (event, run) = match conversion {
            Some((Unit::Bytes, _)) => ("bytes", units::weighed_run("bytes", Unit::Bytes)),
            Some((unit, _)) => ("time", units::weighed_run("time", unit)),
            None => ("samples", Run { event: "samples".to_owned(), ..Run::default() }),
        };
        let track = tracks.entry(event).or_insert_with(|| Track::new(vec![run], Vec::new()));
        let thread = Some(tables.lone_thread(&source.name, None));
        let mut add = |stack, at: Option<f64>, weight: f64| {
            let (count, period) = conversion.map_or((weight, 0), |(_, scale)| (1.0, (weight * scale).round() as u64));
            let time =
                at.zip(conversion.filter(|_| event == "time")).map(|(at, (_, scale))| (at * scale).round() as u64);
            let span = &mut track.runs[0].span;
            *span = union_of_spans(span.take().into_iter().chain(time.map(|time| time..time.saturating_add(period))));
            if conversion.map_or(count > 0.0, |_| period > 0) {
                track.samples.push(Sample { time, thread, stack, count, period, ..Sample::default() });
            }
            (0.0..=u64::MAX as f64).contains(&weight).then_some(())
        };
        stacks_of(source, &frames, &mut tables.profile, &mut add).ok_or(DAMAGED)?;
    }
    Ok(tables.finish(tracks.into_values()))
}

/// Gives `add` each stack with its weight, and its start if it has one. `None` if the file is damaged.
fn stacks_of(
    thread: &Thread,
    frames: &[FrameId],
    profile: &mut Profile,
    add: &mut impl FnMut(Option<StackId>, Option<f64>, f64) -> Option<()>,
) -> Option<()> {
    (thread.samples.len() == thread.weights.len()).then_some(())?;
    for (indices, &weight) in thread.samples.iter().zip(&thread.weights) {
        let stack = indices.iter().try_fold(None, |parent, &at| Some(Some(profile.stack(parent, *frames.get(at)?))))?;
        add(stack, None, weight)?;
    }
    let (mut stack, mut since) = (None, 0.0);
    for event in &thread.events {
        if stack.is_some() {
            add(stack, Some(since), event.at - since)?;
        }
        let frame = *frames.get(event.frame)?;
        stack = match event.kind {
            'O' => Some(profile.stack(stack, frame)),
            _ => Some(profile[stack?]).filter(|open| open.frame == frame)?.parent,
        };
        since = event.at;
    }
    // A profile may end while its frames are open.
    if stack.is_some() {
        add(stack, Some(since), (thread.end? - since).max(0.0))?;
    }
    Some(())
}
