//! The OpenAPI description: what the handlers declare, and what all routes have in common.

mod errors;
mod events;
mod examples;

use serde_json::{Value, json};
use utoipa::OpenApi;

use self::{errors::Codes, examples::Examples};
use super::{ApiError, effects::EffectsView};
use crate::{
    delivery::profile::{btcpay, coinland, comebackhere, envelope, standard, stellargate},
    domain::{DeliveryStatus, webhooks::event::Flat},
    http::caller::MERCHANT_HEADER,
};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "lumenhook",
        description = "Turns Stellar payments into signed webhooks. lumenhook holds no secret key, so a refund or a \
            payout moves no money until you send it from your own wallet. The `/payments` routes also answer \
            without `/v1`."
    ),
    components(schemas(
        ApiError,
        DeliveryStatus,
        EffectsView,
        Flat,
        stellargate::Body,
        standard::Body,
        coinland::Body,
        comebackhere::Body,
        envelope::Body,
        btcpay::Body
    ))
)]
struct Common;

struct Webhook {
    profile: &'static str,
    schema: &'static str,
    signature: &'static str,
}

const WEBHOOKS: [Webhook; 6] = [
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
    Webhook {
        profile: "btcpay",
        schema: "BtcPayWebhook",
        signature: "BTCPay-Sig is `sha256=` and the hex HMAC-SHA256 of the body.",
    },
];

fn reference(schema: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{schema}") })
}

fn json_of(schema: &str) -> Value {
    json!({ "application/json": { "schema": reference(schema) } })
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
    require_nullable_fields(&mut document["components"]["schemas"]);
    events::split_by_name(&mut document["components"]["schemas"]);
    open_free_objects(&mut document);

    let codes = Codes::load();
    let examples = Examples::load();
    document["x-error-codes"] = codes.all();
    if let Some(paths) = document["paths"].as_object_mut() {
        for (path, methods) in paths {
            for operation in members(methods) {
                complete(path, operation, &codes);
                examples.add_to(operation);
            }
        }
    }
    for Webhook { profile, schema, signature } in WEBHOOKS {
        document["webhooks"][profile]["post"] = json!({
            "operationId": format!("{profile}_webhook"),
            "summary": format!("A webhook in the {profile} profile"),
            "description": signature,
            "requestBody": { "required": true, "content": json_of(schema) },
            "responses": { "2XX": { "description": "Delivered. Anything else is a failed attempt." } },
        });
        examples.add_to(&mut document["webhooks"][profile]["post"]);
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
fn complete(path: &str, operation: &mut Value, codes: &Codes) {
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
    let takes_key = operation["security"][0].get("apiKey").is_some();
    if takes_key && !matches!(segments[..], ["v1", "platform", ..]) {
        parameters.push(json!({
            "name": MERCHANT_HEADER,
            "in": "header",
            "description": "With a platform's key, the merchant to act as.",
            "schema": { "type": "string" },
        }));
    }
    operation["parameters"] = parameters.into();

    complete_responses(&mut operation["responses"]);
    codes.add_to(operation, &segments);

    // A body that may be left out is not one that is null, and generators stumble over the difference.
    if let Some(schema) = operation.pointer_mut("/requestBody/content/application~1json/schema")
        && let Some(choices) = schema["oneOf"].as_array()
        && let Some(body) = choices.iter().find(|choice| choice.get("$ref").is_some())
    {
        *schema = body.clone();
    }
}

/// An answer always has a field that can be null, though utoipa calls every `Option` optional. A field that is left
/// out when empty says `nullable = false`.
fn require_nullable_fields(schemas: &mut Value) {
    let Some(schemas) = schemas.as_object_mut() else { return };
    for (name, schema) in schemas {
        let is_request = schema["additionalProperties"] == false;
        // An event is kept as it was raised, and so may lack a field.
        let is_event = name.ends_with("Fields") || name.ends_with("Webhook");
        if is_request || is_event {
            continue;
        }
        let Some(fields) = schema["properties"].as_object() else { continue };
        let mut required = schema["required"].as_array().cloned().unwrap_or_default();
        for (name, field) in fields {
            let is_nullable = field["type"][1] == "null" || field["oneOf"][1]["type"] == "null";
            if is_nullable {
                required.push(json!(name));
            }
        }
        schema["required"] = required.into();
    }
}

/// Generators take an object with no fields listed for one that can have none.
fn open_free_objects(value: &mut Value) {
    match value {
        Value::Array(items) => {
            for item in items {
                open_free_objects(item);
            }
        }
        Value::Object(schema) => {
            let is_object = schema.get("type").is_some_and(|kind| kind == "object" || kind[0] == "object");
            if is_object && !schema.contains_key("properties") {
                schema.entry("additionalProperties").or_insert(true.into());
            }
            for member in schema.values_mut() {
                open_free_objects(member);
            }
        }
        _ => {}
    }
}

fn tag<'a>(segments: &[&'a str]) -> &'a str {
    match segments {
        ["v1", "customers", ..] => "bindings",
        ["v1", "actions" | "alerts" | "search"] => "overview",
        ["v1", "keys", ..] => "platform",
        ["v1", "disputes"] => "transfers",
        ["v1", "adjustments" | "discrepancies", ..] => "statement",
        ["v1", resource, ..] => resource,
        ["api", ..] => "coinland",
        ["pay" | "deposit", ..] => "wallets",
        ["sandbox", ..] => "sandbox",
        _ => "operations",
    }
}

fn security(segments: &[&str]) -> Value {
    match segments {
        ["v1", "merchants" | "keys", ..] => json!([{ "adminSecret": [] }]),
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
