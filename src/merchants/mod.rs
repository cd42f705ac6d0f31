//! Merchants, their keys, their accounts and their endpoints.

mod authentication;
mod directory;
mod endpoints;
mod handover;
mod keys;
mod storefront;

pub(crate) use self::{authentication::authenticate, keys::KeyTerms, storefront::StorefrontChange};
pub use self::{
    directory::{Directory, MerchantChange, MerchantSpec},
    endpoints::{EndpointChange, Endpoints},
    keys::generate_key,
};
