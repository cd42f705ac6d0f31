//! How long the server may take to answer.

use std::time::Duration;

use tokio::time::timeout;

use crate::store::{Error, Result};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The longest that one exchange with the server may take.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn within<T>(
    limit: Duration,
    exchange: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T> {
    match timeout(limit, exchange).await {
        Ok(answer) => Ok(answer?),
        Err(_) => Err(Error::Unavailable(format!("no answer in {} s", limit.as_secs()))),
    }
}
