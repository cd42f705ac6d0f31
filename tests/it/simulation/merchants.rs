//! Carries out what the script's merchants do: signing up, creating intents, and acting by hand.

use std::sync::mpsc::{self, Sender};

use lumenhook::{
    books::{AddressOverrides, IntentOverrides, LinkRequest, MerchantTx, RefundAmount},
    domain::{AddressId, PayoutInstruction, ProfileName},
    domain::{IntentId, Memo, MerchantId, Payout, Position, Secret, Transfer},
    merchants::{Directory, EndpointChange, Endpoints, MerchantSpec, generate_key},
    store::{self, Window},
};

use super::{
    script::{Action, Kind, Planned, Refund, account_of},
    stage::{Finding, Stage, tolerate},
};
use crate::support::SECRET;

const WEBHOOK_URL: &str = "https://shop.example/";
pub const WITH_TWO_ENDPOINTS: usize = 0;
const WITHOUT_BINDINGS: usize = 1;

pub fn merchant_id(merchant: usize) -> MerchantId {
    MerchantId::unchecked(format!("m{merchant}"))
}

impl Stage {
    pub async fn add_merchant(&mut self, merchant: usize) {
        self.note(format_args!("merchant {merchant} has {}", account_of(merchant)));
        self.accounts.push(account_of(merchant));
        let spec = MerchantSpec {
            id: merchant_id(merchant),
            account: account_of(merchant),
            api_key: generate_key(),
            webhook_secret: Secret::new(SECRET),
            webhook_url: Some(WEBHOOK_URL.into()),
            webhook_profile: ProfileName::StellarGate,
            bind_customers: merchant != WITHOUT_BINDINGS,
            storefront: Default::default(),
        };
        let bookkeeper = &self.bookkeeper;
        Directory::edit(&bookkeeper.store, &bookkeeper.clock, move |directory| directory.create(&spec)).await.unwrap();

        if merchant == WITH_TWO_ENDPOINTS {
            let endpoint = EndpointChange { url: Some(WEBHOOK_URL.into()), ..Default::default() };
            let job = |tx: &mut MerchantTx| Endpoints::of(tx.db, &tx.merchant, &mut tx.context).create(endpoint);
            bookkeeper.transact(&merchant_id(merchant), job).await.unwrap();
        }
    }

    pub async fn create_intent(&mut self, planned: &Planned) -> Finding {
        let plan = planned.clone();
        let job = move |tx: &mut MerchantTx| create(tx, &plan);
        let merchant = merchant_id(planned.merchant);
        tolerate(self.bookkeeper.transact(&merchant, job).await)?;

        // A commit can take effect and still report a failure.
        self.database_fuse.disarm();
        let id = IntentId::unchecked(&planned.id);
        let Some(intent) = tolerate(self.bookkeeper.store.read(move |db| db.intent(&merchant, &id)).await)? else {
            return Ok(());
        };
        self.note(format_args!("{} of merchant {} is due at {}", intent.id, planned.merchant, intent.expires_at));
        if intent.expires_at >= self.true_clock.now() {
            self.not_yet_due.push(intent);
        }
        Ok(())
    }

    pub async fn act(&mut self, planned: Planned, action: Action) -> Finding {
        if matches!(action, Action::Assign { .. } | Action::Accept) {
            self.facts.touched_by_hand.insert(planned.id.clone());
        }
        if matches!(action, Action::Cancel) {
            self.facts.cancelled.insert(planned.id.clone());
        }
        if matches!(action, Action::Approve | Action::Revoke) {
            self.facts.reviewed.insert((merchant_id(planned.merchant).to_string(), customer(&planned).to_owned()));
        }

        // Told from inside the transaction, since a commit can take effect and still report a failure.
        let (cancelled, cancellations) = mpsc::channel();
        let merchant = merchant_id(planned.merchant);
        let job = move |tx: &mut MerchantTx| apply(tx, &planned, action, &cancelled);
        tolerate(self.bookkeeper.transact(&merchant, job).await)?;

        for payout in cancellations.try_iter() {
            if let Some(intent) = payout.intent {
                self.facts.with_cancelled_refund.insert(intent.to_string());
            } else if let Some(transfer) = payout.transfer {
                self.facts.with_cancelled_refund.insert(transfer.to_string());
            }
        }
        Ok(())
    }
}

