//! Passes a signed transaction on, and says what has become of it.

use super::{Signing, TIME_TO_PAY};
use crate::{
    books::{Bill, Booking, Payable, Wish},
    domain::{Refusal, RefusalKind},
    http::{Result, limiter::Errand},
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
            Booking::BookedForAnother => return Err(Refusal::from(Failure::StaleSequence).into()),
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
            Booking::Disputed => Ok(SubmissionStatus::Unknown),
            Booking::BookedForAnother | Booking::Lapsed | Booking::Absent => {
                Err(Refusal::from(Failure::StaleSequence).into())
            }
        }
    }

    async fn booking_of(&self, bill: &Bill, signed: &Signed) -> Result<Booking> {
        let (bill, hash, valid_until) = (bill.clone(), signed.hash.clone(), signed.valid_until);
        self.read(move |_, db| bill.booking_of(db, hash, valid_until)).await
    }
}
