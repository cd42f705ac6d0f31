//! A merchant's endpoint that keeps what it is sent.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::http::{HeaderMap, StatusCode, Uri};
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
        self.header("x-stellargate-signature")
            == hex_signature(secret, &[self.header("x-stellargate-timestamp"), ".", &self.body])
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
    pub async fn start() -> std::io::Result<Self> {
        let (log, received) = watch::channel(Vec::new());
        let script: Arc<Mutex<Script>> = Arc::new(Mutex::new(Box::new(|_| Answer::default())));
        let answering = script.clone();
        let handle = async move |uri: Uri, headers: HeaderMap, body: String| {
            let request = Received { at: Instant::now(), path: uri.path().into(), headers, body, status: 0 };
            let answer = lock(&answering)(&request);
            log.send_modify(|log| log.push(Received { status: answer.status.as_u16(), ..request }));
            if !answer.after.is_zero() {
                tokio::time::sleep(answer.after).await;
            }
            (answer.status, answer.headers, if answer.status.is_success() { "" } else { "no" })
        };
        let listening = Listening::start(axum::Router::new().fallback(handle)).await?;
        Ok(Self { url: listening.url.clone(), received, script, _listening: listening })
    }

    pub fn script(&self, script: impl FnMut(&Received) -> Answer + Send + 'static) {
        *lock(&self.script) = Box::new(script);
    }

    /// The request with this number, from 0, once it has come.
    pub async fn nth(&self, number: usize) -> Option<Received> {
        self.received.clone().wait_for(|log| log.len() > number).await.ok()?.get(number).cloned()
    }
}