fn create(tx: &mut MerchantTx, planned: &Planned) -> lumenhook::Result<()> {
    let body = planned.body.to_string();
    if planned.kind == Kind::DepositAddress {
        let overrides = AddressOverrides { id: Some(AddressId::unchecked(&planned.id)), request_id: None };
        tx.open_address(&serde_json::from_str(&body).unwrap(), overrides)?;
        return Ok(());
    }

    // The script must know the intent's id and memo, so it does not leave them to the link.
    let mut overrides = IntentOverrides { id: Some(IntentId::unchecked(&planned.id)), ..Default::default() };
    if planned.kind == Kind::Invoice {
        let request = LinkRequest {
            terms: serde_json::from_str(&body).unwrap(),
            single_use: true,
            expires_at: None,
            request_id: None,
        };
        overrides.link = Some(tx.create_link(request, &[])?.id);
    }
    tx.create_intent(&serde_json::from_str(&body).unwrap(), overrides)?;
    Ok(())
}

/// Whose binding an action on this intent is about.
fn customer(planned: &Planned) -> &str {
    planned.customer.as_deref().unwrap_or("ada")
}

fn apply(tx: &mut MerchantTx, planned: &Planned, action: Action, cancelled: &Sender<Payout>) -> lumenhook::Result<()> {
    let intent = IntentId::unchecked(&planned.id);

    let mut uncredited = tx.db.transfers_between(&tx.merchant.id, Position(0), Position::MAX, 1000)?;
    uncredited.retain(Transfer::is_uncredited);
    let mut payouts = tx.db.list_payouts(&tx.merchant.id, &Default::default(), &Window::first(1000))?.items;
    payouts.sort_by_key(|payout| payout.memo.value());

    let address = AddressId::unchecked(&planned.id);
    let is_address = planned.kind == Kind::DepositAddress;
    match action {
        Action::Assign { which } if is_address => {
            tx.assign_to_address(&choose(&uncredited, which)?.id, &address)?;
        }
        Action::Cancel if is_address => {
            tx.close_address(&address)?;
        }
        Action::RefundIntent(refund) if is_address => {
            let mut deposits = tx.db.transfers_between(&tx.merchant.id, Position(0), Position::MAX, 1000)?;
            deposits.retain(|transfer| transfer.address.as_ref() == Some(&address));
            tx.refund_transfer(&choose(&deposits, 0)?.id, RefundAmount::InAsset(refund.amount), instruction(&refund))?;
        }
        Action::Assign { which } => {
            tx.assign(&choose(&uncredited, which)?.id, &intent, false)?;
        }
        Action::Dismiss { which } => {
            tx.dismiss(&choose(&uncredited, which)?.id)?;
        }
        Action::RefundTransfer { which, refund } => {
            tx.refund_transfer(
                &choose(&uncredited, which)?.id,
                RefundAmount::InAsset(refund.amount),
                instruction(&refund),
            )?;
        }
        Action::RefundIntent(refund) => {
            tx.refund_intent(&intent, RefundAmount::InAsset(refund.amount), instruction(&refund))?;
        }
        Action::CancelPayout { which } => {
            let payout = tx.cancel_payout(&choose(&payouts, which)?.id)?;
            cancelled.send(payout).unwrap();
        }
        Action::Accept => {
            tx.accept(&intent, &[], false)?;
        }
        Action::Cancel => {
            tx.cancel(&intent)?;
        }
        Action::Approve => {
            tx.approve(customer(planned))?;
        }
        Action::Revoke => {
            tx.revoke(customer(planned))?;
        }
    }
    Ok(())
}

/// With nothing to choose from, the transaction is given up, by an error that the stage tolerates.
fn choose<T>(options: &[T], which: usize) -> lumenhook::Result<&T> {
    if options.is_empty() {
        return Err(store::Error::NotFound("option_not_found").into());
    }
    Ok(&options[which % options.len()])
}

fn instruction(refund: &Refund) -> PayoutInstruction {
    PayoutInstruction {
        destination: Some(refund.to.clone()),
        memo: Some(Memo::Id(refund.memo)),
        reference_id: None,
        customer_id: None,
        request_id: None,
    }
}
