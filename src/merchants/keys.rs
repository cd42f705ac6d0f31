//! The API keys of a merchant, and of the platform.

use super::directory::{Directory, Source};
use crate::{
    Result,
    domain::{ApiKey, KeyId, KeyTerms, Merchant, MerchantId, Refusal, Role, Secret},
};

const MAX_KEYS: usize = 20;
/// How many past events the platform's feed starts with. Every write waits while they are copied.
const EVENTS_TO_START_WITH: usize = 100_000;

impl Directory<'_, '_> {
    /// The settings give their merchant its key, and rule its full keys. It can still be given lesser ones here.
    pub fn issue_key(&mut self, merchant: &MerchantId, key: &Secret, terms: KeyTerms) -> Result<ApiKey> {
        if merchant.is_platform() && terms.role == Role::Plugin {
            return Err(Refusal::invalid("invalid_field", "role: a plugin's key is for one merchant").into());
        }
        if merchant.is_platform() && self.db.platform()?.is_none() {
            self.found_platform()?;
        }
        let owner = self.db.lock_merchant(merchant)?;
        if terms.role == Role::Full {
            owner.require_editable()?;
        }
        if self.db.keys(merchant)?.len() >= MAX_KEYS {
            let why = format!("a merchant or the platform has at most {MAX_KEYS} keys; revoke one first");
            return Err(Refusal::conflict("too_many_keys", why).into());
        }
        let key = self.store_key(merchant, key, terms, Source::Admin)?;
        self.record(merchant, "key.create", key.id.as_str())?;
        Ok(key)
    }

    /// With every merchant locked, each event is either stored already, or will be stored with a copy.
    fn found_platform(&mut self) -> Result<()> {
        self.db.lock_all_merchants()?;
        let event_count = self.db.start_platforms_feed(EVENTS_TO_START_WITH)?;
        Ok(self.db.save_merchant(&Merchant { event_count, ..Merchant::platform(self.context.now) })?)
    }

    pub fn revoke_key(&mut self, merchant: &MerchantId, id: &KeyId) -> Result<()> {
        let owner = self.db.lock_merchant(merchant)?;
        let keys = self.db.keys(merchant)?;
        let Some(key) = keys.into_iter().find(|key| key.id == *id) else {
            return Err(Refusal::not_found("key_not_found").into());
        };
        if key.from_settings {
            owner.require_editable()?;
        }
        self.db.save(&ApiKey { revoked_at: Some(self.context.now), ..key })?;
        self.record(merchant, "key.revoke", id.as_str())
    }

    pub(super) fn revoke_settings_keys(&mut self, merchant: &MerchantId, except: Option<&KeyId>) -> Result<()> {
        for key in self.db.keys(merchant)? {
            if key.from_settings && Some(&key.id) != except {
                self.db.save(&ApiKey { revoked_at: Some(self.context.now), ..key })?;
            }
        }
        Ok(())
    }

    pub(super) fn store_key(
        &mut self,
        merchant: &MerchantId,
        key: &Secret,
        terms: KeyTerms,
        source: Source,
    ) -> Result<ApiKey> {
        let hash = ApiKey::hash(key);
        let from_settings = source == Source::Settings;
        if let Some(mut stored) = self.db.key_by_hash(&hash)?
            && stored.merchant == *merchant
            && stored.revoked_at.is_none()
        {
            stored.from_settings = from_settings;
            self.db.save(&stored)?;
            return Ok(stored);
        }

        let id = KeyId::unchecked(self.context.id());
        let key = ApiKey {
            hash,
            id,
            merchant: merchant.clone(),
            name: terms.name,
            role: terms.role,
            from_settings,
            created_at: self.context.now,
            revoked_at: None,
        };
        self.db.save(&key)?;

        // A key means new intents, so an account that was retired with its merchant is needed again.
        if !merchant.is_platform() {
            let merchant = self.db.merchant(merchant)?;
            self.watch(&merchant)?;
        }
        Ok(key)
    }
}
