//! Passes a signed transaction on, and says what has become of it.

use super::{Signing, TIME_TO_PAY};
use crate::{
    books::{Bill, Booking, Wish},
    domain::{LinkId, Refusal, RefusalKind},
    http::{
        Result,
        limiter::{Client, Errand},
    },
    wallets::{Failure, Signed, SubmissionStatus, Submitted},
};

impl Signing {
    pub async fn submit(&self, signed: &Signed) -> Result<SubmissionStatus> {
        let as_invalid = |refusal: Refusal| match refusal.kind {
            RefusalKind::Invalid => Refusal::invalid("invalid_transaction", refusal.message),
            _ => refusal,
        };
        let wish = Wish { asset: Some(signed.pays.asset.clone()), amount: Some(signed.pays.amount) };
        let bill = self.bill(&wish).await?.map_err(as_invalid)?;
        signed.require_paying(&bill.dues(), bill.leeway)?;
        self.source(&bill, Some(&signed.source)).map_err(as_invalid)?;

        if let Some(invoice) = &bill.invoice {
            return Ok(self.pass_on_for_invoice(invoice, &bill, signed).await?.status());
        }
        if self.payable.is_payout() {
            self.note(&bill, signed.hash.clone(), signed.valid_until).await?;
        }
        Ok(self.pass_on(&bill, signed).await?.status())
    }

    /// Keeps the invoice's payment from being replaced while the transaction may succeed. Anyone can make up an
    /// envelope, so one that no provider has taken is forgotten again.
    async fn pass_on_for_invoice(&self, invoice: &LinkId, bill: &Bill, signed: &Signed) -> Result<Submitted> {
        self.app.limiter.count_post(invoice, self.visitor.clone().unwrap_or(Client::Unknown))?;
        let valid_until = signed.valid_until.min(self.app.now() + TIME_TO_PAY);
        let is_new = self.note(bill, signed.hash.clone(), valid_until).await?;

        let submitted = self.pass_on(bill, signed).await;
        if is_new && !matches!(submitted, Ok(Submitted::Taken(_))) {
            let (subject, hash) = (self.page(), signed.hash.clone());
            self.app.bookkeeper.transact(&bill.merchant, move |tx| tx.db.forget_envelope(&subject, &hash)).await?;
        }
        submitted
    }

    /// A provider may be down, lag, or have forgotten a transaction. So only the books say that one is in no ledger.
    async fn pass_on(&self, bill: &Bill, signed: &Signed) -> Result<Submitted> {
        const SUCCEEDED: Submitted = Submitted::Taken(SubmissionStatus::Succeeded);
        let stale = || Refusal::from(Failure::StaleSequence).into();

        let booking = self.booking_of(bill, signed).await?;
        match booking {
            Booking::Booked => return Ok(SUCCEEDED),
            Booking::BookedForAnother => return Err(stale()),
            Booking::Disputed | Booking::Lapsed | Booking::Absent => {}
        }
        let inquiry = self.inquiry(&bill.merchant, Errand::Submitting);
        let ledger = match inquiry.submit(signed).await {
            // Inside somebody's fee bump, it is booked under another hash.
            Ok(Submitted::Taken(SubmissionStatus::Succeeded)) => return Ok(SUCCEEDED),
            _ if booking == Booking::Lapsed => return Err(Refusal::from(Failure::Expired).into()),
            Ok(Submitted::Overtaken { ledger }) => ledger,
            other => return Ok(other?),
        };

        if !self.wait_for_books(bill, &signed.source, ledger, inquiry.ends_at).await? {
            return Ok(Submitted::Unexplained);
        }
        match self.booking_of(bill, signed).await? {
            Booking::Booked => Ok(SUCCEEDED),
            Booking::Disputed => Ok(Submitted::Unexplained),
            Booking::BookedForAnother | Booking::Lapsed | Booking::Absent => Err(stale()),
        }
    }

    async fn booking_of(&self, bill: &Bill, signed: &Signed) -> Result<Booking> {
        let (bill, hash, valid_until) = (bill.clone(), signed.hash.clone(), signed.valid_until);
        self.read(move |_, db| bill.booking_of(db, hash, valid_until)).await
    }
}
