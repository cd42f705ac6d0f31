//! Invoices: single-use links, which are paid once however many payments that takes.
//!
//! Sums here are in the link's *unit*: its currency, or else its asset, or else its first option's asset.

use std::collections::BTreeMap;

use super::price::rounded_up;
use crate::domain::{
    Address, Amount, Intent, IntentId, Link, LinkStatus, LinkTerms, Rules, Time, webhooks::event::json,
};

/// Each intent with any money is read with its invoice, so a stranger must not be able to leave change on thousands.
const MOST_WITH_MONEY: usize = 50;

pub struct Invoice {
    pub link: Link,
    /// Those of its intents that have been credited anything, oldest first.
    pub intents: Vec<Intent>,
}

impl Invoice {
    /// What its intents were credited and have not refunded, each at its own rate.
    pub fn paid(&self) -> Amount {
        self.paid_by(self.intents.iter())
    }

    /// An intent of it that has settled, other than `except`.
    pub(crate) fn settled_by(&self, except: Option<&IntentId>) -> Option<&IntentId> {
        let settled = self.intents.iter().filter(|intent| intent.state.is_settled());
        settled.map(|intent| &intent.id).find(|id| Some(*id) != except)
    }

    /// The terms of a new intent, which asks for the rest. `None` if nothing is left to pay.
    pub(crate) fn rest(&self) -> Option<LinkTerms> {
        if self.settled_by(None).is_some() {
            return None;
        }
        let terms = &self.link.terms;
        let paid = self.paid();
        if paid.is_zero() {
            return Some(terms.clone());
        }
        if let Some(total) = total_of(terms) {
            return part_of(terms, total - paid, total);
        }
        let min_amount = terms.min_amount.map(|least| least - paid).filter(|rest| *rest > Amount::ZERO);
        Some(LinkTerms { min_amount, ..terms.clone() })
    }

    /// The intent that is to settle it, if its parts add up to the total though none has settled: the one that
    /// changed last.
    pub(crate) fn last_part(&mut self) -> Option<&mut Intent> {
        if self.settled_by(None).is_some() || self.rest().is_some() {
            return None;
        }
        let parts = self.intents.iter_mut().filter(|intent| intent.kept() > Amount::ZERO);
        parts.max_by_key(|intent| (intent.updated_at, intent.id.clone()))
    }

    /// Whether `intent` asks for less than the invoice lacks, because money that it counted on has gone back.
    pub(crate) fn is_left_short_by(&self, intent: &Intent) -> bool {
        let lacking = total_of(&self.link.terms).map(|total| total - self.paid_beside(&[intent]));
        lacking.is_some_and(|lacking| asked_by(intent) < lacking)
    }

    /// How much of an unsettled intent's money went to pay the invoice that another has settled. It is in the
    /// intent's own asset.
    pub(crate) fn counts_on(&self, part: &Intent) -> Option<Amount> {
        let settled = self.intents.iter().find(|intent| intent.state.is_settled())?;
        if part.state.is_settled() {
            return None;
        }
        let Some(total) = total_of(&self.link.terms) else {
            // The payer chose the rest with this part in view.
            return part.paid.nonzero();
        };
        let left_to_both = total - self.paid_beside(&[settled, part]);
        let in_its_asset = |value| share_of(part.amount, value, asked_by(part));

        let needed = in_its_asset(left_to_both - self.paid_by([settled].into_iter()).min(asked_by(settled)))?;
        if needed <= part.paid {
            return Some(needed);
        }
        // The parts never added up, so the merchant has forgiven what the settled one lacks.
        in_its_asset(left_to_both - asked_by(settled))
    }

    /// How much of an intent's money is beyond the invoice's total, in the intent's own asset. The total is made up
    /// of what the first settled intent asked for, then of the other intents' money, and last of what that one has over.
    pub(crate) fn excess_of(&self, intent: &Intent) -> Amount {
        let settled = self.intents.iter().find(|intent| intent.state.is_settled());
        let Some((settled, total)) = settled.zip(total_of(&self.link.terms)) else { return intent.excess() };

        let needed = if intent.id == settled.id {
            (total - self.paid_beside(&[settled])).max(asked_by(settled))
        } else {
            let earlier = self.intents.iter().take_while(|other| other.id != intent.id);
            let paid_by_earlier = self.paid_by(earlier.filter(|other| other.id != settled.id));
            let needed = total - self.paid_by([settled].into_iter()).min(asked_by(settled)) - paid_by_earlier;
            // A fraction of a cent is what rounding has left, and no excess.
            if self.paid_by([intent].into_iter()) <= needed {
                return Amount::ZERO;
            }
            needed
        };
        let in_its_asset = share_of(intent.amount, needed, asked_by(intent)).unwrap_or_default();
        (intent.kept() - in_its_asset).max(Amount::ZERO)
    }

