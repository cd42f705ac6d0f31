//! Providers that lie: once in any field that steers the watcher, or for a while where that can be told.
//!
//! Money invented consistently, or one record left out of a page, looks exactly like the truth, and is `forger.rs`'s
//! game. Two lies never back each other up: the service recovers from one before it hears the next.

use std::sync::{Arc, Mutex, MutexGuard};

use fastrand::Rng;
use lumenhook::{
    domain::{Account, Time},
    sandbox::Node,
    source::{Request, Response, SourceKind},
};
use serde_json::{Value, json};

use super::dice::Dice;

/// What one ledger adds to a position.
const LEDGER: i64 = 1 << 32;
const FAR_LEDGERS: i64 = 1_000_000;
const TINY_LEDGER: u32 = 7;
const FORTY_DAYS: i64 = 40 * 86_400;

const LEDGER_SHIFTS: &[i64] = &[1, -1, 3, -3, 40, -40, FAR_LEDGERS, -FAR_LEDGERS];
const SECOND_SHIFTS: &[i64] = &[3, 3, -3, 40, -40, 3600, -3600, FORTY_DAYS, FORTY_DAYS, -FORTY_DAYS];
const POSITION_SHIFTS: &[i64] =
    &[1, -1, 1 << 12, LEDGER, -LEDGER, 5 * LEDGER, FAR_LEDGERS * LEDGER, FAR_LEDGERS * LEDGER, -FAR_LEDGERS * LEDGER];

/// What a field holds, which decides how it can be wrong.
#[derive(Clone, Copy)]
enum Holds {
    Ledger,
    /// The provider's oldest ledger, which does most harm when it is recent.
    OldestLedger,
    Index,
    Time,
    Position,
    Passphrase,
}

const HORIZON_FIELDS: &[(&str, Holds)] = &[
    ("history_latest_ledger", Holds::Ledger),
    // Twice, since every expiry hangs on it.
    ("history_latest_ledger_closed_at", Holds::Time),
    ("history_latest_ledger_closed_at", Holds::Time),
    ("history_elder_ledger", Holds::OldestLedger),
    ("network_passphrase", Holds::Passphrase),
    ("sequence", Holds::Ledger),
    ("closed_at", Holds::Time),
    ("paging_token", Holds::Position),
    ("id", Holds::Position),
    ("created_at", Holds::Time),
    ("ledger", Holds::Ledger),
];

const RPC_FIELDS: &[(&str, Holds)] = &[
    ("latestLedger", Holds::Ledger),
    ("latestLedgerCloseTime", Holds::Time),
    ("oldestLedger", Holds::OldestLedger),
    ("oldestLedgerCloseTime", Holds::Time),
    ("passphrase", Holds::Passphrase),
    ("cursor", Holds::Position),
    ("id", Holds::Position),
    ("ledger", Holds::Ledger),
    ("ledgerClosedAt", Holds::Time),
    ("createdAt", Holds::Time),
    ("transactionIndex", Holds::Index),
    ("operationIndex", Holds::Index),
    ("applicationOrder", Holds::Index),
];

#[derive(Clone, Debug)]
enum Change {
    /// Adds to a number, a position, or a time's seconds.
    Add(i64),
    Set(Value),
}

#[derive(Clone, Debug)]
enum Falsehood {
    /// One of the fields of this name, wherever it is in the reply.
    Field(&'static str, Change),
    /// RPC's `getHealth` names a tiny latest ledger. Were every method to agree, it would be a new network.
    TinyHealth,
    /// A record of Horizon's is far ahead, and all its fields agree on that.
    FarRecord,
    NotFound,
    UnknownAccounts(Vec<Account>),
    EmptyPage,
    PageOutOfOrder,
    PageBeforeCursor,
    /// Only records that are not past the cursor, as from a cache that ignores it.
    StalePage,
}

#[derive(Clone, Debug)]
pub struct Lie {
    falsehood: Falsehood,
    /// `None` for whichever is asked.
    provider: Option<usize>,
    /// How many chances to tell it go by first.
    delay: u8,
    lasts: bool,
}

impl Lie {
    /// `latest` is the chain's last ledger.
    pub fn once(rng: &mut Rng, source: SourceKind, latest: u32) -> Self {
        let falsehood = match source {
            SourceKind::Horizon if rng.one_in(3) => rng.pick(&[
                Falsehood::FarRecord,
                Falsehood::NotFound,
                Falsehood::EmptyPage,
                Falsehood::PageOutOfOrder,
                Falsehood::PageBeforeCursor,
                Falsehood::StalePage,
            ]),
            SourceKind::Horizon => wrong_field(rng, HORIZON_FIELDS, latest),
            SourceKind::Rpc if rng.one_in(6) => {
                rng.pick(&[Falsehood::NotFound, Falsehood::PageOutOfOrder, Falsehood::PageBeforeCursor])
            }
            SourceKind::Rpc => wrong_field(rng, RPC_FIELDS, latest),
        };
        Self { falsehood, provider: None, delay: rng.pick(&[0, 0, 0, 1, 1, 2, 4]), lasts: false }
    }

