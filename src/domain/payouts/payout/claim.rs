//! A recipient's word on where their refund or payout should go.

use super::{Payout, PayoutStatus};
use crate::domain::{
    Address, Event, Intent, Memo, MemoType, Reconciler, Refusal, chain::address::looks_like_secret_key,
    webhooks::event::EventType,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub destination: Address,
    pub memo: Option<Memo>,
}

/// What is wrong with the entries of a claim's form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unclaimable {
    NoAddress,
    SecretKey,
    /// Nobody can tell whether it exists, or could pass the money on.
    Contract,
    /// The merchant's account, or the asset's issuer, where the money would be destroyed.
    NotTheirs,
    BadMemo,
    /// A number can be an id or text, and an exchange credits only one of them.
    MemoTypeUnsaid,
}

impl Claim {
    /// `memo_type` is blank if the form offered a choice and none was made.
    pub fn read(payout: &Payout, destination: &str, memo: &str, memo_type: Option<&str>) -> Result<Self, Unclaimable> {
        // A mail or a chat may have broken the address over two lines.
        let typed: String = destination.split_whitespace().collect();
        if looks_like_secret_key(&typed) {
            return Err(Unclaimable::SecretKey);
        }
        let destination: Address = typed.parse().map_err(|_| Unclaimable::NoAddress)?;
        if destination.is_contract() {
            return Err(Unclaimable::Contract);
        }
        let account = destination.account();
        if account == payout.account || payout.asset.issuer() == Some(&account) {
            return Err(Unclaimable::NotTheirs);
        }
        Ok(Self { destination, memo: read_memo(memo.trim(), memo_type.map(str::trim))? })
    }

    /// Whether `payout` goes just where this says.
    pub fn is_that_of(&self, payout: &Payout) -> bool {
        payout.destination.as_ref() == Some(&self.destination) && payout.given_memo() == self.memo
    }

    /// The generated memos that its transfer would be taken to have.
    pub(crate) fn generated_memos(&self) -> Vec<Memo> {
        let (_, muxed_id) = self.destination.unmux();
        Payout::generated_memos_like(self.memo.as_ref(), muxed_id)
    }

    /// Whether anything tells the destination's owner whom the money is for.
    pub fn is_labelled(&self) -> bool {
        let (_, muxed_id) = self.destination.unmux();
        self.memo.is_some() || muxed_id.is_some()
    }
}

fn read_memo(text: &str, kind: Option<&str>) -> Result<Option<Memo>, Unclaimable> {
    if text.is_empty() {
        return Ok(None);
    }
    let kind = match kind {
        Some("") if Memo::parse(MemoType::Id, text).is_ok() => return Err(Unclaimable::MemoTypeUnsaid),
        Some("") | None => MemoType::Text,
        Some(name) => name.parse().map_err(|_| Unclaimable::BadMemo)?,
    };
    Memo::typed(kind, text).map(Some).map_err(|_| Unclaimable::BadMemo)
}

impl Reconciler<'_> {
    /// `intent` is the one whose money the payout returns.
    pub fn claim_payout(&mut self, payout: &mut Payout, claim: Claim, intent: Option<&Intent>) -> Result<(), Refusal> {
        if payout.status != PayoutStatus::Unclaimed {
            return Err(payout.not_pending());
        }
        if let Some(memo) = claim.memo {
            payout.memo = memo;
            payout.has_generated_memo = false;
        }
        payout.address_to(claim.destination, self.now)?;
        payout.claimed_at = Some(self.now);
        payout.updated_at = self.now;
        self.events.push(Event::payout(EventType::PayoutClaimed, payout, "claimed", None, intent, &self.rules.assets));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Unclaimable::*, *};
    use crate::domain::{
        PayoutInstruction,
        testing::{account, amount, context, merchant, usdc},
    };

    #[test]
    fn a_form_is_read_as_people_fill_it_in() {
        let instruction = PayoutInstruction::default();
        let payout =
            Payout::new(&merchant(), &account("shop"), usdc(), amount("5"), instruction, &mut context()).unwrap();
        let alice = account("alice").to_string();
        let wrapped = format!(" {}\r\n{} ", &alice[..30], &alice[30..]).to_lowercase();
        let secret = format!("S{}", &alice[1..]);
        let contract = format!("{}", stellar_strkey::Contract([1; 32]));
        let (shop, issuer) = (account("shop").muxed(7).to_string(), usdc().issuer().unwrap().to_string());
        let text = |memo: &str| Ok(Some(Memo::Text(memo.into())));
        let cases = [
            ("over two lines, in lower case", &wrapped, " ", Some("id"), Ok(None)),
            ("a number as an id", &alice, " 12 ", Some("ID"), Ok(Some(Memo::Id(12)))),
            ("a number with no type chosen", &alice, "12", Some(""), Err(MemoTypeUnsaid)),
            ("a word with no type chosen", &alice, "bob", Some(""), text("bob")),
            ("no type at all, as in the API", &alice, "12", None, text("12")),
            ("a word as an id", &alice, "bob", Some("id"), Err(BadMemo)),
            ("too long a text", &alice, "a memo of more than twenty-eight bytes", Some("text"), Err(BadMemo)),
            ("cut short", &alice[..55].to_owned(), "", None, Err(NoAddress)),
            ("a secret key", &secret, "", None, Err(SecretKey)),
            ("a contract", &contract, "", None, Err(Contract)),
            ("the address that was paid", &shop, "", None, Err(NotTheirs)),
            ("the issuer", &issuer, "", None, Err(NotTheirs)),
        ];
        for (name, destination, memo, memo_type, expected) in cases {
            assert_eq!(Claim::read(&payout, destination, memo, memo_type).map(|claim| claim.memo), expected, "{name}");
        }
    }
}
