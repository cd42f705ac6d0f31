//! Why a job on the books, the merchants or the queue did not happen.

use crate::{domain::Refusal, store};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Either way, the job was rolled back.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(store::Error),
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        match error {
            store::Error::NotFound(thing) => Self::Refused(Refusal::not_found(thing)),
            other => Self::Store(other),
        }
    }
}

impl store::JobError for Error {
    fn is_from_database(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_from_database())
    }
}