    /// `with_history` are the accounts of which the service has stored a transfer that the providers still hold.
    pub fn lasting(rng: &mut Rng, source: SourceKind, with_history: Vec<Account>) -> Self {
        let far = Change::Add(FAR_LEDGERS * LEDGER);
        let future = Change::Add(FORTY_DAYS);
        let tiny = Change::Set(json!(TINY_LEDGER));
        let falsehood = match source {
            SourceKind::Horizon if !with_history.is_empty() && rng.bool() => Falsehood::UnknownAccounts(with_history),
            SourceKind::Horizon => rng.pick(&[
                Falsehood::Field("paging_token", far),
                Falsehood::FarRecord,
                Falsehood::PageBeforeCursor,
                Falsehood::StalePage,
                Falsehood::Field("history_latest_ledger_closed_at", future),
                Falsehood::Field("history_latest_ledger", tiny),
            ]),
            SourceKind::Rpc => rng.pick(&[
                Falsehood::Field("cursor", far.clone()),
                Falsehood::Field("id", far),
                Falsehood::Field("latestLedgerCloseTime", future),
                Falsehood::TinyHealth,
            ]),
        };
        Self { falsehood, provider: rng.pick(&[None, Some(0)]), delay: 0, lasts: true }
    }
}

fn wrong_field(rng: &mut Rng, fields: &[(&'static str, Holds)], latest: u32) -> Falsehood {
    let (name, holds) = rng.pick(fields);
    let change = match holds {
        Holds::Ledger if rng.one_in(4) => Change::Set(json!(rng.pick(&[0, TINY_LEDGER, u32::MAX]))),
        Holds::Ledger => Change::Add(rng.pick(LEDGER_SHIFTS)),
        Holds::OldestLedger => Change::Set(json!(rng.pick(&[0, latest - 3, latest, latest + 1, u32::MAX]))),
        Holds::Index => Change::Add(rng.pick(&[1, -1, 5000])),
        Holds::Time => Change::Add(rng.pick(SECOND_SHIFTS)),
        Holds::Position => Change::Add(rng.pick(POSITION_SHIFTS)),
        Holds::Passphrase => Change::Set(json!("Another Network ; 2027")),
    };
    Falsehood::Field(name, change)
}

/// Stands between the service and the nodes.
#[derive(Clone)]
pub struct Liar(Arc<Mutex<Intentions>>);

struct Intentions {
    lie: Option<Lie>,
    has_lied: bool,
    rng: Rng,
}

impl Liar {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(Intentions { lie: None, has_lied: false, rng: Rng::with_seed(seed) })))
    }

    fn intentions(&self) -> MutexGuard<'_, Intentions> {
        self.0.lock().unwrap()
    }

    pub fn prepare(&self, lie: Lie) {
        self.intentions().lie = Some(lie);
    }

    pub fn stop(&self) {
        self.intentions().lie = None;
    }

    /// Whether it has lied since it was last forgiven.
    pub fn has_lied(&self) -> bool {
        self.intentions().has_lied
    }

    pub fn forgive(&self) {
        self.intentions().has_lied = false;
    }

    pub fn answer(&self, provider: usize, node: &Node, request: &Request) -> Response {
        let truth = node.answer(&request.url, request.body.as_deref());
        let intentions = &mut *self.intentions();
        let Some(lie) = &mut intentions.lie else { return truth };
        if truth.status != 200 || lie.provider.is_some_and(|liar| liar != provider) {
            return truth;
        }
        let Some(false_reply) = lie.falsehood.tell(node, request, &truth, &mut intentions.rng) else { return truth };
        if lie.delay > 0 {
            lie.delay -= 1;
            return truth;
        }

        if !lie.lasts {
            intentions.lie = None;
        }
        intentions.has_lied = true;
        false_reply
    }
}

