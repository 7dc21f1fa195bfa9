//! Finds and numbers the pieces of text that repeat, on several threads, and hands the lines on in order.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope};

use foldhash::HashMap;
use prof_model::Allowance;

use super::chunks::Chunks;
use crate::import::lines::lines;
use crate::import::{Error, Input};

/// With more than this, the thread that reads and builds the profile cannot keep up.
const MAX_SCANNERS: usize = 4;
const CHUNKS_PER_SCANNER: usize = 3;
/// A scanner forgets its pieces when they take this many bytes, as they do when addresses never repeat.
const MAX_REMEMBERED: usize = 32 << 20;
const BYTES_PER_ENTRY: usize = 64;

/// A line is some pieces, which are likely to come again, and a rest, which is not.
pub(super) trait Reader {
    type Piece: Copy;
    /// A line tends to start with the pieces of the line before. One separator follows each, or else the rest.
    const LINES_START_ALIKE: bool = false;

    /// Calls `found` with each piece of `line`, and returns where its rest starts.
    fn split(line: &[u8], found: impl FnMut(Range<usize>)) -> usize;

    /// Must give equal results for equal text: it is called again only now and then.
    fn parse(&mut self, piece: &[u8]) -> Self::Piece;

    fn add(&mut self, line: Line, pieces: impl ExactSizeIterator<Item = Self::Piece>);

    /// Whether all that it holds so far is within this.
    fn fits(&self, allowance: Allowance) -> bool;

    fn finish(self) -> Result<Input, Error>;
}

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    /// From 1.
    pub number: u64,
    pub text: &'a [u8],
    pub rest: &'a [u8],
}

pub(super) fn read(
    chunks: Chunks<impl Read>,
    reader: impl Reader,
    allowance: &dyn Fn() -> Allowance,
) -> Result<Input, Error> {
    let (reader, lines) = feed(chunks, reader, allowance)?;
    match reader.finish()? {
        // Other text has the odd line that reads as a stack.
        Input { unreadable: Some(unreadable), .. } if unreadable.are_most_of(lines.filled) => {
            Err(Error::MostlyUnreadable(unreadable))
        }
        input => Ok(input),
    }
}

#[derive(Default)]
struct LineCounts {
    all: u64,
    /// Those that are neither blank nor surely comments.
    filled: u64,
}

fn feed<R: Reader>(
    mut chunks: Chunks<impl Read>,
    mut reader: R,
    allowance: &dyn Fn() -> Allowance,
) -> Result<(R, LineCounts), Error> {
    // This thread has the most to do, and keeps a core for it.
    let count = thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).clamp(1, MAX_SCANNERS));
    thread::scope(|scope| {
        let mut scanners = (0..count).map(|_| Scanner::start::<R>(scope)).collect::<io::Result<Vec<_>>>()?;
        let (mut sent, mut received, mut lines) = (0, 0, LineCounts::default());
        let mut spare: Vec<Batch> = std::iter::repeat_with(Batch::default).take(count * CHUNKS_PER_SCANNER).collect();
        loop {
            while let Some(mut batch) = spare.pop() {
                chunks.take(&mut batch.text)?;
                if !batch.text.is_empty() {
                    scanners[sent % count].input.send(batch).map_err(|_| scanner_ended())?;
                    sent += 1;
                }
            }
            if received == sent {
                return Ok((reader, lines));
            }
            let scanner = &mut scanners[received % count];
            let batch = scanner.output.recv().map_err(|_| scanner_ended())?;
            batch.hand_to(&mut reader, &mut scanner.pieces, &mut lines);
            if !reader.fits(allowance()) {
                return Err(Error::PastAllowance);
            }
            received += 1;
            spare.push(batch);
        }
    })
}

fn scanner_ended() -> io::Error {
    io::Error::other("a thread that scans the text has ended")
}

struct Scanner<Piece> {
    input: Sender<Batch>,
    output: Receiver<Batch>,
    /// What each of this scanner's numbers stands for.
    pieces: Vec<Piece>,
}

