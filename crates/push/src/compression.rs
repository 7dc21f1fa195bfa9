//! Compresses what is sent.

use std::io::Read;

use flate2::Compression;
use flate2::bufread::GzEncoder;

pub(crate) fn gzip(bytes: &[u8], level: Compression) -> Vec<u8> {
    let mut gzipped = Vec::new();
    // Neither side of this is a file, so it cannot fail.
    let _ = GzEncoder::new(bytes, level).read_to_end(&mut gzipped);
    gzipped
}
