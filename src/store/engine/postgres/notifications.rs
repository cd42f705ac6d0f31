//! Signals between replicas, carried by `NOTIFY` and `LISTEN`.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::broadcast;
use tokio_postgres::AsyncMessage;

use super::{CONNECT_TIMEOUT, PostgresUrl, TIMEOUT, within};
use crate::store::{Result, Signal};

pub(super) const CHANNEL: &str = "lumenhook";

/// Never returns. Whenever it connects it signals that anything may have been missed.
pub(in crate::store) async fn listen(url: &PostgresUrl, listeners: &broadcast::Sender<Signal>) {
    loop {
        if let Err(error) = relay_notifications(url, listeners).await {
            tracing::debug!(%error, "not listening to other replicas");
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

async fn relay_notifications(url: &PostgresUrl, listeners: &broadcast::Sender<Signal>) -> Result<()> {
    let (client, mut connection) = within(CONNECT_TIMEOUT, url.config.connect(url.tls.clone())).await?;
    let relay = async {
        let mut messages = stream::poll_fn(|context| connection.poll_message(context));
        while let Some(message) = messages.next().await {
            if let AsyncMessage::Notification(note) = message? {
                let fallback = if note.payload() == "readers" { Signal::Readers } else { Signal::Anything };
                listeners.send(note.payload().parse().map_or(fallback, Signal::Lane)).ok();
            }
        }
        Ok(())
    };
    let keep_alive = async {
        within(TIMEOUT, client.batch_execute(&format!("LISTEN {CHANNEL}"))).await?;
        listeners.send(Signal::Anything).ok();
        loop {
            tokio::time::sleep(TIMEOUT).await;
            within(TIMEOUT, client.batch_execute("SELECT 1")).await?;
        }
    };
    tokio::select! {
        ended = relay => ended,
        ended = keep_alive => ended,
    }
}
