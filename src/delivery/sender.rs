//! Makes one attempt: signs, posts, and reads little of the reply.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use reqwest::{Client, Response, StatusCode, header, redirect};
use tokio::time::timeout;
use url::Url;

use super::{
    Guard, Outcome, Reply,
    concurrency::MAX_WINDOW,
    lookup::{ASKER, Asker},
    profile::{self, Headers},
};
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
/// A shorter word, such as `Bearer`, is no secret.
const SHORTEST_SECRET: usize = 7;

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

        let target = endpoint.and_then(|endpoint| endpoint.url_for(&delivery));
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
            revision: endpoint.map_or(0, |endpoint| endpoint.revision),
            started,
            took: stopwatch.elapsed(),
            reply,
        }
    }

    /// Asks with `HEAD`, which no receiver takes for a webhook. `None` unless the URL answers with a redirect.
    pub(crate) async fn find_redirect(&self, url: &str) -> Option<(StatusCode, String)> {
        let request = self.client.head(self.guard.check(url).ok()?).timeout(self.timeout);
        let response = request.send().await.ok()?;
        Some((response.status(), redirect_target(&response)?))
    }

    /// A receiver checks the time against its own clock, so a sandbox that has skipped ahead signs with the real one.
    fn signature(&self, delivery: &Delivery, endpoint: &Endpoint) -> Headers {
        let profile = profile::of(delivery.profile);
        let now = self.clock.now();
        let lead = self.clock.lead();
        if lead.is_zero() {
            return profile.headers(delivery, endpoint, now);
        }
        profile.headers(delivery, &endpoint.without_secrets_expired_at(now), now - lead)
    }

    /// Fails if no answer came. An answer of any status is a [`Reply`].
    async fn post(&self, delivery: &Delivery, endpoint: &Endpoint, url: &str) -> Result<Reply, String> {
        let url = self.guard.check(url).map_err(|refusal| refusal.message)?;

        let mut request =
            self.client.post(url.clone()).header(header::CONTENT_TYPE, "application/json").body(delivery.body.clone());
        for (name, value) in self.signature(delivery, endpoint) {
            request = request.header(name, value);
        }
        if !delivery.has_own_url() {
            for (name, value) in endpoint.headers.iter() {
                request = request.header(name, value.expose());
            }
        }
        let sending = ASKER.scope(Asker::of(delivery), request.send());
        let response = timeout(self.timeout, sending)
            .await
            .map_err(|_| format!("timed out: no answer in {} s", self.timeout.as_secs()))?
            .map_err(|error| causes(&error.without_url()))?;

        let status = response.status();
        let retry_after = retry_after(response.headers(), self.clock.now());
        let redirect = redirect_target(&response);
        let body = read_start(response).await;
        let error = match redirect {
            _ if status.is_success() => None,
            Some(target) => {
                Some(format!("HTTP {}: redirects to {target}, and no redirect is followed", status.as_u16()))
            }
            None => Some(describe_failure(status, &without_secrets(&body, endpoint, &url))),
        };
        Ok(Reply { status: Some(status.as_u16()), retry_after, error })
    }
}

/// Where a redirect leads, without the parts of a URL that may be secret.
fn redirect_target(response: &Response) -> Option<String> {
    if !response.status().is_redirection() {
        return None;
    }
    let location = response.headers().get(header::LOCATION)?.to_str().ok()?;
    let target = response.url().join(location).ok()?;
    Some(format!("{}{:.EXCERPT_CHARS$}", target.origin().ascii_serialization(), target.path()))
}

/// A receiver may quote the request's URL or headers in its refusal, which is stored and logged.
fn without_secrets(body: &[u8], endpoint: &Endpoint, url: &Url) -> String {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let password = decoded(url.password().unwrap_or_default());
    let basic_authorization = STANDARD.encode(format!("{}:{password}", decoded(url.username())));
    let mut secrets = vec![url.query().unwrap_or_default().to_owned(), basic_authorization, password];
    secrets.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
    for (_, value) in endpoint.headers.iter() {
        secrets.extend(value.expose().split(' ').map(str::to_owned));
    }

    let mut text = String::from_utf8_lossy(body).into_owned();
    for secret in secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET) {
        text = text.replace(secret, "[secret]");
    }
    text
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

fn describe_failure(status: StatusCode, body: &str) -> String {
    let text = body.replace(char::is_control, " ");
    let description = format!("HTTP {}: {:.EXCERPT_CHARS$}", status.as_u16(), text.trim());
    description.trim_end_matches([':', ' ']).to_owned()
}
