//! Finds one account's movements in a recording, and whatever is wrong with the records that they come from.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::{Recording, Saved, edits, rpc_transaction::SavedTransaction};
use crate::{
    domain::{Account, Asset, Network, OnChain, Position, Seen, Time, WatchScope},
    source::{
        Target,
        horizon::{
            placeholder::Neighbour,
            record::{self, Reading, Supplement},
        },
        rpc::{events, xdr::asset_contract},
    },
};

#[derive(Default)]
pub struct Playback {
    pub seen: Vec<Seen>,
    /// When the last record closed, whoever's it is.
    pub ends_at: Option<Time>,
    /// The account claims a claimable balance in the files. The service finds such a transfer by its check of
    /// balances, which files cannot stand in for.
    pub has_claim: bool,
    pub warnings: Vec<String>,
    /// Records that are malformed or contradict themselves, each named by its file, number and field.
    pub faults: Vec<String>,
}

impl Playback {
    fn name_claim(&mut self, place: &str) {
        self.has_claim = true;
        self.warnings.push(format!(
            "{place}: the account claims a claimable balance here, but a claim names neither its asset nor its \
             amount; to replay it, list it under `transfers` in scenario.json"
        ));
    }
}

/// RPC's transactions by hash, each with its place in the files.
type Envelopes<'a> = BTreeMap<String, &'a (SavedTransaction, String)>;

impl Recording {
    /// The one that the files name. Failing that, testnet if they have its assets and none of the public network's.
    pub(crate) fn network(&self) -> Option<Network> {
        if self.network.is_some() {
            return self.network.clone();
        }
        (self.has_assets_of(&Network::testnet()) && !self.has_assets_of(&Network::public())).then(Network::testnet)
    }

    fn has_assets_of(&self, network: &Network) -> bool {
        let circles = ["USDC", "EURC"].into_iter().filter_map(|code| Asset::of_circle(code, network));
        circles.chain([Asset::Native]).any(|asset| {
            let contract = asset_contract(&asset, network);
            let is_in = |saved: &Saved| asset.issuer().is_some_and(|issuer| saved.json.contains(issuer.as_str()));
            self.records.values().any(is_in)
                || self.events.values().any(|(event, _)| event.contract_id == contract)
                || self.envelopes.iter().any(|(saved, _)| saved.names(&asset, &contract))
        })
    }

    pub fn play(&self, account: &Account, network: &Network) -> Playback {
        // The files may hold anyone's records, so they are read as the whole network's are.
        let target = Target::new(WatchScope::Network, [account.clone()].into());
        let mut playback = Playback { faults: self.conflicts.clone(), ..Playback::default() };
        let mut played: HashSet<_> = self.records.keys().copied().collect();
        for (&position, saved) in &self.records {
            self.play_record(position, saved, &target, &mut playback);
        }
        let envelopes: Envelopes = self.envelopes.iter().map(|saved| (saved.0.hash(network), saved)).collect();
        if envelopes.values().any(|(saved, _)| !saved.states_its_hash()) {
            let warning = format!("where txHash is missing, it is worked out for the {network} network");
            playback.warnings.push(warning);
        }
        self.play_events(&envelopes, &target, network, &mut played, &mut playback);
        self.play_transactions(&envelopes, &target, network, &played, &mut playback);
        playback.seen.sort_by_key(|seen| seen.heading().position);
        playback
    }

    fn play_record(&self, position: Position, saved: &Saved, target: &Target, playback: &mut Playback) {
        let record = saved.value();
        let is_claimant = record["claimant"].as_str().is_some_and(|claimant| target.accounts.contains(claimant));
        if is_claimant && record["transaction_successful"] != false {
            playback.name_claim(&saved.place);
        }
        // Its own transaction counts, since a record that was copied by hand may share another's hash.
        let hash = if record["transaction"].is_object() { None } else { record["transaction_hash"].as_str() };
        let transaction = hash.and_then(|hash| self.transactions.get(hash));
        let supplement = Supplement {
            transaction: transaction.map(|saved| saved.json.clone()),
            merged: self.credits.get(&position).copied(),
        };
        let neighbour = Neighbour { position, closed_at: playback.ends_at.unwrap_or_default() };
        let reading = record::read(&saved.json, target, &supplement, neighbour, None);
        if !reading.seen.is_empty() {
            examine(saved, record, transaction, &reading, playback);
        }
        playback.ends_at = playback.ends_at.max(reading.closed_at);
        playback.seen.extend(reading.seen);
    }

