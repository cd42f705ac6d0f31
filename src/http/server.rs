//! Accepts connections, within limits on their number and on how long they may dawdle.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use anyhow::Context as _;
use axum::{Router, http::StatusCode};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::{ApiError, gate::Peer};

const MAX_CONNECTIONS: usize = 4096;
/// For a request's head to arrive, which is also how long an idle connection is kept.
const HEAD_TIME: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: usize = 64 * 1024;

/// With a longer backlog than the standard library's 128, which a burst of callers overflows.
pub async fn bind(listen: &str) -> anyhow::Result<TcpListener> {
    let address = tokio::net::lookup_host(listen)
        .await
        .context("write it like 127.0.0.1:3000")?
        .next()
        .context("the name has no address")?;
    let socket = if address.is_ipv4() { tokio::net::TcpSocket::new_v4() } else { tokio::net::TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    Ok(socket.listen(1024)?)
}

/// Returns once told to stop, when the requests in progress have been answered.
pub async fn serve(listener: TcpListener, router: Router, stop: CancellationToken) {
    let mut connections = JoinSet::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok((stream, peer)) if connections.len() < MAX_CONNECTIONS => {
                drop(connections.spawn(converse(stream, Peer(peer.ip()), router.clone(), stop.clone())))
            }
            Ok((stream, _)) => {
                let refusal =
                    ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "too_many_connections", "too many connections");
                stream
                    .into_std()
                    .and_then(|mut stream| io::Write::write(&mut stream, raw_response(&refusal).as_bytes()))
                    .ok();
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

async fn converse(mut stream: TcpStream, peer: Peer, router: Router, stop: CancellationToken) {
    stream.set_nodelay(true).ok();
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(peer);
        router.clone().oneshot(request)
    });
    let mut refused = None;
    {
        let socket = TokioIo::new(Socket { stream: &mut stream, refused: &mut refused });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
        let mut connection = std::pin::pin!(builder.serve_connection(socket, service));
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            connection.await.ok();
        }
    }
    if let Some(status) = refused {
        let error = match status {
            StatusCode::BAD_REQUEST => ApiError::invalid(
                "malformed_request",
                "the request is not valid HTTP; no header, X-Request-Id included, may hold a line break",
            ),
            _ => ApiError::plain(status),
        };
        let farewell = async {
            stream.write_all(raw_response(&error).as_bytes()).await?;
            stream.shutdown().await?;
            // Closing with unread input would reset the connection and lose the answer.
            tokio::io::copy(&mut (&mut stream).take(1 << 20), &mut tokio::io::sink()).await
        };
        tokio::time::timeout(Duration::from_secs(1), farewell).await.ok();
    }
}

fn raw_response(error: &ApiError) -> String {
    let body = crate::domain::event::json(error);
    let length = body.get().len();
    format!(
        "HTTP/1.1 {}\r\ncontent-type: application/json\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}",
        error.status
    )
}

/// hyper answers a request that it cannot parse by itself, with a 4xx and no body, and has no
/// hook for changing that. This holds such an answer back, so that ours can take its place.
struct Socket<'a> {
    stream: &'a mut TcpStream,
    refused: &'a mut Option<StatusCode>,
}

impl AsyncRead for Socket<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket<'_> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        const EMPTY: &[u8] = b"\r\ncontent-length: 0\r\n";
        if bytes.starts_with(b"HTTP/1.1 4")
            && bytes.ends_with(b"\r\n\r\n")
            && bytes.windows(EMPTY.len()).any(|part| part == EMPTY)
        {
            *self.refused = bytes.get(9..12).and_then(|status| StatusCode::from_bytes(status).ok());
            return Poll::Ready(Ok(bytes.len()));
        }
        Pin::new(&mut *self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.refused.is_some() { Poll::Ready(Ok(())) } else { Pin::new(&mut *self.stream).poll_shutdown(context) }
    }
}
