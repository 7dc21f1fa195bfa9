//! Tells beforehand whether a view of a profile stays within the profile's [`Allowance`].
//!
//! Rows that are cheap to store can be dear to show: a thousand threads share one deep stack, or a million samples do.

use prof_model::{Allowance, Profile, Sample, StackId};

use super::tree::{self, Order};

/// The least that is granted, and what each stored byte adds.
type Limit = (u64, u64);
/// As many as an [`Allowance`] grants calls, so that any profile of one thread that is read can be drawn.
const NODES: Limit = Allowance::CALLS;
/// Of views in which stacks share next to nothing.
const UNSHARED_NODES: Limit = (6_000_000, 128);
/// Calls that are visited, and take time but no memory.
const STEPS: Limit = (200_000_000, 16_384);
const NUMBERS: Limit = (100_000_000, 4096);
const OUTPUT_BYTES: Limit = (1 << 30, 1_000_000);
/// What stands around each name in text.
const MARKUP: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// A tree for each name of a thread, in which the calls of a function merge.
    Graph,
    /// The same with each line or address apart, as in a page.
    Lines,
    /// A tree for each thread.
    Threads,
    /// A tree from the leaves.
    Reversed,
    /// Each sample in its order, merged with its neighbours.
    Chart,
    /// A line in memory for each heavy node.
    Branches,
    /// Each stack of each thread as a list of numbers.
    Lists,
    /// Each stack of each thread as text.
    Folded,
    /// Each sample as text.
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this view of the input would be far larger than that of a real profile of its size")]
pub struct TooLarge;

pub fn check(profile: &Profile, views: &[View]) -> Result<(), TooLarge> {
    if profile.allowance == Allowance::UNLIMITED || views.is_empty() {
        return Ok(());
    }
    let sizes = Sizes::of(profile);
    if views.iter().all(|&view| sizes.fit(view)) { Ok(()) } else { Err(TooLarge) }
}

/// For each stack: its calls, and their bytes as text.
struct Sizes<'a> {
    profile: &'a Profile,
    calls: Vec<u64>,
    text: Vec<u64>,
}

impl<'a> Sizes<'a> {
    fn of(profile: &'a Profile) -> Self {
        let text_of = |(id, frame): (_, &prof_model::Frame)| {
            let path = frame.module.map_or(0, |module| profile[profile[module].path].len());
            profile.calls(id).map(|call| (call.name.len() + path) as u64 + MARKUP).sum()
        };
        let frame_text: Vec<u64> = profile.frames().map(text_of).collect();
        let mut sizes = Self { profile, calls: Vec::new(), text: Vec::new() };
        for (_, stack) in profile.stacks() {
            sizes.calls.push(at(&sizes.calls, stack.parent) + profile.calls(stack.frame).len() as u64);
            sizes.text.push(at(&sizes.text, stack.parent) + frame_text[stack.frame.index()]);
        }
        sizes
    }

    fn fit(&self, view: View) -> bool {
        let (profile, samples) = (self.profile, &self.profile.samples);
        let limit = |(least, for_each_byte): Limit| profile.allowance.limit(least, for_each_byte);
        let row = |sample: &Sample| sample.thread.map_or(0, |thread| thread.index() + 1);
        let name = |sample: &Sample| sample.thread.map_or(0, |thread| profile[thread].name.index() + 1);
        // A line is built in memory, and copied a few times.
        let longest = self.text.iter().copied().max().unwrap_or(0);
        let text = |sample: &Sample| {
            at(&self.text, sample.stack) + sample.thread.map_or(0, |thread| profile[profile[thread].name].len() as u64)
        };
        let lines_fit = longest.saturating_mul(4) <= profile.allowance.bytes();
        // Stacks that differ only in where each call stands are one branch, as those of a recursion do.
        let merged_fit = |order, nodes| tree::has_at_most(profile, order, limit(nodes) as usize);
        let boxes_fit = || self.heavy_text(1e-4) <= limit(OUTPUT_BYTES);
        match view {
            View::Graph => {
                let calls_fit = |calls| self.trees_fit(name, limit(calls));
                (calls_fit(NODES) || calls_fit(STEPS) && merged_fit(Order::CallersFirst, NODES)) && boxes_fit()
            }
            View::Lines => self.trees_fit(name, limit(NODES)) && boxes_fit(),
            View::Threads => self.trees_fit(row, limit(NODES)),
            View::Reversed => {
                let calls_fit =
                    |calls| self.lists_fit(samples.iter(), |_| 0, |stack| at(&self.calls, stack), limit(calls));
                lines_fit
                    && (calls_fit(UNSHARED_NODES) || calls_fit(STEPS) && merged_fit(Order::LeavesFirst, UNSHARED_NODES))
            }
            View::Chart => self.fit(View::Text) && self.chart_fits(limit(UNSHARED_NODES)),
            View::Branches => self.heavy_text(0.005).saturating_mul(4) <= profile.allowance.bytes(),
            View::Lists => {
                let all = profile.tracks().flat_map(|track| &track.samples);
                let labels = profile.threads().map(|(thread, _)| profile.labels(thread).count()).max();
                // A number in a list takes a byte or two, and what stands beside it a hundred.
                let beside = (128 + 8 * labels.unwrap_or(0) + profile.tracks().len()) as u64;
                self.lists_fit(all, row, |stack| at(&self.calls, stack) + beside, limit(NUMBERS))
            }
            View::Folded => {
                let longest_name = profile.threads().map(|(_, thread)| profile[thread.name].len() as u64).max();
                let line = |stack| at(&self.text, stack) + longest_name.unwrap_or(0);
                lines_fit && self.lists_fit(samples.iter(), row, line, limit(OUTPUT_BYTES))
            }
            View::Text => lines_fit && sum(samples.iter().map(text)) <= limit(OUTPUT_BYTES),
        }
    }

