//! Merchants and their accounts: from the settings, the admin routes or the command.

use std::collections::HashMap;

use super::{MerchantChange, MerchantSpec, StorefrontChange};
use crate::{
    Result,
    clock::Clock,
    delivery::profile,
    domain::{
        Actor, ApiKey, BrandChange, CLOCK_SKEW, Checkpoint, Endpoint, EndpointId, KeyTerms, Logo, Merchant, MerchantId,
        Refusal, Time, TxContext, WatchScope, WatchedAccount, contracts::relay::Contract,
    },
    store::{Db, Line, Signal, Store},
};

/// Who defines a merchant or a key, and so who may change it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Settings,
    /// The admin routes, or the command.
    Admin,
}

/// Holds the directory's lock from start to commit.
pub struct Directory<'a, 'db> {
    pub db: &'a mut Db<'db>,
    pub context: TxContext,
    /// Whom its changes are recorded under. It starts as the admin.
    pub actor: Actor,
}

impl Directory<'_, '_> {
    /// Runs `job` in one commit.
    pub async fn edit<T: Send + 'static>(
        store: &Store,
        clock: &Clock,
        job: impl FnOnce(&mut Directory) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let context = clock.context();
        store
            .write_in(Line::Other, move |db| {
                db.lock_directory()?;
                job(&mut Directory { db, context, actor: Actor::admin() })
            })
            .await
    }

    /// Makes the database agree with the settings' merchants and contracts.
    pub fn adopt_settings(&mut self, specs: &[MerchantSpec], contracts: &[Contract]) -> Result<()> {
        let listed: HashMap<_, _> = specs.iter().map(|spec| (&spec.id, &spec.account)).collect();
        // All locks first and in order, as everyone else takes them.
        for merchant in self.db.merchants_after("", usize::MAX)? {
            let merchant = self.db.lock_merchant(&merchant.id)?;
            match listed.get(&merchant.id) {
                None if merchant.from_settings => self.disown(&merchant)?,
                // Before any is adopted, since one that is listed earlier may want this account.
                Some(account) if **account != merchant.account => self.retire(&merchant)?,
                _ => {}
            }
        }
        for spec in specs {
            self.adopt(spec)?;
        }
        self.watch_accounts_of_key_holders()?;
        for spec in specs {
            self.change_storefront(&spec.id, spec.storefront.clone())?;
        }
        self.watch_contracts(contracts)
    }

    pub fn create(&mut self, spec: &MerchantSpec) -> Result<(Merchant, ApiKey)> {
        if self.db.try_lock_merchant(&spec.id)?.is_some() {
            return Err(Refusal::conflict("merchant_exists", format!("a merchant {} already exists", spec.id)).into());
        }
        self.save(spec, None, Source::Admin)?;
        self.record(&spec.id, "merchant.create", spec.id.as_str())?;
        let key = self.store_key(&spec.id, &spec.api_key, KeyTerms::default(), Source::Admin)?;
        let merchant = self.change_storefront(&spec.id, spec.storefront.clone())?;
        Ok((merchant, key))
    }

    pub fn change(&mut self, id: &MerchantId, change: MerchantChange) -> Result<Merchant> {
        let mut merchant = self.db.lock_merchant(id)?;
        merchant.require_editable()?;
        if let Some(account) = change.account
            && account != merchant.account
        {
            self.retire(&merchant)?;
            merchant.account = account;
        }
        merchant.bind_customers = change.bind_customers.unwrap_or(merchant.bind_customers);
        self.db.save_merchant(&merchant)?;
        self.watch(&merchant)?;

        let mut endpoint = self.db.endpoint(id, &EndpointId::default_endpoint())?;
        if let Some(url) = change.webhook_url {
            endpoint.move_to(url);
        }
        profile::switch(&mut endpoint, change.webhook_profile);
        self.save_endpoint(endpoint)?;
        self.record(id, "merchant.update", id.as_str())?;
        self.change_storefront(id, change.storefront)
    }

    fn change_storefront(&mut self, id: &MerchantId, change: StorefrontChange) -> Result<Merchant> {
        let mut merchant = self.db.lock_merchant(id)?;
        if let Some(disabled) = change.disabled {
            merchant.disabled = disabled;
            self.db.save_merchant(&merchant)?;
            // While it was disabled, its account may have passed to another.
            self.watch(&merchant)?;
        }

        let BrandChange { name, support_url, color, logo } = change.brand;
        let mut brand = self.db.brand(id)?;
        brand.name = name.unwrap_or(brand.name);
        brand.support_url = support_url.unwrap_or(brand.support_url);
        brand.color = color.unwrap_or(brand.color);
        if let Some(logo) = logo {
            brand.logo = logo.as_ref().map(Logo::digest);
            self.db.replace_logo(id, logo.as_ref())?;
        }
        self.db.save(&brand)?;
        Ok(merchant)
    }

    pub(super) fn record(&mut self, merchant: &MerchantId, action: &str, subject: &str) -> Result<()> {
        Ok(self.db.record_action(merchant, &self.actor, action, subject, &mut self.context)?)
    }

    fn adopt(&mut self, spec: &MerchantSpec) -> Result<()> {
        let before = self.db.try_lock_merchant(&spec.id)?;
        self.save(spec, before, Source::Settings)?;
        let kept = self.store_key(&spec.id, &spec.api_key, KeyTerms::default(), Source::Settings)?;
        self.revoke_settings_keys(&spec.id, Some(&kept.id))
    }

    /// A merchant that has left the settings loses the key that they gave it. Its data stays, and the admin routes
    /// may take it over. Its account is watched like a replaced one, unless it still has another key.
    fn disown(&mut self, merchant: &Merchant) -> Result<()> {
        self.revoke_settings_keys(&merchant.id, None)?;
        self.retire(merchant)?;
        Ok(self.db.save_merchant(&Merchant { from_settings: false, ..merchant.clone() })?)
    }

    /// Whoever has a live key can make intents, so their account must be watched, whatever has retired it.
    fn watch_accounts_of_key_holders(&mut self) -> Result<()> {
        for account in self.db.accounts()? {
            if account.retired_at.is_none() {
                continue;
            }
            let merchant = self.db.merchant(&account.merchant)?;
            if merchant.account == account.id && !self.db.keys(&merchant.id)?.is_empty() {
                self.watch(&merchant)?;
            }
        }
        Ok(())
    }

    fn save(&mut self, spec: &MerchantSpec, before: Option<Merchant>, source: Source) -> Result<()> {
        let mut merchant = Merchant {
            id: spec.id.clone(),
            account: spec.account.clone(),
            bind_customers: spec.bind_customers,
            from_settings: source == Source::Settings,
            disabled: false,
            event_count: 0,
            created_at: self.context.now,
        };
        if let Some(before) = before {
            merchant.disabled = before.disabled;
            merchant.event_count = before.event_count;
            merchant.created_at = before.created_at;
            if before.account != spec.account {
                self.retire(&before)?;
            }
        }

        self.db.save_merchant(&merchant)?;
        self.watch(&merchant)?;
        self.save_default_endpoint(spec)
    }

    /// Makes the endpoint afresh from the spec. A pause and its age outlive that, and a new secret is a rotation.
    fn save_default_endpoint(&mut self, spec: &MerchantSpec) -> Result<()> {
        let now = self.context.now;
        let id = EndpointId::default_endpoint();
        let mut endpoint = Endpoint::new(spec.id.clone(), id, spec.webhook_profile, spec.webhook_secret.clone(), now);
        endpoint.secret_seen = true;

        if let Some(mut before) = self.db.find_endpoint(&spec.id, &endpoint.id)? {
            if before.secret.expose() != spec.webhook_secret.expose() {
                let overlap = profile::of(before.profile).default_overlap();
                profile::rotate(&mut before, spec.webhook_secret.clone(), overlap, now);
            }
            // A receiver of another profile has never had the old secrets.
            if before.profile == endpoint.profile {
                endpoint.old_secret = before.old_secret;
                endpoint.earlier_secrets = before.earlier_secrets;
                endpoint.overlap_until = before.overlap_until;
            }
            endpoint.paused = before.paused;
            endpoint.paused_at = before.paused_at;
            endpoint.is_gone = before.is_gone;
            endpoint.created_at = before.created_at;
            endpoint.url = before.url;
        }
        endpoint.move_to(spec.webhook_url.clone());
        self.save_endpoint(endpoint)
    }

    fn save_endpoint(&mut self, mut endpoint: Endpoint) -> Result<()> {
        profile::check_secret(endpoint.profile, &endpoint.secret)?;
        if let Some(before) = self.db.find_endpoint(&endpoint.merchant, &endpoint.id)? {
            let is_a_repair = before.url != endpoint.url
                || before.profile != endpoint.profile
                || before.secret.expose() != endpoint.secret.expose();
            endpoint.revision = before.revision + u32::from(is_a_repair);
            endpoint.repaired_revision = before.repaired_revision;
        }
        if endpoint.is_being_repaired() {
            self.db.signal(Signal::Anything);
        }
        Ok(self.db.save(&Endpoint { updated_at: self.context.now, ..endpoint })?)
    }

    /// Sees to it that the merchant's present account has a checkpoint.
    pub(super) fn watch(&mut self, merchant: &Merchant) -> Result<()> {
        let known = match self.db.account(&merchant.account)? {
            // It asks for no money, so it needs no account.
            Some(account) if account.merchant != merchant.id && merchant.disabled => return Ok(()),
            Some(account) if account.merchant != merchant.id => Some(self.hand_over(account, &merchant.id)?),
            own => own,
        };

        if let Some(mut account) = known.clone()
            && account.checkpoint.is_some()
        {
            // Its checkpoint is still there, so at most its retirement has to be undone.
            if account.retired_at.is_some() {
                account.retired_at = None;
                self.db.save(&account)?;
            }
            return Ok(());
        }

        let scope = WatchScope::Account(merchant.account.clone());
        let since = self.start_of_watch(known.as_ref())?;
        self.start_checkpoint(scope.clone(), since)?;
        let epoch = self.db.epoch()?;
        Ok(self.db.save(&WatchedAccount {
            id: merchant.account.clone(),
            merchant: merchant.id.clone(),
            since,
            epoch,
            retired_at: None,
            checkpoint: Some(scope),
        })?)
    }

    /// From when to read an account that has no checkpoint. `former` is its row, if it was watched before.
    fn start_of_watch(&mut self, former: Option<&WatchedAccount>) -> Result<Time> {
        let just_now = self.context.now - CLOCK_SKEW;
        let Some(WatchedAccount { id, merchant, retired_at: Some(retired_at), .. }) = former else {
            return Ok(just_now);
        };
        // An open intent was made while nobody watched, and may have been paid since.
        if self.db.has_open_intent(merchant, id)? {
            return Ok(just_now.min(*retired_at));
        }
        Ok(just_now)
    }

    fn start_checkpoint(&mut self, scope: WatchScope, since: Time) -> Result<()> {
        let now = self.context.now;
        let epoch = self.db.epoch()?;
        self.db.insert(&Checkpoint::starting_at(scope, since, epoch, now))?;
        self.db.signal(Signal::Checkpoints);
        Ok(())
    }

    /// Retires the merchant's present account, unless that has passed to another.
    fn retire(&mut self, merchant: &Merchant) -> Result<()> {
        let own = self.db.account(&merchant.account)?.filter(|account| account.merchant == merchant.id);
        let Some(account) = own else { return Ok(()) };
        let retired_at = Some(self.db.birth_date(self.context.now)?);
        Ok(self.db.save(&WatchedAccount { retired_at, ..account })?)
    }

    /// Sees to it that these contracts have a checkpoint. Any other keeps its own, since another replica's settings
    /// may list it, or these may again, and it must then go on from where it stood.
    fn watch_contracts(&mut self, contracts: &[Contract]) -> Result<()> {
        for contract in contracts {
            if self.db.try_lock_merchant(&contract.merchant)?.is_none() {
                let why = format!(
                    "the contract {} names the merchant {}, which does not exist",
                    contract.id, contract.merchant
                );
                return Err(Refusal::invalid("merchant_not_found", why).into());
            }
            let scope = WatchScope::Contract(contract.id.clone());
            if self.db.checkpoint(&scope)?.is_none() {
                self.start_checkpoint(scope, self.context.now - CLOCK_SKEW)?;
            }
        }
        Ok(())
    }
}
