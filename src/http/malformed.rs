//! Gives a request that is not valid HTTP an error in the API's shape.
//!
//! The usual cause is a header with a line break in it, and the caller is told so. hyper answers
//! such a request by itself, with a 4xx and no body, and has no hook for changing that. So
//! [`Socket`] watches what hyper writes, holds that answer back, and sends ours in its place.
//! Should hyper ever write it differently, the caller just gets the bare 4xx.

use std::{
    io::IoSlice,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::http::StatusCode;
use tokio::{
    io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf},
    time::timeout,
};

use super::{ApiError, write_deadline::TimedStream};

const ANSWER_TIME: Duration = Duration::from_secs(1);
const MAX_DISCARDED_BYTES: u64 = 1 << 20;

pub(super) struct Socket {
    stream: TimedStream,
    /// The status of hyper's own answer, once that has been held back.
    held_back: Option<StatusCode>,
}

impl Socket {
    pub fn new(stream: TimedStream) -> Self {
        Self { stream, held_back: None }
    }

    /// Call when hyper is done with the connection.
    pub async fn close(mut self) {
        if let Some(status) = self.held_back {
            timeout(ANSWER_TIME, self.answer(&error_for(status))).await.ok();
        }
    }

    async fn answer(&mut self, error: &ApiError) -> io::Result<()> {
        self.stream.write_all(error.to_raw_response().as_bytes()).await?;
        self.stream.shutdown().await?;

        // Closing with unread input would reset the connection and lose the answer.
        let mut unread = (&mut self.stream).take(MAX_DISCARDED_BYTES);
        io::copy(&mut unread, &mut io::sink()).await?;
        Ok(())
    }
}

fn error_for(status: StatusCode) -> ApiError {
    if status != StatusCode::BAD_REQUEST {
        return ApiError::plain(status);
    }
    let why = "the request is not valid HTTP; no header, X-Request-Id included, may hold a line break";
    ApiError::invalid("malformed_request", why)
}

/// The status, if `bytes` are a whole 4xx answer with no body. Each of the API's own errors has one.
fn bare_client_error(bytes: &[u8]) -> Option<StatusCode> {
    const NO_BODY: &[u8] = b"\r\ncontent-length: 0\r\n";

    let digits = bytes.strip_prefix(b"HTTP/1.1 ")?.get(..3)?;
    let status = StatusCode::from_bytes(digits).ok()?;
    if !status.is_client_error() || !bytes.ends_with(b"\r\n\r\n") {
        return None;
    }
    let has_no_body = bytes.windows(NO_BODY.len()).any(|part| part == NO_BODY);
    has_no_body.then_some(status)
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if let [bytes] = parts
            && let Some(status) = bare_client_error(bytes)
        {
            self.held_back = Some(status);
            return Poll::Ready(Ok(bytes.len()));
        }
        Pin::new(&mut self.stream).poll_write_vectored(context, parts)
    }

    /// Otherwise hyper would copy each body into a buffer, which a client that does not read then holds.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.held_back.is_some() {
            // Our own answer is still to be written.
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
