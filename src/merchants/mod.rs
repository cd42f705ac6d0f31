//! Merchants, their keys, their accounts and their endpoints.

mod directory;
mod endpoints;
mod handover;
mod keys;
mod storefront;

pub use self::{
    directory::{Directory, MerchantChange, MerchantSpec},
    endpoints::{EndpointChange, Endpoints},
    keys::generate_key,
};
pub(crate) use self::{keys::KeyTerms, storefront::StorefrontChange};
