//! An endpoint's signing secret: reading it, and replacing it.

use std::time::Duration;

use axum::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Managed, Result, body::Body, endpoints::endpoints};
use crate::{
    delivery::profile,
    domain::{Endpoint, EndpointId, Note, Time},
};

#[derive(Serialize, ToSchema)]
pub(super) struct EndpointSecret {
    secret: String,
    /// Until when the secret before it still signs.
    previous_secret_expires_at: Option<Time>,
    /// When this secret starts to sign, if the profile has room for only one signature. Null if it already does.
    signs_from: Option<Time>,
}

fn secret_of(endpoint: &Endpoint, now: Time) -> Json<EndpointSecret> {
    let previous_still_signs = endpoint.overlapping_secret(now).is_some();
    let previous_secret_expires_at = previous_still_signs.then_some(endpoint.overlap_until);
    let signs_with_one = profile::signs_with_one_secret(endpoint.profile);
    let signs_from = if signs_with_one { previous_secret_expires_at } else { None };
    Json(EndpointSecret { secret: endpoint.secret.expose().to_owned(), previous_secret_expires_at, signs_from })
}

/// Read an endpoint's secret
#[utoipa::path(get, path = "/endpoints/{id}/secret", responses((status = 200, body = EndpointSecret)))]
pub async fn get_secret(subject: Managed<EndpointId>) -> Result<Json<EndpointSecret>> {
    let endpoint = subject.act("endpoint.read_secret", None, |_, tx, id| endpoints(tx).reveal_secret(id)).await?;
    Ok(secret_of(&endpoint, subject.app.now()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RotateRequest {
    /// How long the old secret still signs. The default is a day for `standard` and `coinland`, and 0 for the others.
    overlap_secs: Option<u64>,
    note: Option<Note>,
}

/// Replace an endpoint's secret
#[utoipa::path(
    post,
    path = "/endpoints/{id}/rotate-secret",
    request_body = Option<RotateRequest>,
    responses((status = 200, body = EndpointSecret))
)]
pub async fn rotate_secret(subject: Managed<EndpointId>, body: Body<RotateRequest>) -> Result<Json<EndpointSecret>> {
    let overlap = body.fields.overlap_secs.map(Duration::from_secs);
    let rotating = subject.act("endpoint.rotate_secret", body.fields.note, move |_, tx, id| {
        let endpoint = endpoints(tx).rotate_secret(id, overlap)?;
        Ok(secret_of(&endpoint, tx.context.now))
    });
    rotating.await
}
