//! SEP-7 links, which open a payment in a wallet.
//!
//! They are spelled for the strictest wallet. xBull takes only text memos, and needs `asset_code` even for lumens.
//! Solar and Sunce read a code without an issuer as lumens.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::domain::{Amount, Asset, DepositAddress, Intent, Memo, Network, Payout, PayoutStatus};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// For what is still due; `None` once the intent is closed.
pub fn for_intent(intent: &Intent, network: &Network) -> Option<String> {
    for_option(intent, &intent.asset, network)
}

/// For what is still due in `asset`; `None` unless the intent is open and can still be paid in it.
pub(crate) fn for_option(intent: &Intent, asset: &Asset, network: &Network) -> Option<String> {
    if !intent.state.is_open() {
        return None;
    }
    let terms = intent.terms_in(asset)?;
    Some(link(
        intent.account.as_str(),
        Some(terms.amount - intent.kept_in(asset)),
        asset,
        &as_text_if_generated(&intent.memo),
        network,
    ))
}

/// The wallet asks for the amount.
pub(crate) fn for_deposit(address: &DepositAddress, asset: &Asset, network: &Network) -> String {
    link(address.account.as_str(), None, asset, &as_text_if_generated(&address.memo), network)
}

/// For what the merchant's own wallet has yet to send. `None` unless the payout is pending, and for a
/// contract, which no such link can pay.
pub fn for_payout(payout: &Payout, network: &Network) -> Option<String> {
    if payout.status != PayoutStatus::Pending || payout.destination.is_contract() {
        return None;
    }
    // A memo that the merchant gave is for its recipient, such as an exchange that credits only one type.
    let memo = if payout.has_generated_memo { as_text_if_generated(&payout.memo) } else { payout.memo.clone() };
    Some(link(payout.destination.as_str(), Some(payout.outstanding()), &payout.asset, &memo, network))
}

/// A number matches as text too.
fn as_text_if_generated(memo: &Memo) -> Memo {
    if memo.looks_generated() { Memo::Text(memo.value()) } else { memo.clone() }
}

fn link(destination: &str, amount: Option<Amount>, asset: &Asset, memo: &Memo, network: &Network) -> String {
    let mut link = format!("web+stellar:pay?destination={destination}");
    if let Some(amount) = amount {
        add_parameter(&mut link, "amount", &amount.to_string());
    }
    add_parameter(&mut link, "asset_code", asset.code());
    if let Some(issuer) = asset.issuer() {
        add_parameter(&mut link, "asset_issuer", issuer.as_str());
    }

    let memo_type = format!("MEMO_{}", memo.kind().as_str().to_ascii_uppercase());
    add_parameter(&mut link, "memo", &memo.value());
    add_parameter(&mut link, "memo_type", &memo_type);

    // A link that names no network is for the public one.
    if !network.is_public() {
        add_parameter(&mut link, "network_passphrase", network.passphrase());
    }
    link
}

fn add_parameter(link: &mut String, name: &str, value: &str) {
    link.extend(["&", name, "="]);
    link.extend(utf8_percent_encode(value, ESCAPED));
}
