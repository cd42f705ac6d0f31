//! `/disputes`: the operations that the providers disagree on.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::{App, MayRead, Result, State, paging, query::Query};
use crate::{
    books::disputes::{self, Concern},
    domain::{
        Account, Address, AddressId, Amount, Direction, DisputeId, Doubt, Found, IntentId, Memo, MemoType, MerchantId,
        Movement, OnChain, PayoutId, Seen, Time, WatchScope,
    },
    store::{self, Db},
};

#[derive(Serialize, ToSchema)]
#[schema(as = Dispute)]
struct DisputeView {
    id: DisputeId,
    merchant_id: MerchantId,
    /// Where providers give different hashes, each version has its own.
    tx_hash: Option<String>,
    /// The payment that it names. An open one does not expire meanwhile.
    payment_id: Option<IntentId>,
    /// The same, for a deposit address.
    address_id: Option<AddressId>,
    /// The payout that an outgoing transfer would be for.
    payout_id: Option<PayoutId>,
    /// The watched account. Null for a contract's event.
    account: Option<Account>,
    contract_id: Option<Address>,
    operation_id: String,
    ledger: u32,
    closed_at: Time,
    /// What was booked on one provider's word, before another could be asked. Null if nothing was.
    booked: Option<Version>,
    providers: Vec<Version>,
    /// What to do meanwhile.
    advice: String,
}

#[derive(Serialize, ToSchema)]
#[schema(as = DisputedVersion)]
struct Version {
    /// Its scheme, host and port, and never its path or key. Null for what was booked.
    provider: Option<String>,
    /// In words that follow a provider's name.
    says: String,
    tx_hash: Option<String>,
    /// Empty for a contract's event, and where the provider has no such transaction or an unreadable record.
    transfers: Vec<DisputedTransfer>,
}

#[derive(Serialize, ToSchema)]
struct DisputedTransfer {
    direction: Direction,
    amount: Amount,
    asset: String,
    asset_issuer: Option<Account>,
    from: Option<Address>,
    to: Address,
    muxed_id: Option<String>,
    memo: Option<String>,
    memo_type: Option<MemoType>,
}

impl DisputeView {
    fn load(app: &App, db: &mut Db, dispute: Doubt) -> store::Result<Self> {
        let Concern { intent, address, payout } = Concern::of(db, &dispute, app.now())?;
        let (account, contract_id) = match dispute.subject.clone() {
            WatchScope::Account(account) => (Some(account), None),
            WatchScope::Contract(contract) => (None, Some(contract)),
            WatchScope::Network => (None, None),
        };
        let versions = dispute.words.iter().map(|word| Version::new(app, Some(&word.provider), &word.found));
        Ok(Self {
            tx_hash: dispute.tx_hash().map(str::to_owned),
            payment_id: intent,
            address_id: address,
            payout_id: payout,
            account,
            contract_id,
            operation_id: dispute.position.to_string(),
            ledger: dispute.position.ledger(),
            closed_at: dispute.closed_at,
            booked: dispute.taken.as_ref().map(|taken| Version::new(app, None, taken)),
            providers: versions.collect(),
            advice: disputes::advice(&dispute),
            id: dispute.id,
            merchant_id: dispute.merchant,
        })
    }
}

impl Version {
    fn new(app: &App, provider: Option<&str>, found: &Found) -> Self {
        let assets = &app.bookkeeper.rules.assets;
        let transfer = |movement: &Movement| DisputedTransfer {
            direction: movement.direction,
            amount: movement.amount,
            asset: assets.label(&movement.asset),
            asset_issuer: movement.asset.issuer().cloned(),
            from: movement.sender.clone(),
            to: movement.recipient.clone(),
            muxed_id: movement.muxed_id.map(|id| id.to_string()),
            memo: movement.memo.as_ref().map(Memo::value),
            memo_type: movement.memo.as_ref().map(Memo::kind),
        };
        Self {
            provider: provider.map(str::to_owned),
            says: disputes::describe(found, assets),
            tx_hash: found.tx_hash().map(str::to_owned),
            transfers: found.seen.iter().filter_map(Seen::readable).map(transfer).collect(),
        }
    }
}

list_query!(DisputeQuery { payment_id: IntentId });
list_of!(Disputes { disputes: DisputeView });

/// List what the providers disagree on, newest first
///
/// Each goes by itself when they agree or a third one decides, or when the operator does.
#[utoipa::path(get, path = "/disputes", params(DisputeQuery), responses((status = 200, body = Disputes)))]
pub async fn list_disputes(
    app: State,
    MayRead(caller): MayRead,
    Query(query): Query<DisputeQuery>,
) -> Result<Json<Disputes>> {
    let window = query.window()?;
    let reading = app.read(move |app, db| {
        let page = match &query.payment_id {
            None => db.list_disputes(&caller.merchant, &window)?,
            Some(id) => {
                let own = db.any_intent(id)?.filter(|intent| caller.merchant.covers(&intent.merchant));
                window.page_of(own.map(|intent| disputes::of_intent(db, &intent)).transpose()?.unwrap_or_default())
            }
        };
        paging::fill(page, |dispute| DisputeView::load(app, db, dispute))
    });
    let page = reading.await?;
    Ok(Disputes::new(page.items, page.next))
}
