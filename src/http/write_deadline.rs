//! Drops a client that asks and does not read. hyper has a deadline for reading only.

use std::{
    io::IoSlice,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use tokio::{
    io::{self, AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Sleep, sleep},
};

/// A client has this long to take all that is waiting for it, or at least [`ENOUGH_BYTES`].
const WRITE_TIME: Duration = Duration::from_secs(30);
const ENOUGH_BYTES: usize = 64 * 1024;

pub(super) struct TimedStream {
    stream: TcpStream,
    stall: Option<Stall>,
}

/// Starts when a write has to wait.
struct Stall {
    deadline: Pin<Box<Sleep>>,
    written_since: usize,
}

impl TimedStream {
    pub fn new(stream: TcpStream) -> Self {
        Self { stream, stall: None }
    }

    fn note_written(&mut self, bytes: usize) {
        let Some(stall) = &mut self.stall else { return };
        stall.written_since += bytes;
        if stall.written_since >= ENOUGH_BYTES {
            self.stall = None;
        }
    }

    fn wait_or_give_up(&mut self, context: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let stall = self.stall.get_or_insert_with(|| Stall { deadline: Box::pin(sleep(WRITE_TIME)), written_since: 0 });
        std::task::ready!(stall.deadline.as_mut().poll(context));
        // A reset, so that the kernel too lets go of what was not read.
        self.stream.set_zero_linger()?;
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for TimedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for TimedStream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Poll::Ready(written) = Pin::new(&mut self.stream).poll_write_vectored(context, parts)? else {
            return self.wait_or_give_up(context);
        };
        self.note_written(written);
        Poll::Ready(Ok(written))
    }

    /// Otherwise hyper would copy each body into a buffer, which a client that does not read then holds.
    fn is_write_vectored(&self) -> bool {
        true
    }

    /// hyper flushes once it has written all that it had.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stall = None;
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
