//! How to send the money: the link, the codes to scan, and the fields to copy.

use qrcode::{EcLevel, QrCode, render::svg};

use crate::domain::{Account, Address, Asset, Memo, Network, Remittance, chain::sep7};

pub(super) struct Instructions {
    pub account: Account,
    pub memo: Memo,
    pub muxed: Option<Address>,
    pub asset: Asset,
    /// `None` until a depositor has said how much.
    pub due: Option<Remittance>,
    pub is_amount_chosen: bool,
    pub network: Network,
}

/// No code is read by every wallet, so the payer picks one. Its words are phrases' keys.
pub(super) struct Code {
    pub label: &'static str,
    pub advice: &'static str,
    /// Whether the payer must still type the memo.
    pub lacks_memo: bool,
    content: String,
}

impl Instructions {
    /// SEP-7.
    pub fn link(&self) -> Option<String> {
        Some(sep7::link(self.due.as_ref()?, &self.network))
    }

    /// Those that leave the least to type come first.
    pub fn codes(&self) -> Vec<Code> {
        let for_albedo = self.due.as_ref().and_then(|due| sep7::link_for_albedo(due, &self.network));
        let with_memo = [
            ("code_request", "scan_request", self.link()),
            ("code_albedo", "scan_albedo", for_albedo),
            ("code_muxed", "scan_muxed", self.muxed.as_ref().map(ToString::to_string)),
        ];
        let mut codes = Vec::new();
        for (label, advice, content) in with_memo {
            codes.extend(content.map(|content| Code { label, advice, lacks_memo: false, content }));
        }
        let content = self.account.to_string();
        codes.push(Code { label: "code_address", advice: "scan_address", lacks_memo: true, content });
        codes
    }
}

impl Code {
    /// An SVG element.
    pub fn drawing(&self) -> String {
        let Ok(code) = QrCode::with_error_correction_level(&self.content, EcLevel::L) else { return String::new() };
        let document = code.render::<svg::Color>().module_dimensions(1, 1).build();
        let element_start = document.find("<svg").unwrap_or_default();
        document[element_start..].to_owned()
    }
}
