//! `prof push`.

use std::path::PathBuf;

use anyhow::ensure;
use prof_flame::size::View;
use prof_push::Protocol;

use crate::input::{Needs, ReadArgs, afford};
use crate::messages;
use crate::pushing::{self, PushArgs};
use crate::selection::SelectArgs;

#[derive(clap::Args)]
#[command(override_usage = "prof push [OPTIONS] <INPUT>... <URL>\n       prof push [OPTIONS] <INPUT>... --otlp [URL]")]
pub(crate) struct Args {
    /// Recordings, folders of them, perf.data files, text, or other profilers' files; - is stdin. Last comes the
    /// server's URL, as in http://localhost:4040
    // With an argument of its own for the URL, clap would allow no flag between the inputs and it.
    #[arg(value_name = "INPUT", required = true)]
    inputs_and_url: Vec<PathBuf>,
    /// Send by OTLP over HTTP, not to Pyroscope [default URL: $OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long)]
    otlp: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    push: PushArgs,
    #[command(flatten)]
    select: SelectArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let mut inputs = args.inputs_and_url;
    let (protocol, url) = if args.otlp {
        (Protocol::Otlp, inputs.extract_if(.., |word| word.to_string_lossy().contains("://")).next())
    } else {
        (Protocol::Pyroscope, inputs.pop())
    };
    if inputs.is_empty() {
        return Err(messages::wrong_usage(
            "name an input and then the server: prof push prof.data http://localhost:4040",
        ));
    }
    let pusher = args.push.start(protocol, url.map(|url| url.to_string_lossy().into_owned()))?;
    let selected = args.select.apply(args.read.read_profile(
        &inputs,
        Needs { all_events: true, times: args.otlp, addresses: args.otlp, ..Needs::default() },
        &args.select,
    )?)?;
    ensure!(selected.profile.tracks().any(|track| !track.samples.is_empty()), "there are no samples to push");
    afford(&selected.profile, &[View::Lists])?;
    messages::findings(&selected.verdict);
    let delivery = pusher.finish_with(&selected.profile);
    ensure!(delivery.is_complete(), pushing::describe(&delivery));
    messages::note(pushing::describe(&delivery));
    Ok(())
}
