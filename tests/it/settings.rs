//! The settings file and the variables that override it.

use std::{path::Path, time::Duration};

use lumenhook::{domain::Asset, settings::Settings};

use crate::support::*;

fn parse(text: &str, variables: &[(&str, &str)]) -> Result<Settings, String> {
    let lookup = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned());
    Settings::parse(text, Path::new(""), &lookup).map_err(|error| format!("{error:#}"))
}

fn example() -> String {
    let example = include_str!("../../config.example.toml").replace("\"G…\"", &format!("\"{}\"", shop()));
    example
        .replace("api_key = \"…\"", &format!("api_key = \"{KEY}\""))
        .replace("webhook_secret = \"…\"", &format!("webhook_secret = \"{SECRET}\""))
}

#[test]
fn the_example_needs_three_values_and_forgives_how_they_are_written() {
    let untidy = example()
        .replace(shop().as_str(), &format!(" {} ", shop().as_str().to_lowercase()))
        .replace("\"testnet\"", "\"TestNet\"")
        .replace("\"USDC\"", "\"usdc\"");
    let settings = parse(
        &format!(
            "\u{feff}{}",
            untidy.replace('\n', "\r\n").replace("# dust_below = { XLM = \"0.01\" }", "dust_below = { xlm = 0.5 }")
        ),
        &[],
    )
    .unwrap();
    assert_eq!((settings.rules.assets.all(), &settings.merchants[0].account), (&[Asset::Native, usdc()][..], &shop()));
    assert_eq!(settings.rules.dust_below[&Asset::Native].to_string(), "0.50");
}

#[test]
fn a_mistake_is_named_and_no_secret_is_repeated() {
    let seed = format!("{}", stellar_strkey::ed25519::PrivateKey([9; 32]).as_unredacted());
    let mistyped = format!("{}A", &shop().as_str()[..55]);
    for (right, wrong, words) in [
        (shop().as_str(), seed.as_str(), ["account", "secret key"]),
        (shop().as_str(), &mistyped, ["line 47", "checksum"]),
        ("timeout_secs", "timeout_sec", ["timeout_sec", "unknown setting"]),
        ("[\"XLM\", \"USDC\"]", "[\"XLM\", \"native\"]", ["stellar.assets", "twice"]),
        ("[\"XLM\", \"USDC\"]", "[\"DOGE\"]", ["DOGE", "issuer"]),
        (KEY, "change-me", ["api_key", "placeholder"]),
        (&format!("{KEY}\""), KEY, ["line 48", "string"]),
        (
            "[\"https://horizon-testnet.stellar.org\"]",
            &format!("\"https://a.example/{KEY}\""),
            ["horizon_urls", "expected"],
        ),
        ("source = \"horizon\"", "source = \"rpc\"", ["rpc_urls", "at least one"]),
        ("poll_interval_secs = 10", "poll_interval_secs = 0", ["poll_interval_secs", "from 1"]),
        (
            "# webhook_url = \"https://shop.example.com",
            "webhook_url = \"http://localhost",
            ["webhook_url", "not a public"],
        ),
    ] {
        let error = parse(&example().replace(right, wrong), &[]).err().unwrap();
        assert!(
            words.iter().all(|word| error.contains(word)) && !error.contains(&seed) && !error.contains(KEY),
            "{error}"
        );
    }
    assert!(parse(&example().replace(KEY, "short"), &[]).unwrap().warnings[0].contains("api_key"));
}

#[test]
fn variables_override_the_file() {
    let text = example().replace(&format!("\"{KEY}\""), "{ env = \"SHOP_KEY\" }");
    let variables = [
        ("SHOP_KEY", KEY),
        ("WEBHOOK_SIGNING_SECRET", ADMIN),
        ("WEBHOOK_URL", "http://localhost/"),
        ("WEBHOOK_ALLOW_PRIVATE_TARGETS", " TRUE"),
        ("WEBHOOK_RETRY_DELAY_MS", "7"),
    ];
    let settings = parse(&text, &variables).unwrap();
    let merchant = &settings.merchants[0];
    assert_eq!(
        (merchant.api_key.expose(), merchant.webhook_secret.expose(), merchant.webhook_profile.as_str()),
        (KEY, ADMIN, "comebackhere")
    );
    assert_eq!(settings.retries.quick_delay, Duration::from_millis(7));
    assert!(parse(&text, &[]).err().unwrap().contains("SHOP_KEY"));
    assert!(parse(&example(), &[("WEBHOOK_TIMEOUT_SECS", "soon")]).err().unwrap().contains("WEBHOOK_TIMEOUT_SECS"));
}

#[test]
fn a_database_url_is_shown_without_its_password() {
    let with =
        |url: &str| parse(&example().replace("lumenhook.db", url), &[]).map(|settings| settings.database.to_string());
    assert_eq!(
        with("postgres://app:hush?hush@db.example/shop?sslmode=require"),
        Ok("postgres://db.example:5432/shop".into())
    );
    assert!(!with("postgres://app:a@hush@db.example/shop").unwrap_err().contains("hush"));
}