    /// An operation that Horizon's records have too is played from those.
    fn play_events(
        &self,
        envelopes: &Envelopes,
        target: &Target,
        network: &Network,
        played: &mut HashSet<Position>,
        playback: &mut Playback,
    ) {
        let only_here = self.events.values().filter(|(event, _)| !played.contains(&event.id.position()));
        let events: Vec<_> = only_here.map(|(event, _)| event.clone()).collect();
        playback.ends_at = playback.ends_at.max(events.iter().map(|event| event.ledger_closed_at).max());
        for operation in events::operations(&events, &target.accounts, network) {
            let hash = operation.tx_hash();
            let seen = match envelopes.get(hash) {
                Some((saved, _)) => operation.seen(saved.transaction.as_ref(), &target.accounts),
                None => {
                    playback.warnings.push(format!(
                        "transaction {hash:.64} is not in the files; \
                         RPC's events alone cannot tell a payment from a trade"
                    ));
                    operation.seen_in_events_alone(&target.accounts)
                }
            };
            if seen.iter().any(|seen| matches!(seen, Seen::Unreadable(_))) {
                playback
                    .warnings
                    .push(format!("transaction {hash:.64}, or the value of one of its events, cannot be decoded"));
            }
            played.insert(operation.position());
            playback.seen.extend(seen);
        }
    }

    /// The operations that neither a record nor an event has told of.
    fn play_transactions(
        &self,
        envelopes: &Envelopes,
        target: &Target,
        network: &Network,
        played: &HashSet<Position>,
        playback: &mut Playback,
    ) {
        let with_events: HashSet<_> = self.events.values().map(|(event, _)| &event.tx_hash).collect();
        let places: HashMap<_, _> = playback
            .seen
            .iter()
            .map(Seen::heading)
            .filter_map(|heading| Some((heading.tx_hash?.to_owned(), heading.position.of_transaction())))
            .collect();
        for (hash, (saved, place)) in envelopes {
            // In two places, its operations would be played twice.
            if let Some((position, _)) = saved.close
                && places.get(hash).is_some_and(|played_at| *played_at != position)
            {
                let why = "its events or records are elsewhere on the chain, so only those are played";
                playback.warnings.push(format!("{place}: ledger, applicationOrder: {why}"));
                continue;
            }
            playback.ends_at = playback.ends_at.max(saved.close.map(|(_, closed_at)| closed_at));
            if saved.has_claim_by(&target.accounts) {
                playback.has_claim = true;
                if !with_events.contains(hash) {
                    playback.name_claim(place);
                }
            }
            match saved.seen(&target.accounts, network, |position| !played.contains(&position)) {
                Ok(seen) => playback.seen.extend(seen),
                Err(_) if with_events.contains(hash) => {}
                Err(why) => playback.warnings.push(format!("{place}: the transaction is left out: {why}")),
            }
        }
    }
}

/// For a record that concerns the account. `transaction` is the one that was saved apart from it.
fn examine(saved: &Saved, mut record: Value, transaction: Option<&Saved>, reading: &Reading, playback: &mut Playback) {
    let place = &saved.place;
    if let Some(transaction) = transaction {
        record["transaction"] = transaction.value();
    }
    if let Some(slip) = edits::memo_contradiction(&record["transaction"]) {
        playback.faults.push(transaction.unwrap_or(saved).fault(&slip));
    }
    let is_readable = reading.seen.iter().all(|seen| matches!(seen, Seen::Movement(_)));
    let slip = if is_readable { edits::contradiction(&record) } else { edits::malformation(&record) };

    if let Some(slip) = slip {
        playback.faults.push(saved.fault(&slip));
    } else if reading.lacks_amount {
        playback.warnings.push(format!(
            "{place}: it is a merge, and neither its effects nor its transaction is in the files, so its amount is not known"
        ));
    } else if !is_readable {
        playback.warnings.push(format!("{place}: type: this build cannot read this {}", record["type"]));
    } else if let Some(hash) = &reading.lacks_transaction {
        playback.warnings.push(format!("{place}: it lacks its transaction {hash}, so its memo is not known"));
    }
}