impl Falsehood {
    /// `None` if this reply has no place for it.
    fn tell(&self, node: &Node, request: &Request, truth: &Response, rng: &mut Rng) -> Option<Response> {
        let mut reply: Value = serde_json::from_slice(&truth.body).unwrap();
        match self {
            Self::Field(name, change) => {
                let mut fields = Vec::new();
                find_fields(&mut reply, name, &mut fields);
                fields.retain(|field| change.applied_to(field).is_some());
                let field = rng.choice(fields)?;
                *field = change.applied_to(field)?;
            }
            Self::TinyHealth if reply["result"]["status"] != "healthy" => return None,
            Self::TinyHealth => reply["result"]["latestLedger"] = json!(TINY_LEDGER),
            Self::FarRecord => move_far_ahead(records(&mut reply)?.last_mut()?)?,
            Self::NotFound if request.body.is_none() => return Some(not_found()),
            Self::NotFound => {
                let result = reply.get_mut("result")?.as_object_mut()?;
                result.remove("envelopeXdr")?;
                result.retain(|name, _| name.starts_with("latest") || name.starts_with("oldest"));
                result.insert("status".into(), json!("NOT_FOUND"));
            }
            Self::UnknownAccounts(accounts) => {
                let is_about_one = accounts.iter().any(|account| request.url.path().contains(account.as_str()));
                return is_about_one.then(not_found);
            }
            Self::EmptyPage if request.body.is_some() => return None,
            Self::EmptyPage => records(&mut reply).filter(|records| !records.is_empty())?.clear(),
            Self::PageOutOfOrder => records(&mut reply).filter(|records| records.len() > 1)?.rotate_right(1),
            Self::PageBeforeCursor => {
                let earlier = page_from_earlier(node, request)?;
                let mut earlier_reply = serde_json::from_slice(&earlier.body).unwrap();
                let differs = records(&mut earlier_reply)?.first() != records(&mut reply)?.first();
                return differs.then_some(earlier);
            }
            Self::StalePage => {
                let mut earlier_reply = serde_json::from_slice(&page_from_earlier(node, request)?.body).unwrap();
                let fresh = records(&mut reply)?.clone();
                let stale = records(&mut earlier_reply)?;
                stale.retain(|record| !fresh.contains(record));
                if stale.is_empty() {
                    return None;
                }
                reply = earlier_reply;
            }
        }
        Some(Response { status: 200, retry_after: None, body: reply.to_string().into_bytes() })
    }
}

impl Change {
    /// `None` for a field that only shares the name, such as the `id` that is a transaction's hash.
    fn applied_to(&self, field: &Value) -> Option<Value> {
        let shift = match self {
            Self::Set(value) => return Some(value.clone()),
            Self::Add(shift) => *shift,
        };
        let add = |number: i64| (number + shift).max(0);
        if let Some(number) = field.as_i64() {
            return Some(json!(add(number)));
        }
        let text = field.as_str()?;
        if let Ok(number) = text.parse() {
            return Some(json!(add(number).to_string()));
        }
        if let Ok(time) = text.parse::<Time>() {
            return Some(json!(Time::from_secs(add(time.secs()))));
        }
        let (position, index) = text.split_once('-')?;
        Some(json!(format!("{:019}-{index}", add(position.parse().ok()?))))
    }
}

fn find_fields<'a>(value: &'a mut Value, name: &str, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Object(fields) => {
            let is_rpc_envelope = fields.contains_key("jsonrpc");
            for (key, field) in fields {
                if key == name && !is_rpc_envelope {
                    found.push(field);
                } else {
                    find_fields(field, name, found);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                find_fields(item, name, found);
            }
        }
        _ => {}
    }
}

/// Horizon's records, or RPC's events.
fn records(reply: &mut Value) -> Option<&mut Vec<Value>> {
    let path = if reply.get("result").is_some() { "/result/events" } else { "/_embedded/records" };
    reply.pointer_mut(path)?.as_array_mut()
}

fn move_far_ahead(record: &mut Value) -> Option<()> {
    let far = Change::Add(FAR_LEDGERS * LEDGER);
    record["id"] = far.applied_to(&record["id"])?;
    record["paging_token"] = far.applied_to(&record["paging_token"])?;
    if let Some(transaction) = record.get_mut("transaction") {
        transaction["paging_token"] = far.applied_to(&transaction["paging_token"])?;
        transaction["ledger"] = Change::Add(FAR_LEDGERS).applied_to(&transaction["ledger"])?;
    }
    Some(())
}

/// The true answer to a request for a page that starts 30 ledgers sooner.
fn page_from_earlier(node: &Node, request: &Request) -> Option<Response> {
    if let Some(body) = &request.body {
        let mut call: Value = serde_json::from_str(body).unwrap();
        let start = call.pointer_mut("/params/startLedger")?;
        *start = Change::Add(-30).applied_to(start)?;
        return Some(node.answer(&request.url, Some(&call.to_string())));
    }
    let (_, cursor) = request.url.query_pairs().find(|(name, _)| name == "cursor")?;
    let sooner = (cursor.parse::<i64>().ok()? - 30 * LEDGER).max(0);
    let url = request.url.as_str().replace(&format!("cursor={cursor}"), &format!("cursor={sooner}"));
    Some(node.answer(&url.parse().unwrap(), None))
}

fn not_found() -> Response {
    let problem = json!({ "type": "https://stellar.org/horizon-errors/not_found", "status": 404 });
    Response { status: 404, retry_after: None, body: problem.to_string().into_bytes() }
}
