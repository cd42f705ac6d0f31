//! The binary as a child process, and requests to it.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use serde_json::Value;

/// Long enough that only a hang reaches it, however busy the machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `probe` gives something.
pub async fn until<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "still waiting for {what}");
        tokio::time::sleep((started.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(100))).await;
    }
}

pub fn command(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lumenhook"));
    command.args(args).current_dir(folder).env_clear().stdin(Stdio::null());
    command
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.out
    }

    /// It failed without a panic, and said each of `words`.
    #[track_caller]
    pub fn failed_with(self, words: &[&str]) -> Self {
        assert!(
            self.code == Some(1) && words.iter().all(|word| self.err.contains(word) || self.out.contains(word)),
            "wanted {words:?} in {self:#?}"
        );
        self
    }
}

pub async fn run(command: Command) -> Ran {
    let output = tokio::time::timeout(PATIENCE, tokio::process::Command::from(command).kill_on_drop(true).output())
        .await
        .unwrap()
        .unwrap();
    Ran {
        code: output.status.code(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

/// A running `lumenhook serve`, killed when dropped.
pub struct Process {
    child: Child,
    log: Arc<Mutex<String>>,
    pub url: String,
}

impl Process {
    pub async fn start(mut command: Command) -> Self {
        let mut child = command.args(["--log-format", "json"]).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let log = Arc::new(Mutex::new(String::new()));
        let mut process = Self { child, log: log.clone(), url: String::new() };
        std::thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                log.lock().unwrap().extend([&line, "\n"]);
            }
        });
        let address = until("the service to listen", async || {
            assert!(process.child.try_wait().unwrap().is_none(), "it exited: {}", process.log());
            process
                .log()
                .lines()
                .find_map(|line| Some(serde_json::from_str::<Value>(line).ok()?["address"].as_str()?.to_owned()))
        });
        process.url = format!("http://{}", address.await);
        process
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.id())]).status().unwrap().success());
    }

    /// With SIGTERM, after which it must exit with 0. Gives its log.
    pub async fn stop(mut self) -> String {
        self.signal("TERM");
        assert!(
            until("the service to stop", async || self.child.try_wait().unwrap()).await.success(),
            "{}",
            self.log()
        );
        self.log()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            for line in self.log().lines().rev().take(20) {
                eprintln!("{line}");
            }
        }
    }
}

/// For a program that cannot be told to choose its own.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn client_builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder().tls_backend_preconfigured(lumenhook::tls::trusting_system()).no_proxy().timeout(PATIENCE)
}

pub fn client() -> reqwest::Client {
    client_builder().build().unwrap()
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: reqwest::header::HeaderMap,
    pub text: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.text);
        self.json()
    }

    /// Gives the error's words.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> String {
        assert_eq!((self.status, text(&self.json()["code"])), (status, code), "{}", self.text);
        text(&self.json()["error"]).to_owned()
    }
}

pub trait Ask {
    async fn reply(self) -> Reply;
}

impl Ask for reqwest::RequestBuilder {
    async fn reply(self) -> Reply {
        let response = self.send().await.unwrap();
        Reply {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.unwrap(),
        }
    }
}

/// Empty for anything but a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Each of `wanted`'s fields is in `found`, with that value.
#[track_caller]
pub fn assert_has(found: &Value, wanted: Value) {
    for (name, value) in wanted.as_object().unwrap() {
        assert_eq!(found.get(name), Some(value), "{name} in {found}");
    }
}

/// A generated file in the repository has this content. `UPDATE=1` writes it.
#[track_caller]
pub fn assert_current(path: &str, content: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).is_ok_and(|stored| stored == content),
        "{} is stale; `UPDATE=1 cargo test` writes it",
        path.display()
    );
}
