//! The event stream, which brings payments at once between rounds.
//!
//! It is only ever a short cut, and never moves the stored cursor. The next round pages over the same
//! records, and finds whatever the stream has missed.

use std::{sync::Arc, time::Duration};

use futures_util::StreamExt;
use tokio::time::{Instant, sleep_until};

use crate::{
    domain::Position,
    source::{Page, PageStream, Provider, SourceError, Target, backoff},
};

/// A stream that ends sooner than this without a record has failed, however politely.
const BRIEF_STREAM: Duration = Duration::from_secs(1);

pub(super) struct LiveStream {
    connection: Option<Connection>,
    /// Connections in a row that failed before they brought anything.
    failures: u32,
    reopen_at: Instant,
    /// The last record that it brought. After a failure it starts from the stored cursor again.
    reached: Option<Position>,
}

struct Connection {
    pages: PageStream,
    opened_at: Instant,
    has_delivered: bool,
}

impl LiveStream {
    pub fn new() -> Self {
        Self { connection: None, failures: 0, reopen_at: Instant::now(), reached: None }
    }

    pub fn close(&mut self) {
        self.connection = None;
        self.reached = None;
    }

    /// Gives up a connection that has failed, or whose records cannot be right.
    pub fn fail(&mut self, provider: &Provider, target: &Target, error: &SourceError) {
        // Only a request limit concerns the provider as a whole: its paging may work without its streams.
        if error.is_request_limit() {
            provider.failed(error);
        }
        tracing::debug!(checkpoint = %target.scope, error = provider.describe(error), "the stream failed");
        self.reopen_after_failure(provider);
    }

    /// Waits for records past `cursor`, connecting as often as it takes. With a provider that has
    /// no streams it waits for ever. Nothing is lost if the wait is dropped.
    pub async fn next_page(&mut self, provider: &Arc<Provider>, target: &Target, cursor: Position) -> Page {
        loop {
            let Some(connection) = &mut self.connection else {
                self.open(provider, target, cursor.max(self.reached.unwrap_or(cursor))).await;
                continue;
            };
            match connection.pages.next().await {
                Some(Ok(page)) if page.cursor <= cursor => {}
                Some(Ok(page)) => {
                    connection.has_delivered = true;
                    self.reached = Some(page.cursor);
                    return page;
                }
                Some(Err(error)) => self.fail(provider, target, &error),
                None if connection.has_delivered || connection.opened_at.elapsed() >= BRIEF_STREAM => {
                    self.failures = 0;
                    self.reopen_in(provider.backoff_left());
                }
                None => self.reopen_after_failure(provider),
            }
        }
    }

    async fn open(&mut self, provider: &Arc<Provider>, target: &Target, cursor: Position) {
        if self.reopen_at > Instant::now() {
            sleep_until(self.reopen_at).await;
        }
        let Some(pages) = provider.follow(target, cursor) else { return std::future::pending().await };
        self.connection = Some(Connection { pages, opened_at: Instant::now(), has_delivered: false });
    }

    fn reopen_after_failure(&mut self, provider: &Provider) {
        if self.connection.as_ref().is_some_and(|connection| connection.has_delivered) {
            self.failures = 0;
        }
        self.failures = self.failures.saturating_add(1);
        self.reached = None;
        self.reopen_in(backoff(self.failures).max(provider.backoff_left()));
    }

    fn reopen_in(&mut self, wait: Duration) {
        self.connection = None;
        self.reopen_at = Instant::now() + wait;
    }
}
