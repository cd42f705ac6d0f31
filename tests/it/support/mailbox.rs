//! A mail server that keeps what it is sent, or refuses it as told.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};
use tokio_util::task::AbortOnDropHandle;

use super::until;

#[derive(Clone, Debug)]
pub struct Mail {
    pub recipients: Vec<String>,
    pub headers: String,
    pub text: String,
}

#[derive(Default)]
struct State {
    mails: Vec<Mail>,
    refusal: Option<&'static str>,
}

pub struct Mailbox {
    pub port: u16,
    state: Arc<Mutex<State>>,
    _accepting: AbortOnDropHandle<()>,
}

impl Mailbox {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let accepting = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(converse(stream, shared.clone()));
            }
        });
        Self { port, state, _accepting: AbortOnDropHandle::new(accepting) }
    }

    /// For `[email]`.
    pub fn settings(&self) -> Value {
        json!({ "smtp_url": format!("smtp://127.0.0.1:{}", self.port), "from": "My Shop <pay@example.com>" })
    }

    /// From now on, each recipient gets this answer, such as `451 try later`.
    pub fn refuse(&self, answer: Option<&'static str>) {
        self.state.lock().unwrap().refusal = answer;
    }

    pub fn mails(&self) -> Vec<Mail> {
        self.state.lock().unwrap().mails.clone()
    }

    /// The first that has these words, once it has come.
    pub async fn mail(&self, words: &str) -> Mail {
        until(words, async || self.mails().into_iter().find(|mail| mail.text.contains(words))).await
    }
}

async fn converse(stream: TcpStream, state: Arc<Mutex<State>>) -> std::io::Result<()> {
    let (reader, mut writer) = stream.into_split();
    let mut lines = BufReader::new(reader).lines();
    let mut recipients = Vec::new();
    writer.write_all(b"220 ready\r\n").await?;
    while let Some(line) = lines.next_line().await? {
        let mut answer = "250 ok";
        if let Some(recipient) = line.strip_prefix("RCPT TO:") {
            recipients.push(recipient.to_owned());
            answer = state.lock().unwrap().refusal.unwrap_or(answer);
        } else if line == "DATA" {
            writer.write_all(b"354 go on\r\n").await?;
            let mut data = String::new();
            while let Some(line) = lines.next_line().await?.filter(|line| line != ".") {
                data += &format!("{line}\n");
            }
            let (headers, body) = data.split_once("\n\n").unwrap();
            let mail =
                Mail { recipients: recipients.clone(), headers: headers.to_owned(), text: decoded(headers, body) };
            state.lock().unwrap().mails.push(mail);
        }
        writer.write_all(format!("{answer}\r\n").as_bytes()).await?;
    }
    Ok(())
}

fn decoded(headers: &str, body: &str) -> String {
    if !headers.contains("quoted-printable") {
        return body.to_owned();
    }
    let escaped = body.replace("=\n", "").replace('%', "%25").replace('=', "%");
    percent_encoding::percent_decode_str(&escaped).decode_utf8_lossy().into_owned()
}
