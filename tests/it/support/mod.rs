//! What the tests share. The benchmark uses it too.

pub mod auditor;
pub mod clockwork;
pub mod lineup;
pub mod lying;
pub mod mailbox;
pub mod plugin;
pub mod postgres;
mod process;
pub mod proxy;
pub mod staging;
mod world;

pub use process::*;
pub use world::*;
