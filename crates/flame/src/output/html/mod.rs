//! The profile as one self-contained HTML page.
//!
//! The page holds every sample, and its scripts (`viewer/page`) do all the summing.

mod assets;
mod calls;
mod packing;
mod tables;

use std::io::{self, BufWriter, Write};

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use prof_model::Profile;

use crate::{Verdict, Weight};
use tables::Tables;

/// What a page shows.
#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    pub profile: &'a Profile,
    /// With one, the page shows what changed since it.
    pub baseline: Option<&'a Profile>,
    pub weight: Weight,
    pub verdict: &'a Verdict,
    pub title: Option<&'a str>,
    /// What was sampled and selected: one line or several.
    pub subtitle: Option<&'a str>,
    /// Open with the leaves first.
    pub reverse: bool,
    /// Open as an icicle graph.
    pub inverted: bool,
}

/// Writes the page. All text from the profile goes into the compressed tables, so none of it can become markup.
///
/// Unless it is a comparison, it switches between all events of its profile. `describe` gives each that is not
/// selected its weight, its verdict and its subtitle.
pub fn write(
    output: &mut dyn Write,
    page: &Page<'_>,
    describe: impl Fn(&Profile) -> (Weight, Verdict, String),
) -> io::Result<()> {
    let can_switch = page.baseline.is_none() && page.profile.tracks().all(|track| track.event().is_some());
    let others: Vec<Profile> = page.profile.unselected().filter(|_| can_switch).collect();
    let all = [page.profile].into_iter().chain(&others);
    let events: Vec<&str> = all.filter(|_| !others.is_empty()).filter_map(|profile| profile.event()).collect();
    assets::write_start(output)?;
    write_event(output, page, &events, 0)?;
    for (number, profile) in (1..).zip(&others) {
        let (weight, verdict, subtitle) = describe(profile);
        let other = Page { profile, weight, verdict: &verdict, subtitle: Some(&subtitle), ..*page };
        write_event(output, &other, &events, number)?;
    }
    assets::write_end(output)
}

fn write_event(output: &mut dyn Write, page: &Page<'_>, events: &[&str], number: usize) -> io::Result<()> {
    let (tables, nodes) = Tables::of(page, events);
    let suffix = if number == 0 { String::new() } else { number.to_string() };
    write_block(output, &format!("tables{suffix}"), |block| Ok(serde_json::to_writer(block, &tables)?))?;
    write_block(output, &format!("nodes{suffix}"), |block| block.write_all(&nodes))
}

fn write_block(
    output: &mut dyn Write,
    id: &str,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    write!(output, r#"<script type="application/gzip" id="{id}">"#)?;
    let mut block = BufWriter::new(GzEncoder::new(EncoderWriter::new(output, &STANDARD), Compression::default()));
    write(&mut block)?;
    let output = block.into_inner()?.finish()?.finish()?;
    writeln!(output, "</script>")
}
