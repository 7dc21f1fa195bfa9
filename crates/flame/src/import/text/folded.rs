//! Folded text: `main;parse;read 12`, or with the two counts that `difffolded.pl` writes.

use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use prof_model::{Allowance, Profile, Run, Sample, StackId, tidy_name};

use super::comment::is_comment;
use super::scan::{Line, Reader};
use crate::import::lines::decode;
use crate::import::tables::{Samples, Step, Tables};
use crate::import::{Error, Format, Input, Options, Unreadable};

pub(super) struct Folded {
    tables: Tables,
    steps: Vec<Step>,
    /// The lines read with one count each, where `worker 7 10` is 10 samples of `worker 7`.
    single: Samples,
    /// The lines read with two counts each, for as long as every line has two.
    columns: Option<[Samples; 2]>,
    /// The counts that `single` takes only if a line comes that has a single one.
    undecided: IndexMap<Undecided, f64, RandomState>,
    undecided_text: usize,
    keeps_each: bool,
    unreadable: Unreadable,
}

#[derive(PartialEq, Eq, Hash)]
struct Undecided {
    callers: Option<StackId>,
    leaf: Box<[u8]>,
    /// It keeps equal lines apart, where each is to be a sample.
    line: Option<u64>,
}

impl Folded {
    pub(super) fn new(options: &Options) -> Self {
        let samples = || Samples::new(options.times);
        Self {
            tables: Tables::default(),
            steps: Vec::new(),
            single: samples(),
            columns: Some([samples(), samples()]),
            undecided: IndexMap::default(),
            undecided_text: 0,
            keeps_each: options.times,
            unreadable: Unreadable::default(),
        }
    }

    /// The stack in which `self.steps` call `leaf`.
    fn stack(&mut self, leaf: &[u8]) -> Option<StackId> {
        let callers = self.steps.len();
        // Some tools end every frame with a semicolon, the last too.
        if !leaf.is_empty() {
            let leaf = self.parse(leaf);
            self.steps.push(leaf);
        }
        let stack = self.tables.stack(&self.steps);
        self.steps.truncate(callers);
        stack
    }

    fn add_single(&mut self, leaf: &[u8], count: f64) {
        let stack = self.stack(leaf);
        add(&mut self.single, stack, count);
    }

    fn settle_on_one_column(&mut self) {
        self.columns = None;
        for (Undecided { callers, leaf, .. }, count) in std::mem::take(&mut self.undecided) {
            let frame = self.parse(&leaf).frame;
            add(&mut self.single, Some(self.tables.profile.stack(callers, frame)), count);
        }
    }

    fn add_undecided(&mut self, leaf: &[u8], count: f64, line: u64) {
        let (callers, known) = (self.tables.stack(&self.steps), self.undecided.len());
        let key = Undecided { callers, leaf: leaf.into(), line: self.keeps_each.then_some(line) };
        *self.undecided.entry(key).or_default() += count;
        self.undecided_text += (self.undecided.len() - known) * leaf.len();
    }
}

impl Reader for Folded {
    type Piece = Step;
    const LINES_START_ALIKE: bool = true;

    fn split(line: &[u8], mut found: impl FnMut(Range<usize>)) -> usize {
        let start = memchr::memchr_iter(b';', line).fold(0, |start, end| {
            found(start..end);
            end + 1
        });
        // The leaf is a piece too, unless it may be a comment or hold a first count.
        let is_name = |leaf: &[u8]| leaf.first().is_some_and(|&first| first != b'#') && split_count(leaf).is_none();
        let Some((leaf, _)) = split_count(&line[start..]).filter(|(leaf, _)| is_name(leaf)) else { return start };
        found(start..start + leaf.len());
        start + leaf.len()
    }

    fn parse(&mut self, piece: &[u8]) -> Step {
        let text = decode(piece);
        // A mark such as `_[k]` stays with its name.
        let is_marked = matches!(text.as_bytes(), [.., b'_', b'[', _, _]);
        let (name, suffix) = text.split_at(text.len() - if is_marked { 4 } else { 0 });
        let symbol = match suffix {
            "" => self.tables.symbol(name),
            _ => Some(self.tables.verbatim(&(tidy_name(name) + suffix))),
        };
        Step { frame: self.tables.frame(None, None, symbol), inlined: false }
    }

    fn add(&mut self, line: Line, pieces: impl ExactSizeIterator<Item = Step>) {
        if line.text.is_empty() || is_comment(line.text) {
            return;
        }
        // py-spy writes the samples that have no frames as a count after a space.
        let Some((leaf, count)) = split_count(line.rest) else {
            return self.unreadable.add(line.number, line.text);
        };
        self.steps.clear();
        self.steps.extend(pieces);
        match self.columns.as_ref().and_then(|_| split_count(leaf)) {
            Some((name, before)) => {
                let stack = self.stack(name);
                for (column, count) in self.columns.iter_mut().flatten().zip([before, count]) {
                    add(column, stack, count);
                }
                self.add_undecided(leaf, count, line.number);
            }
            None => {
                self.settle_on_one_column();
                self.add_single(leaf, count);
            }
        }
    }

    fn finish(self) -> Result<Input, Error> {
        let mut profile = self.tables.profile;
        profile.runs.push(Run::default());
        let (baseline, samples) = match self.columns {
            Some([before, after]) => (Some(with_samples(profile.clone(), before)), after),
            None => (None, self.single),
        };
        if samples.rows.is_empty() && baseline.as_ref().is_none_or(|baseline| baseline.samples.is_empty()) {
            return Err(Error::NoCounts);
        }
        let profile = with_samples(profile, samples);
        Ok(Input { baseline, unreadable: self.unreadable.if_any(), ..Input::new(Format::Text, profile) })
    }

    fn fits(&self, allowance: Allowance) -> bool {
        let columns: usize = self.columns.iter().flatten().map(|column| column.rows.len()).sum();
        let undecided = self.undecided.len() + self.undecided_text / size_of::<Sample>();
        allowance.has_room_for(&self.tables.profile, self.single.rows.len() + columns + undecided)
    }
}

fn add(samples: &mut Samples, stack: Option<StackId>, count: f64) {
    if count > 0.0 {
        samples.add(Sample { stack, count, ..Sample::default() });
    }
}

fn with_samples(mut profile: Profile, samples: Samples) -> Profile {
    profile.samples = samples.rows;
    profile
}

/// What comes before a line's count, and the count.
pub(super) fn split_count(line: &[u8]) -> Option<(&[u8], f64)> {
    let (stack, count) = line.split_at(line.iter().rposition(u8::is_ascii_whitespace)? + 1);
    let count: f64 = std::str::from_utf8(count).ok()?.parse().ok()?;
    (0.0..=u64::MAX as f64).contains(&count).then_some((stack.trim_ascii_end(), count))
}
