//! The HTTP server. Its handlers parse a request, call the rules and render the answer.

pub mod api;
mod caller;
mod error;
mod gate;
mod limiter;
mod pages;
mod quotes;
mod server;
mod signing;
mod state;
mod visitors;
mod write_deadline;

use std::sync::Arc;

use axum::{Router, middleware};

pub use self::{
    error::ApiError,
    server::{bind, serve},
    state::{App, SandboxExtension},
};

type State = axum::extract::State<Arc<App>>;
type Result<T, E = ApiError> = std::result::Result<T, E>;

pub fn router(app: Arc<App>) -> Router {
    let sandbox = app.sandbox.as_ref().map(|sandbox| sandbox.routes.clone());
    api::routes()
        .merge(pages::routes())
        .merge(sandbox.unwrap_or_default())
        .layer(middleware::from_fn_with_state(app.clone(), gate::admit))
        .layer(middleware::from_fn(api::translate_errors))
        .with_state(app)
}
