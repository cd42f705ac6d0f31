//! Queries on the record of who did what.

use crate::domain::{KeyId, MerchantId, Time, TxContext};
use crate::store::{
    Cursor, Db, Page, Result, Window,
    engine::paging::{Listed, Search},
};

#[derive(serde::Serialize, utoipa::ToSchema)]
pub struct Action {
    #[serde(skip)]
    pub merchant: MerchantId,
    pub id: String,
    /// The API key that acted, or `admin`.
    pub key_id: KeyId,
    #[schema(example = "transfer.assign")]
    pub action: String,
    /// The id of what it acted on.
    pub subject: String,
    pub created_at: Time,
}

record!(Action in "actions" { merchant, id, key_id, action, subject, created_at });

impl Listed for Action {
    fn cursor(&self) -> Cursor {
        Cursor { time: self.created_at, id: self.id.clone() }
    }
}

impl Db<'_> {
    pub fn record_action(
        &mut self,
        merchant: &MerchantId,
        key: &KeyId,
        action: &str,
        subject: &str,
        context: &mut TxContext,
    ) -> Result<()> {
        self.insert(&Action {
            merchant: merchant.clone(),
            id: context.id(),
            key_id: key.clone(),
            action: action.into(),
            subject: subject.into(),
            created_at: context.now,
        })
    }

    pub fn list_actions(&mut self, merchant: &MerchantId, window: &Window) -> Result<Page<Action>> {
        self.list(merchant, &Search::unfiltered(), window)
    }
}
