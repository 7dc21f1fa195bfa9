//! Compressed sections, and the limit on what they may grow to.

use std::io::Read;

use object::LittleEndian as LE;
use object::elf::{self, CompressionHeader32, CompressionHeader64};
use object::pod;
use object::read::elf::CompressionHeader;

use crate::error::{BinaryError, Result};
use crate::extent::MAX_PIECE;

/// Debug information shrinks 3 to 20 times. What claims far more is a decompression bomb.
fn largest_credible(compressed: &[u8]) -> u64 {
    (compressed.len() as u64).saturating_mul(100).clamp(16 << 20, MAX_PIECE)
}

/// Unpacks a section that has the flag `SHF_COMPRESSED`.
pub(super) fn unpack_section(section: &[u8], is_64_bit: bool) -> Result<Vec<u8>> {
    fn unpack_as<Header: CompressionHeader<Endian = LE>>(section: &[u8]) -> Result<Vec<u8>> {
        let (header, data) = pod::from_bytes::<Header>(section).map_err(|()| BinaryError::Damaged)?;
        unpack(header.ch_type(LE), data, header.ch_size(LE).into())
    }
    if is_64_bit {
        unpack_as::<CompressionHeader64<LE>>(section)
    } else {
        unpack_as::<CompressionHeader32<LE>>(section)
    }
}

/// Unpacks a `.zdebug_*` section, as binutils before 2.26 and Go before 1.19 wrote them.
pub(super) fn unpack_zdebug(section: &[u8]) -> Result<Vec<u8>> {
    let (size, data) = section.strip_prefix(b"ZLIB").and_then(<[u8]>::split_first_chunk).ok_or(BinaryError::Damaged)?;
    unpack(elf::ELFCOMPRESS_ZLIB, data, u64::from_be_bytes(*size))
}

fn unpack(format: u32, data: &[u8], size: u64) -> Result<Vec<u8>> {
    if size > largest_credible(data) {
        return Err(BinaryError::TooLarge);
    }
    let mut unpacked = vec![0; size as usize];
    let is_whole = match format {
        elf::ELFCOMPRESS_ZLIB => {
            let mut zlib = flate2::Decompress::new(true);
            let status = zlib.decompress(data, &mut unpacked, flate2::FlushDecompress::Finish);
            matches!(status, Ok(flate2::Status::StreamEnd)) && zlib.total_out() == size
        }
        elf::ELFCOMPRESS_ZSTD => zstd::bulk::decompress_to_buffer(data, &mut unpacked).is_ok_and(|n| n as u64 == size),
        _ => false,
    };
    if is_whole { Ok(unpacked) } else { Err(BinaryError::Damaged) }
}

/// Unpacks `.gnu_debugdata`, which does not say its size.
pub(super) fn unpack_xz(data: &[u8]) -> Result<Vec<u8>> {
    let limit = largest_credible(data);
    let mut unpacked = Vec::new();
    let mut xz = lzma_rust2::XzReader::new(data, false).take(limit + 1);
    match xz.read_to_end(&mut unpacked) {
        Ok(size) if size as u64 > limit => Err(BinaryError::TooLarge),
        Ok(_) => Ok(unpacked),
        Err(_) => Err(BinaryError::Damaged),
    }
}
