//! The OpenAPI description: what the handlers declare, and what all routes have in common.

use serde_json::{Value, json};
use utoipa::OpenApi;

use super::ApiError;
use crate::{
    delivery::profile::{coinland, comebackhere, envelope, standard, stellargate},
    domain::{DeliveryStatus, event::Flat},
};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "lumenhook",
        description = "Turns Stellar payments into signed webhooks. The `/payments` routes also answer without `/v1`."
    ),
    components(schemas(
        ApiError,
        DeliveryStatus,
        Flat,
        stellargate::Body,
        standard::Body,
        coinland::Body,
        comebackhere::Body,
        envelope::Body
    ))
)]
struct Common;

const WEBHOOKS: [(&str, &str, &str); 5] = [
    (
        "stellargate",
        "StellarGateWebhook",
        "X-StellarGate-Signature is the hex HMAC-SHA256 of `{X-StellarGate-Timestamp}.{body}`.",
    ),
    ("standard", "StandardWebhook", "Standard Webhooks 1.0: webhook-id, webhook-timestamp and webhook-signature."),
    ("coinland", "CoinlandWebhook", "x-pay-signature is `t={time},v1={hex HMAC-SHA256 of \"{time}.{body}\"}`."),
    ("comebackhere", "ComeBackHereWebhook", "X-COMEBACKHERE-Signature is the hex HMAC-SHA256 of the body."),
    ("envelope", "EnvelopeWebhook", "X-Webhook-Signature is the hex HMAC of the body, with the endpoint's algorithm."),
];

fn json_of(schema: &str) -> Value {
    json!({ "application/json": { "schema": { "$ref": format!("#/components/schemas/{schema}") } } })
}

pub fn document() -> String {
    let mut description = Common::openapi();
    description.merge(super::documented_routes().into_openapi());
    let mut document = json!(description);
    document["components"]["securitySchemes"] = json!({
        "apiKey": { "type": "http", "scheme": "bearer" },
        "adminSecret": { "type": "apiKey", "in": "header", "name": "X-Admin-Secret" },
    });
    for (path, methods) in document["paths"].as_object_mut().into_iter().flatten() {
        methods.as_object_mut().into_iter().flatten().for_each(|(_, operation)| complete(path, operation));
    }
    for (profile, schema, signature) in WEBHOOKS {
        document["webhooks"][profile]["post"] = json!({
            "summary": format!("A webhook in the {profile} profile"),
            "description": signature,
            "requestBody": { "required": true, "content": json_of(schema) },
            "responses": { "2XX": { "description": "Delivered. Anything else is a failed attempt." } },
        });
    }
    format!("{document:#}\n")
}

fn complete(path: &str, operation: &mut Value) {
    let (tag, scheme) = match path.split('/').collect::<Vec<_>>()[..] {
        [_, "v1", "merchants", ..] => ("merchants", Some("adminSecret")),
        [_, "v1", "customers", ..] => ("bindings", Some("apiKey")),
        [_, "v1", "actions"] => ("overview", Some("apiKey")),
        [_, "v1", resource, ..] => (resource, Some("apiKey")),
        [_, "api", ..] => ("coinland", Some("apiKey")),
        _ => ("operations", None),
    };
    operation["tags"] = json!([tag]);
    operation["security"] = scheme.into_iter().map(|scheme| json!({ scheme: [] })).collect();

    let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<_> = in_path
        .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }))
        .collect();
    parameters.extend(
        operation["parameters"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|parameter| parameter["in"] == "query")
            .cloned(),
    );
    let responses = &mut operation["responses"];
    for (status, response) in responses.as_object_mut().into_iter().flatten() {
        response["description"] = json!(if status == "201" { "Created." } else { "Done." });
    }
    if let Some(created) = responses.get("201") {
        responses["200"] = json!({ "description": "Made by an earlier request with this Idempotency-Key.", "content": created["content"] });
        let description = "A repeat gives the same object with 200, and another body gives 409.";
        parameters.push(json!({ "name": "Idempotency-Key", "in": "header", "description": description, "schema": { "type": "string", "maxLength": 255 } }));
    }
    responses["default"] = json!({ "description": "An error.", "content": json_of("Error") });
    operation["parameters"] = parameters.into();
}
