//! Merchants, their keys and their accounts: from the settings, the admin routes or the command.

use std::collections::HashSet;

use crate::{
    clock::{Clock, random_bytes},
    delivery::profile,
    domain::{
        Account, ApiKey, CLOCK_SKEW, Checkpoint, Endpoint, EndpointId, KeyId, Merchant, MerchantId, Refusal, Secret,
        Time, TxContext, WatchScope, WatchedAccount, relay::Contract,
    },
    store::{Db, Result, Signal, Store},
};

const MAX_KEYS: usize = 20;

/// What a merchant is to be. Its URL has passed the guard.
#[derive(Clone, Debug)]
pub struct MerchantSpec {
    pub id: MerchantId,
    pub account: Account,
    pub api_key: Secret,
    pub webhook_secret: Secret,
    pub webhook_url: Option<String>,
    pub webhook_profile: &'static str,
    pub bind_customers: bool,
}

/// Absent fields stay as they are.
#[derive(Clone, Debug, Default)]
pub struct MerchantChange {
    pub account: Option<Account>,
    pub webhook_url: Option<Option<String>>,
    pub webhook_profile: Option<&'static str>,
    pub bind_customers: Option<bool>,
}

pub fn generate_key() -> Secret {
    Secret::new(format!("lh_{}", hex::encode(random_bytes::<24>())))
}

