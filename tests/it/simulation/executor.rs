//! Runs futures with no runtime. Nothing in a simulation waits for anything but a timer.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Wake, Waker},
};

#[derive(Default)]
struct WasWoken(AtomicBool);

impl Wake for WasWoken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// `None` if it goes to sleep, which cancels it.
pub fn run_until_it_waits<T>(future: impl Future<Output = T>) -> Option<T> {
    let was_woken = Arc::new(WasWoken::default());
    let waker = Waker::from(was_woken.clone());
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        let has_only_yielded = was_woken.0.swap(false, Relaxed);
        if !has_only_yielded {
            return None;
        }
    }
}
