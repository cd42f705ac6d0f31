//! What an action does, as the API shows it. It holds nothing that differs between two runs of the same action, such
//! as a time or a new id, so its digest changes only when the outcome does.

use serde::Serialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::App;
use crate::{
    books::{Effects, excess_of},
    domain::{
        self, Address, AddressId, Amount, AnyTransfer, Assets, Binding, BindingStatus, Intent, IntentId, LinkId, Money,
        Payout, PayoutKind, PayoutStatus, Price, Reason, RefundStatus, Transfer, TransferId, TransferStatus,
        webhooks::event::json,
    },
    store::{self, Db},
};

/// What an action does. Each thing that it touches is shown as it is afterwards.
#[derive(Serialize, ToSchema)]
#[schema(as = Effects)]
pub(super) struct EffectsView {
    /// Pass it as `expect`, and nothing is done unless the effects are still these.
    pub digest: String,
    payments: Vec<PaymentEffect>,
    /// Up to 200, in chain order.
    transfers: Vec<TransferEffect>,
    payout: Option<PayoutEffect>,
    /// The single-use link that counts as paid, and so closes.
    closed_link_id: Option<LinkId>,
    /// The binding that is approved or revoked, as it is before.
    binding_before: Option<BindingBefore>,
    /// The types of the events that are raised.
    events: Vec<String>,
}

#[derive(Serialize, ToSchema)]
struct PaymentEffect {
    id: IntentId,
    reference_id: Option<String>,
    memo: String,
    state: domain::State,
    asset: String,
    amount: Amount,
    /// What it is credited, less its refunds.
    credited: Amount,
    /// How much more would pay it in full. Null if it has settled.
    lacking_amount: Option<Amount>,
    excess: Amount,
    refund_status: Option<RefundStatus>,
    /// What names it, is not credited and has no refund. Dust and assets that are not listed are left out.
    not_credited: Vec<Uncredited>,
    /// If the action settles it, the payment that has already paid the same order or invoice.
    duplicate_of: Option<IntentId>,
}

#[derive(Serialize, ToSchema)]
struct Uncredited {
    amount: Amount,
    asset: String,
}

#[derive(Serialize, ToSchema)]
struct TransferEffect {
    id: TransferId,
    status: TransferStatus,
    reason: Option<Reason>,
    payment_id: Option<IntentId>,
    address_id: Option<AddressId>,
    amount: Amount,
    asset: String,
    /// Its `amount`, less the refunds that are made through it.
    remaining: Amount,
}

#[derive(Serialize, ToSchema)]
struct PayoutEffect {
    kind: PayoutKind,
    status: PayoutStatus,
    amount: Amount,
    sent_amount: Amount,
    asset: String,
    /// What `amount` is worth at the rate of the payment that it refunds, if that has a price.
    price: Option<Price>,
}

#[derive(Serialize, ToSchema)]
struct BindingBefore {
    status: BindingStatus,
    account: Option<Address>,
    pending_account: Option<Address>,
}

impl EffectsView {
    pub fn load(app: &App, db: &mut Db, effects: Effects) -> store::Result<Self> {
        let Effects { intents, transfers, mut duplicates, payout, closed_link, decided, events } = effects;
        let mut transfers: Vec<_> = transfers.into_values().filter_map(AnyTransfer::into_readable).collect();
        transfers.sort_by_key(Transfer::chain_order);
        let mut payments = Vec::new();
        for (id, intent) in intents {
            payments.push(PaymentEffect::load(app, db, intent, duplicates.remove(&id))?);
        }
        let view = Self {
            digest: String::new(),
            payments,
            transfers: transfers.into_iter().map(|transfer| TransferEffect::new(app, transfer)).collect(),
            payout: payout.map(|payout| PayoutEffect::load(app, db, payout)).transpose()?,
            closed_link_id: closed_link,
            binding_before: decided.map(BindingBefore::new),
            events,
        };
        Ok(Self { digest: hex::encode(&Sha256::digest(json(&view).get())[..16]), ..view })
    }

    /// As for a repeat of a request with an `Idempotency-Key`.
    pub fn is_empty(&self) -> bool {
        self.payments.is_empty() && self.transfers.is_empty() && self.payout.is_none() && self.binding_before.is_none()
    }
}

impl PaymentEffect {
    fn load(app: &App, db: &mut Db, intent: Intent, duplicate_of: Option<IntentId>) -> store::Result<Self> {
        let assets = &app.bookkeeper.rules.assets;
        let money = db.money_of_intent(&intent, assets)?;
        Ok(Self {
            refund_status: money.refund_status(),
            not_credited: Uncredited::all_of(&money, assets),
            duplicate_of,
            memo: intent.memo.value(),
            state: intent.state,
            asset: assets.label(&intent.asset),
            amount: intent.amount,
            credited: intent.kept().max(Amount::ZERO),
            lacking_amount: intent.lacking_in(&intent.asset),
            excess: excess_of(db, &intent)?,
            id: intent.id,
            reference_id: intent.reference_id,
        })
    }
}

impl Uncredited {
    /// What anyone can send for nothing must not change the digest.
    fn all_of(money: &Money, assets: &Assets) -> Vec<Self> {
        let mut all = Vec::new();
        for mut division in money.divisions().into_iter().filter(|division| assets.all().contains(&division.asset)) {
            division.not_credited.remove(&Reason::Dust);
            if let Some(amount) = division.all_not_credited().nonzero() {
                all.push(Self { amount, asset: assets.label(&division.asset) });
            }
        }
        all
    }
}

impl TransferEffect {
    fn new(app: &App, transfer: Transfer) -> Self {
        let Transfer { id, status, reason, intent, address, refunded, movement, .. } = transfer;
        Self {
            id,
            status,
            reason,
            payment_id: intent,
            address_id: address,
            amount: movement.amount,
            asset: app.bookkeeper.rules.assets.label(&movement.asset),
            remaining: (movement.amount - refunded).max(Amount::ZERO),
        }
    }
}

impl PayoutEffect {
    fn load(app: &App, db: &mut Db, payout: Payout) -> store::Result<Self> {
        let Payout { merchant, kind, status, amount, sent, asset, about, .. } = payout;
        let intent = about.map(|id| db.intent(&merchant, &id)).transpose()?;
        let price = intent.and_then(|intent| intent.worth_of(amount, &asset));
        Ok(Self { kind, status, amount, sent_amount: sent, asset: app.bookkeeper.rules.assets.label(&asset), price })
    }
}

impl BindingBefore {
    fn new(Binding { status, account, candidate, .. }: Binding) -> Self {
        Self { status, account, pending_account: candidate }
    }
}
