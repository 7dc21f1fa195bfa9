//! V8's `.cpuprofile`, from `node --cpu-prof` and Chrome's developer tools.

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
    start_time: f64,
    end_time: f64,
    samples: Vec<u64>,
    time_deltas: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    id: u64,
    call_frame: CallFrame,
    #[serde(default)]
    children: Vec<u64>,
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
    let run = Run { span: Some(start..end.max(start)), ..units::weighed_run("time", Unit::Nanoseconds) };
    Ok(tables.finish([Track::new(vec![run], samples)]))
}

/// By the ids of nodes. The first is the root, which is no function.
fn stacks(file: &File, tables: &mut Tables) -> Result<HashMap<u64, Option<StackId>>, Error> {
    let nodes: HashMap<u64, &Node> = file.nodes.iter().map(|node| (node.id, node)).collect();
    let (mut stacks, mut pending) = (HashMap::default(), Vec::from_iter(file.nodes.first().map(|root| (root, None))));
    while let Some((node, stack)) = pending.pop() {
        if stacks.insert(node.id, stack).is_some() {
            return Err(DAMAGED);
        }
        for id in &node.children {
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
