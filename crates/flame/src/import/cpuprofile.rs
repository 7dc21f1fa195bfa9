//! V8's `.cpuprofile`, from `node --cpu-prof` and Chrome's developer tools.

use std::collections::BTreeSet;

use foldhash::HashMap;
use prof_model::{Profile, Run, Sample, StackId, Track, Unit};
use serde::Deserialize;

use super::tables::Tables;
use super::{Error, units};

const DAMAGED: Error = Error::Malformed("a .cpuprofile whose samples or nodes do not fit together");

/// Times are in microseconds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct File {
    nodes: Vec<Node>,
    #[serde(default)]
    start_time: f64,
    #[serde(default)]
    end_time: f64,
    #[serde(default)]
    samples: Vec<u64>,
    #[serde(default)]
    time_deltas: Vec<f64>,
}

/// It names its children or, as in a trace, its parent.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    id: u64,
    call_frame: CallFrame,
    #[serde(default)]
    children: Vec<u64>,
    parent: Option<u64>,
    #[serde(default)]
    hit_count: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallFrame {
    function_name: String,
    #[serde(default)]
    url: String,
    /// Where the function starts, from 0.
    #[serde(default)]
    line_number: i64,
}

pub(super) fn read(file: &File) -> Result<Profile, Error> {
    let mut tables = Tables::default();
    let stacks = stacks(file, &mut tables)?;
    if file.samples.len() != file.time_deltas.len() {
        return Err(DAMAGED);
    } else if file.samples.is_empty() {
        return Ok(tables.finish([hits(file, &stacks)?]));
    }
    let nanoseconds = |microseconds: f64| (microseconds * 1e3) as u64;
    let (mut samples, mut now) = (Vec::new(), file.start_time);
    for (node, delta) in file.samples.iter().zip(&file.time_deltas) {
        now += delta;
        samples.push(Sample {
            time: Some(nanoseconds(now)),
            stack: *stacks.get(node).ok_or(DAMAGED)?,
            ..Sample::default()
        });
    }
    // V8 writes a few out of order. Each lasts until the next, as the developer tools have it.
    samples.sort_by_key(|sample| sample.time);
    let (start, end) = (nanoseconds(file.start_time), nanoseconds(file.end_time));
    samples.iter_mut().rev().fold(end, |next, sample| {
        let time = sample.time.unwrap_or(0);
        sample.period = next.saturating_sub(time).max(1);
        time
    });
    let run = Run {
        span: Some(start..end.max(nanoseconds(now)).max(start)),
        ..units::weighed_run("time", Unit::Nanoseconds)
    };
    Ok(tables.finish([Track::new(vec![run], samples)]))
}

/// The list of samples is optional. Without it, the nodes' counts are all there is.
fn hits(file: &File, stacks: &HashMap<u64, Option<StackId>>) -> Result<Track, Error> {
    let sample = |node: &Node| {
        Ok(Sample { stack: *stacks.get(&node.id).ok_or(DAMAGED)?, count: node.hit_count.into(), ..Sample::default() })
    };
    let samples = file.nodes.iter().filter(|node| node.hit_count > 0).map(sample).collect::<Result<_, Error>>()?;
    Ok(Track::new(vec![Run { event: "samples".to_owned(), ..Run::default() }], samples))
}

/// By the ids of nodes. The first without a parent is the root, which is no function.
fn stacks(file: &File, tables: &mut Tables) -> Result<HashMap<u64, Option<StackId>>, Error> {
    let nodes: HashMap<u64, &Node> = file.nodes.iter().map(|node| (node.id, node)).collect();
    let down = file.nodes.iter().flat_map(|node| node.children.iter().map(|&child| (node.id, child)));
    let links: BTreeSet<(u64, u64)> =
        down.chain(file.nodes.iter().filter_map(|node| Some((node.parent?, node.id)))).collect();
    let root = file.nodes.iter().find(|node| node.parent.is_none_or(|parent| !nodes.contains_key(&parent)));
    let (mut stacks, mut pending) = (HashMap::default(), Vec::from_iter(root.map(|root| (root, None))));
    while let Some((node, stack)) = pending.pop() {
        if stacks.insert(node.id, stack).is_some() {
            return Err(DAMAGED);
        }
        for (_, id) in links.range((node.id, 0)..=(node.id, u64::MAX)) {
            let child = *nodes.get(id).filter(|_| pending.len() < nodes.len()).ok_or(DAMAGED)?;
            let CallFrame { function_name, url, line_number } = &child.call_frame;
            let line = u32::try_from(line_number.saturating_add(1)).ok().filter(|&line| line > 0);
            let path = url.strip_prefix("file://").unwrap_or(url);
            let name = match (function_name.as_str(), path.rsplit('/').next().unwrap_or(path)) {
                ("", file) => &format!("(anonymous) {file}:{}", line.unwrap_or(0)),
                _ => function_name,
            };
            let frame = tables.located(name, path, line);
            pending.push((child, Some(tables.profile.stack(stack, frame))));
        }
    }
    Ok(stacks)
}
