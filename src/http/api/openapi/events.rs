//! Describes events as unions by name, so that a generated client knows each one's fields from its name.

use serde_json::{Map, Value, json};

use super::reference;
use crate::domain::webhooks::event::EventType;

/// Events that have the same fields.
struct Family {
    name: &'static str,
    /// Where its fields are among the schemas.
    fields: &'static str,
    about: &'static str,
}

fn family_of(event: EventType) -> Family {
    use EventType::*;
    let (name, fields, about) = match event {
        PaymentCompleted | PaymentOverpaid | PaymentUnderpaid | PaymentExpired | PaymentCancelled => {
            ("Payment", "/PaymentFields", "A payment has reached a state. Ship on `completed` or `overpaid`.")
        }
        TransferUnmatched => {
            ("Unmatched", "/UnmatchedFields", "Money has arrived that no payment or address could take.")
        }
        TransferSent => ("Sent", "/SentFields", "Money has left your account with no payout."),
        DepositReceived => ("Deposit", "/DepositFields", "Money has arrived at a deposit address."),
        PayoutClaimed | PayoutCompleted | PayoutMismatched => (
            "Payout",
            "/PayoutFields",
            "A refund or a payout has been claimed, and can be sent; or it has left your account, in full or not.",
        ),
        BindingCompleted | BindingReview | BindingRevoked => {
            ("Binding", "/BindingFields", "The account that a customer pays from was noted, questioned or forgotten.")
        }
        InvoicePaid => {
            ("InvoicePaid", "/ContractFields/oneOf/0", "Your invoice contract says so. Amounts are in stroops.")
        }
        SettlementProposed => ("SettlementProposed", "/ContractFields/oneOf/1", "From your treasury contract."),
        SettlementApproved => ("SettlementApproved", "/ContractFields/oneOf/2", "From your treasury contract."),
        SettlementExecuted => ("SettlementExecuted", "/ContractFields/oneOf/3", "From your treasury contract."),
        ContractUnreadable => {
            ("ContractUnreadable", "/ContractFields/oneOf/4", "A contract's event could not be decoded.")
        }
        AlertRaised | AlertCleared => {
            ("Alert", "/AlertFields", "Something has needed a person for a while, or is over.")
        }
        Summary => ("Summary", "/SummaryFields", "A person had too many messages, so these events were summed up."),
        Ping => ("Ping", "/PingFields", "You have asked for a test of the endpoint."),
    };
    Family { name, fields, about }
}

/// One way in which events are wrapped.
struct Shape {
    /// The union's name, which also ends each member's.
    name: &'static str,
    /// The field that holds the event's name.
    tag: &'static str,
    /// Whether an event's fields stand beside its name, and not under `data`.
    is_flat: bool,
}

const SHAPES: [Shape; 3] = [
    Shape { name: "Event", tag: "type", is_flat: false },
    Shape { name: "StellarGateWebhook", tag: "event", is_flat: true },
    Shape { name: "StandardWebhook", tag: "type", is_flat: false },
];

pub(super) fn split_by_name(schemas: &mut Value) {
    let mut families: Vec<(Family, Vec<&str>)> = Vec::new();
    for event in EventType::ALL {
        let family = family_of(*event);
        match families.iter_mut().find(|(known, _)| known.name == family.name) {
            Some((_, names)) => names.push(event.as_str()),
            None => families.push((family, vec![event.as_str()])),
        }
    }

    let mut any_data = Vec::new();
    for (family, _) in &families {
        let fields = schemas.pointer(family.fields).cloned().unwrap_or_default();
        let name = format!("{}Data", family.name);
        schemas[&name] = with_ids(fields);
        any_data.push(reference(&name));
    }
    any_data.push(any_object());
    schemas["EventData"] = json!({ "anyOf": any_data });
    for shape in SHAPES {
        add_union(schemas, &shape, &families);
    }

    if let Some(schemas) = schemas.as_object_mut() {
        schemas.retain(|name, _| !name.ends_with("Fields"));
    }
}

fn add_union(schemas: &mut Value, shape: &Shape, families: &[(Family, Vec<&str>)]) {
    let wrapper = if shape.is_flat { with_ids(json!({})) } else { schemas[shape.name].clone() };
    let mut members = Vec::new();
    let mut mapping = Map::new();
    let mut not_own = Vec::new();
    for (family, names) in families {
        let data = format!("{}Data", family.name);
        let member =
            if shape.is_flat { schemas[&data].clone() } else { with_field(wrapper.clone(), "data", reference(&data)) };
        let name = format!("{}{}", family.name, shape.name);
        schemas[&name] = with_field(member, shape.tag, json!({ "type": "string", "enum": names }));
        schemas[&name]["description"] = family.about.into();
        mapping.extend(names.iter().map(|event| ((*event).to_owned(), reference(&name)["$ref"].take())));
        members.push(reference(&name));
        not_own.push(reference(&name));
    }

    not_own.push(json!({ "properties": { shape.tag: { "enum": EventType::ALL } } }));
    let name = format!("Own{}", shape.name);
    let mut own = with_field(with_field(wrapper, "data", any_object()), shape.tag, json!({ "type": "string" }));
    own["description"] = "One of your own, from `POST /v1/events`, under the name that you gave it.".into();
    own["not"] = json!({ "anyOf": not_own });
    schemas[&name] = own;
    members.push(reference(&name));
    schemas[shape.name] =
        json!({ "oneOf": members, "discriminator": { "propertyName": shape.tag, "mapping": mapping } });
}

/// What every flat event starts with.
fn with_ids(object: Value) -> Value {
    let object = with_field(object, "event_id", reference("EventId"));
    with_field(object, "merchant_id", reference("MerchantId"))
}

fn any_object() -> Value {
    json!({ "type": "object", "additionalProperties": true })
}

/// Adds a required field to an object's schema, or replaces one.
fn with_field(mut object: Value, name: &str, schema: Value) -> Value {
    object["type"] = "object".into();
    object["properties"][name] = schema;
    let mut required = object["required"].as_array().cloned().unwrap_or_default();
    if !required.contains(&name.into()) {
        required.push(name.into());
    }
    object["required"] = required.into();
    object
}
