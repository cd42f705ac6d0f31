//! `dry_run`, `effects` and `expect`: trying an action first, and doing it only if the outcome is still the same.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequestParts, Request},
    http::{Uri, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use url::form_urlencoded;
use utoipa::IntoParams;

use super::{ApiError, App, Result, effects::EffectsView, query::Query};
use crate::{
    books::MerchantTx,
    domain::{MerchantId, Refusal},
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Trial {
    /// Answer as it would, and store and send nothing.
    #[param(value_type = Option<bool>)]
    dry_run: Option<Switch>,
    /// Add `effects` to the answer, which has the schema `Effects`.
    #[param(value_type = Option<bool>)]
    effects: Option<Switch>,
    /// The `digest` of a dry run's `effects`. If they would now be others, the answer is 409 `changed`.
    expect: Option<String>,
}

/// For a change in bulk, which has no effects to show.
#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct DryRun {
    /// Answer as it would, and change nothing.
    #[param(value_type = Option<bool>)]
    dry_run: Option<Switch>,
}

named_enum! {
    Switch, "value" {
        On = "true",
        Off = "false",
    }
}

#[derive(Serialize)]
pub(super) struct Answer<T> {
    #[serde(flatten)]
    pub object: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effects: Option<EffectsView>,
}

pub(super) type Answered<T> = Json<Answer<T>>;

impl<S: Sync> FromRequestParts<S> for Trial {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Query(trial) = Query::<Self>::from_request_parts(parts, state).await?;
        require_stated(&parts.uri, trial.dry_run)?;
        Ok(trial)
    }
}

impl<S: Sync> FromRequestParts<S> for DryRun {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Query(asked) = Query::<Self>::from_request_parts(parts, state).await?;
        require_stated(&parts.uri, asked.dry_run)?;
        Ok(asked)
    }
}

impl DryRun {
    pub fn is_asked_for(&self) -> bool {
        self.dry_run == Some(Switch::On)
    }
}

impl Trial {
    pub async fn run<T: Send + 'static>(
        self,
        app: &Arc<App>,
        merchant: &MerchantId,
        action: impl FnOnce(&App, &mut MerchantTx) -> crate::Result<T> + Send + 'static,
    ) -> Result<Answer<T>> {
        let Self { dry_run, effects: wants_effects, expect } = self;
        let shared = app.clone();
        let job = move |tx: &mut MerchantTx| {
            let (object, effects) = tx.with_effects(|tx| action(&shared, tx))?;
            let effects = EffectsView::load(&shared, tx.db, effects)?;
            if !effects.is_empty() && expect.is_some_and(|digest| digest.trim() != effects.digest) {
                return Err(Refusal::changed("the outcome is no longer the one that the dry run gave").into());
            }
            Ok(Answer { object, effects: (wants_effects == Some(Switch::On)).then_some(effects) })
        };
        match dry_run {
            Some(Switch::On) => Ok(app.bookkeeper.rehearse(merchant, job).await?),
            Some(Switch::Off) | None => Ok(app.bookkeeper.transact(merchant, job).await?),
        }
    }
}

fn mentions_dry_run(uri: &Uri) -> bool {
    let query = uri.query().unwrap_or_default();
    form_urlencoded::parse(query.as_bytes()).any(|(name, _)| name.eq_ignore_ascii_case("dry_run"))
}

/// Elsewhere a blank parameter counts as absent, but here that would do the real thing.
fn require_stated(uri: &Uri, dry_run: Option<Switch>) -> Result<()> {
    if dry_run.is_none() && mentions_dry_run(uri) {
        return Err(ApiError::invalid("invalid_query", "dry_run must be true or false"));
    }
    Ok(())
}

/// For the routes that have none, and would otherwise do the real thing.
pub(super) async fn refuse_dry_run(request: Request, next: Next) -> Response {
    if mentions_dry_run(request.uri()) {
        return ApiError::invalid("invalid_query", "this route has no dry_run, and nothing was done").into_response();
    }
    next.run(request).await
}
