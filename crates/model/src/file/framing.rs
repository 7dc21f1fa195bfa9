//! Wraps a chunk's bytes so that a reader can tell an intact chunk, and find the next after a damaged one.

use std::io;

use zstd::zstd_safe::{DCtx, get_frame_content_size};

const MARKER: &[u8; 4] = b"\xffchk";
/// The marker, the payload's length and checksum, and a checksum of those three.
const HEADER_SIZE: usize = 16;
const COMPRESSION_LEVEL: i32 = 6;
/// The most that a chunk may hold once decompressed.
const MAX_CONTENT_SIZE: usize = 64 << 20;

pub(super) fn wrap(content: &[u8]) -> io::Result<Vec<u8>> {
    if content.len() > MAX_CONTENT_SIZE {
        return Err(io::Error::other("a chunk of the recording would be over 64 MiB"));
    }
    let payload = zstd::bulk::compress(content, COMPRESSION_LEVEL)?;
    let mut chunk = [*MARKER, (payload.len() as u32).to_le_bytes(), crc32fast::hash(&payload).to_le_bytes()].concat();
    chunk.extend(crc32fast::hash(&chunk).to_le_bytes());
    chunk.extend(payload);
    Ok(chunk)
}

pub(super) enum Piece {
    /// The decompressed content of an intact chunk.
    Content(Vec<u8>),
    /// This many bytes that are no intact chunk.
    Damaged(usize),
    /// This many bytes of a chunk whose end is missing.
    Cut(usize),
}

pub(super) fn unwrap_all(mut bytes: &[u8]) -> impl Iterator<Item = Piece> + '_ {
    // Making one takes as long as decompressing a usual chunk.
    let mut context = DCtx::create();
    std::iter::from_fn(move || {
        let (piece, size) = (!bytes.is_empty()).then(|| first_piece(bytes, &mut context))?;
        bytes = &bytes[size..];
        Some(piece)
    })
}

fn first_piece(bytes: &[u8], context: &mut DCtx) -> (Piece, usize) {
    let Some((header, rest)) = bytes.split_first_chunk::<HEADER_SIZE>() else {
        return (Piece::Cut(bytes.len()), bytes.len());
    };
    let word = |at: usize| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
    if !header.starts_with(MARKER) || crc32fast::hash(&header[..12]) != word(12) {
        let size = memchr::memmem::find(&bytes[1..], MARKER).map_or(bytes.len(), |at| at + 1);
        return (Piece::Damaged(size), size);
    }
    let Some(payload) = rest.get(..word(4) as usize) else {
        return (Piece::Cut(bytes.len()), bytes.len());
    };
    let size = HEADER_SIZE + payload.len();
    let content = (crc32fast::hash(payload) == word(8)).then(|| decompress(payload, context)).flatten();
    (content.map_or(Piece::Damaged(size), Piece::Content), size)
}

fn decompress(payload: &[u8], context: &mut DCtx) -> Option<Vec<u8>> {
    let size = usize::try_from(get_frame_content_size(payload).ok()??).ok().filter(|&size| size <= MAX_CONTENT_SIZE)?;
    let mut content = Vec::with_capacity(size);
    context.decompress(&mut content, payload).ok().map(|_| content)
}