    /// Whether a tree for each group of samples takes at most this many nodes in all.
    fn trees_fit(&self, group_of: impl Fn(&Sample) -> usize, mut nodes: u64) -> bool {
        if sum(self.profile.samples.iter().map(|sample| at(&self.calls, sample.stack))) <= nodes {
            return true;
        }
        let mut last_groups = vec![None; self.calls.len()];
        distinct(self.profile.samples.iter(), group_of).into_iter().all(|(group, leaf)| {
            let mut path = std::iter::successors(leaf, |&stack| self.profile[stack].parent);
            let known = path.find(|stack| last_groups[stack.index()].replace(group) == Some(group));
            spend(&mut nodes, at(&self.calls, leaf) - at(&self.calls, known))
        })
    }

    /// Whether the distinct stacks of each group are at most this large in all.
    fn lists_fit<'s>(
        &self,
        samples: impl Iterator<Item = &'s Sample> + Clone,
        group_of: impl Fn(&Sample) -> usize,
        size: impl Fn(Option<StackId>) -> u64,
        most: u64,
    ) -> bool {
        sum(samples.clone().map(|sample| size(sample.stack))) <= most
            || sum(distinct(samples, group_of).into_iter().map(|(_, stack)| size(stack))) <= most
    }

    fn chart_fits(&self, mut boxes: u64) -> bool {
        let mut samples: Vec<&Sample> = self.profile.samples.iter().collect();
        samples.sort_by_key(|sample| (sample.thread, sample.time));
        samples.array_windows().all(|[before, sample]| {
            let (mut shared, mut other) = (sample.stack, before.stack.filter(|_| before.thread == sample.thread));
            // A parent comes before its children, so the later of two stacks is no ancestor of the earlier.
            while shared != other {
                let later = if shared > other { &mut shared } else { &mut other };
                *later = later.and_then(|stack| self.profile[stack].parent);
            }
            spend(&mut boxes, at(&self.calls, sample.stack) - at(&self.calls, shared))
        })
    }

    /// The text of the stacks that at least this share of the samples pass through.
    fn heavy_text(&self, share: f64) -> u64 {
        let mut totals = vec![0.0; self.calls.len()];
        for sample in &self.profile.samples {
            sample.stack.inspect(|stack| totals[stack.index()] += sample.count);
        }
        let least = share * totals.iter().sum::<f64>();
        sum(self.profile.stacks().rev().map(|(id, stack)| {
            let total = totals[id.index()];
            stack.parent.inspect(|parent| totals[parent.index()] += total);
            if total > least { self.text[id.index()] - at(&self.text, stack.parent) } else { 0 }
        }))
    }
}

fn at(sizes: &[u64], stack: Option<StackId>) -> u64 {
    stack.map_or(0, |stack| sizes[stack.index()])
}

fn sum(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}

fn spend(left: &mut u64, amount: u64) -> bool {
    left.checked_sub(amount).inspect(|&rest| *left = rest).is_some()
}

/// Sorted by group.
fn distinct<'s>(
    samples: impl Iterator<Item = &'s Sample>,
    group_of: impl Fn(&Sample) -> usize,
) -> Vec<(usize, Option<StackId>)> {
    let mut pairs: Vec<_> = samples.map(|sample| (group_of(sample), sample.stack)).collect();
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}
