//! Merchants, their keys and their brands.

pub(crate) mod brand;
pub(super) mod key;
pub(super) mod merchant;
pub(crate) mod role;
