//! Accepts connections, within limits on their number and on how long they may dawdle.

use std::{io::Write, pin::pin, time::Duration};

use anyhow::Context;
use axum::{Router, http::StatusCode};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream, lookup_host},
    task::JoinSet,
    time::sleep,
};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::{ApiError, gate::Peer, write_deadline::TimedStream};
use crate::domain::webhooks::event::json;

/// The standard library's is 128, which a burst of callers overflows.
const BACKLOG: u32 = 1024;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);
const MAX_CONNECTIONS: usize = 4096;
/// For a request's head to arrive, which is also how long an idle connection is kept.
const HEAD_TIME: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// Left alone, the kernel would hold megabytes for each client that does not read.
const SEND_BUFFER_BYTES: u32 = 64 * 1024;

pub async fn bind(listen: &str) -> anyhow::Result<TcpListener> {
    let mut addresses = lookup_host(listen).await.context("write it like 127.0.0.1:3000")?;
    let address = addresses.next().context("the name has no address")?;

    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(cfg!(unix))?;
    socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
    socket.bind(address)?;
    Ok(socket.listen(BACKLOG)?)
}

/// Returns once told to stop, when the requests in progress have been answered.
pub async fn serve(listener: TcpListener, router: Router, stop: CancellationToken) {
    let mut connections = JoinSet::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        // Only open connections count towards the limit.
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok((stream, peer)) if connections.len() < MAX_CONNECTIONS => {
                connections.spawn(serve_connection(stream, Peer(peer.ip()), router.clone(), stop.clone()));
            }
            Ok((stream, _)) => turn_away(stream),
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }

    drop(listener);
    while connections.join_next().await.is_some() {}
}

/// Writes without waiting, so that a slow caller cannot hold up the loop that accepts.
fn turn_away(stream: TcpStream) {
    let refusal = ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "too_many_connections", "too many connections");
    let body = json(&refusal);
    let answer = format!(
        "HTTP/1.1 {status}\r\n\
         content-type: application/json\r\n\
         content-length: {length}\r\n\
         connection: close\r\n\
         \r\n\
         {body}",
        status = refusal.status,
        length = body.get().len(),
    );
    if let Ok(mut stream) = stream.into_std() {
        stream.write_all(answer.as_bytes()).ok();
    }
}

async fn serve_connection(stream: TcpStream, peer: Peer, router: Router, stop: CancellationToken) {
    stream.set_nodelay(true).ok();
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(peer);
        router.clone().oneshot(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(TimedStream::new(stream)), service));

    let ended = stop.run_until_cancelled(connection.as_mut()).await;
    if ended.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