/// Holds the directory's lock from start to commit.
pub struct Directory<'a, 'db> {
    pub db: &'a mut Db<'db>,
    pub context: TxContext,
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
            .write(move |db| {
                db.lock_directory()?;
                job(&mut Directory { db, context })
            })
            .await
    }

    /// Makes the database agree with the settings' merchants and contracts.
    pub fn adopt_settings(&mut self, specs: &[MerchantSpec], contracts: &[Contract]) -> Result<()> {
        let listed: HashSet<_> = specs.iter().map(|spec| &spec.id).collect();
        // All locks first and in order, as everyone else takes them.
        for merchant in self.db.merchants_after("", usize::MAX)? {
            let merchant = self.db.lock_merchant(&merchant.id)?;
            if merchant.from_settings && !listed.contains(&merchant.id) {
                self.disown(&merchant)?;
            }
        }
        for spec in specs {
            self.adopt(spec)?;
        }
        self.watch_contracts(contracts)
    }

    pub fn create(&mut self, spec: &MerchantSpec) -> Result<(Merchant, ApiKey)> {
        if self.db.try_lock_merchant(&spec.id)?.is_some() {
            return Err(Refusal::conflict("merchant_exists", format!("a merchant {} already exists", spec.id)).into());
        }
        let merchant = self.save(spec, None, false)?;
        self.record(&spec.id, "merchant.create", spec.id.as_str())?;
        Ok((merchant, self.store_key(&spec.id, &spec.api_key, false)?))
    }

    pub fn change(&mut self, id: &MerchantId, change: MerchantChange) -> Result<Merchant> {
        let mut merchant = self.editable(id)?;
        if let Some(account) = change.account.filter(|account| *account != merchant.account) {
            self.retire(&std::mem::replace(&mut merchant.account, account))?;
        }
        merchant.bind_customers = change.bind_customers.unwrap_or(merchant.bind_customers);
        self.db.save_merchant(&merchant)?;
        self.watch(&merchant)?;

        let mut endpoint = self.db.endpoint(id, &EndpointId::default_endpoint())?;
        endpoint.url = change.webhook_url.unwrap_or(endpoint.url);
        profile::switch(&mut endpoint, change.webhook_profile)?;
        self.save_endpoint(endpoint)?;
        self.record(id, "merchant.update", id.as_str())?;
        Ok(merchant)
    }

    pub fn add_key(&mut self, merchant: &MerchantId, key: &Secret) -> Result<ApiKey> {
        self.editable(merchant)?;
        if self.db.keys(merchant)?.len() >= MAX_KEYS {
            return Err(Refusal::conflict(
                "too_many_keys",
                format!("a merchant has at most {MAX_KEYS} keys; revoke one first"),
            )
            .into());
        }
        let key = self.store_key(merchant, key, false)?;
        self.record(merchant, "key.create", key.id.as_str()).map(|()| key)
    }

    pub fn revoke_key(&mut self, merchant: &MerchantId, id: &KeyId) -> Result<()> {
        let owner = self.db.lock_merchant(merchant)?;
        let key = self
            .db
            .keys(merchant)?
            .into_iter()
            .find(|key| key.id == *id)
            .ok_or_else(|| Refusal::not_found("key_not_found"))?;
        if key.from_settings {
            owner.require_editable()?;
        }
        self.db.save_key(&ApiKey { revoked_at: Some(self.context.now), ..key })?;
        self.record(merchant, "key.revoke", id.as_str())
    }

    fn record(&mut self, merchant: &MerchantId, action: &str, subject: &str) -> Result<()> {
        self.db.record_action(merchant, &KeyId::unchecked("admin"), action, subject, &mut self.context)
    }

    fn editable(&mut self, id: &MerchantId) -> Result<Merchant> {
        let merchant = self.db.lock_merchant(id)?;
        merchant.require_editable()?;
        Ok(merchant)
    }

    fn adopt(&mut self, spec: &MerchantSpec) -> Result<()> {
        let before = self.db.try_lock_merchant(&spec.id)?;
        self.save(spec, before, true)?;
        let kept = self.store_key(&spec.id, &spec.api_key, true)?;
        self.revoke_settings_keys(&spec.id, Some(&kept.id))
    }

    /// A merchant that has left the settings loses its key. Its data stays, its account is
    /// watched like a replaced one, and the admin routes may take it over.
    fn disown(&mut self, merchant: &Merchant) -> Result<()> {
        self.revoke_settings_keys(&merchant.id, None)?;
        self.retire(&merchant.account)?;
        self.db.save_merchant(&Merchant { from_settings: false, ..merchant.clone() })
    }

    fn revoke_settings_keys(&mut self, merchant: &MerchantId, except: Option<&KeyId>) -> Result<()> {
        let mut old = self.db.keys(merchant)?.into_iter().filter(|key| key.from_settings && Some(&key.id) != except);
        old.try_for_each(|key| self.db.save_key(&ApiKey { revoked_at: Some(self.context.now), ..key }))
    }

    fn save(&mut self, spec: &MerchantSpec, before: Option<Merchant>, from_settings: bool) -> Result<Merchant> {
        let now = self.context.now;
        if let Some(before) = before.as_ref().filter(|before| before.account != spec.account) {
            self.retire(&before.account)?;
        }
        let (event_count, created_at) = before.map_or((0, now), |before| (before.event_count, before.created_at));
        let (id, account) = (spec.id.clone(), spec.account.clone());
        let merchant =
            Merchant { id, account, bind_customers: spec.bind_customers, from_settings, event_count, created_at };
        self.db.save_merchant(&merchant)?;
        self.watch(&merchant)?;

        let (id, secret) = (EndpointId::default_endpoint(), spec.webhook_secret.clone());
        let fresh = Endpoint::new(spec.id.clone(), id, spec.webhook_profile, secret, now);
        let Endpoint { paused, is_gone, created_at, .. } =
            self.db.find_endpoint(&spec.id, &fresh.id)?.unwrap_or_else(|| fresh.clone());
        self.save_endpoint(Endpoint {
            url: spec.webhook_url.clone(),
            secret_seen: true,
            paused,
            is_gone,
            created_at,
            ..fresh
        })?;
        Ok(merchant)
    }

    fn save_endpoint(&mut self, endpoint: Endpoint) -> Result<()> {
        profile::check_secret(profile::named(&endpoint.profile)?, &endpoint.secret)?;
        self.db.save_endpoint(&Endpoint { updated_at: self.context.now, ..endpoint })
    }

    fn store_key(&mut self, merchant: &MerchantId, key: &Secret, from_settings: bool) -> Result<ApiKey> {
        let hash = ApiKey::hash(key);
        if let Some(stored) =
            self.db.key_by_hash(&hash)?.filter(|key| key.merchant == *merchant && key.revoked_at.is_none())
        {
            let stored = ApiKey { from_settings, ..stored };
            return self.db.save_key(&stored).map(|()| stored);
        }
        let id = KeyId::unchecked(self.context.id());
        let key = ApiKey {
            hash,
            id,
            merchant: merchant.clone(),
            from_settings,
            created_at: self.context.now,
            revoked_at: None,
        };
        self.db.save_key(&key)?;
        // A key means new intents, so an account that was retired with its merchant is needed again.
        let merchant = self.db.merchant(merchant)?;
        self.watch(&merchant)?;
        Ok(key)
    }

    /// Sees to it that the merchant's present account has a checkpoint.
    fn watch(&mut self, merchant: &Merchant) -> Result<()> {
        let known = self.db.account(&merchant.account)?;
        if let Some(other) = known.as_ref().filter(|account| account.merchant != merchant.id) {
            let why = format!("the account {} belongs to the merchant {}", other.id, other.merchant);
            return Err(Refusal::conflict("account_in_use", why).into());
        }
        let account = match known.filter(|account| account.reader.is_some()) {
            Some(WatchedAccount { retired_at: None, .. }) => return Ok(()),
            Some(retired) => WatchedAccount { retired_at: None, ..retired },
            None => {
                let (id, scope) = (merchant.account.clone(), WatchScope::Account(merchant.account.clone()));
                let (since, epoch) = (self.start_checkpoint(scope.clone())?, self.db.epoch()?);
                WatchedAccount {
                    id,
                    merchant: merchant.id.clone(),
                    since,
                    epoch,
                    retired_at: None,
                    reader: Some(scope),
                }
            }
        };
        self.db.save_account(&account)
    }

    /// Gives the time from which it reads.
    fn start_checkpoint(&mut self, scope: WatchScope) -> Result<Time> {
        let (now, epoch) = (self.context.now, self.db.epoch()?);
        self.db.insert_checkpoint(&Checkpoint::starting_at(scope, now - CLOCK_SKEW, epoch, now))?;
        self.db.signal(Signal::Readers);
        Ok(now - CLOCK_SKEW)
    }

    fn retire(&mut self, account: &Account) -> Result<()> {
        let account =
            self.db.account(account)?.map(|account| WatchedAccount { retired_at: Some(self.context.now), ..account });
        account.iter().try_for_each(|account| self.db.save_account(account))
    }

    fn watch_contracts(&mut self, contracts: &[Contract]) -> Result<()> {
        for contract in contracts {
            if self.db.try_lock_merchant(&contract.merchant)?.is_none() {
                let why = format!(
                    "the contract {} names the merchant {}, which does not exist",
                    contract.id, contract.merchant
                );
                return Err(Refusal::invalid("merchant_not_found", why).into());
            }
        }
        let mut missing: Vec<_> = contracts.iter().map(|contract| WatchScope::Contract(contract.id.clone())).collect();
        for checkpoint in
            self.db.checkpoints()?.iter().filter(|checkpoint| matches!(checkpoint.scope, WatchScope::Contract(_)))
        {
            match missing.iter().position(|scope| *scope == checkpoint.scope) {
                Some(place) => drop(missing.remove(place)),
                None => self.db.delete_checkpoint(&checkpoint.scope)?,
            }
        }
        missing.into_iter().try_for_each(|scope| self.start_checkpoint(scope).map(drop))
    }
}
