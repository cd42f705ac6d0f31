//! Stellar RPC's methods, answered from a chain.

mod records;

use serde_json::{Value, json};

pub(super) use self::records::RenderedEvent;
use self::records::{events, get_transaction, ledger_entry};
use super::{Chain, Quirks, chain::History};
use crate::domain::{Network, Position};

/// How many ledgers one `getEvents` scans.
const SCAN_WINDOW: u32 = 10_000;

fn matches(filter: &Value, event: &RenderedEvent) -> bool {
    let any = |field: &str, fits: &dyn Fn(&Value) -> bool| {
        filter[field].as_array().is_none_or(|options| options.iter().any(fits))
    };
    let fits_topics = |pattern: &Value| {
        let pattern = pattern.as_array().map_or(&[][..], Vec::as_slice);
        let fixed = pattern.strip_suffix(&[json!("**")]).unwrap_or(pattern);
        let fits_count =
            event.topics.len() == fixed.len() || (event.topics.len() > fixed.len() && fixed.len() < pattern.len());
        fits_count && fixed.iter().zip(&event.topics).all(|(wanted, topic)| wanted == "*" || wanted == topic)
    };
    any("contractIds", &|id| *id == event.contract) && any("topics", &fits_topics)
}

/// The members of the result, but for the range that every result has.
fn get_events(history: &History, network: &Network, quirks: &Quirks, params: &Value) -> Result<String, String> {
    let (oldest, latest) = (quirks.oldest(), quirks.latest(history) - quirks.page_lag);
    let cursor = params["pagination"]["cursor"].as_str().unwrap_or_default();
    let from_cursor = cursor.split('-').next().and_then(|toid| toid.parse().ok()).map(|toid| Position(toid).ledger());
    let start = from_cursor
        .or_else(|| params["startLedger"].as_u64()?.try_into().ok())
        .filter(|start| (oldest..=latest).contains(start));
    let start = start.ok_or_else(|| format!("startLedger must be within the ledger range: {oldest} - {latest}"))?;
    let end = Position::end_of(latest.min(start + SCAN_WINDOW - 1));
    let limit =
        (params["pagination"]["limit"].as_u64().unwrap_or(100) as usize).min(quirks.page_cap.unwrap_or(usize::MAX));
    let filters = params["filters"].as_array().map_or(&[][..], Vec::as_slice);

    let up_to = |place: Position| history.transactions.partition_point(|applied| applied.position <= place);
    let ledgers = history.transactions[up_to(Position::before(start))..up_to(end)]
        .chunk_by(|a, b| a.position.ledger() == b.position.ledger());
    let in_order = ledgers.flat_map(|ledger| {
        let rendered = move || ledger.iter().map(|applied| events(applied, network));
        rendered().flat_map(|events| &events[..1]).chain(rendered().flat_map(|events| &events[1..]))
    });
    let is_wanted = |event: &&RenderedEvent| {
        event.id.as_str() > cursor
            && !(event.is_classic && quirks.no_classic_events)
            && (filters.is_empty() || filters.iter().any(|filter| matches(filter, event)))
    };
    let found: Vec<_> = in_order.filter(is_wanted).take(limit).collect();
    let cursor = found
        .last()
        .filter(|_| found.len() == limit)
        .map_or_else(|| format!("{:019}-{}", end.0, u32::MAX), |last| last.id.clone());
    Ok(format!(
        r#""events":[{}],"cursor":"{cursor}""#,
        found.iter().map(|event| event.json.as_str()).collect::<Vec<_>>().join(",")
    ))
}

pub(super) fn answer(chain: &Chain, quirks: &Quirks, request: &str) -> String {
    let request: Value = serde_json::from_str(request).unwrap_or_default();
    let (history, params, id) = (chain.history(), &request["params"], &request["id"]);
    let members = |object: Value| {
        object
            .to_string()
            .strip_prefix('{')
            .and_then(|text| text.strip_suffix('}'))
            .map(str::to_owned)
            .ok_or_else(String::new)
    };
    let result = match request["method"].as_str().unwrap_or_default() {
        "getEvents" => get_events(&history, &chain.network, quirks, params),
        "getTransaction" => members(get_transaction(&history, quirks, &params["hash"])),
        "getTransactions" => {
            let start = Position::before(params["startLedger"].as_u64().unwrap_or_default() as u32);
            let first = history.transactions.iter().find(|applied| {
                applied.position > start && applied.position.ledger() <= quirks.latest(&history) - quirks.page_lag
            });
            members(
                json!({ "transactions": first.map(|applied| get_transaction(&history, quirks, &json!(applied.signed.hash))).as_slice() }),
            )
        }
        "getLedgerEntries" => {
            let keys = params["keys"].as_array().into_iter().flatten();
            members(json!({ "entries": keys.filter_map(|key| ledger_entry(key, quirks)).collect::<Vec<_>>() }))
        }
        "getHealth" => members(json!({ "status": "healthy" })),
        "getNetwork" => {
            members(json!({ "passphrase": quirks.network.as_ref().unwrap_or(&chain.network).passphrase() }))
        }
        _ => Err("method not found".into()),
    };
    let (oldest, latest) = (quirks.oldest(), quirks.latest(&history));
    let [oldest_at, latest_at] = [oldest, latest].map(|ledger| history.closed_at(ledger).secs());
    match result {
        Ok(members) => format!(
            r#"{{"jsonrpc":"2.0","id":{id},"result":{{{members},"latestLedger":{latest},"oldestLedger":{oldest},"latestLedgerCloseTime":"{latest_at}","oldestLedgerCloseTime":"{oldest_at}"}}}}"#
        ),
        Err(message) => {
            json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32600, "message": message } }).to_string()
        }
    }
}
