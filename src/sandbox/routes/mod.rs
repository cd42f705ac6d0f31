//! The routes behind the sandbox's buttons and commands. `serve` does not have them.
//!
//! Each answers once the service has seen what it did, so that a test need not poll. While Horizon is down it
//! answers at once.

mod money;
mod network;
mod wallet;

use std::{str::FromStr, sync::Arc, time::Duration};

use axum::{
    Extension, Json,
    extract::FromRequestParts,
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;

pub use self::{money::Way, network::Horizon};
use crate::{
    http::{ApiError, App, SandboxExtension, api::openapi},
    sandbox::Node,
    store::{self, Db},
};

const LONGEST_WAIT: Duration = Duration::from_secs(15);
const LOOK_EVERY: Duration = Duration::from_millis(10);

type Result<T, E = ApiError> = std::result::Result<T, E>;
type Routes = OpenApiRouter<Arc<App>>;

pub fn extension(node: Arc<Node>) -> SandboxExtension {
    let (routes, description) = money::routes().merge(network::routes()).merge(wallet::routes()).split_for_parts();
    let stage = Arc::new(Stage { node: node.clone(), turn: Mutex::default() });
    SandboxExtension {
        routes: routes.layer(Extension(stage)),
        openapi: openapi::document_with(description),
        is_horizon_down: Box::new(move || node.quirks().down.is_some()),
    }
}

struct Stage {
    node: Arc<Node>,
    /// Held from reading what is due until its payment is stored, so that two requests never pay the same debt.
    turn: Mutex<()>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = SandboxAnswer)]
struct Done {
    /// What has happened, for people.
    done: String,
    /// Of the transaction, if one was sent.
    tx_hash: Option<String>,
}

/// What each of the handlers works with.
struct Sandbox {
    app: Arc<App>,
    stage: Arc<Stage>,
    is_for_browser: bool,
}

impl FromRequestParts<Arc<App>> for Sandbox {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, StatusCode> {
        let stage = parts.extensions.remove().ok_or(StatusCode::NOT_FOUND)?;
        let accept = parts.headers.get(header::ACCEPT);
        let is_for_browser = accept.is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"));
        Ok(Self { app: app.clone(), stage, is_for_browser })
    }
}

impl Sandbox {
    /// A browser that posts a form stays on its page, which updates by itself.
    fn done(&self, done: String, tx_hash: Option<String>) -> Response {
        if self.is_for_browser {
            return StatusCode::NO_CONTENT.into_response();
        }
        Json(Done { done, tx_hash }).into_response()
    }

    /// Gives up without an error, since what was done on the chain stands.
    async fn wait_until(&self, is_so: impl Fn(&mut Db) -> store::Result<bool> + Clone + Send + 'static) -> Result<()> {
        let deadline = Instant::now() + LONGEST_WAIT;
        while self.stage.node.quirks().down.is_none() && Instant::now() < deadline {
            if self.app.bookkeeper.store.read(is_so.clone()).await? {
                break;
            }
            sleep(LOOK_EVERY).await;
        }
        Ok(())
    }

    /// Until every payment whose deadline has passed is closed. The watcher needs a few seconds to prove that.
    async fn wait_for_expiries(&self) -> Result<()> {
        let now = self.app.bookkeeper.clock.now();
        let none_is_overdue = move |db: &mut Db| {
            for account in db.accounts()? {
                if !db.overdue_intents(&account.id, now, 1)?.is_empty() {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        self.wait_until(none_is_overdue).await
    }
}

/// A name in a path. The error lists the names that there are.
fn named<T: FromStr<Err = String>>(text: &str) -> Result<T> {
    text.parse().map_err(|why| ApiError::invalid("invalid_field", why))
}
