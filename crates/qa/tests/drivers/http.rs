//! An HTTP service on loopback.

use std::net::TcpListener;

use autoland_model::qa::{Action, AppKind};

use crate::{Bench, click, expect, expect_no, faults, misses, screenshot};

const SERVICE: &str = r#"
import os, socketserver
from http.server import BaseHTTPRequestHandler

class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.answer(201, f"{self.headers['Content-Type']} {body}", set_cookie="user=ada; Path=/")

    def do_GET(self):
        route = self.path.split("?")[0]
        if route == "/me": self.answer(200, f"cookie: {self.headers['Cookie']} at {self.path}")
        elif route == "/leave": self.answer(200, set_cookie="user=x; expires=Thu, 01 Jan 1970 00:00:00 GMT")
        elif route == "/old": self.answer(302, location=os.environ["APP_URL"] + "/me")
        elif route == "/away": self.answer(302, location=self.path.split("?")[1])
        elif route == "/broken": self.answer(500)
        elif route == "/die": os._exit(3)
        elif route != "/mute": self.answer(404)

socketserver.TCPServer.allow_reuse_address = True
socketserver.TCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"#;

fn service() -> Bench {
    Bench::new(AppKind::Http, "python3 service.py", &[("service.py", SERVICE)])
}

fn request(method: &str, path: &str, headers: &[&str], body: &str) -> Action {
    let headers = headers.iter().map(|it| it.to_string()).collect();
    Action::Request { method: method.into(), path: path.into(), headers, body: body.into() }
}

fn get(path: &str) -> Action {
    request("GET", path, &[], "")
}

fn open(path: &str) -> Action {
    Action::Open { path: path.into() }
}

#[test]
fn an_expectation_looks_at_the_status_the_headers_and_the_body() {
    let steps = service().pass(&[
        request("post", "/notes", &[], r#"{"a": 1}"#),
        expect("201 Created"),
        expect("set-cookie: user=ada"),
        expect(r#"application/json {"a": 1}"#),
        expect_no("POST"),
        request("POST", "/notes", &["Content-Type: text/csv", "Content-Length: 99"], "1"),
        expect("text/csv 1"),
        get("/me?q=oat milk"),
        expect("at /me?q=oat%20milk"),
        screenshot(),
    ]);
    assert_eq!((steps[0].code, &*steps[0].address), (Some(201), "/notes"));
    assert!(steps[9].output.contains("\"POST /notes HTTP/1.1\" 201"), "{}", steps[9].output);
}

#[test]
fn cookies_last_for_a_flow_or_until_they_are_deleted() {
    let log_in = request("POST", "/", &[], "");
    let recording = service().replay(&[
        &[log_in.clone(), Action::Restart, get("/me"), expect("cookie: user=ada")],
        &[get("/me"), expect("cookie: None"), log_in, get("/leave"), get("/me"), expect("None")],
    ]);
    assert_eq!(misses(&recording), ["", ""]);
}

#[test]
fn only_open_follows_a_redirect_and_only_within_the_app() {
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let away = format!("/away?http://{}/me", other.local_addr().unwrap());
    let steps = service().pass(&[get("/old"), open("/old"), open(&away)]);
    let ends: Vec<_> = steps.iter().map(|step| (step.code.unwrap(), &*step.address)).collect();
    assert_eq!(ends, [(302, "/old"), (200, "/me"), (302, &*away)]);
    other.set_nonblocking(true).unwrap();
    assert!(other.accept().is_err());
}

#[test]
fn a_picture_does_not_depend_on_the_port() {
    let bench = service();
    let [first, second] = [(); 2].map(|()| bench.picture(&bench.pass(&[get("/old")])[0]));
    assert!(first == second);
}

#[test]
fn server_errors_silence_and_death_are_faults_and_refusals_are_not() {
    let fine = [get("/missing"), request("PATCH", "/", &[], "")];
    let failing = [get("/broken?at=1"), get("/mute"), get("/die"), Action::Restart, get("/me")];
    let recording = service().replay(&[&fine, &failing, &[get("/die"), get("/me")]]);
    assert_eq!(recording.takes[0].steps[0].code, Some(404));
    assert!(faults(&recording.takes[1].steps).is_empty());
    assert_eq!(
        faults(&recording.takes[2].steps),
        [
            "GET /broken answered 500",
            "GET /mute got no whole answer",
            "the app ended (exit status: 3)"
        ]
    );
    assert_eq!(misses(&recording), ["", "", "the app is not running; use `restart`"]);
}

#[test]
fn a_request_that_cannot_be_sent_is_a_miss_and_no_fault() {
    let recording = service().replay(&[
        &[get("me")],
        &[request("GET", "/", &["no colon"], "")],
        &[request("G T", "/", &[], "")],
        &[click("Save")],
    ]);
    let starts = ["only the app's own paths", "the header", "the request cannot", "cannot click"];
    for (miss, start) in misses(&recording).into_iter().zip(starts) {
        assert!(miss.starts_with(start), "{miss}");
    }
    assert!(recording.takes.iter().all(|take| faults(&take.steps).is_empty()));
}
