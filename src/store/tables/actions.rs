//! Queries on the record of who did what.

use crate::domain::{Actor, KeyId, MerchantId, Time, TxContext};
use crate::store::{Db, Page, Result, Window, engine::paging::Search};

#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Action {
    #[serde(rename = "merchant_id")]
    pub merchant: MerchantId,
    pub id: String,
    /// The API key that acted, or `admin`.
    pub key_id: KeyId,
    pub key_name: Option<String>,
    #[schema(example = "transfer.assign")]
    pub action: String,
    /// The id of what it acted on.
    pub subject: String,
    pub note: Option<String>,
    pub created_at: Time,
}

record!(Action in "actions" { merchant, id, key_id, key_name, action, subject, note, created_at } listed by created_at);

impl Db<'_> {
    pub(crate) fn record_action(
        &mut self,
        merchant: &MerchantId,
        actor: &Actor,
        action: &str,
        subject: &str,
        context: &mut TxContext,
    ) -> Result<()> {
        let created_at = self.birth_date(context.now)?;
        self.insert(&Action {
            merchant: merchant.clone(),
            id: context.id(),
            key_id: actor.key_id.clone(),
            key_name: actor.key_name.clone(),
            action: action.into(),
            subject: subject.into(),
            note: actor.note.clone(),
            created_at,
        })
    }

    pub(crate) fn list_actions_on(
        &mut self,
        merchant: &MerchantId,
        subjects: &[String],
        window: &Window,
    ) -> Result<Page<Action>> {
        self.list(merchant, &Search::default().by_any("subject", subjects), window)
    }

    /// Forgets up to `limit` from before `cutoff`. Says how many.
    pub(crate) fn prune_actions(&mut self, cutoff: Time, limit: usize) -> Result<u64> {
        self.connection.change(
            "DELETE FROM actions WHERE (merchant, created_at, id) IN
                 (SELECT merchant, created_at, id FROM actions WHERE created_at < ?1 LIMIT ?2)",
            params![cutoff, limit],
        )
    }

    /// Not those of the platform's merchants.
    pub(crate) fn list_own_actions(&mut self, merchant: &MerchantId, window: &Window) -> Result<Page<Action>> {
        self.list(merchant, &Search::unfiltered().in_own_rows(), window)
    }

    pub fn list_actions(&mut self, merchant: &MerchantId, window: &Window) -> Result<Page<Action>> {
        self.list(merchant, &Search::unfiltered(), window)
    }
}
