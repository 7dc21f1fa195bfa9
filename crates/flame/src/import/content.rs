//! An input's bytes, out of their compression.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use flate2::read::MultiGzDecoder;
use prof_model::Allowance;

use super::{Error, Format, Options};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// Enough to tell the formats apart.
const START_SIZE: u64 = 8;

/// An input whose format is known. Reading it gives its bytes from the first, unpacked.
pub struct Content<'a> {
    format: Format,
    is_compressed: bool,
    bytes: Box<dyn Read + 'a>,
    /// How much has been taken of the input as it is stored.
    stored: Rc<Cell<u64>>,
}

impl<'a> Content<'a> {
    pub fn of(input: impl Read + 'a) -> io::Result<Self> {
        let stored = Rc::default();
        let (mut start, mut bytes) = peek(Counted(input, Rc::clone(&stored)))?;
        let is_compressed = start.starts_with(GZIP_MAGIC);
        if is_compressed {
            (start, bytes) = peek(Gunzip(MultiGzDecoder::new(bytes)))?;
        }
        Ok(Self { format: Format::of(&start), is_compressed, bytes, stored })
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn is_compressed(&self) -> bool {
        self.is_compressed
    }

    /// Gives the allowance of what has been read by then.
    pub(super) fn allowance(&self, options: &Options) -> impl Fn() -> Allowance + use<> {
        let (stored, is_trusted) = (Rc::clone(&self.stored), options.is_trusted);
        move || if is_trusted { Allowance::UNLIMITED } else { Allowance::for_stored(stored.get()) }
    }

    /// For a reader that keeps all bytes: it fails once they are more than the [`Allowance`].
    pub fn within_allowance(self, options: &Options) -> impl Read + use<'a> {
        Bounded { allowance: self.allowance(options), input: self, given: 0 }
    }
}

struct Bounded<R, F> {
    input: R,
    allowance: F,
    given: u64,
}

impl<R: Read, F: Fn() -> Allowance> Read for Bounded<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.input.read(buffer)?;
        self.given += size as u64;
        if self.given > (self.allowance)().bytes() { Err(io::Error::other(Error::PastAllowance)) } else { Ok(size) }
    }
}

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

/// The first bytes, and a reader that still starts with them.
fn peek<'a>(mut input: impl Read + 'a) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut start = Vec::new();
    input.by_ref().take(START_SIZE).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&size| self.1.update(|sum| sum + size as u64))
    }
}

/// Says in its errors that it is the compression which is at fault.
struct Gunzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!("its gzip is damaged or cut short ({error}); `zcat` gives what is left")),
        })
    }
}
