//! Merchants, their keys, their accounts and their endpoints.

mod authentication;
mod directory;
mod endpoints;

pub(crate) use self::authentication::authenticate;
pub use self::{
    directory::{Directory, MerchantChange, MerchantSpec, generate_key},
    endpoints::{EndpointChange, Endpoints},
};
