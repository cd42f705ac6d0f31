//! Makes one attempt: signs, posts, and reads little of the reply. Mail goes to the [`Mailer`].

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use reqwest::{Client, Response, StatusCode, header, redirect};
use tokio::time::timeout;

use super::{
    Guard, Mailer, Outcome, Reply,
    concurrency::MAX_WINDOW,
    excerpt::{excerpt, without_secrets},
    lookup::{ASKER, Asker},
    profile::{self, Headers},
};
use crate::{
    USER_AGENT, causes,
    clock::Clock,
    domain::{Delivery, Endpoint, ProfileName},
    metrics::Metrics,
    retry_after::retry_after,
    tls,
};

/// A reply is read this far, and for this long, in the hope of keeping its connection.
const MAX_REPLY_BYTES: usize = 4096;
const REPLY_TIME: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Sender {
    client: Client,
    guard: Guard,
    mailer: Option<Mailer>,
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
        Ok(Self { client, guard, mailer: None, timeout, clock, metrics })
    }

    pub(crate) fn with_mailer(self, mailer: Option<Mailer>) -> Self {
        Self { mailer, ..self }
    }

    pub(crate) fn can_mail(&self) -> bool {
        self.mailer.is_some()
    }

    /// Sends to the endpoint's current URL, signed with its current secret.
    pub async fn attempt(&self, delivery: Delivery, endpoint: Option<&Endpoint>) -> Outcome {
        let started = self.clock.now();
        let stopwatch = Instant::now();

        let target = endpoint.and_then(|endpoint| endpoint.url_for(&delivery));
        let answer = match (endpoint, target) {
            (Some(endpoint), Some(url)) if endpoint.profile == ProfileName::Email => self.mail(&delivery, url).await,
            (Some(endpoint), Some(url)) => self.post(&delivery, endpoint, url).await,
            _ => Err("the endpoint was deleted, or has no URL".into()),
        };
        let reply = answer.unwrap_or_else(|error| Reply { error: Some(error), ..Reply::default() });
        self.metrics.count_attempt(reply.status);

        let url = endpoint.zip(target).map_or_else(|| delivery.url.clone(), |(endpoint, url)| endpoint.shown(url));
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

    async fn in_time<T>(&self, request: impl Future<Output = T>) -> Result<T, String> {
        timeout(self.timeout, request)
            .await
            .map_err(|_| format!("timed out: no answer in {} s", self.timeout.as_secs()))
    }

    async fn mail(&self, delivery: &Delivery, url: &str) -> Result<Reply, String> {
        let mailer = self.mailer.as_ref().ok_or("the settings name no mail server")?;
        self.in_time(mailer.send(delivery, url, self.timeout)).await?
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
        let response = self.in_time(sending).await?.map_err(|error| causes(&error.without_url()))?;

        let status = response.status();
        let retry_after = retry_after(response.headers(), self.clock.now());
        let redirect = redirect_target(&response);
        let body = read_start(response).await;
        let error = match redirect {
            _ if status.is_success() => None,
            Some(target) => {
                let target = endpoint.shown(&target);
                Some(format!("HTTP {}: redirects to {target}, and no redirect is followed", status.as_u16()))
            }
            None => Some(describe_failure(status, &without_secrets(&String::from_utf8_lossy(&body), endpoint, &url))),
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
    Some(format!("{}{}", target.origin().ascii_serialization(), excerpt(target.path())))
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
    let description = format!("HTTP {}: {}", status.as_u16(), excerpt(body));
    description.trim_end_matches([':', ' ']).to_owned()
}
