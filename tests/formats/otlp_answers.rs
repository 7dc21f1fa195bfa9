//! What `prof push --otlp` makes of answers that a healthy Collector does not give, and of its variables.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::collector::profiles::v1development::{
    ExportProfilesPartialSuccess, ExportProfilesServiceRequest, ExportProfilesServiceResponse,
};
use prost::Message;

use crate::profiles::{folder, recording_of};
use crate::support::{Folder, Outcome};

/// It stays silent, with the connection open.
const NOTHING: u16 = 0;

/// Its head, in lower case, and its body.
type Request = (String, Vec<u8>);

#[derive(Clone)]
struct Server {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Gives the statuses in turn, and the last one from then on.
    fn start(statuses: &[u16], answer: &[u8]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, statuses, answer) = (server.requests.clone(), statuses.to_vec(), answer.to_vec());
        std::thread::spawn(move || {
            for (turn, mut stream) in listener.incoming().flatten().map(BufReader::new).enumerate() {
                let lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
                let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
                let mut body = vec![0; length.parse().unwrap()];
                stream.read_exact(&mut body).unwrap();
                requests.lock().unwrap().push((head, body));
                let (status, length) = (statuses[turn.min(statuses.len() - 1)], answer.len());
                let head = format!("HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
                match status {
                    NOTHING => drop(stream.read_to_end(&mut Vec::new())),
                    _ => drop(stream.get_mut().write_all(&[head.as_bytes(), &answer].concat())),
                }
            }
        });
        server
    }

    /// `$URL` is its own.
    fn run(&self, folder: &Folder, script: &str) -> Outcome {
        folder.sh(&format!("URL={}; {script}", self.url))
    }

    fn push(&self) -> Outcome {
        self.run(&folder(), "$PROF push app.perf --otlp $URL --push-timeout 1m")
    }

    fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

#[test]
fn only_the_statuses_that_the_specification_names_are_retried() {
    for status in [429, 502, 503, 504] {
        let server = Server::start(&[status, 200], b"");
        server.push().ok().says("pushed 3 samples");
        let [first, second] = &server.requests()[..] else { panic!("{status}") };
        assert_eq!(first, second);
    }
    for status in [400, 408, 413, 500, 507] {
        let server = Server::start(&[status, 200], b"\x08\x03\x12\x07no room");
        server.push().exits(1).says(&format!("dropped 3: the server answered {status}")).says(": no room");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_partial_success_is_not_retried_and_is_a_loss_only_if_it_rejects_something() {
    for (rejected_profiles, code, words) in [(1, 1, "dropped 3: the server rejected 1"), (0, 0, "says: over quota")] {
        let partial = ExportProfilesPartialSuccess { rejected_profiles, error_message: "over quota".to_owned() };
        let server =
            Server::start(&[200], &ExportProfilesServiceResponse { partial_success: Some(partial) }.encode_to_vec());
        server.push().exits(code).says(words).says("over quota");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_request_that_the_server_may_yet_store_is_not_sent_again() {
    if !crate::support::may_sample() {
        return;
    }
    let (server, folder) = (Server::start(&[NOTHING, 200], b""), folder());
    let busy = "sh -c 'until grep -q \"does not send it again\" stderr; do :; done'";
    let record = format!("$PROF record --rotate 250ms --otlp $URL --push-timeout 1s -- {busy} 2> stderr");
    server.run(&folder, &record).exits(1);
    let requests = server.requests();
    assert!(requests[1..].iter().all(|request| *request != requests[0]));
}

#[test]
fn the_usual_variables_are_respected_and_pyroscopes_are_not() {
    let (server, folder) = (Server::start(&[200, 200, 401], b"\x12\x0cwrong s3cret"), folder());
    let push = |variables: &str| server.run(&folder, &format!("{variables} $PROF push app.perf --otlp"));
    push("OTEL_EXPORTER_OTLP_ENDPOINT=$URL/base/ PYROSCOPE_AUTH_TOKEN=s3cret").ok();
    let all = "OTEL_EXPORTER_OTLP_ENDPOINT=$URL OTEL_EXPORTER_OTLP_HEADERS='api-key=a%20b, x-team=c'";
    push(&format!("{all} OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT=$URL/own OTEL_EXPORTER_OTLP_COMPRESSION=none")).ok();
    let [(usual, gzipped), (own, plain)] = &server.requests()[..] else { panic!() };
    assert!(usual.starts_with("post /base/v1development/profiles ") && !usual.contains("s3cret"), "{usual}");
    assert!(usual.contains("content-encoding: gzip") && gzipped.starts_with(&[0x1f, 0x8b]));
    assert!(own.starts_with("post /own ") && own.contains("api-key: a b") && own.contains("x-team: c"), "{own}");
    assert!(!own.contains("content-encoding") && ExportProfilesServiceRequest::decode(&plain[..]).is_ok());

    let secret = "OTEL_EXPORTER_OTLP_ENDPOINT=$URL OTEL_EXPORTER_OTLP_HEADERS='authorization=Bearer%20s3cret'";
    assert!(!push(secret).exits(1).says("wrong [secret]").stderr.contains("s3cret"));
    for setting in ["PROTOCOL=grpc", "HEADERS=s3cret", "TIMEOUT=5s", "COMPRESSION=zip", "CLIENT_KEY=key"] {
        let outcome = push(&format!("OTEL_EXPORTER_OTLP_ENDPOINT=$URL OTEL_EXPORTER_OTLP_{setting}")).exits(1);
        assert!(!outcome.says(setting.split_once('=').unwrap().0).stderr.contains("s3cret"));
    }
    push("").exits(2).says("no server is named");
    folder.write("prof.data", recording_of("work", 0));
    server.run(&folder, "OTEL_EXPORTER_OTLP_ENDPOINT=$URL $PROF export --format otlp -o x.pb").ok();
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_large_profile_is_sent_in_requests_of_at_most_4_mib() {
    let (server, folder) = (Server::start(&[200], b""), folder());
    folder.write("big", (0..600).map(|n| format!("main;f{n}{} 1\n", "x".repeat(10_000))).collect::<String>());
    let push = "OTEL_EXPORTER_OTLP_COMPRESSION=none $PROF push big --otlp $URL --push-timeout 1m";
    server.run(&folder, push).ok().says("pushed 600 samples");
    let samples = |(_, body): &Request| {
        assert!(body.len() <= 4 << 20);
        let request = ExportProfilesServiceRequest::decode(&body[..]).unwrap();
        request.resource_profiles[0].scope_profiles[0].profiles[0].samples.len()
    };
    assert_eq!(server.requests().iter().map(samples).sum::<usize>(), 600);
}
