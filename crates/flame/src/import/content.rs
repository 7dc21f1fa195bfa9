//! An input's bytes, out of their compression.

use std::cell::Cell;
use std::io::{self, BufReader, Cursor, Read};
use std::rc::Rc;

use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;
use prof_model::Allowance;

use super::{Error, Format, Options};

/// Enough to tell the formats apart.
pub(super) const START_SIZE: usize = 16 << 10;
/// That of `zstd --long=31`. A window takes memory only as it fills, which the allowance bounds.
const LARGEST_ZSTD_WINDOW: u32 = 31;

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
        let (start, bytes) = peek(Counted(input, Rc::clone(&stored)))?;
        let (tool, unpacked): (_, Box<dyn Read>) = match start.as_slice() {
            [0x1f, 0x8b, ..] => ("gzip", Box::new(MultiGzDecoder::new(bytes))),
            // pzstd begins with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::new(bytes)?;
                decoder.window_log_max(LARGEST_ZSTD_WINDOW)?;
                ("zstd", Box::new(decoder))
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("xz", Box::new(XzReader::new(BufReader::new(bytes), true))),
            _ => return Ok(Self { format: Format::of(&start), is_compressed: false, bytes, stored }),
        };
        let (start, bytes) = peek(Unpacked(tool, unpacked))?;
        Ok(Self { format: Format::of(&start), is_compressed: true, bytes, stored })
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
        let allowance = self.allowance(options);
        Bounded { limit: move || allowance().bytes(), input: self, given: 0 }
    }

    /// For one that keeps none, and only takes time.
    pub(super) fn streamed(self, options: &Options) -> impl Read + use<'a> {
        let allowance = self.allowance(options);
        Bounded { limit: move || allowance().limit(512 << 20, 4096), input: self, given: 0 }
    }
}

struct Bounded<R, F> {
    input: R,
    limit: F,
    given: u64,
}

impl<R: Read, F: Fn() -> u64> Read for Bounded<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.input.read(buffer)?;
        self.given += size as u64;
        if self.given > (self.limit)() { Err(io::Error::other(Error::PastAllowance)) } else { Ok(size) }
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
    input.by_ref().take(START_SIZE as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&size| self.1.update(|sum| sum + size as u64))
    }
}

/// Says in its errors that it is the compression which is at fault.
struct Unpacked<R>(&'static str, R);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(tool, input) = self;
        input.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!(
                "its {tool} is damaged or cut short ({error}); `{tool} -dc` gives what is left"
            )),
        })
    }
}
