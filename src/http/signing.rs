//! The steps of paying with a wallet, which are the same for a payer, a depositor and a merchant.

mod submitting;

use std::{iter, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::{
    App, Result,
    limiter::{Client, Errand, Visitor},
};
use crate::{
    Error,
    books::{Bill, MerchantTx, Payable, Wish},
    domain::{Account, Amount, Asset, MerchantId, Refusal, Remittance, Time},
    store::{self, Db},
    wallets::{Funds, Inquiry, Method, Swap, Unsigned, opens_account, require_receivable},
};

/// How long a transaction stays valid. A payer is not asked to pay again meanwhile, so theirs is short. A payout may
/// have to go round several signers.
const TIME_TO_PAY: Duration = Duration::from_mins(5);
const TIME_TO_PAY_OUT: Duration = Duration::from_hours(24);
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Signing {
    pub app: Arc<App>,
    pub payable: Payable,
    /// `None` for the merchant.
    pub visitor: Option<Client>,
}

/// Who pays, and with what.
#[derive(Default)]
pub(super) struct Sender {
    /// A payout's is known.
    pub account: Option<Account>,
    pub wish: Wish,
    /// To be converted into the asset that is due.
    pub send_asset: Option<Asset>,
    pub send_max: Option<Amount>,
}

pub(super) struct Written {
    pub transaction: Unsigned,
    pub needs_other_signers: bool,
    pub bill: Bill,
}

impl Signing {
    /// What a visitor is paying, which is one thing.
    fn page(&self) -> String {
        self.payable.ids().concat()
    }

    fn inquiry(&self, merchant: &MerchantId, errand: Errand) -> Inquiry<'_> {
        let Some(client) = self.visitor.clone() else { return self.app.inquiry_of_merchant() };
        let page = self.page();
        self.app.inquiry_of_visitor(Visitor { client, page, merchant: merchant.clone(), errand })
    }

    async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&App, &mut Db) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        match self.visitor {
            Some(_) => self.app.visit(self.page(), job).await,
            None => self.app.read(job).await,
        }
    }

    async fn bill(&self, wish: &Wish) -> Result<Result<Bill, Refusal>> {
        let (payable, wish) = (self.payable.clone(), wish.clone());
        self.read(move |app, db| match payable.bill(db, wish, &app.bookkeeper.rules, app.now()) {
            Ok(bill) => Ok(Ok(bill)),
            Err(Error::Refused(refusal)) => Ok(Err(refusal)),
            Err(Error::Store(error)) => Err(error),
        })
        .await
    }

    /// Says whether the books had all that `sender` has sent through `ledger` before it was time to give up.
    async fn wait_for_books(&self, bill: &Bill, sender: &Account, ledger: u32, give_up_at: Instant) -> Result<bool> {
        loop {
            let (bill, sender) = (bill.clone(), sender.clone());
            if self.read(move |_, db| bill.is_read_through(db, &sender, ledger)).await? {
                return Ok(true);
            }
            if Instant::now() >= give_up_at {
                return Ok(false);
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// The account's latest transaction may be this very payment. Until the watcher has read that, a new transaction
    /// would have the next sequence number, and pay a second time.
    async fn bill_as_of(&self, funds: &Funds, bill: &Bill, wish: &Wish, give_up_at: Instant) -> Result<Bill> {
        let is_read = self.wait_for_books(bill, &funds.account, funds.state.sequence_ledger, give_up_at).await?;
        let bill = self.bill(wish).await??;
        if !is_read {
            let why = "the account's latest transaction has not been read yet, and may have paid this; try again";
            return Err(Refusal::unavailable("catching_up", why).into());
        }
        Ok(bill)
    }

    fn source(&self, bill: &Bill, named: Option<&Account>) -> Result<Account, Refusal> {
        let refuse = |why: String| Err(Refusal::invalid("wrong_account", why));
        match (self.payable.is_payout(), named) {
            (true, Some(named)) if *named != bill.account => refuse(format!("it must be sent from {}", bill.account)),
            (true, _) => Ok(bill.account.clone()),
            (false, Some(named)) if *named == bill.account => {
                refuse("an account's payment to itself does not count".into())
            }
            (false, Some(named)) => Ok(named.clone()),
            (false, None) => Err(Refusal::invalid("invalid_field", "account is required")),
        }
    }

    pub async fn write(&self, sender: Sender) -> Result<Written> {
        let written = self.draft(sender).await?;
        if self.payable.is_payout() {
            let Written { transaction, bill, .. } = &written;
            self.note(bill, transaction.hash(&self.app.bookkeeper.rules.network)?, transaction.valid_until).await?;
        }
        Ok(written)
    }

    /// The same, with nothing stored.
    pub async fn draft(&self, sender: Sender) -> Result<Written> {
        let Sender { account, wish, send_asset, send_max } = sender;
        let mut bill = self.bill(&wish).await??;
        let source = self.source(&bill, account.as_ref())?;
        let send_asset = send_asset.filter(|asset| *asset != bill.due.asset);
        let inquiry_for = |bill: &Bill| {
            let inquiry = self.inquiry(&bill.merchant, Errand::Writing);
            if send_asset.is_some() { inquiry.of_horizons() } else { Ok(inquiry) }
        };

        let first = inquiry_for(&bill)?;
        let mut funds = first.funds(&source, &bill.due.asset).await?;
        funds.fee = iter::repeat_n(funds.fee, bill.dues().len()).sum();
        if !matches!(self.payable, Payable::Address(_)) {
            bill = self.bill_as_of(&funds, &bill, &wish, first.ends_at).await?;
        }

        let inquiry = inquiry_for(&bill)?;
        let method = match send_asset {
            _ if matches!(self.payable, Payable::Batch(..)) => {
                inquiry.require_batch_to_succeed(&funds, &bill.dues()).await?;
                Method::Payment
            }
            Some(asset) => {
                self.check_destination(&inquiry, &bill, false).await?;
                Method::Path(swap(&inquiry, &funds, asset, &bill.due, send_max).await?)
            }
            None => {
                let creates_account = self.check_destination(&inquiry, &bill, true).await?;
                funds.require(&bill.due.asset, bill.due.amount)?;
                if creates_account { Method::Creation } else { Method::Payment }
            }
        };

        let lifetime = if self.payable.is_payout() { TIME_TO_PAY_OUT } else { TIME_TO_PAY };
        let soon = self.app.now() + lifetime;
        let transaction = Unsigned {
            source,
            sequence: funds.state.sequence.saturating_add(1),
            fee: funds.fee,
            valid_until: Time::from_secs(bill.leeway.deadline.map_or(soon, |deadline| deadline.min(soon)).secs()),
            pays: bill.due.clone(),
            method,
            further: bill.further.clone(),
        };
        Ok(Written { transaction, needs_other_signers: funds.state.needs_other_signers, bill })
    }

    /// Lets the books know of a transaction that may yet pay the bill. Says whether it is new to them.
    async fn note(&self, bill: &Bill, tx_hash: String, valid_until: Time) -> Result<bool> {
        let subjects = self.payable.ids();
        let noting = move |tx: &mut MerchantTx| -> store::Result<bool> {
            let mut is_new = false;
            for subject in subjects {
                is_new |= tx.db.note_envelope(&subject, &tx_hash, valid_until)?;
            }
            Ok(is_new)
        };
        Ok(self.app.bookkeeper.transact(&bill.merchant, noting).await?)
    }

    /// Says whether the transaction has to create it. Of a merchant's own account, what is known will do.
    async fn check_destination(&self, inquiry: &Inquiry<'_>, bill: &Bill, may_create: bool) -> Result<bool, Refusal> {
        let Remittance { destination, asset, amount, .. } = &bill.due;
        if !self.payable.is_payout() {
            let known = self.app.trustlines.require(&bill.account, asset);
            known.map_err(|refusal| Refusal::invalid("destination_cannot_receive", refusal.message))?;
            return Ok(false);
        }
        let account = destination.account();
        let state = inquiry.account(&account, Some(asset)).await?;
        if !state.exists && may_create && opens_account(destination, asset, *amount) {
            return Ok(true);
        }
        require_receivable(&account, &state, asset, *amount)?;
        Ok(false)
    }

    /// What it costs in each other asset that the account has enough of.
    pub async fn swaps(&self, account: &Account, wish: &Wish) -> Result<Vec<Swap>> {
        let bill = self.bill(wish).await??;
        let Ok(inquiry) = self.inquiry(&bill.merchant, Errand::Writing).of_horizons() else { return Ok(Vec::new()) };
        let funds = inquiry.funds(account, &bill.due.asset).await?;
        let ways = inquiry.conversions(&funds.other_assets(&bill.due.asset), &bill.due).await?;
        Ok(ways.into_iter().filter_map(|way| funds.swap(way, None).ok()).collect())
    }
}

async fn swap(
    inquiry: &Inquiry<'_>,
    funds: &Funds,
    asset: Asset,
    due: &Remittance,
    limit: Option<Amount>,
) -> Result<Swap, Refusal> {
    funds.require(&asset, Amount::from_stroops(1))?;
    let why = format!("nobody sells that much {} for {} just now", due.asset.code(), asset.code());
    let way = inquiry.conversions(&[asset], due).await?.pop();
    funds.swap(way.ok_or_else(|| Refusal::invalid("no_path", why))?, limit)
}
