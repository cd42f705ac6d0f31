//! Passes a signed transaction on, and says no more of it than is known.
//!
//! Passing the same one on again is harmless, and is also how its outcome is asked for.

use super::{
    Inquiry, Signed,
    inquiry::Silence,
    verdict::{self, Failure},
};
use crate::{
    domain::Refusal,
    source::{Provider, Reception},
};

named_enum! {
    SubmissionStatus, "status" {
        /// A provider has queued it.
        Pending = "pending",
        /// A provider has it in a ledger.
        Succeeded = "succeeded",
        /// It may yet succeed, or have succeeded.
        Unknown = "unknown",
    }
}

/// What the providers make of a transaction.
pub(crate) enum Submitted {
    /// A provider has it, or may have.
    Taken(SubmissionStatus),
    /// It was turned away as stale or late, and no provider can say yet whether that is because it has succeeded.
    Unexplained,
    /// Its account had used its sequence number by this ledger, and no provider has the transaction. That may be a
    /// server's lag, so only the books can tell whether it is the one that did.
    Overtaken { ledger: u32 },
}

impl Submitted {
    pub fn status(self) -> SubmissionStatus {
        match self {
            Self::Taken(status) => status,
            Self::Unexplained | Self::Overtaken { .. } => SubmissionStatus::Unknown,
        }
    }
}

impl Inquiry<'_> {
    /// An error says that this request has sent nothing, or that the transaction can never succeed.
    pub async fn submit(&self, signed: &Signed) -> Result<Submitted, Refusal> {
        let mut may_be_queued = false;
        let mut refusal = Silence::of_nobody().into();
        for provider in &self.providers {
            let result = match self.ask(provider, provider.source.submit(&signed.envelope)).await {
                Ok(Reception::Queued) => return Ok(Submitted::Taken(SubmissionStatus::Pending)),
                Ok(Reception::Refused(result)) => result,
                Ok(Reception::Busy) => {
                    refusal = Refusal::unavailable("network_busy", "the network takes no more just now; try again");
                    continue;
                }
                Err(silence) => {
                    may_be_queued |= matches!(&silence, Silence::Failed(error) if !error.had_no_effect());
                    refusal = silence.into();
                    continue;
                }
            };
            match verdict::of_result(&result) {
                Some(Err(Failure::StaleSequence | Failure::Expired)) => {
                    return match self.look_back(provider, signed).await? {
                        Submitted::Unexplained if may_be_queued => Ok(Submitted::Taken(SubmissionStatus::Unknown)),
                        submitted => Ok(submitted),
                    };
                }
                Some(Err(failure)) => {
                    if failure == Failure::FeeTooLow {
                        self.forget_bid();
                    }
                    refusal = failure.into();
                    break;
                }
                Some(Ok(())) | None => may_be_queued = true,
            }
        }
        if may_be_queued { Ok(Submitted::Taken(SubmissionStatus::Unknown)) } else { Err(refusal) }
    }

    /// The network also calls a transaction stale or late when it has already succeeded.
    async fn look_back(&self, provider: &Provider, signed: &Signed) -> Result<Submitted, Refusal> {
        for asked in &self.providers {
            if let Ok(Some(result)) = self.ask(asked, asked.source.result_of(&signed.inner_hash)).await {
                let Some(verdict) = verdict::of_result(&result) else { return Ok(Submitted::Unexplained) };
                verdict?;
                return Ok(Submitted::Taken(SubmissionStatus::Succeeded));
            }
        }
        let Ok(state) = self.ask(provider, provider.source.account(&signed.source, None)).await else {
            return Ok(Submitted::Unexplained);
        };
        if state.sequence < signed.sequence {
            return Ok(Submitted::Unexplained);
        }
        if state.sequence_ledger > 0 {
            return Ok(Submitted::Overtaken { ledger: state.sequence_ledger });
        }
        let tip = self.ask(provider, provider.tip()).await;
        Ok(tip.map_or(Submitted::Unexplained, |tip| Submitted::Overtaken { ledger: tip.latest.ledger }))
    }
}
