//! The profile as one self-contained HTML page.

use std::io::{self, Write};

use prof_model::Profile;

use crate::{Verdict, Weight};

/// What a page shows.
#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    pub profile: &'a Profile,
    /// With one, the page shows what changed since it.
    pub baseline: Option<&'a Profile>,
    pub weight: Weight,
    pub verdict: &'a Verdict,
    pub title: Option<&'a str>,
    /// Open with the leaves first.
    pub reverse: bool,
    /// Open as an icicle graph.
    pub inverted: bool,
}

pub fn write(_output: &mut dyn Write, _page: &Page<'_>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
