//! The pages of the manual that are made from the code. `tests/sandbox/` runs the commands of the others.

use std::{collections::BTreeSet, fs, path::Path};

use lumenhook::{
    delivery::profile,
    domain::{Endpoint, EndpointId, ProfileName, Secret, Time},
    store::Sqlite,
};
use serde_json::Value;

use crate::support::{auditor::Stored, clockwork::Clockwork, *};

fn error_codes() -> Vec<Value> {
    let document: Value = serde_json::from_str(&lumenhook::http::api::openapi::document()).unwrap();
    list(&document["x-error-codes"]).to_vec()
}

#[test]
fn the_list_of_errors_is_current() {
    let mut page = String::from(
        "# Error codes\n\nEvery error has the same shape, with `error` for people and `code` for programs:\n\n\
         ```json\n{\"error\": \"payment not found\", \"code\": \"payment_not_found\"}\n```\n\n\
         A running service lists each route's codes at `/docs`. This page is made from \
         [`errors.toml`](../src/http/api/openapi/errors.toml).\n\n| Code | Status | Means |\n| --- | --- | --- |\n",
    );
    for error in error_codes() {
        page += &format!("| `{}` | {} | {} |\n", text(&error["code"]), error["status"], text(&error["description"]));
    }
    assert_current("docs/errors.md", &page);
}

fn rust_in(folder: &Path) -> String {
    let mut source = String::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            source += &rust_in(&path);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            source += &fs::read_to_string(path).unwrap();
        }
    }
    source
}

#[test]
fn every_code_in_the_source_is_listed_and_no_other() {
    let source = rust_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let listed: BTreeSet<_> = error_codes().iter().map(|error| text(&error["code"]).to_owned()).collect();
    let makers = ["invalid", "conflict", "not_found", "unavailable", "limited"].map(|kind| format!("Refusal::{kind}("));
    for maker in makers.iter().map(String::as_str).chain(["ApiError::invalid(", "ApiError::new("]) {
        for call in source.split(maker).skip(1) {
            let first = call.trim_start().trim_start_matches(|c: char| c.is_alphabetic() || ":_".contains(c));
            let arguments = if maker.ends_with("new(") { first.trim_start_matches(',') } else { call };
            let Some(quoted) = arguments.trim_start().strip_prefix('"') else { continue };
            let code = quoted.split('"').next().unwrap();
            assert!(listed.contains(code), "{code} is not in errors.toml");
        }
    }
    let made_from_a_status = ["bad_request", "internal_server_error", "method_not_allowed", "not_found"];
    for code in listed.iter().filter(|code| !made_from_a_status.contains(&code.as_str())) {
        assert!(source.contains(&format!("\"{code}\"")), "nothing gives {code}");
    }
}

#[tokio::test]
async fn the_signature_vectors_are_current() {
    const BODY: &str = r#"{"hello":"world"}"#;
    let signed_at = Time::from_secs(1_800_000_000);
    let c = Clockwork::on(Box::new(Sqlite::in_memory().unwrap())).await;
    let intent = c.intent(r#"{"amount": 10}"#).await;
    c.after(Default::default(), &[(&intent, "10")]).await;
    let mut delivery = Stored::load(&c.bookkeeper.store).await.deliveries.remove(0);
    delivery.body = BODY.into();
    delivery.event_id = lumenhook::domain::EventId::unchecked("6c66fecc-e75a-8d5e-80ea-01add21ffccd");

    let mut page = format!(
        "# Signature test vectors\n\nTry your verifier on these. Each signs this body, with no line end after it, at the Unix \
         time {}, so turn off your check of the time.\n\n```\n{BODY}\n```\n\nThe secret is below. The `standard` profile's \
         key is the base64 after `whsec_`, decoded. Every other profile's key is the whole text. \
         [Webhooks](webhooks.md#profiles) says what each one signs.\n\n```\n{SECRET}\n```\n",
        signed_at.secs()
    );
    for &profile in ProfileName::ALL.iter().filter(|profile| !profile.is_for_people()) {
        let endpoint =
            Endpoint::new(c.merchant.clone(), EndpointId::default_endpoint(), profile, Secret::new(SECRET), signed_at);
        page += &format!("\n## {profile}\n\n```\n");
        for (name, value) in profile::of(profile).headers(&delivery, &endpoint, signed_at) {
            if name.contains("sig") || name.ends_with("timestamp") || name == "webhook-id" {
                page += &format!("{name}: {value}\n");
            }
        }
        page += "```\n";
    }
    assert_current("docs/signatures.md", &page);
}
