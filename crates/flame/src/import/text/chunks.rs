//! Cuts a stream into chunks of whole lines.

use std::io::{ErrorKind, Read};

use crate::import::Error;

/// Small enough to stay in a core's cache between reading and scanning.
const CHUNK_SIZE: usize = 512 << 10;
const MAX_LINE_SIZE: usize = 16 << 20;

pub(super) struct Chunks<R> {
    input: R,
    /// What has been read and not handed out.
    ahead: Vec<u8>,
    ended: bool,
}

impl<R: Read> Chunks<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, ahead: Vec::new(), ended: false }
    }

    /// The first chunk, which stays to be taken.
    pub(super) fn peek(&mut self) -> Result<&[u8], Error> {
        let mut chunk = Vec::new();
        let end = self.fill(&mut chunk)?;
        self.ahead = chunk;
        Ok(&self.ahead[..end])
    }

    /// Replaces what `chunk` holds. It is left empty once the input has ended.
    pub(super) fn take(&mut self, chunk: &mut Vec<u8>) -> Result<(), Error> {
        let end = self.fill(chunk)?;
        self.ahead.extend(chunk.drain(end..));
        Ok(())
    }

    /// Returns where the last whole line ends.
    fn fill(&mut self, chunk: &mut Vec<u8>) -> Result<usize, Error> {
        // To clear the chunk and grow it again would write each byte twice.
        let mut filled = self.ahead.len();
        chunk.splice(..filled.min(chunk.len()), self.ahead.drain(..));
        while !self.ended {
            let start = filled;
            chunk.resize(start + CHUNK_SIZE, 0);
            while filled < chunk.len() && !self.ended {
                match self.input.read(&mut chunk[filled..]) {
                    Ok(count) => (filled, self.ended) = (filled + count, count == 0),
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) => return Err(error.into()),
                }
            }
            match memchr::memrchr(b'\n', &chunk[start..filled]) {
                Some(newline) if !self.ended => return Ok(start + newline + 1),
                None if filled > MAX_LINE_SIZE + 2 * CHUNK_SIZE => return Err(Error::LongLine),
                _ => {}
            }
        }
        chunk.truncate(filled);
        Ok(filled)
    }
}
