//! The steps of paying with a wallet, which are the same for a payer, a depositor and a merchant.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::{
    App, Result,
    limiter::{Client, Errand, Visitor},
};
use crate::{
    Error,
    books::{Bill, Booking, MerchantTx, Payable, Wish},
    domain::{Account, Amount, Asset, MerchantId, Refusal, RefusalKind, Remittance, Time},
    store::{self, Db},
    wallets::{
        Failure, Funds, Inquiry, Method, Signed, SubmissionStatus, Submitted, Swap, Unsigned, opens_account,
        require_receivable,
    },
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
}

impl Signing {
    fn inquiry(&self, merchant: &MerchantId, errand: Errand) -> Inquiry<'_> {
        let Some(client) = self.visitor.clone() else { return self.app.inquiry_of_merchant() };
        let page = self.payable.id().to_owned();
        self.app.inquiry_of_visitor(Visitor { client, page, merchant: merchant.clone(), errand })
    }

    async fn read<T: Send + 'static>(
        &self,
        job: impl FnOnce(&App, &mut Db) -> store::Result<T> + Send + 'static,
    ) -> Result<T> {
        match self.visitor {
            Some(_) => self.app.visit(self.payable.id(), job).await,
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
        let Sender { account, wish, send_asset, send_max } = sender;
        let mut bill = self.bill(&wish).await??;
        let source = self.source(&bill, account.as_ref())?;
        let send_asset = send_asset.filter(|asset| *asset != bill.due.asset);
        let inquiry_for = |bill: &Bill| {
            let inquiry = self.inquiry(&bill.merchant, Errand::Writing);
            if send_asset.is_some() { inquiry.of_horizons() } else { Ok(inquiry) }
        };

        let first = inquiry_for(&bill)?;
        let funds = first.funds(&source, &bill.due.asset).await?;
        if !matches!(self.payable, Payable::Address(_)) {
            bill = self.bill_as_of(&funds, &bill, &wish, first.ends_at).await?;
        }

        let inquiry = inquiry_for(&bill)?;
        let creates_account = self.check_destination(&inquiry, &bill, send_asset.is_none()).await?;
        let method = match send_asset {
            Some(asset) => Method::Path(swap(&inquiry, &funds, asset, &bill.due, send_max).await?),
            None => {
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
            valid_until: Time::from_secs(bill.deadline.map_or(soon, |deadline| deadline.min(soon)).secs()),
            pays: bill.due.clone(),
            method,
        };
        if self.payable.is_payout() {
            self.note(&bill, transaction.hash(&self.app.bookkeeper.rules.network)?, transaction.valid_until).await?;
        }
        Ok(Written { transaction, needs_other_signers: funds.state.needs_other_signers })
    }

    /// Lets the books know of a transaction that may yet pay the bill.
    async fn note(&self, bill: &Bill, tx_hash: String, valid_until: Time) -> Result<()> {
        let subject = self.payable.id().to_owned();
        let noting = move |tx: &mut MerchantTx| tx.db.note_envelope(&subject, &tx_hash, valid_until);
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

    pub async fn submit(&self, signed: &Signed) -> Result<SubmissionStatus> {
        let as_invalid = |refusal: Refusal| match refusal.kind {
            RefusalKind::Invalid => Refusal::invalid("invalid_transaction", refusal.message),
            _ => refusal,
        };
        let wish = Wish { asset: Some(signed.pays.asset.clone()), amount: Some(signed.pays.amount) };
        let bill = self.bill(&wish).await?.map_err(as_invalid)?;
        signed.require_paying(&bill)?;
        self.source(&bill, Some(&signed.source)).map_err(as_invalid)?;

        if self.payable.is_payout() {
            self.note(&bill, signed.hash.clone(), signed.valid_until).await?;
        }
        let status = self.pass_on(&bill, signed).await?;
        if matches!(self.payable, Payable::Intent(_)) && status != SubmissionStatus::Succeeded {
            // A stranger's envelope counts for no longer than one that was written here.
            let valid_until = signed.valid_until.min(self.app.now() + TIME_TO_PAY);
            // An error would tell the payer that nothing was sent.
            if self.note(&bill, signed.hash.clone(), valid_until).await.is_err() {
                tracing::warn!(payment_id = self.payable.id(), "cannot store that a transaction is on its way");
            }
        }
        Ok(status)
    }

    /// A provider may be down, lag, or have forgotten a transaction. So only the books say that one is in no ledger.
    async fn pass_on(&self, bill: &Bill, signed: &Signed) -> Result<SubmissionStatus> {
        let booking = self.booking_of(bill, signed).await?;
        match booking {
            Booking::Booked => return Ok(SubmissionStatus::Succeeded),
            Booking::BookedForAnother => return Err(used_up().into()),
            Booking::Disputed | Booking::Lapsed | Booking::Absent => {}
        }
        let inquiry = self.inquiry(&bill.merchant, Errand::Submitting);
        let ledger = match inquiry.submit(signed).await {
            // Inside somebody's fee bump, it is booked under another hash.
            Ok(Submitted::Status(SubmissionStatus::Succeeded)) => return Ok(SubmissionStatus::Succeeded),
            _ if booking == Booking::Lapsed => return Err(Refusal::from(Failure::Expired).into()),
            Ok(Submitted::Status(status)) => return Ok(status),
            Ok(Submitted::Overtaken { ledger }) => ledger,
            Err(refusal) => return Err(refusal.into()),
        };

        if !self.wait_for_books(bill, &signed.source, ledger, inquiry.ends_at).await? {
            return Ok(SubmissionStatus::Unknown);
        }
        match self.booking_of(bill, signed).await? {
            Booking::Booked => Ok(SubmissionStatus::Succeeded),
            Booking::BookedForAnother => Err(used_up().into()),
            Booking::Disputed => Ok(SubmissionStatus::Unknown),
            Booking::Lapsed | Booking::Absent => Err(Refusal::from(Failure::StaleSequence).into()),
        }
    }

    async fn booking_of(&self, bill: &Bill, signed: &Signed) -> Result<Booking> {
        let (bill, hash, valid_until) = (bill.clone(), signed.hash.clone(), signed.valid_until);
        self.read(move |_, db| bill.booking_of(db, hash, valid_until)).await
    }
}

fn used_up() -> Refusal {
    Refusal::invalid("invalid_transaction", "transaction has already paid another payout; write a new one")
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
