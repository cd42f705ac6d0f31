//! Merchants, their keys, their accounts and their endpoints.

mod directory;
mod endpoints;
mod handover;
mod keys;
mod spec;

pub use self::{
    directory::Directory,
    endpoints::{EndpointChange, Endpoints},
    spec::{MerchantChange, MerchantSpec, StorefrontChange, generate_key},
};
