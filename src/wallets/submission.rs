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

impl Inquiry<'_> {
    /// An error says that this request has sent nothing, or that the transaction can never succeed.
    pub async fn submit(&self, signed: &Signed) -> Result<SubmissionStatus, Refusal> {
        let mut may_be_queued = false;
        let mut refusal = Silence::of_nobody().into();
        for provider in &self.providers {
            let result = match self.ask(provider, provider.source.submit(&signed.envelope)).await {
                Ok(Reception::Queued) => return Ok(SubmissionStatus::Pending),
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
                Some(Err(failure @ (Failure::StaleSequence | Failure::Expired))) => {
                    return self.look_back(provider, signed, failure).await;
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
        if may_be_queued { Ok(SubmissionStatus::Unknown) } else { Err(refusal) }
    }

    /// The network says the same of a transaction that has already succeeded, and its servers learn of that a little
    /// later. So a missing transaction proves a failure only at a server that has the ledger that shut it out.
    async fn look_back(
        &self,
        provider: &Provider,
        signed: &Signed,
        failure: Failure,
    ) -> Result<SubmissionStatus, Refusal> {
        let is_shut_out = if failure == Failure::Expired {
            let tip = self.ask(provider, provider.tip()).await;
            tip.is_ok_and(|tip| tip.latest.at > signed.valid_until)
        } else {
            let state = self.ask(provider, provider.source.account(&signed.source, None)).await;
            state.is_ok_and(|state| state.sequence >= signed.sequence)
        };

        let mut is_missing = false;
        for asked in &self.providers {
            match self.ask(asked, asked.source.result_of(&signed.hash)).await {
                Ok(Some(result)) => {
                    let Some(verdict) = verdict::of_result(&result) else { return Ok(SubmissionStatus::Unknown) };
                    verdict?;
                    return Ok(SubmissionStatus::Succeeded);
                }
                Ok(None) => is_missing |= asked.name == provider.name,
                Err(_) => {}
            }
        }
        if is_shut_out && is_missing { Err(failure.into()) } else { Ok(SubmissionStatus::Unknown) }
    }
}
