//! The records of `perf record -o -`, less what linux-perf-data would stumble over.

use std::cell::Cell;
use std::io::{self, Cursor, Read};

/// The descriptions of tracepoints follow this record, outside its stated size.
const TRACING_DATA: u32 = 66;
/// So does a processor trace, which prof has no use for either.
const AUXTRACE: u32 = 71;
const HEADER_SIZE: u64 = 8;

/// Passes on whole records only.
pub(super) struct PipedRecords<'a, R> {
    input: R,
    record: Cursor<Vec<u8>>,
    /// Set if the input ends inside a record, which the library takes for a proper end.
    is_cut: &'a Cell<bool>,
}

impl<'a, R: Read> PipedRecords<'a, R> {
    pub(super) fn new(input: R, is_cut: &'a Cell<bool>) -> Self {
        Self { input, record: Cursor::default(), is_cut }
    }

    /// Leaves `record` empty at the end.
    fn next_record(&mut self) -> io::Result<()> {
        self.record.set_position(0);
        let (input, record) = (&mut self.input, self.record.get_mut());
        loop {
            record.clear();
            input.take(HEADER_SIZE).read_to_end(record)?;
            let Some(&[kind @ .., _, _, low, high]) = record.first_chunk::<8>() else { break };
            let (kind, size) = (u32::from_le_bytes(kind), u64::from(u16::from_le_bytes([low, high])));
            input.take(size.saturating_sub(HEADER_SIZE)).read_to_end(record)?;
            if (record.len() as u64) < size {
                break;
            }
            if !matches!(kind, TRACING_DATA | AUXTRACE) {
                return Ok(());
            }
            let follows = record.get(8..).and_then(<[u8]>::first_chunk).map_or(0, |&size| u32::from_le_bytes(size));
            if io::copy(&mut input.take(follows.into()), &mut io::sink())? < follows.into() {
                break;
            }
        }
        self.is_cut.set(self.is_cut.get() || !record.is_empty());
        record.clear();
        Ok(())
    }
}

impl<R: Read> Read for PipedRecords<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.record.position() == self.record.get_ref().len() as u64 {
            self.next_record()?;
        }
        self.record.read(buffer)
    }
}
