//! Greenfield's names for what a plugin's key may do. They are only told: every such key may do the same.

use crate::domain::MerchantId;

/// WooCommerce's plugin refuses a key with any other.
const USUAL: [&str; 6] = [
    "btcpay.store.canviewinvoices",
    "btcpay.store.cancreateinvoice",
    "btcpay.store.canviewstoresettings",
    "btcpay.store.canmodifyinvoices",
    "btcpay.store.cancreatenonapprovedpullpayments",
    "btcpay.store.webhooks.canmodifywebhooks",
];
/// PrestaShop's plugin insists on it, and changes no setting but its webhook.
const STORE_SETTINGS: &str = "btcpay.store.canmodifystoresettings";

/// Plugins refuse a key that has more than they asked for. One that asks for none of these gets the usual ones.
pub(super) fn granted(asked: &[String], store: &MerchantId) -> Vec<String> {
    let is_asked = |name: &&str| asked.iter().any(|asked| asked.split(':').next() == Some(name));
    let mut names: Vec<_> = USUAL.into_iter().chain([STORE_SETTINGS]).filter(is_asked).collect();
    if names.is_empty() {
        names.extend(USUAL);
    }
    names.into_iter().map(|name| format!("{name}:{store}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_is_told_the_permissions_that_it_asked_for_and_that_a_key_has() {
        let cases: [(&[&str], &[&str]); 4] = [
            (&[], &USUAL),
            (&["unrestricted"], &USUAL),
            (&["btcpay.store.canviewinvoices:another", "btcpay.server.canmodifyserversettings"], &[USUAL[0]]),
            (&[STORE_SETTINGS, USUAL[1], USUAL[1]], &[USUAL[1], STORE_SETTINGS]),
        ];
        for (asked, names) in cases {
            let asked: Vec<_> = asked.iter().map(ToString::to_string).collect();
            let expected: Vec<_> = names.iter().map(|name| format!("{name}:shop")).collect();
            assert_eq!(granted(&asked, &MerchantId::unchecked("shop")), expected, "{asked:?}");
        }
    }
}
