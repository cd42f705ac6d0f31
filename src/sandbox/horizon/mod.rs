//! Horizon's routes, answered from a chain.

mod records;

use serde_json::json;
use url::Url;

use self::records::{LINKS, asset_fields, joined, record_text, transaction};
use super::{Chain, Pay, Quirks, account};
use crate::domain::{Asset, Position};

pub(super) fn problem(status: u16) -> String {
    let name =
        axum::http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason()).unwrap_or_default();
    json!({ "type": format!("https://stellar.org/horizon-errors/{}", name.to_lowercase().replace(' ', "_")), "title": name, "status": status }).to_string()
}

pub(super) struct PaymentsQuery {
    /// Empty for the whole network.
    party: String,
    pub cursor: Position,
    pub limit: usize,
    joins: bool,
}

impl PaymentsQuery {
    pub fn of(url: &Url) -> Option<Self> {
        let party = match url.path_segments()?.collect::<Vec<_>>()[..] {
            [.., "accounts", account, "payments"] => account,
            [.., "payments"] => "",
            _ => return None,
        };
        let given = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value);
        let cursor = Position(given("cursor").map_or(Ok(0), |cursor| cursor.parse()).ok()?);
        let limit =
            given("limit").map_or(Ok(10), |limit| limit.parse()).ok().filter(|limit| (1..=200).contains(limit))?;
        Some(Self { party: party.into(), cursor, limit, joins: given("join").is_some() })
    }

    /// Like Horizon, it silently moves a cursor that is too old up to the oldest ledger it holds.
    pub fn records(&self, chain: &Chain, quirks: &Quirks) -> Vec<(Position, String)> {
        let history = chain.history();
        let listed = history.payments.get(&self.party).map_or(&[][..], Vec::as_slice);
        let up_to = |place: Position| listed.partition_point(|(position, _)| *position <= place);
        let first = up_to(self.cursor).saturating_sub(quirks.overlap).max(up_to(Position::before(quirks.oldest())));
        let held =
            listed.get(first..up_to(Position::end_of(quirks.latest(&history) - quirks.page_lag))).unwrap_or_default();
        let limit = quirks.page_cap.map_or(self.limit, |cap| self.limit.min(cap + quirks.overlap));
        held.iter()
            .take(limit)
            .map(|(position, applied)| {
                (*position, record_text(applied, *position, self.joins && !quirks.no_join, quirks))
            })
            .collect()
    }
}

/// An error is its status.
pub(super) fn answer(chain: &Chain, quirks: &Quirks, url: &Url) -> Result<String, u16> {
    if let Some(query) = PaymentsQuery::of(url) {
        if !query.party.is_empty() && !chain.history().payments.contains_key(&query.party) {
            return Err(404);
        }
        let records = query.records(chain, quirks);
        let link = |cursor: Position| json!({ "href": format!("{LINKS}{}?cursor={cursor}&limit={}&order=asc", url.path(), query.limit) });
        let links =
            json!({ "self": link(query.cursor), "next": link(records.last().map_or(query.cursor, |(last, _)| *last)) });
        let records: Vec<_> = records.into_iter().map(|(_, record)| record).collect();
        return Ok(format!(r#"{{"_links":{links},"_embedded":{{"records":[{}]}}}}"#, records.join(",")));
    }
    let history = chain.history();
    let (oldest, latest) = (quirks.oldest(), quirks.latest(&history));
    let reply = match url.path_segments().ok_or(404_u16)?.collect::<Vec<_>>()[..] {
        [.., "ledgers", ledger] => match ledger.parse::<u32>().map_err(|_| 400_u16)? {
            ledger if ledger < oldest => return Err(410),
            ledger if ledger > latest => return Err(404),
            ledger => json!({ "sequence": ledger, "closed_at": history.closed_at(ledger) }),
        },
        [.., "transactions", hash] => transaction(history.by_hash.get(hash).ok_or(404_u16)?),
        [.., "operations", id, "effects"] => {
            let listed =
                history.payments.get("").into_iter().flatten().find(|(position, _)| position.to_string() == id);
            let pay =
                listed.and_then(|(position, applied)| applied.tx.ops.get(position.operation_index()?)?.pays().first());
            let credit = |pay: &Pay| json!({ "paging_token": format!("{id}-2"), "type": "account_credited", "type_i": 2, "account": pay.to.unmux().0, "amount": pay.amount.to_fixed() });
            json!({ "_embedded": { "records": pay.map(credit).as_slice() } })
        }
        [.., "accounts", id] => {
            let mut balances = vec![json!({ "asset_type": "native", "balance": "100.0000000" })];
            if !quirks.without_trustlines.iter().any(|account| account.as_str() == id) {
                let line = json!({ "balance": "0.0000000", "limit": "922337203685.4775807", "is_authorized": true });
                balances.extend(issued_assets(chain).map(|asset| joined([line.clone(), asset_fields(&asset, "")])));
            }
            json!({ "id": id, "account_id": id, "balances": balances, "data": { "config.memo_required": "MQ==" } })
        }
        _ => json!({
            "history_latest_ledger": latest,
            "history_latest_ledger_closed_at": history.closed_at(latest),
            "history_elder_ledger": oldest,
            "network_passphrase": quirks.network.as_ref().unwrap_or(&chain.network).passphrase(),
        }),
    };
    Ok(reply.to_string())
}

/// What every account trusts: Circle's assets, or the sandbox's own dollar where there are none.
pub(super) fn issued_assets(chain: &Chain) -> impl Iterator<Item = Asset> {
    ["USDC", "EURC"]
        .into_iter()
        .filter_map(|code| chain.network.circle_asset(code).or_else(|| Asset::issued(code, account("issuer")).ok()))
}
