//! The `WEBHOOK_*` variables, which override the file.

use std::{ops::RangeInclusive, time::Duration};

use anyhow::{Result, bail, ensure};

use super::file::{File, Merchant, Sourced};
use crate::{delivery::Retries, domain::ProfileName};

const DEFAULT_SWEEP_SECS: u32 = 30;

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Variables<'a>(pub Environment<'a>);

impl Variables<'_> {
    pub fn override_file(&self, file: &mut File) -> Result<()> {
        self.override_first_merchant(&mut file.merchants)?;
        if let Some(allowed) = self.flag("WEBHOOK_ALLOW_PRIVATE_TARGETS")? {
            file.webhooks.allow_private_targets = allowed;
        }
        if let Some(secs) = self.number("WEBHOOK_TIMEOUT_SECS", 1..=300)? {
            file.webhooks.timeout_secs = secs.into();
        }
        Ok(())
    }

    fn override_first_merchant(&self, merchants: &mut [Merchant]) -> Result<()> {
        let url = self.text("WEBHOOK_URL");
        let secret = self.text("WEBHOOK_SECRET");
        let signing_secret = self.text("WEBHOOK_SIGNING_SECRET");
        if let (Some(secret), Some(signing_secret)) = (&secret, &signing_secret) {
            ensure!(secret == signing_secret, "WEBHOOK_SECRET and WEBHOOK_SIGNING_SECRET differ; set only one");
        }

        let Some(merchant) = merchants.first_mut() else {
            ensure!(
                url.is_none() && secret.is_none() && signing_secret.is_none(),
                "WEBHOOK_URL and WEBHOOK_SECRET are the first merchant's, and the file has no [[merchants]]"
            );
            return Ok(());
        };

        if signing_secret.is_some() && merchant.webhook_profile.is_none() {
            merchant.webhook_profile = Some(ProfileName::ComeBackHere.to_string());
        }
        if let Some(url) = url {
            merchant.webhook_url = Some(url);
        }
        if let Some(secret) = secret.or(signing_secret) {
            merchant.webhook_secret = Some(Sourced::Here(secret));
        }
        Ok(())
    }

    pub fn retries(&self) -> Result<Retries> {
        let mut retries = Retries::default();
        if let Some(attempts) = self.number("WEBHOOK_RETRY_ATTEMPTS", 0..=1000)? {
            retries.quick_attempts = attempts.max(1);
        }
        if let Some(millis) = self.number("WEBHOOK_RETRY_DELAY_MS", 0..=86_400_000)? {
            retries.quick_delay = Duration::from_millis(millis.into());
        }
        retries.max_attempts = self.number("WEBHOOK_REDRIVE_MAX_ATTEMPTS", 1..=1000)?;
        if let Some(secs) = self.number("WEBHOOK_REDRIVE_GRACE_SECS", 0..=86_400)? {
            retries.first_later_delay = Duration::from_secs(secs.into());
        }
        if let Some(most) = self.number("WEBHOOK_REDRIVE_CONCURRENCY", 1..=1000)? {
            retries.redrive_concurrency = most as usize;
        }
        Ok(retries)
    }

    /// The longest that the queue may sleep, which only a variable sets.
    pub fn sweep_every(&self) -> Result<Duration> {
        let secs = self.number("WEBHOOK_REDRIVE_INTERVAL_SECS", 1..=86_400)?.unwrap_or(DEFAULT_SWEEP_SECS);
        Ok(Duration::from_secs(secs.into()))
    }

    /// A blank variable is unset.
    fn text(&self, name: &str) -> Option<String> {
        let value = (self.0)(name)?;
        let text = value.trim();
        if text.is_empty() { None } else { Some(text.to_owned()) }
    }

    fn number(&self, name: &str, allowed: RangeInclusive<u32>) -> Result<Option<u32>> {
        let Some(text) = self.text(name) else {
            return Ok(None);
        };
        match text.parse() {
            Ok(number) if allowed.contains(&number) => Ok(Some(number)),
            _ => bail!("{name} must be a whole number from {} to {}", allowed.start(), allowed.end()),
        }
    }

    fn flag(&self, name: &str) -> Result<Option<bool>> {
        let Some(text) = self.text(name) else {
            return Ok(None);
        };
        match text.to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => Ok(Some(true)),
            "false" | "0" | "no" | "off" => Ok(Some(false)),
            _ => bail!("{name} must be true or false"),
        }
    }
}
