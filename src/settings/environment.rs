//! The `WEBHOOK_*` variables, which override the file.

use std::{ops::RangeInclusive, time::Duration};

use anyhow::{Context, Result, bail, ensure};

use super::{
    Environment,
    file::{File, Sourced},
};
use crate::delivery::{Profile, Retries, profile::comebackhere::ComeBackHere};

const DEFAULT_SWEEP_SECS: u32 = 30;

/// Gives the longest that the queue may sleep, which only a variable sets. A blank variable is unset.
pub fn apply(file: &mut File, retries: &mut Retries, environment: Environment) -> Result<Duration> {
    let text = |name: &str| environment(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    let number = |name: &str, allowed: RangeInclusive<u32>| {
        let parse = |value: String| value.parse().ok().filter(|number| allowed.contains(number));
        let wanted = || format!("{name} must be a whole number from {} to {}", allowed.start(), allowed.end());
        text(name).map(|value| parse(value).with_context(wanted)).transpose()
    };

    let (url, secret, signing_secret) = (text("WEBHOOK_URL"), text("WEBHOOK_SECRET"), text("WEBHOOK_SIGNING_SECRET"));
    ensure!(
        secret.is_none() || signing_secret.is_none() || secret == signing_secret,
        "WEBHOOK_SECRET and WEBHOOK_SIGNING_SECRET differ; set only one"
    );
    match file.merchants.first_mut() {
        Some(first) => {
            if signing_secret.is_some() {
                first.webhook_profile.get_or_insert_with(|| ComeBackHere.name().into());
            }
            first.webhook_url = url.or(first.webhook_url.take());
            first.webhook_secret = secret.or(signing_secret).map(Sourced::Here).or(first.webhook_secret.take());
        }
        None => ensure!(
            url.or(secret).or(signing_secret).is_none(),
            "WEBHOOK_URL and WEBHOOK_SECRET are the first merchant's, and the file has no [[merchants]]"
        ),
    }

    if let Some(allowed) = text("WEBHOOK_ALLOW_PRIVATE_TARGETS") {
        file.webhooks.allow_private_targets = match allowed.to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => true,
            "false" | "0" | "no" | "off" => false,
            _ => bail!("WEBHOOK_ALLOW_PRIVATE_TARGETS must be true or false"),
        };
    }
    let secs = |secs: u32| Duration::from_secs(secs.into());
    file.webhooks.timeout_secs = number("WEBHOOK_TIMEOUT_SECS", 1..=300)?.map_or(file.webhooks.timeout_secs, u64::from);
    retries.quick_attempts =
        number("WEBHOOK_RETRY_ATTEMPTS", 0..=1000)?.map_or(retries.quick_attempts, |attempts| attempts.max(1));
    retries.quick_delay = number("WEBHOOK_RETRY_DELAY_MS", 0..=86_400_000)?
        .map_or(retries.quick_delay, |millis| Duration::from_millis(millis.into()));
    retries.max_attempts =
        number("WEBHOOK_REDRIVE_MAX_ATTEMPTS", 1..=1000)?.unwrap_or(retries.max_attempts.max(retries.quick_attempts));
    retries.first_later_delay =
        number("WEBHOOK_REDRIVE_GRACE_SECS", 0..=86_400)?.map_or(retries.first_later_delay, secs);
    retries.redrive_concurrency =
        number("WEBHOOK_REDRIVE_CONCURRENCY", 1..=1000)?.map_or(retries.redrive_concurrency, |most| most as usize);
    Ok(secs(number("WEBHOOK_REDRIVE_INTERVAL_SECS", 1..=86_400)?.unwrap_or(DEFAULT_SWEEP_SECS)))
}
