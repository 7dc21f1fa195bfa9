//! A server on loopback that takes Pyroscope's push API, decodes each request, and answers as it is told.
//!
//! Told to answer 200, it stores each series as Pyroscope does with its default limits.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Instant, SystemTime};

use base64::Engine;
use serde_json::Value;

use super::pprof::Pprof;

const BURST: f64 = (2 << 20) as f64;
const BYTES_A_SECOND: f64 = (4 << 20) as f64;
const MINUTE: u64 = 60_000_000_000;
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// Any but 200 repeats the request's headers, as a careless proxy might.
    Status(u16),
    /// 429, with the seconds to wait.
    RetryAfter(u32),
    /// The connection stays open and silent.
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub arrived: Instant,
    pub path: String,
    /// With names in lower case.
    pub headers: BTreeMap<String, String>,
    pub series: Vec<Series>,
    pub answer: Answer,
}

#[derive(Clone, Debug)]
pub struct Series {
    pub labels: BTreeMap<String, String>,
    pub id: String,
    pub pprof: Pprof,
}

impl Series {
    /// The names under which Pyroscope files it.
    pub fn profile_types(&self) -> Vec<String> {
        let name = |sample_type| format!("{}:{sample_type}:{}", self.labels["__name__"], self.pprof.period_type);
        self.pprof.sample_types.iter().map(name).collect()
    }
}

#[derive(Default)]
struct Store {
    series: Vec<Series>,
    /// The bytes that count against the rate limit, and as of when.
    recent: Option<(f64, Instant)>,
    /// In place of the real time, in nanoseconds since the Unix epoch.
    date: Option<u64>,
}

impl Store {
    fn add(&mut self, mut series: Series) -> Result<(), (u16, &'static str)> {
        let label_bytes: usize = series.labels.iter().map(|(name, value)| name.len() + value.len()).sum();
        let recent = self.recent.map_or(0.0, |(bytes, time)| bytes - time.elapsed().as_secs_f64() * BYTES_A_SECOND);
        let recent = recent.max(0.0) + (series.pprof.size + label_bytes) as f64;
        if recent > BURST {
            return Err((429, "push rate limit exceeded"));
        }
        self.recent = Some((recent, Instant::now()));
        let now = self.date.unwrap_or(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64);
        if !(now - 60 * MINUTE..now + 10 * MINUTE).contains(&series.pprof.time) {
            return Err((400, "profile is outside of ingestion window"));
        }
        series.pprof.samples.retain(|sample| sample.values.iter().any(|&value| value > 0));
        for sample in &mut series.pprof.samples {
            sample.stack = sample.stack.split(';').take(MAX_DEPTH).collect::<Vec<_>>().join(";");
        }
        let is_running_total = |name: &String| name.starts_with("memory:alloc_");
        if series.labels.remove("__delta__").is_none_or(|it| it != "false")
            && series.profile_types().iter().any(is_running_total)
        {
            // The first of a series only serves to be subtracted from the second.
            return Ok(());
        }
        let key = |series: &Series| (series.labels.clone(), series.profile_types(), series.pprof.time / 1_000_000);
        if !self.series.iter().any(|stored| key(stored) == key(&series)) {
            self.series.push(series);
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    answers: Vec<Answer>,
    requests: Arc<Mutex<Vec<Request>>>,
    store: Arc<Mutex<Store>>,
}

impl Server {
    /// Gives the answers in turn, and the last one from then on.
    pub fn start(answers: &[Answer]) -> Self {
        Self::start_with(answers, None)
    }

    pub fn start_with(answers: &[Answer], tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
        let server = Self { url, answers: answers.to_vec(), requests: Arc::default(), store: Arc::default() };
        let serving = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, tls) = (serving.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => {
                        server.serve(rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), stream))
                    }
                    None => server.serve(stream),
                });
            }
        });
        server
    }

    /// Stops its clock at this many nanoseconds since the Unix epoch.
    pub fn at(self, date: u64) -> Self {
        self.store.lock().unwrap().date = Some(date);
        self
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// What a real server would have stored.
    pub fn accepted(&self) -> Vec<Series> {
        self.store.lock().unwrap().series.clone()
    }

    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let lines = stream.by_ref().lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
        let head: Vec<String> = lines.collect::<io::Result<_>>()?;
        let Some(request_line) = head.first() else { return Ok(()) };
        let path = request_line.strip_prefix("POST ").unwrap().strip_suffix(" HTTP/1.1").unwrap().to_owned();
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        assert_eq!(headers["content-type"], "application/json");
        let mut body = vec![0; headers["content-length"].parse().unwrap()];
        stream.read_exact(&mut body)?;
        let body: Value = serde_json::from_slice(&body).unwrap();
        let series: Vec<Series> = body["series"].as_array().unwrap().iter().flat_map(decode).collect();

        let mut requests = self.requests.lock().unwrap();
        let mut answer = self.answers[requests.len().min(self.answers.len() - 1)];
        let mut text = format!("refused {}", head[1..].join(", "));
        if answer == Answer::Status(200) {
            // It stores what it can, and answers for the whole with one of the errors.
            let outcomes: Vec<_> = series.iter().map(|series| self.store.lock().unwrap().add(series.clone())).collect();
            let (status, words) = outcomes.into_iter().find_map(Result::err).unwrap_or((200, "{}"));
            (answer, text) = (Answer::Status(status), words.to_owned());
        }
        requests.push(Request { arrived: Instant::now(), path, headers, series, answer });
        drop(requests);
        let (status, extra) = match answer {
            Answer::Status(status) => (status, String::new()),
            Answer::RetryAfter(seconds) => (429, format!("Retry-After: {seconds}\r\n")),
            Answer::Nothing => return io::copy(&mut stream, &mut io::sink()).map(drop),
        };
        let head = format!("HTTP/1.1 {status} -\r\n{extra}Connection: close\r\nContent-Length: {}\r\n\r\n", text.len());
        stream.get_mut().write_all((head + &text).as_bytes())?;
        stream.get_mut().flush()
    }
}

fn decode(series: &Value) -> impl Iterator<Item = Series> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let pairs = series["labels"].as_array().unwrap();
    let labels: BTreeMap<_, _> = pairs.iter().map(|label| (text(&label["name"]), text(&label["value"]))).collect();
    assert_eq!(labels.len(), pairs.len(), "Pyroscope refuses a label that comes twice");
    assert!(labels.contains_key("__name__") && labels.contains_key("service_name"));
    series["samples"].as_array().unwrap().iter().map(move |sample| {
        let gzipped = base64::engine::general_purpose::STANDARD.decode(text(&sample["rawProfile"])).unwrap();
        Series { labels: labels.clone(), id: text(&sample["ID"]), pprof: Pprof::decode(&gzipped) }
    })
}
