//! Downloads, from servers on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use prof_symbols::DebugSearch;

use crate::debug_files::{assert_found, assert_not_found};
use crate::fixture::{Fixture, SPLIT, have};

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

/// Answers one request, claiming `missing` more bytes than it sends.
fn serve_once(status: u32, body: Vec<u8>, missing: usize) -> String {
    let (listener, url) = listen();
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).count();
        write!(stream, "HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n", body.len() + missing).unwrap();
        stream.write_all(&body).unwrap();
    });
    url
}

fn search(fixture: &Fixture, urls: &str) -> DebugSearch {
    DebugSearch::new(Vec::new(), urls).with_cache(fixture.path("cache"))
}

#[test]
fn servers_are_tried_in_turn_and_the_answer_is_cached() {
    let fixture = Fixture::build(SPLIT);
    let debug_file = std::fs::read(fixture.path("work.debug")).unwrap();
    let urls = format!("{} {}/", serve_once(404, Vec::new(), 0), serve_once(200, debug_file, 0));
    for _ in 0..2 {
        assert_found(&fixture, fixture.names_with("work", &search(&fixture, &urls)));
    }
}

#[test]
fn wrong_and_cut_downloads_are_not_kept() {
    let fixture = Fixture::build(&format!("{SPLIT} && cc -g -Wl,--build-id $SOURCES/inlined.c -o other"));
    let read = |name| std::fs::read(fixture.path(name)).unwrap();
    let urls = format!("{} {}", serve_once(200, read("other"), 0), serve_once(200, read("work.debug"), 1));
    assert_not_found(&fixture, fixture.names_with("work", &search(&fixture, &urls)));
    assert_eq!(fixture.sh("find cache -type f"), "");
}

#[test]
fn silent_server_is_asked_once() {
    let fixture = Fixture::build(SPLIT);
    let (listener, url) = listen();
    let search = search(&fixture, &url).with_patience(Duration::from_millis(300));
    for _ in 0..3 {
        assert_not_found(&fixture, fixture.names_with("work", &search));
    }
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.incoming().map_while(Result::ok).count(), 1);
}

#[test]
fn server_whose_files_must_be_signed_is_not_asked() {
    let fixture = Fixture::build(SPLIT);
    let (listener, signed) = listen();
    let enforcing = search(&fixture, &format!("ima:enforcing {signed}"));
    assert_not_found(&fixture, fixture.names_with("work", &enforcing));
    assert!(
        matches!(&notices_of(&enforcing)[..], [notice] if notice.contains(&signed) && notice.contains("ima:enforcing"))
    );

    let other = serve_once(200, std::fs::read(fixture.path("work.debug")).unwrap(), 0);
    let mixed = search(&fixture, &format!("ima:enforcing {signed} ima:ignore {other}"));
    assert_found(&fixture, fixture.names_with("work", &mixed));
    // What is in the cache has met the policy of whoever put it there.
    assert_found(&fixture, fixture.names_with("work", &enforcing));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn each_server_that_cannot_be_used_is_named_once() {
    let fixture = Fixture::build(SPLIT);
    let refusing = serve_once(403, Vec::new(), 0);
    let with_password = refusing.replace("://", "://me:secret@");
    let search = search(&fixture, &format!("file:///srv/debug {with_password} {}", serve_once(200, Vec::new(), 1)));
    for _ in 0..2 {
        assert_not_found(&fixture, fixture.names_with("work", &search));
    }
    let [scheme, refusal, _cut] = &notices_of(&search)[..] else { panic!("{:?}", search.notices()) };
    assert!(scheme.contains("file:///srv/debug") && scheme.contains("no http"), "{scheme}");
    assert!(refusal.contains("403") && !refusal.contains("secret"), "{refusal}");
}

#[test]
fn a_password_is_not_sent_to_another_host_without_tls() {
    // To prof, 0.0.0.0 is another host, though it leads here.
    let server = serve_once(403, Vec::new(), 0).replace("127.0.0.1", "me:secret@0.0.0.0");
    let notices = notices_of(&search(&Fixture::build(SPLIT), &server));
    assert!(notices[0].contains("unencrypted") && !notices[0].contains("secret"), "{notices:?}");
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The server of elfutils cannot be told to listen on loopback alone, so the test runs again in a network
/// namespace that has nothing else.
#[test]
fn server_of_elfutils() {
    if !have("debuginfod") || !have("ip") {
        return;
    }
    if std::env::var_os("PROF_TEST_OWN_NETWORK").is_none() {
        let unshare = ["unshare", "--map-root-user", "--net"];
        if !Command::new(unshare[0]).args(&unshare[1..]).arg("true").status().is_ok_and(|status| status.success()) {
            return crate::fixture::skip("this user may not make a network namespace");
        }
        let mut again = Command::new(unshare[0]);
        again.args(&unshare[1..]).arg(std::env::current_exe().unwrap());
        let output = again.args(["--exact", "debuginfod::server_of_elfutils"]).env("PROF_TEST_OWN_NETWORK", "1");
        let report = String::from_utf8(output.output().unwrap().stdout).unwrap();
        return assert!(report.contains("1 passed"), "{report}");
    }
    let fixture = Fixture::build(&format!("ip link set lo up && {SPLIT} && mkdir served && mv work.debug served"));
    let mut command = Command::new("debuginfod");
    command.args(["-p", "8002", "-d", ":memory:", "-F"]).arg(fixture.path("served")).env_remove("DEBUGINFOD_URLS");
    let _server = Server(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    let open = || fixture.names_with("work", &search(&fixture, "http://127.0.0.1:8002"));
    for _ in 0..200 {
        if open().problem().is_none() {
            break;
        }
        thread::sleep(Duration::from_millis(100));
    }
    assert_found(&fixture, open());
}

fn notices_of(search: &prof_symbols::DebugSearch) -> Vec<String> {
    search.notices().iter().map(|notice| format!("{notice:?}")).collect()
}
