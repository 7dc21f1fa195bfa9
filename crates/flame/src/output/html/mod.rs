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
pub fn write(output: &mut dyn Write, page: &Page<'_>) -> io::Result<()> {
    assets::write_start(output)?;
    write_event(output, page, &[], 0)?;
    assets::write_end(output)
}

/// Writes a page that switches between all events of its profile. `describe` gives each other one its weight, its
/// verdict and its subtitle.
pub fn write_events(
    output: &mut dyn Write,
    page: &Page<'_>,
    describe: impl Fn(&Profile) -> (Weight, Verdict, String),
) -> io::Result<()> {
    let events: Vec<&str> = page.profile.events().collect();
    if page.profile.other_tracks.is_empty() || events.len() < page.profile.tracks().count() || page.baseline.is_some() {
        return write(output, page);
    }
    assets::write_start(output)?;
    let (mut outcome, mut number) = (write_event(output, page, &events, 0), 0);
    page.profile.clone().with_each_other_track(|profile| {
        let (weight, verdict, subtitle) = describe(profile);
        let other = Page { profile, weight, verdict: &verdict, subtitle: Some(&subtitle), ..*page };
        number += 1;
        if outcome.is_ok() {
            outcome = write_event(output, &other, &events, number);
        }
    });
    outcome.and_then(|()| assets::write_end(output))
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
