//! A real Chromium with one tab, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use base64::Engine;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);

/// It ends when it is dropped.
pub struct Browser {
    process: Child,
    messages: BufReader<ChildStdout>,
    session: Value,
    /// Uncaught errors, and what the page's security policy has refused.
    pub faults: Vec<String>,
    /// The address of each request.
    pub requests: Vec<String>,
    _profile: TempDir,
}

impl Browser {
    /// Starts it on the page at `address`.
    pub fn open(address: &str) -> Self {
        let (profile, program) = (
            TempDir::new().unwrap(),
            which::which("chromium").expect("this test needs `chromium`"),
        );
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#]).arg(program);
        command.args([
            "--headless",
            "--remote-debugging-pipe",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--hide-scrollbars",
        ]);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", profile.path());
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
        let messages = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self {
            process,
            messages,
            session: Value::Null,
            faults: Vec::new(),
            requests: Vec::new(),
            _profile: profile,
        };
        let target =
            browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        browser.session = browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))["sessionId"].take();
        for domain in ["Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.show_as(1280, "light");
        browser.call("Page.navigate", json!({ "url": address }));
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut message = json!({ "id": 1, "method": method, "params": params });
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            self.messages.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            let params = &message["params"];
            match message["method"].as_str() {
                None => return message["result"].take(),
                Some("Runtime.exceptionThrown") => self.faults.push(params.to_string()),
                Some("Log.entryAdded") if params["entry"]["source"] == "security" => {
                    self.faults.push(params.to_string())
                }
                Some("Network.requestWillBeSent") => {
                    self.requests.extend(params["request"]["url"].as_str().map(Into::into))
                }
                Some(_) => {}
            }
        }
    }

    /// Gives the window this width, and the system this colour scheme.
    pub fn show_as(&mut self, width: u32, scheme: &str) {
        self.call(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false }),
        );
        self.call(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
    }

    /// The value of a script, or null if it throws.
    pub fn eval(&mut self, script: &str) -> Value {
        self.call(
            "Runtime.evaluate",
            json!({ "expression": script, "returnByValue": true, "awaitPromise": true }),
        )["result"]["value"]
            .take()
    }

    /// Waits until `script` gives true.
    #[track_caller]
    pub fn until(&mut self, script: &str) {
        let start = Instant::now();
        while self.eval(script) != true {
            assert!(
                start.elapsed() < PATIENCE,
                "never true: {script}\n{}\n{:?}",
                self.eval("document.body.innerText").as_str().unwrap_or_default(),
                self.faults
            );
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    /// Waits until the page shows `text`.
    #[track_caller]
    pub fn sees(&mut self, text: &str) {
        self.until(&format!("document.body.innerText.includes({})", json!(text)));
    }

    /// Presses the first link or button that has `text`, once there is one.
    #[track_caller]
    pub fn press(&mut self, text: &str) {
        let controls = "[...(document.querySelector('dialog') ?? document).querySelectorAll('a, button, summary')]";
        self.until(&format!(
            "(it => (it.focus(), true))({controls}.find(it => it.textContent.includes({})))",
            json!(text)
        ));
        self.key("Enter");
    }

    /// Types `text` into the first field.
    #[track_caller]
    pub fn write(&mut self, text: &str) {
        self.until("(it => (it.select(), it.focus(), true))((document.querySelector('dialog') ?? document).querySelector('textarea, input'))");
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// Presses `Enter`, or the key of one character.
    pub fn key(&mut self, key: &str) {
        let (text, code) = if key == "Enter" { ("\r", 13) } else { (key, key.as_bytes()[0]) };
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code }),
            );
        }
    }

    /// Saves a picture of the whole page.
    pub fn save(&mut self, file: &Path) {
        let size = self.eval("({ x: 0, y: 0, scale: 1, width: innerWidth, height: Math.min(document.body.offsetHeight, 2400) })");
        let picture = self
            .call("Page.captureScreenshot", json!({ "clip": size, "captureBeyondViewport": true }));
        std::fs::write(
            file,
            base64::prelude::BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap(),
        )
        .unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        let _ = self.process.wait();
    }
}
