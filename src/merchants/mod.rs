//! Merchants, their keys, their accounts and their endpoints.

mod authentication;
mod directory;
mod endpoints;
mod keys;

pub(crate) use self::{authentication::authenticate, keys::KeyTerms};
pub use self::{
    directory::{Directory, MerchantChange, MerchantSpec},
    endpoints::{EndpointChange, Endpoints},
    keys::generate_key,
};