    /// Whether the money of an intent that closed short has helped to pay it, or still can.
    pub(crate) fn is_helped_by(&self, part: &Intent, now: Time) -> bool {
        match self.settled_by(None) {
            Some(_) => self.counts_on(part).is_some(),
            None => self.link.status_at(now) == LinkStatus::Active,
        }
    }

    /// Whether its open intent must no longer be paid: another has settled, or the others' money has changed.
    pub(crate) fn has_outdated(&self, open: &Intent) -> bool {
        let paid_by_others = self.paid_beside(&[open]);
        let asks_wrongly = total_of(&self.link.terms).is_some_and(|total| asked_by(open) != total - paid_by_others);
        asks_wrongly || self.settled_by(None).is_some()
    }

    /// Whether a payer who has now chosen this amount, if any, should get a new intent in place of the open one.
    pub(crate) fn should_replace(&self, open: &Intent, chosen: Option<Amount>, rules: &Rules) -> bool {
        // A stranger must not fix a large amount with small change.
        let is_little =
            open.paid.stroops() * 100 < open.amount.stroops() || rules.is_dust_of_listed(&open.asset, open.paid);
        let is_unpaid = open.held == 0 && (open.paid.is_zero() || (is_little && self.intents.len() < MOST_WITH_MONEY));
        self.has_outdated(open) || (is_unpaid && chosen.is_some_and(|chosen| chosen != asked_by(open)))
    }

    /// The account that paid most of it. `settling` may not be stored yet.
    pub(crate) fn main_payer(&self, settling: &Intent) -> Option<Address> {
        let mut by_payer: BTreeMap<_, Vec<&Intent>> = BTreeMap::new();
        for intent in self.intents.iter().filter(|other| other.id != settling.id).chain([settling]) {
            by_payer.entry(&intent.payer).or_default().push(intent);
        }
        let largest = by_payer.into_iter().max_by_key(|(_, parts)| self.paid_by(parts.iter().copied()));
        largest.and_then(|(payer, _)| payer.clone())
    }

    fn paid_beside(&self, left_out: &[&Intent]) -> Amount {
        self.paid_by(self.intents.iter().filter(|intent| left_out.iter().all(|other| other.id != intent.id)))
    }

    /// Rounded down to the unit's decimals, so that the rest is an amount that can be asked for.
    fn paid_by<'a>(&self, intents: impl Iterator<Item = &'a Intent>) -> Amount {
        let value_of = |intent: &Intent| {
            let kept = intent.kept().max(Amount::ZERO);
            intent.current_terms().value_of(kept, asked_by(intent)).unwrap_or(Amount::MAX_PRICE)
        };
        intents.map(value_of).sum::<Amount>().truncated(self.link.terms.decimals())
    }
}

/// `None` where the payer chooses.
fn total_of(terms: &LinkTerms) -> Option<Amount> {
    let first_option = || terms.fixed_options().first().map(|option| option.amount);
    terms.fixed_price().map(|price| price.amount).or(terms.fixed_amount()).or_else(first_option)
}

fn asked_by(intent: &Intent) -> Amount {
    match (&intent.price, intent.options.as_deref()) {
        (Some(price), _) => price.amount,
        (None, Some([first, ..])) => first.amount,
        (None, _) => intent.amount,
    }
}

/// As much of `whole` as `part` is of `total`, rounded up. `None` unless that is more than nothing.
fn share_of(whole: Amount, part: Amount, total: Amount) -> Option<Amount> {
    rounded_up(whole.to_decimal()?.checked_mul(part.to_decimal()?)?.checked_div(total.to_decimal()?)?)
}

