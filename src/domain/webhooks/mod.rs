//! Events, the endpoints that they go to, and their deliveries.

pub(crate) mod delivery;
pub(super) mod endpoint;
pub mod event;
pub(super) mod event_filter;
pub(super) mod extra_headers;
pub mod fields;
pub(super) mod inert;
pub(crate) mod personal;
pub(super) mod profile_name;
pub(crate) mod quota;
pub(super) mod stored_event;
pub mod summary;
