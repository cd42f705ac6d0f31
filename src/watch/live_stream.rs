//! The event stream, which brings payments at once between rounds.
//!
//! It is only ever a short cut, and never moves the stored cursor. The next round pages over the same
//! records, and finds whatever the stream has missed.

use std::{sync::Arc, time::Duration};

use futures_util::StreamExt;
use tokio::time::sleep;

use crate::{
    domain::Position,
    source::{Page, PageStream, Provider, SourceError, Target, backoff},
};

/// A stream that ends sooner than this without a record has failed, however politely.
const BRIEF_STREAM: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct LiveStream {
    connection: Option<Connection>,
    /// Connections in a row that failed before they brought anything.
    failures: u32,
    /// By the monotonic clock, as the time below is.
    reopen_at: Duration,
    /// The last record that it brought. After a failure it starts from the stored cursor again.
    reached: Option<Position>,
}

struct Connection {
    pages: PageStream,
    opened_at: Duration,
    has_delivered: bool,
}

impl LiveStream {
    pub fn close(&mut self) {
        self.connection = None;
        self.reached = None;
    }

    /// Gives up a connection that has failed, or whose records cannot be right.
    pub fn fail(&mut self, provider: &Provider, target: &Target, error: &SourceError) {
        // Its paging may work without its streams.
        let why = provider.failed_aside(error);
        tracing::debug!(checkpoint = %target.scope, error = why, "the stream failed");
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
                None if connection.has_delivered
                    || provider.clock().monotonic() >= connection.opened_at + BRIEF_STREAM =>
                {
                    self.failures = 0;
                    self.reopen_in(provider, Duration::ZERO);
                }
                None => self.reopen_after_failure(provider),
            }
        }
    }

    async fn open(&mut self, provider: &Arc<Provider>, target: &Target, cursor: Position) {
        let wait = self.reopen_at.saturating_sub(provider.clock().monotonic());
        if !wait.is_zero() {
            sleep(wait).await;
        }
        let Some(pages) = provider.follow(target, cursor) else { return std::future::pending().await };
        self.connection = Some(Connection { pages, opened_at: provider.clock().monotonic(), has_delivered: false });
    }

    fn reopen_after_failure(&mut self, provider: &Provider) {
        if self.connection.as_ref().is_some_and(|connection| connection.has_delivered) {
            self.failures = 0;
        }
        self.failures = self.failures.saturating_add(1);
        self.reached = None;
        self.reopen_in(provider, backoff(self.failures));
    }

    fn reopen_in(&mut self, provider: &Provider, wait: Duration) {
        self.connection = None;
        self.reopen_at = provider.clock().monotonic() + wait.max(provider.backoff_left());
    }
}
