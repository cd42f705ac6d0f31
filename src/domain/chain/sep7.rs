//! SEP-7 links, which open a payment in a wallet.
//!
//! They are spelled for the strictest wallet. xBull needs `asset_code` even for lumens, and both it and Albedo need an
//! amount. Solar and Sunce read a code without an issuer as lumens.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::domain::{Memo, Network, Remittance};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn link(remittance: &Remittance, network: &Network) -> String {
    spelled(remittance, Memo::value, network)
}

/// Albedo takes a hash memo as hex, where SEP-7 has base64. `None` if it reads the usual link.
pub(crate) fn link_for_albedo(remittance: &Remittance, network: &Network) -> Option<String> {
    match remittance.memo.as_ref()? {
        Memo::Hash(hash) | Memo::Return(hash) => Some(spelled(remittance, |_| hex::encode(hash), network)),
        Memo::Text(_) | Memo::Id(_) => None,
    }
}

fn spelled(
    Remittance { destination, asset, amount, memo }: &Remittance,
    spell_memo: impl Fn(&Memo) -> String,
    network: &Network,
) -> String {
    let mut link = format!("web+stellar:pay?destination={destination}");
    add_parameter(&mut link, "amount", &amount.to_string());
    add_parameter(&mut link, "asset_code", asset.code());
    if let Some(issuer) = asset.issuer() {
        add_parameter(&mut link, "asset_issuer", issuer.as_str());
    }

    if let Some(memo) = memo {
        let memo_type = format!("MEMO_{}", memo.kind().as_str().to_ascii_uppercase());
        add_parameter(&mut link, "memo", &spell_memo(memo));
        add_parameter(&mut link, "memo_type", &memo_type);
    }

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
