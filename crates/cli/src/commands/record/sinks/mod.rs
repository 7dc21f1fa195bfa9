//! Where the intervals of a recording go. A recording that is never cut is one interval.

mod file;
mod folder;
mod gap;
mod marks;
mod reserve;
mod server;
mod stream;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use prof_model::Profile;
use prof_model::file::Writer;

use self::gap::{Extent, Gap};
use self::reserve::Reserve;
use super::Args;
use super::ending::Ending;
use crate::interval_name;
use crate::output::{self, Place, Readers};

pub(super) trait Sink {
    /// The interval has begun, or has gained samples. A failure is told, and is not final.
    fn grow(&mut self, _profile: &Profile) {}

    /// The interval is complete. The next call, if any, is for the next one.
    fn complete(&mut self, profile: &Profile) -> anyhow::Result<()>;

    /// What the summary may name as written.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// Whether it will never take anything again.
    fn is_gone(&self) -> bool {
        false
    }

    /// Comes after the last interval. An error tells of what was not kept along the way.
    fn close(&mut self) -> anyhow::Result<()> {
        Ok(())
    }

    /// How many samples it was given and did not keep, once it is closed.
    fn unkept(&self) -> f64;
}

/// Those that the flags ask for. Nothing starts unless its result can be kept.
pub(super) fn open(args: &Args, ending: &Arc<Ending>) -> anyhow::Result<Vec<Box<dyn Sink>>> {
    let mut sinks: Vec<Box<dyn Sink>> = Vec::new();
    match (&args.output, args.rotate) {
        (Some(path), Some(_)) => sinks.push(Box::new(folder::Folder::open(path, args.keep)?)),
        (None, Some(_)) => {}
        (path, None) => {
            let path = path.clone().unwrap_or_else(|| "prof.data".into());
            output::check_writable(&path)?;
            sinks.push(match Place::of(&path)? {
                Place::File(path) => Box::new(file::GrowingFile::new(path, None)),
                Place::Stream => Box::new(stream::Stream::new(path, ending.clone(), args.sampling.has_duration())),
            });
        }
    }
    if let Some((protocol, url)) = args.server() {
        let (pusher, is_only_sink) = (args.push_args.start(protocol, url)?, sinks.is_empty());
        sinks.push(Box::new(server::Server { pusher, is_quiet: args.quiet, is_only_sink, dropped: 0.0 }));
    }
    Ok(sinks)
}

fn write_whole(path: &Path, profile: &Profile, reserve: Reserve) -> anyhow::Result<()> {
    output::to_file(path, Readers::Owner, |file| Writer::new(reserve.guard(file))?.finish(profile).map(drop))
}

/// Keeps a recording that cannot go where it was meant to in the working folder, and adds that to the error.
/// Also returns how many samples are still not kept.
fn rescue(error: anyhow::Error, profile: &Profile) -> (anyhow::Error, f64) {
    let path = PathBuf::from(interval_name::starting_at(profile.span().map_or(0, |span| span.start)));
    match write_whole(&path, profile, Reserve::of(Path::new("."))) {
        Ok(()) => (anyhow::anyhow!("{error:#}. The whole recording is in {} instead", path.display()), 0.0),
        Err(second) => (anyhow::anyhow!("{error:#}; and {second:#}"), Gap::after(&Extent::default(), profile).samples),
    }
}
