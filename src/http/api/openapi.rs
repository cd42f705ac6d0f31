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

struct Webhook {
    profile: &'static str,
    schema: &'static str,
    signature: &'static str,
}

const WEBHOOKS: [Webhook; 5] = [
    Webhook {
        profile: "stellargate",
        schema: "StellarGateWebhook",
        signature: "X-StellarGate-Signature is the hex HMAC-SHA256 of `{X-StellarGate-Timestamp}.{body}`.",
    },
    Webhook {
        profile: "standard",
        schema: "StandardWebhook",
        signature: "Standard Webhooks 1.0: webhook-id, webhook-timestamp and webhook-signature.",
    },
    Webhook {
        profile: "coinland",
        schema: "CoinlandWebhook",
        signature: "x-pay-signature is `t={time},v1={hex HMAC-SHA256 of \"{time}.{body}\"}`.",
    },
    Webhook {
        profile: "comebackhere",
        schema: "ComeBackHereWebhook",
        signature: "X-COMEBACKHERE-Signature is the hex HMAC-SHA256 of the body.",
    },
    Webhook {
        profile: "envelope",
        schema: "EnvelopeWebhook",
        signature: "X-Webhook-Signature is the hex HMAC of the body, with the endpoint's algorithm.",
    },
];

fn json_of(schema: &str) -> Value {
    json!({ "application/json": { "schema": { "$ref": format!("#/components/schemas/{schema}") } } })
}

pub fn document() -> String {
    document_with(utoipa::openapi::OpenApi::default())
}

/// With routes that are not the API's own.
pub(crate) fn document_with(more: utoipa::openapi::OpenApi) -> String {
    let mut description = Common::openapi();
    description.merge(more);
    description.merge(super::documented_routes().into_openapi());
    let mut document = json!(description);

    document["components"]["securitySchemes"] = json!({
        "apiKey": { "type": "http", "scheme": "bearer" },
        "adminSecret": { "type": "apiKey", "in": "header", "name": "X-Admin-Secret" },
    });
    if let Some(paths) = document["paths"].as_object_mut() {
        for (path, methods) in paths {
            for operation in members(methods) {
                complete(path, operation);
            }
        }
    }
    for Webhook { profile, schema, signature } in WEBHOOKS {
        document["webhooks"][profile]["post"] = json!({
            "summary": format!("A webhook in the {profile} profile"),
            "description": signature,
            "requestBody": { "required": true, "content": json_of(schema) },
            "responses": { "2XX": { "description": "Delivered. Anything else is a failed attempt." } },
        });
    }
    format!("{document:#}\n")
}

/// The values of a JSON object.
fn members(object: &mut Value) -> Vec<&mut Value> {
    match object {
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// Adds what follows from an operation's path and statuses, so that no handler has to declare it.
fn complete(path: &str, operation: &mut Value) {
    let segments: Vec<_> = path.split('/').skip(1).collect();
    operation["tags"] = json!([tag(&segments)]);
    operation["security"] = security(&segments);

    let mut parameters = path_parameters(&segments);
    if let Some(declared) = operation["parameters"].as_array() {
        let in_query = declared.iter().filter(|parameter| parameter["in"] == "query");
        parameters.extend(in_query.cloned());
    }
    let is_creation = operation["responses"].get("201").is_some();
    if is_creation {
        parameters.push(json!({
            "name": "Idempotency-Key",
            "in": "header",
            "description": "A repeat gives the same object with 200, and another body gives 409.",
            "schema": { "type": "string", "maxLength": 255 },
        }));
    }
    operation["parameters"] = parameters.into();

    complete_responses(&mut operation["responses"]);
}

fn tag<'a>(segments: &[&'a str]) -> &'a str {
    match segments {
        ["v1", "customers", ..] => "bindings",
        ["v1", "actions" | "search"] => "overview",
        ["v1", "adjustments" | "discrepancies", ..] => "statement",
        ["v1", resource, ..] => resource,
        ["api", ..] => "coinland",
        ["sandbox", ..] => "sandbox",
        _ => "operations",
    }
}

fn security(segments: &[&str]) -> Value {
    match segments {
        ["v1", "merchants", ..] => json!([{ "adminSecret": [] }]),
        ["v1" | "api", ..] => json!([{ "apiKey": [] }]),
        _ => json!([]),
    }
}

fn path_parameters(segments: &[&str]) -> Vec<Value> {
    let names = segments.iter().filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    names.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } })).collect()
}

fn complete_responses(responses: &mut Value) {
    for response in members(responses) {
        response["description"] = json!("Done.");
    }
    if let Some(created) = responses.get_mut("201") {
        created["description"] = json!("Created.");
        responses["200"] = json!({
            "description": "Made by an earlier request with this Idempotency-Key.",
            "content": created["content"],
        });
    }
    responses["default"] = json!({ "description": "An error.", "content": json_of("Error") });
}
