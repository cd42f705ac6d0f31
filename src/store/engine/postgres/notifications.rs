//! Signals between replicas, carried by `NOTIFY` and `LISTEN`.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::{sync::broadcast, time::sleep};
use tokio_postgres::{AsyncMessage, Client};

use super::{
    PostgresUrl,
    timeouts::{TIMEOUT, within},
};
use crate::store::{Result, Signal};

pub(super) const CHANNEL: &str = "lumenhook";
const CHECKPOINTS_CHANGED: &str = "checkpoints";
const RECONNECT: Duration = Duration::from_millis(500);

pub(super) fn payload_of(signal: &Signal) -> String {
    match signal {
        Signal::Due(destination) => destination.to_string(),
        Signal::Checkpoints => CHECKPOINTS_CHANGED.into(),
        Signal::Anything => String::new(),
    }
}

fn signal_of(payload: &str) -> Signal {
    match payload.parse() {
        Ok(destination) => Signal::Due(destination),
        Err(_) if payload == CHECKPOINTS_CHANGED => Signal::Checkpoints,
        Err(_) => Signal::Anything,
    }
}

/// Never returns. Whenever it connects it signals that anything may have been missed.
pub(in crate::store) async fn listen(url: &PostgresUrl, listeners: &broadcast::Sender<Signal>) {
    loop {
        if let Err(error) = relay_notifications(url, listeners).await {
            tracing::debug!(%error, "not listening to other replicas");
        }
        sleep(RECONNECT).await;
    }
}

async fn relay_notifications(url: &PostgresUrl, listeners: &broadcast::Sender<Signal>) -> Result<()> {
    let (client, mut connection) = url.hosts.connect().await?;

    // Polling the connection for messages also carries the client's statements, so both run together.
    let relay = async {
        let mut messages = stream::poll_fn(|context| connection.poll_message(context));
        while let Some(message) = messages.next().await {
            if let AsyncMessage::Notification(notification) = message? {
                listeners.send(signal_of(notification.payload())).ok();
            }
        }
        Ok(())
    };
    tokio::select! {
        ended = relay => ended,
        ended = subscribe_and_ping(&client, listeners) => ended,
    }
}

/// Returns only with an error. Without the pings, a dead connection would look like a quiet one.
async fn subscribe_and_ping(client: &Client, listeners: &broadcast::Sender<Signal>) -> Result<()> {
    within(TIMEOUT, client.batch_execute(&format!("LISTEN {CHANNEL}"))).await?;
    listeners.send(Signal::Anything).ok();
    loop {
        sleep(TIMEOUT).await;
        within(TIMEOUT, client.batch_execute("SELECT 1")).await?;
    }
}
