//! What several providers' words come to, and what is kept while they are not enough.

pub(crate) mod doubt;
pub(crate) mod verdict;
