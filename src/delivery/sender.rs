//! Makes one attempt: signs, posts, and reads little of the reply.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use reqwest::{Client, Response, header, redirect};

use super::{Guard, Outcome, Reply, profile};
use crate::{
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
            .user_agent(crate::USER_AGENT)
            .redirect(redirect::Policy::none())
            // A proxy would resolve names itself, out of the guard's sight.
            .no_proxy()
            .dns_resolver(guard)
            .pool_max_idle_per_host(super::concurrency::MAX_WINDOW)
            .pool_idle_timeout(Duration::from_secs(50))
            .build()?;
        Ok(Self { client, guard, timeout, clock, metrics })
    }

    /// Sends to the endpoint's current URL, signed with its current secret.
    pub async fn attempt(&self, delivery: Delivery, endpoint: Option<&Endpoint>) -> Outcome {
        let (started, stopwatch) = (self.clock.now(), Instant::now());
        let target = endpoint.and_then(|endpoint| Some((endpoint, delivery.target(endpoint)?)));
        let reply = match target {
            Some((endpoint, url)) => self.post(&delivery, endpoint, url).await,
            None => Err("the endpoint was deleted, or has no URL".into()),
        };
        let reply = reply.unwrap_or_else(|error| Reply { error: Some(error), ..Reply::default() });
        self.metrics.count_attempt(reply.status);
        let url = target.map_or(delivery.url.as_str(), |(_, url)| url).to_owned();
        Outcome {
            delivery: delivery.id,
            lease: Some(delivery.leased_until),
            url,
            started,
            took: stopwatch.elapsed(),
            reply,
        }
    }

    async fn post(&self, delivery: &Delivery, endpoint: &Endpoint, url: &str) -> Result<Reply, String> {
        let url = self.guard.check(url).map_err(|refusal| refusal.message)?;
        let profile = profile::named(&delivery.profile).map_err(|refusal| refusal.message)?;
        let mut request =
            self.client.post(url).header(header::CONTENT_TYPE, "application/json").body(delivery.body.clone());
        for (name, value) in profile.headers(delivery, endpoint, self.clock.now()) {
            request = request.header(name, value);
        }
        let response = tokio::time::timeout(self.timeout, request.send())
            .await
            .map_err(|_| format!("timed out: no answer in {} s", self.timeout.as_secs()))?
            .map_err(|error| crate::causes(&error.without_url()))?;

        let (status, retry_after) = (response.status(), retry_after(response.headers(), self.clock.now()));
        let mut start = Vec::new();
        tokio::time::timeout(REPLY_TIME, read_start(response, &mut start)).await.ok();
        let error = (!status.is_success()).then(|| {
            let text = String::from_utf8_lossy(&start).replace(char::is_control, " ");
            format!("HTTP {}: {:.EXCERPT_CHARS$}", status.as_u16(), text.trim()).trim_end_matches([':', ' ']).to_owned()
        });
        Ok(Reply { status: Some(status.as_u16()), retry_after, error })
    }
}

async fn read_start(mut response: Response, start: &mut Vec<u8>) {
    while start.len() < MAX_REPLY_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        start.extend(chunk.iter().take(MAX_REPLY_BYTES - start.len()));
    }
}
