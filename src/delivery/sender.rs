//! Makes one attempt: signs, posts, and reads little of the reply.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use reqwest::{Client, Response, StatusCode, header, redirect};
use tokio::time::timeout;

use super::{Guard, Outcome, Reply, concurrency::MAX_WINDOW, profile};
use crate::{
    USER_AGENT, causes,
    clock::Clock,
    domain::{Delivery, Endpoint},
    metrics::Metrics,
    retry_after::retry_after,
    tls,
};

/// A reply is read this far, and for this long, in the hope of keeping its connection.
const MAX_REPLY_BYTES: usize = 4096;
const REPLY_TIME: Duration = Duration::from_millis(250);
/// How much of a failure's reply is kept, as a hint to the merchant.
const EXCERPT_CHARS: usize = 200;

#[derive(Clone)]
pub struct Sender {
    client: Client,
    guard: Guard,
    timeout: Duration,
    clock: Clock,
    metrics: Arc<Metrics>,
}

impl Sender {
    pub fn new(guard: Guard, timeout: Duration, clock: Clock, metrics: Arc<Metrics>) -> reqwest::Result<Self> {
        let client = Client::builder()
            .tls_backend_preconfigured(tls::trusting_system())
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            // A proxy would resolve names itself, out of the guard's sight.
            .no_proxy()
            // Little of a reply is read, so there is nothing to gain from compressing it.
            .no_gzip()
            .dns_resolver(guard)
            .pool_max_idle_per_host(MAX_WINDOW)
            .pool_idle_timeout(Duration::from_secs(50))
            .build()?;
        Ok(Self { client, guard, timeout, clock, metrics })
    }

    /// Sends to the endpoint's current URL, signed with its current secret.
    pub async fn attempt(&self, delivery: Delivery, endpoint: Option<&Endpoint>) -> Outcome {
        let started = self.clock.now();
        let stopwatch = Instant::now();

        let target = endpoint.and_then(|endpoint| delivery.target(endpoint));
        let answer = match (endpoint, target) {
            (Some(endpoint), Some(url)) => self.post(&delivery, endpoint, url).await,
            _ => Err("the endpoint was deleted, or has no URL".into()),
        };
        let reply = answer.unwrap_or_else(|error| Reply { error: Some(error), ..Reply::default() });
        self.metrics.count_attempt(reply.status);

        let url = target.unwrap_or(&delivery.url).to_owned();
        Outcome {
            delivery: delivery.id,
            lease: Some(delivery.leased_until),
            url,
            started,
            took: stopwatch.elapsed(),
            reply,
        }
    }

    /// Fails if no answer came. An answer of any status is a [`Reply`].
    async fn post(&self, delivery: &Delivery, endpoint: &Endpoint, url: &str) -> Result<Reply, String> {
        let url = self.guard.check(url).map_err(|refusal| refusal.message)?;
        let profile = profile::named(&delivery.profile).map_err(|refusal| refusal.message)?;

        let mut request =
            self.client.post(url).header(header::CONTENT_TYPE, "application/json").body(delivery.body.clone());
        for (name, value) in profile.headers(delivery, endpoint, self.clock.now()) {
            request = request.header(name, value);
        }
        let response = timeout(self.timeout, request.send())
            .await
            .map_err(|_| format!("timed out: no answer in {} s", self.timeout.as_secs()))?
            .map_err(|error| causes(&error.without_url()))?;

        let status = response.status();
        let retry_after = retry_after(response.headers(), self.clock.now());
        let body = read_start(response).await;
        let error = if status.is_success() { None } else { Some(describe_failure(status, &body)) };
        Ok(Reply { status: Some(status.as_u16()), retry_after, error })
    }
}

/// As much of the body as arrives within the limits.
async fn read_start(mut response: Response) -> Vec<u8> {
    let mut start = Vec::new();
    let reading = async {
        while start.len() < MAX_REPLY_BYTES {
            let Ok(Some(chunk)) = response.chunk().await else { break };
            let room = MAX_REPLY_BYTES - start.len();
            start.extend(chunk.iter().take(room));
        }
    };
    // The status has decided the attempt, so a slow body is no failure.
    let _ = timeout(REPLY_TIME, reading).await;
    start
}

fn describe_failure(status: StatusCode, body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body).replace(char::is_control, " ");
    let description = format!("HTTP {}: {:.EXCERPT_CHARS$}", status.as_u16(), text.trim());
    description.trim_end_matches([':', ' ']).to_owned()
}
