//! What the specification makes of a server's answer.

use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesServiceResponse;
use prost::Message;

use crate::Cause;

/// The part of `google.rpc.Status` that is for people.
#[derive(Message)]
struct Status {
    #[prost(string, tag = "2")]
    message: String,
}

/// For a status that means something else to each kind of server.
pub(crate) fn cause(status: u16) -> Cause {
    match status {
        413 => Cause::TooLarge,
        502..=504 => Cause::Unavailable,
        _ => Cause::Other,
    }
}

/// The server's own words in a refusal. A proxy on the way would give plain text.
pub(crate) fn words(body: &[u8]) -> Option<String> {
    Status::decode(body).ok().map(|status| status.message).filter(|message| !message.is_empty())
}

/// How many profiles a successful answer rejects, and what it says. It may say something and reject none.
pub(crate) fn partial_success(body: &[u8]) -> Option<(i64, String)> {
    let partial = ExportProfilesServiceResponse::decode(body).ok()?.partial_success?;
    Some((partial.rejected_profiles, partial.error_message))
}
