//! A simulated Stellar network, for `demo`, `sandbox`, the tests and the benchmark.
//!
//! A [`Chain`] holds ledgers. A [`Node`] shows one as Horizon and as RPC, over loopback or as a
//! [`crate::source::Transport`], and can be given the [`Quirks`] of real servers.

mod applied;
mod balances;
mod chain;
mod envelope;
mod horizon;
mod node;
mod quirks;
mod receiver;
pub(crate) mod routes;
mod rpc;
mod script;
mod submission;

pub use balances::{FEE, OPENING_BALANCE};
pub use chain::Chain;
pub use node::Node;
pub use quirks::{Quirks, Streams};
pub use receiver::{Answer, Received, Receiver};
pub use script::{Emit, Op, Pay, Tx, account, contract, exchange, nearly_empty, only_lumens, unfunded};
pub use submission::with_signature;

use std::io;

use axum::Router;
use tokio_util::task::AbortOnDropHandle;

use crate::{http, lock};

/// A server on a loopback port of the system's choosing. Dropping it stops it, connections and all.
pub struct Listening {
    pub url: String,
    _task: AbortOnDropHandle<()>,
}

impl Listening {
    pub async fn start(router: Router) -> io::Result<Self> {
        let listener = http::bind("127.0.0.1:0").await.map_err(io::Error::other)?;
        let url = format!("http://{}", listener.local_addr()?);
        let task = tokio::spawn(http::serve(listener, router, Default::default()));
        Ok(Self { url, _task: AbortOnDropHandle::new(task) })
    }
}
