//! A merchant's endpoint that keeps what it is sent.

use std::{
    io,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use tokio::sync::watch;

use super::{Listening, lock};
use crate::{delivery::profile::hex_signature, domain::Secret};

#[derive(Clone, Debug)]
pub struct Received {
    pub at: Instant,
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    /// What it was answered with.
    pub status: u16,
}

impl Received {
    /// Empty if absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// In the `stellargate` profile.
    pub fn is_signed_with(&self, secret: &Secret) -> bool {
        let timestamp = self.header("x-stellargate-timestamp");
        let expected = hex_signature(secret, &[timestamp, ".", &self.body]);
        self.header("x-stellargate-signature") == expected
    }
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub after: Duration,
}

type Script = Box<dyn FnMut(&Received) -> Answer + Send>;

pub struct Receiver {
    pub url: String,
    /// Every request, in the order of arrival.
    pub received: watch::Receiver<Vec<Received>>,
    script: Arc<Mutex<Script>>,
    _listening: Listening,
}

impl Receiver {
    /// It answers 200 at once, until given a script.
    pub async fn start() -> io::Result<Self> {
        let (log, received) = watch::channel(Vec::new());
        let script: Arc<Mutex<Script>> = Arc::new(Mutex::new(Box::new(|_| Answer::default())));

        let shared_script = script.clone();
        let handle = async move |uri: Uri, headers: HeaderMap, body: String| {
            // The script sees the request before it has a status.
            let mut request = Received { at: Instant::now(), path: uri.path().into(), headers, body, status: 0 };
            let answer = lock(&shared_script)(&request);
            request.status = answer.status.as_u16();
            log.send_modify(|log| log.push(request));

            if !answer.after.is_zero() {
                tokio::time::sleep(answer.after).await;
            }
            let body = if answer.status.is_success() { "" } else { "no" };
            (answer.status, answer.headers, body)
        };

        let listening = Listening::start(Router::new().fallback(handle)).await?;
        Ok(Self { url: listening.url.clone(), received, script, _listening: listening })
    }

    pub fn script(&self, script: impl FnMut(&Received) -> Answer + Send + 'static) {
        *lock(&self.script) = Box::new(script);
    }

    /// The request with this number, from 0, once it has come.
    pub async fn nth(&self, number: usize) -> Option<Received> {
        let mut received = self.received.clone();
        let log = received.wait_for(|log| log.len() > number).await.ok()?;
        log.get(number).cloned()
    }
}
