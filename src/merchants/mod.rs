//! Merchants, their keys, their accounts and their endpoints.

mod directory;
mod endpoints;

pub use self::{
    directory::{Directory, MerchantChange, MerchantSpec, generate_key},
    endpoints::{EndpointChange, Endpoints},
};
