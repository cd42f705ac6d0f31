//! A damaged reply may lose transfers, or leave placeholders for them. It may not add a transfer, or
//! change an amount, an asset or a recipient, unless the damage fell on a field that says so.

use lumenhook::{
    domain::{Address, Amount, Asset, Direction, Movement, Network, OnChain, Seen},
    source::files::{Playback, Recording},
};
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};

use super::config;
use crate::support::shop;

const REPLIES: &[Reply] = &[
    Reply { text: include_str!("../../../fixtures/contract-transfer/horizon.json"), format: &HORIZON },
    Reply { text: include_str!("../../../fixtures/merge/horizon.json"), format: &HORIZON },
    Reply { text: include_str!("../../../fixtures/contract-transfer/rpc/replies.jsonl"), format: &RPC },
    Reply { text: include_str!("../../../fixtures/path-payment/rpc/replies.jsonl"), format: &RPC },
];

const STRAY_BYTES: &[u8] = b"0123456789-AGMZaz/+.\\\xff";

struct Reply {
    text: &'static str,
    format: &'static Format,
}

/// The JSON fields in which damage can change a transfer. An address as text is in none, since it has a
/// checksum, and nor is an event's asset, which must match its contract.
struct Format {
    amount: &'static [&'static str],
    asset: &'static [&'static str],
    recipient: &'static [&'static str],
    /// Damage here moves one event into an operation of its own, which may count as one more transfer.
    operation: &'static [&'static str],
    /// The first line holds events. One that is cut off from its transaction is taken for a payment, with a warning.
    starts_with_events: bool,
}

const HORIZON: Format = Format {
    amount: &["amount", "result_xdr"],
    asset: &["asset_code"],
    recipient: &["destination_muxed_id"],
    operation: &[],
    starts_with_events: false,
};

const RPC: Format = Format {
    amount: &["value", "envelopeXdr", "resultXdr"],
    asset: &["envelopeXdr"],
    recipient: &["value", "topic", "envelopeXdr"],
    operation: &["id"],
    starts_with_events: true,
};

struct Damaged {
    text: String,
    /// For each changed byte, the field in whose name or value it lies.
    fields: Vec<&'static str>,
}

/// What the damage cannot have changed in a transfer. `None` is a part that it may have.
#[derive(Debug, PartialEq)]
struct Untouched {
    direction: Direction,
    amount: Option<Amount>,
    asset: Option<Asset>,
    recipient: Option<(Address, Option<u64>)>,
}

impl Damaged {
    /// Changes only letters and digits, so that most replies stay JSON.
    fn new(intact: &'static str, strays: &[(Index, u8)]) -> Self {
        let mut bytes = intact.as_bytes().to_vec();
        let mut fields = Vec::new();
        for &(index, stray) in strays {
            let offset = index.index(bytes.len());
            if bytes[offset].is_ascii_alphanumeric() && bytes[offset] != stray {
                bytes[offset] = stray;
                fields.push(field_at(intact, offset));
            }
        }
        Self { text: String::from_utf8_lossy(&bytes).into_owned(), fields }
    }

    fn hits(&self, fields: &[&str]) -> usize {
        self.fields.iter().filter(|field| fields.contains(field)).count()
    }

    fn untouched(&self, seen: &[Seen], format: &Format) -> Vec<Untouched> {
        let spares = |fields| self.hits(fields) == 0;
        let untouched = |movement: &Movement| Untouched {
            direction: movement.direction,
            amount: spares(format.amount).then_some(movement.amount),
            asset: spares(format.asset).then(|| movement.asset.clone()),
            recipient: spares(format.recipient).then(|| (movement.recipient.clone(), movement.muxed_id)),
        };
        seen.iter().filter_map(Seen::readable).map(untouched).collect()
    }

    fn spells(&self, amount: Amount) -> bool {
        let mut values = self.text.split(r#""amount": ""#).filter_map(|rest| rest.split('"').next());
        values.any(|value| value.parse().ok() == Some(amount))
    }
}

/// The last field name that starts at or before `offset`. The replies have no escaped quotes.
fn field_at(json: &str, offset: usize) -> &str {
    let end_of_word = offset + json[offset..].find('"').unwrap_or(0);
    let is_in_name = json[end_of_word..].starts_with("\":");
    let end_of_name = if is_in_name { end_of_word } else { json[..offset].rfind("\":").unwrap() };
    json[..end_of_name].rsplit('"').next().unwrap()
}

/// `None` if the text is refused.
fn play(text: &str) -> Option<Playback> {
    let mut recording = Recording::default();
    recording.add(text).ok()?;
    Some(recording.play(&shop(), &Network::testnet()))
}

fn assert_damage_explains(playback: &Playback, damaged: &Damaged, reply: &Reply) {
    let fields = &damaged.fields;
    let mut originals = play(reply.text).unwrap().seen;
    let mut most = originals.len();
    if reply.format.starts_with_events && !playback.warnings.is_empty() {
        let events_alone = play(reply.text.lines().next().unwrap()).unwrap().seen;
        most = events_alone.len();
        originals.extend(events_alone);
    }

    let mut split_off = damaged.hits(reply.format.operation);
    // With another hash and another place, RPC's transaction is a second one beside its own events.
    if damaged.hits(&["txHash"]) > 0 && damaged.hits(&["ledger", "applicationOrder"]) > 0 {
        split_off += most;
    }
    let found = playback.seen.len();
    assert!(found <= most + split_off, "{found} transfers from {most}, with damage in {fields:?}");

    let before = damaged.untouched(&originals, reply.format);
    let after = damaged.untouched(&playback.seen, reply.format);
    for transfer in &after {
        let copies = |transfers: &[Untouched]| transfers.iter().filter(|other| *other == transfer).count();
        assert!(copies(&before) > 0, "{transfer:?} is new, with damage in {fields:?}");
        assert!(copies(&after) <= copies(&before) + split_off, "{transfer:?} is repeated, with damage in {fields:?}");
    }

    for movement in playback.seen.iter().filter_map(Seen::readable) {
        if fields.contains(&"amount") {
            assert!(damaged.spells(movement.amount), "{} is nowhere in the reply", movement.amount);
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn arbitrary_bytes_are_no_payment(bytes: Vec<u8>, start in "|\\{|data: \\{|\\[") {
        let text = format!("{start}{}", String::from_utf8_lossy(&bytes));
        if let Some(playback) = play(&text) {
            prop_assert_eq!(playback.seen, []);
        }
    }
}

proptest! {
    // Few bytes of a reply matter, so it takes many cases to hit each of them.
    #![proptest_config(ProptestConfig { cases: 3000, ..config() })]

    #[test]
    fn damage_changes_no_more_than_it_explains(
        which in 0..REPLIES.len(),
        strays in vec((any::<Index>(), select(STRAY_BYTES)), 1..=6),
    ) {
        let reply = &REPLIES[which];
        let damaged = Damaged::new(reply.text, &strays);
        if let Some(playback) = play(&damaged.text) {
            assert_damage_explains(&playback, &damaged, reply);
        }
    }
}