/// The same terms, for `rest` of their `total`. `None` unless that is more than nothing.
fn part_of(terms: &LinkTerms, rest: Amount, total: Amount) -> Option<LinkTerms> {
    if rest <= Amount::ZERO {
        return None;
    }
    let mut part = terms.clone();
    let mut least = rest;
    for option in part.options.iter_mut().flatten() {
        let whole = Amount::from_json(&option.amount).ok()?;
        let amount = if whole == total { rest } else { share_of(whole, rest, total)? };
        option.amount = json(&amount);
        least = least.min(amount);
    }
    if let Some(amount) = part.price.as_mut().map(|price| &mut price.amount).or(part.amount.as_mut()) {
        *amount = json(&rest);
    }
    // An intent cannot forgive all that it asks for.
    part.tolerance.take_if(|json| Amount::from_json(json).is_ok_and(|tolerance| tolerance >= least));
    Some(part)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{
        Asset, LinkId, Quote, State,
        testing::{account, amount, context, merchant, rules, time},
    };

    const PLAIN: &str = r#"{"amount": 400, "asset": "XLM", "tolerance": 5}"#;
    const PRICED: &str = r#"{"price": {"amount": 100, "currency": "EUR"}}"#;
    const OPTIONS: &str = r#"{"options": [{"asset": "USDC", "amount": 100}, {"asset": "XLM", "amount": 300}]}"#;
    const PRICED_OPTIONS: &str =
        r#"{"price": {"amount": 90, "currency": "EUR"}, "options": [{"asset": "XLM", "amount": 300}]}"#;

    fn invoice(terms: &str) -> Invoice {
        let link = Link {
            id: LinkId::unchecked("link"),
            merchant: merchant(),
            status: LinkStatus::Active,
            single_use: true,
            terms: serde_json::from_str(terms).unwrap(),
            expires_at: None,
            request_id: None,
            created_at: time(0),
            updated_at: time(0),
        };
        Invoice { link, intents: Vec::new() }
    }

    /// The intent that a payer would get now, if a lumen is worth `rate`.
    fn next_intent(invoice: &Invoice, rate: &str) -> Option<Intent> {
        let quotes = [Quote { asset: Asset::Native, rate: rate.parse().unwrap(), is_fetched: false }];
        let request = invoice.rest()?.request(Some(amount("50")));
        let intent = request.build(&merchant(), &account("shop"), &rules().assets, &quotes, &mut context()).unwrap();
        Some(Intent { id: IntentId::unchecked(invoice.intents.len().to_string()), ..intent })
    }

    fn add_expired(invoice: &mut Invoice, rate: &str, lumens: &str, refunded: &str) {
        let mut intent = next_intent(invoice, rate).unwrap();
        intent.choose(&Asset::Native);
        invoice.intents.push(Intent {
            state: State::Expired,
            paid: amount(lumens),
            refunded: amount(refunded),
            ..intent
        });
    }

    #[test]
    fn a_new_intent_asks_for_the_rest() {
        type Expired = &'static [(&'static str, &'static str, &'static str)];
        let cases: [(&str, &str, Expired, &str, Option<&str>); 11] = [
            // (name, terms, each expired intent's rate, lumens and refund, paid, lumens asked for at a rate of 0.5)
            ("nothing paid", PLAIN, &[], "0", Some("400")),
            ("three quarters", PLAIN, &[("1", "300", "0")], "300", Some("100")),
            ("part refunded", PLAIN, &[("1", "300", "50")], "250", Some("150")),
            ("more refunded than paid", PLAIN, &[("1", "300", "600")], "0", Some("400")),
            ("less left than the tolerance", PLAIN, &[("1", "350", "0"), ("1", "47", "0")], "397", Some("3")),
            ("all paid, in parts", PLAIN, &[("1", "350", "0"), ("1", "50", "0")], "400", None),
            ("each at its own rate", PRICED, &[("0.25", "200", "0"), ("0.2", "100", "0")], "70", Some("60")),
            ("down to a cent", PRICED, &[("0.25", "100.01", "0")], "25", Some("150")),
            ("in the first option's asset", OPTIONS, &[("1", "150", "0")], "50", Some("150")),
            ("at the rate that an option implies", PRICED_OPTIONS, &[("1", "100", "0")], "30", Some("200")),
            ("the payer chooses", r#"{"asset": "XLM"}"#, &[("1", "20", "0")], "20", Some("50")),
        ];
        for (name, terms, expired, paid, asked) in cases {
            let mut invoice = invoice(terms);
            for (rate, lumens, refunded) in expired {
                add_expired(&mut invoice, rate, lumens, refunded);
            }
            assert_eq!(invoice.paid(), amount(paid), "{name}");
            let next = next_intent(&invoice, "0.5");
            assert!(!next.as_ref().is_some_and(|next| invoice.has_outdated(next)), "{name}");
            assert_eq!(next.map(|next| next.terms_in(&Asset::Native).unwrap().amount), asked.map(amount), "{name}");
        }
    }

    #[test]
    fn a_settled_invoice_counts_on_its_other_parts() {
        let cases = [
            // (name, terms, the lumens of the first and of the second, which has settled, what the other gave)
            ("the rest was paid", PLAIN, ["300", "100"], 1, Some("300")),
            ("the rest was overpaid", PLAIN, ["300", "150"], 1, Some("300")),
            ("the rest was paid within the tolerance", PLAIN, ["300", "96"], 1, Some("300")),
            ("the first was accepted", PLAIN, ["300", "50"], 0, None),
            ("the first was topped up to the total", PLAIN, ["300", "100"], 0, Some("100")),
            ("a fraction of a cent is spare", PRICED, ["100.01", "300"], 1, Some("100")),
            ("the payer chooses", r#"{"asset": "XLM"}"#, ["20", "50"], 1, Some("20")),
        ];
        for (name, terms, paid, settled, counted) in cases {
            let mut invoice = invoice(terms);
            for lumens in paid {
                add_expired(&mut invoice, "0.25", lumens, "0");
            }
            invoice.intents[settled].state = State::Completed;
            assert_eq!(invoice.counts_on(&invoice.intents[1 - settled]), counted.map(amount), "{name}");
            assert_eq!(invoice.counts_on(&invoice.intents[settled]), None, "{name}");
        }
    }

    #[test]
    fn only_what_is_beyond_the_total_is_an_excess() {
        type Cases<'a> = [(&'a str, &'a str, [&'a str; 2], [&'a str; 2], &'a [usize], [&'a str; 2]); 11];
        let cases: Cases = [
            // (name, terms, the lumens of two intents, what each keeps in the end, which have settled, their excesses)
            ("neither has settled", PLAIN, ["300", "50"], ["300", "50"], &[], ["0", "0"]),
            ("the rest was paid", PLAIN, ["300", "100"], ["300", "100"], &[1], ["0", "0"]),
            ("the rest was overpaid", PLAIN, ["300", "150"], ["300", "150"], &[1], ["0", "50"]),
            ("that has gone back from the first", PLAIN, ["300", "150"], ["250", "150"], &[1], ["0", "0"]),
            ("some of it has", PLAIN, ["300", "150"], ["280", "150"], &[1], ["0", "30"]),
            ("the first was topped up", PLAIN, ["300", "30"], ["400", "30"], &[0], ["0", "30"]),
            ("the first was given more afterwards", PLAIN, ["300", "100"], ["320", "100"], &[1], ["20", "0"]),
            ("both have settled", PLAIN, ["300", "100"], ["400", "100"], &[0, 1], ["0", "100"]),
            ("a fraction of a cent", PRICED, ["100.01", "300"], ["100.01", "300"], &[1], ["0", "0"]),
            ("a price was overpaid", PRICED, ["100", "340"], ["80", "340"], &[1], ["0", "20"]),
            ("the payer chooses", r#"{"asset": "XLM"}"#, ["20", "60"], ["20", "60"], &[1], ["0", "10"]),
        ];
        for (name, terms, paid, kept, settled, excesses) in cases {
            let mut invoice = invoice(terms);
            for lumens in paid {
                add_expired(&mut invoice, "0.25", lumens, "0");
            }
            for (intent, lumens) in invoice.intents.iter_mut().zip(kept) {
                intent.paid = amount(lumens);
            }
            for index in settled {
                invoice.intents[*index].state = State::Completed;
            }
            let found: Vec<_> = invoice.intents.iter().map(|intent| invoice.excess_of(intent)).collect();
            assert_eq!(found, excesses.map(amount), "{name}");
        }
    }

    #[test]
    fn an_open_intent_is_replaced_when_it_asks_for_the_wrong_amount() {
        type Change = fn(&mut Intent, &mut Intent);
        let cases: [(&str, &str, Change, Option<&str>, bool); 10] = [
            ("nothing has changed", PLAIN, |_, _| {}, None, false),
            ("the earlier one is refunded", PLAIN, |earlier, _| earlier.refunded = amount("1"), None, true),
            ("the earlier one is assigned more", PLAIN, |earlier, _| earlier.paid = amount("21"), None, true),
            ("the earlier one is accepted", "{}", |earlier, _| earlier.state = State::Completed, None, true),
            ("the same amount is chosen", "{}", |_, _| {}, Some("50"), false),
            ("another is chosen", "{}", |_, _| {}, Some("5"), true),
            ("another, after a part is paid", "{}", |_, open| open.paid = amount("1"), Some("5"), false),
            ("another, after small change", "{}", |_, open| open.paid = amount("0.49"), Some("5"), true),
            ("another, after dust", "{}", |_, open| open.paid = amount("0.009"), Some("5"), true),
            ("another, during a review", "{}", |_, open| open.held = 1, Some("5"), false),
        ];
        for (name, terms, change, chosen, is_replaced) in cases {
            let mut invoice = invoice(terms);
            add_expired(&mut invoice, "1", "20", "0");
            let mut open = next_intent(&invoice, "1").unwrap();
            change(&mut invoice.intents[0], &mut open);
            assert_eq!(invoice.should_replace(&open, chosen.map(amount), &rules()), is_replaced, "{name}");
        }
    }
}
