//! What each event of a contract is relayed as.

use serde_json::{Value, json};

use super::{ContractEvent, ContractEventKind};
use crate::domain::{
    Address, Position,
    contracts::relay::{Contract, ContractKind},
    testing::{Case, check, merchant, time},
};

fn contract() -> Contract {
    Contract {
        id: Address::unchecked("CONTRACT"),
        merchant: merchant(),
        kind: ContractKind::Treasury,
        token: "USDC".into(),
    }
}

fn emitted(kind: ContractEventKind) -> ContractEvent {
    ContractEvent { position: Position(9), index: 2, tx_hash: "hash".into(), closed_at: time(0), kind }
}

fn signers(names: &[&str]) -> Vec<Address> {
    names.iter().copied().map(Address::unchecked).collect()
}

fn proposed(token: Option<String>) -> ContractEventKind {
    let merchant = Address::unchecked("SHOP");
    ContractEventKind::Proposed { settlement: 3, merchant, stroops: 50, approvals: signers(&["ANN"]), token }
}

#[test]
fn an_event_is_relayed_with_its_subject_and_fields() {
    struct Case {
        name: &'static str,
        kind: ContractEventKind,
        approvals_before: usize,
        event: &'static str,
        subject: &'static str,
        fields: Value,
    }

    let cases = [
        Case {
            name: "a paid invoice",
            kind: ContractEventKind::InvoicePaid { invoice: 7, payer: None, stroops: 50 },
            approvals_before: 0,
            event: "invoice_paid",
            subject: "CONTRACT 0 7",
            fields: json!({"invoice_id": "7", "payer_address": null, "amount_usdc": "50", "tx_hash": "hash"}),
        },
        Case {
            name: "a proposal takes its token from the settings",
            kind: proposed(None),
            approvals_before: 0,
            event: "settlement_proposed",
            subject: "CONTRACT 0 3",
            fields: json!({
                "settlement_id": "3", "merchant_address": "SHOP", "amount": "50", "token": "USDC", "tx_hash": "hash"
            }),
        },
        Case {
            name: "a proposal's own token wins",
            kind: proposed(Some("EURC".into())),
            approvals_before: 0,
            event: "settlement_proposed",
            subject: "CONTRACT 0 3",
            fields: json!({
                "settlement_id": "3", "merchant_address": "SHOP", "amount": "50", "token": "EURC", "tx_hash": "hash"
            }),
        },
        Case {
            name: "a new signer is the last in the list",
            kind: ContractEventKind::Approved { settlement: 3, weight: 2, approvals: signers(&["ANN", "BEN"]) },
            approvals_before: 1,
            event: "settlement_approved",
            subject: "CONTRACT 0 3",
            fields: json!({"settlement_id": "3", "signer": "BEN", "approval_weight": 2, "tx_hash": "hash"}),
        },
        Case {
            name: "a signer who approves again is not known",
            kind: ContractEventKind::Approved { settlement: 3, weight: 2, approvals: signers(&["ANN", "BEN"]) },
            approvals_before: 2,
            event: "settlement_approved",
            subject: "CONTRACT 0 3",
            fields: json!({"settlement_id": "3", "signer": null, "approval_weight": 2, "tx_hash": "hash"}),
        },
        Case {
            name: "an execution",
            kind: ContractEventKind::Executed { settlement: 3 },
            approvals_before: 2,
            event: "settlement_executed",
            subject: "CONTRACT 0 3",
            fields: json!({"settlement_id": "3", "tx_hash": "hash"}),
        },
        Case {
            name: "an unreadable event is its own subject",
            kind: ContractEventKind::Unreadable { raw: "AAAA".into() },
            approvals_before: 0,
            event: "contract.unreadable",
            subject: "CONTRACT 0-9-2",
            fields: json!({"contract_id": "CONTRACT", "contract_event_id": "0-9-2", "raw": "AAAA", "tx_hash": "hash"}),
        },
    ];

    for case in cases {
        let event = emitted(case.kind).relay(&contract(), 0, case.approvals_before, time(0)).expect(case.name);
        assert_eq!(event.name, case.event, "{}", case.name);
        assert_eq!(event.subject, case.subject, "{}", case.name);
        assert!(!event.is_state(), "{}", case.name);
        assert_eq!(json!(event.fields), case.fields, "{}", case.name);
    }
}

#[test]
fn a_part_approval_and_a_revocation_are_counted_and_not_relayed() {
    let event = emitted(ContractEventKind::ApprovalsChanged { settlement: 3, approvals: signers(&["ANN"]) });
    assert_eq!(event.approvals(), signers(&["ANN"]));
    assert!(event.relay(&contract(), 0, 0, time(0)).is_none());
}

#[test]
fn approvals_are_compared_with_the_previous_event_in_chain_order() {
    let cases: [Case<&[(&str, u32)], usize>; _] = [
        Case { name: "the first event", given: &[], want: 0 },
        Case { name: "not the longest list", given: &[("0-7-0", 3), ("0-8-0", 2)], want: 2 },
        Case { name: "not the last one stored", given: &[("0-8-0", 2), ("0-7-0", 3)], want: 2 },
        Case { name: "not itself, or a later one", given: &[("0-8-0", 1), ("0-9-2", 2), ("0-10-0", 3)], want: 1 },
        Case { name: "within one operation", given: &[("0-9-0", 2), ("0-9-1", 1), ("0-9-10", 3)], want: 1 },
        Case { name: "a list that was emptied", given: &[("0-7-0", 1), ("0-8-0", 0)], want: 0 },
    ];
    let event = emitted(ContractEventKind::Executed { settlement: 3 });
    assert_eq!(event.key(0), "0-9-2");
    check(cases, |seen| {
        let seen: Vec<_> = seen.iter().map(|(key, approvals)| (key.to_string(), *approvals)).collect();
        event.approvals_before(&seen)
    });
}

#[test]
fn reading_again_repeats_the_id_until_a_network_reset() {
    let event = emitted(ContractEventKind::Executed { settlement: 3 });
    let id = |epoch, now| event.relay(&contract(), epoch, 0, now).unwrap().id;
    assert_eq!(id(0, time(0)), id(0, time(60)));
    assert_ne!(id(0, time(0)), id(1, time(0)));
}