impl<Piece> Scanner<Piece> {
    fn start<'scope, R: Reader + 'scope>(scope: &'scope Scope<'scope, '_>) -> io::Result<Self> {
        let ((input, unscanned), (scanned, output)) = (channel::<Batch>(), channel());
        thread::Builder::new().name("scan".to_owned()).spawn_scoped(scope, move || {
            let mut known = Known::default();
            unscanned.into_iter().try_for_each(|batch| scanned.send(batch.scan::<R>(&mut known)).ok())
        })?;
        Ok(Self { input, output, pieces: Vec::new() })
    }
}

#[derive(Default)]
struct Known {
    numbers: HashMap<Box<[u8]>, u32>,
    size: usize,
}

/// A chunk, and what a scanner found in it.
#[derive(Default)]
struct Batch {
    text: Vec<u8>,
    lines: Vec<Spans>,
    /// The pieces of all the lines.
    numbers: Vec<u32>,
    /// The pieces that the scanner met for the first time, which it numbered from `first_new`.
    new: Vec<Range<usize>>,
    first_new: usize,
}

/// A chunk is far below 4 GiB.
struct Spans {
    start: u32,
    rest: u32,
    end: u32,
    pieces: u32,
}

impl Batch {
    fn scan<R: Reader>(mut self, known: &mut Known) -> Self {
        if known.size > MAX_REMEMBERED {
            *known = Known::default();
        }
        self.first_new = known.numbers.len();
        self.lines.clear();
        self.numbers.clear();
        self.new.clear();
        // The line before, its first number, and where each of its pieces is followed by more.
        let (mut last, mut first, mut sequels): (&[u8], usize, Vec<usize>) = Default::default();
        for Range { start, end } in lines(&self.text) {
            let (line, before) = (&self.text[start..end], self.numbers.len());
            if R::LINES_START_ALIKE {
                let shared = shared_start(last, line);
                sequels.truncate(sequels.partition_point(|&sequel| sequel <= shared));
                self.numbers.extend_from_within(first..first + sequels.len());
                (last, first) = (line, before);
            }
            let skipped = sequels.last().copied().unwrap_or(0);
            let found = |at: Range<usize>| {
                let at = skipped + at.start..skipped + at.end;
                let piece = &line[at.clone()];
                sequels.extend(R::LINES_START_ALIKE.then_some(at.end + 1));
                self.numbers.push(known.numbers.get(piece).copied().unwrap_or_else(|| {
                    let number = known.numbers.len() as u32;
                    known.numbers.insert(piece.into(), number);
                    known.size += piece.len() + BYTES_PER_ENTRY;
                    self.new.push(start + at.start..start + at.end);
                    number
                }));
            };
            let rest = skipped + R::split(&line[skipped..], found);
            sequels.pop_if(|sequel| *sequel > rest);
            let pieces = (self.numbers.len() - before) as u32;
            self.lines.push(Spans { start: start as u32, rest: (start + rest) as u32, end: end as u32, pieces });
        }
        self
    }

    fn hand_to<R: Reader>(&self, reader: &mut R, pieces: &mut Vec<R::Piece>, counts: &mut LineCounts) {
        pieces.truncate(self.first_new);
        pieces.extend(self.new.iter().map(|at| reader.parse(&self.text[at.clone()])));
        let mut numbers = self.numbers.as_slice();
        for spans in &self.lines {
            let from = |start: u32| &self.text[start as usize..spans.end as usize];
            let own;
            (own, numbers) = numbers.split_at(spans.pieces as usize);
            counts.all += 1;
            let line = Line { number: counts.all, text: from(spans.start), rest: from(spans.rest) };
            counts.filled += u64::from(!matches!(line.text, [] | [b'#'] | [b'#', b' ', ..]));
            reader.add(line, own.iter().map(|&number| pieces[number as usize]));
        }
    }
}

/// How many bytes two lines start with alike.
fn shared_start(one: &[u8], other: &[u8]) -> usize {
    const BLOCK: usize = 32;
    let blocks = one.as_chunks::<BLOCK>().0.iter().zip(other.as_chunks::<BLOCK>().0);
    let whole = BLOCK * blocks.take_while(|(one, other)| one == other).count();
    whole + one[whole..].iter().zip(&other[whole..]).take_while(|(one, other)| one == other).count()
}
