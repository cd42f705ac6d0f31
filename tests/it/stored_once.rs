//! One operation of one transaction is one transfer, whatever resets were accepted and positions given.

use lumenhook::{
    domain::{AnyTransfer, Movement, OnChain, Position, Reason, Transfer, WatchedAccount},
    sandbox::{Op, Pay, Tx},
    service::open_books,
    store::{self, Db, TransferFilter, Window},
};
use serde_json::{Value, json};

use crate::support::{auditor::Stored, *};

async fn edit(w: &World, job: impl FnOnce(&mut Db) -> store::Result<()> + Send + 'static) {
    open_books(&w.settings()).await.unwrap().store.write(job).await.unwrap();
}

async fn stored(w: &World) -> Stored {
    Stored::load(&open_books(&w.settings()).await.unwrap().store).await
}

/// Leaves the shop's account as an accepted reset does, on a chain that was not reset.
async fn accept_false_reset(w: &World) {
    edit(w, |db| {
        let account = db.account(&shop())?.unwrap();
        db.save(&WatchedAccount { epoch: account.epoch + 1, ..account })
    })
    .await;
}

async fn rescan(w: &World) {
    w.run(&["rescan", "--from", "2000000"]).await.succeeded();
}

fn to_muxed(intent: &Value, amount: &str) -> Pay {
    Pay { to: text(&intent["muxed_address"]).parse().unwrap(), ..lumens(amount) }
}

#[tokio::test]
async fn a_false_reset_credits_nothing_again_and_the_audit_misses_nothing() {
    let mut w = World::started().await;
    let intent = w.intent(json!({})).await;
    let sent = Pay { from: shop().address(), to: payer(), ..lumens("1") };
    w.chain.close(vec![
        Tx { ops: vec![Op::Payment(lumens("1")); 2], memo: memo(&intent), ..Tx::default() },
        Tx::new(Op::Payment(sent), None),
        Tx::new(Op::Call(vec![to_muxed(&intent, "1"); 2], Vec::new()), None),
    ]);
    w.story(&intent, &["underpaid 1.00", "underpaid 2.00", "underpaid 3.00", "underpaid 4.00"]).await;
    w.read_for_good().await;
    w.stop().await;

    accept_false_reset(&w).await;
    assert!(w.run(&["audit"]).await.succeeded().contains("received 4.00 = credited 4.00"));
    for source in ["horizon", "rpc"] {
        w.config["stellar"]["source"] = source.into();
        rescan(&w).await;
        let stored = stored(&w).await;
        assert_eq!(stored.transfers.len(), 5, "{source}");
        assert_eq!(stored.intents[0].paid.to_string(), "4.00", "{source}");
    }
}

#[tokio::test]
async fn a_placeholder_is_replaced_across_a_false_reset() {
    let mut w = World::started().await;
    let intent = w.intent(json!({})).await;
    w.chain.close(vec![Tx::new(Op::Garbled(lumens("10")), memo(&intent))]);
    w.webhook("transfer.unmatched").await;
    w.read_for_good().await;
    w.stop().await;

    for (is_readable, status, held) in [(false, "unmatched", 1), (true, "credited", 0), (false, "credited", 0)] {
        accept_false_reset(&w).await;
        w.node.change(|quirks| quirks.reads_everything = is_readable);
        rescan(&w).await;
        let stored = stored(&w).await;
        let statuses: Vec<_> = stored.with_placeholders().iter().map(|transfer| transfer.status.as_str()).collect();
        assert_eq!(statuses, [status]);
        assert_eq!(stored.intents[0].held, held);
    }
}

#[tokio::test]
async fn transfers_stored_at_wrong_positions_are_neither_repeated_nor_missed() {
    let mut w = World::started().await;
    w.chain.close(["1", "2", "3"].map(|amount| Tx::new(Op::Payment(lumens(amount)), None)).into());
    w.caught_up().await;
    w.read_for_good().await;
    w.stop().await;

    // The first was given the second's position, which kept the second out. The third was put before them.
    let lies = "DELETE FROM transfers WHERE amount = '2.00';
        UPDATE transfers SET position = position + 4096, id = position + 4096 WHERE amount = '1.00' AND intent IS NULL;
        UPDATE transfers SET position = position - 8192, id = position - 8192 WHERE amount = '3.00'";
    w.sql(lies).await;

    rescan(&w).await;
    assert_eq!(stored(&w).await.transfers.len(), 4);
    // With a record a page, the chain shows each in another stretch than the store.
    w.node.change(|quirks| quirks.page_cap = Some(1));
    let report = w.run(&["audit"]).await.succeeded();
    assert!(report.contains("received 7.00 = credited 1.00 + unmatched 6.00"), "{report}");
}

#[tokio::test]
async fn the_audit_names_what_is_stored_twice() {
    let mut w = World::started().await;
    let intent = w.intent(json!({})).await;
    w.pay(&intent, "5");
    w.story(&intent, &["underpaid 5.00"]).await;
    w.read_for_good().await;
    w.stop().await;

    let first = stored(&w).await.transfers.remove(0);
    let second = Transfer { id: first.movement.id(1), epoch: 1, ..first.clone() };
    let credited = format!("(credited to payment {})", id(&intent));
    let difference = format!("stored twice, as {} {credited} and as {} {credited}", first.id, second.id);
    accept_false_reset(&w).await;
    edit(&w, move |db| {
        let mut intent = db.intent(&second.merchant, second.intent.as_ref().unwrap())?;
        intent.paid += second.movement.amount;
        db.update_intent(&intent)?;
        db.insert(&AnyTransfer::from(second))
    })
    .await;

    let words = [difference.as_str(), "received 5.00 ≠ credited 10.00", "1 differences", "no rescan removes"];
    let ran = w.run(&["audit"]).await.failed_with(&words);
    assert!(!ran.err.contains("missing"), "{}", ran.err);
    w.run(&["audit", "--from", &w.chain.latest().to_string()]).await.failed_with(&[&difference]);
}

#[tokio::test]
async fn the_audit_finds_each_copy_once_however_its_steps_fall() {
    const COPIED: i64 = 1500;
    let mut w = World::started().await;
    w.caught_up().await;
    w.read_for_good().await;
    w.stop().await;

    accept_false_reset(&w).await;
    accept_false_reset(&w).await;
    edit(&w, |db| {
        let merchant = "shop".parse().unwrap();
        let model = db.list_transfers(&merchant, &TransferFilter::default(), &Window::first(1))?.items.remove(0);
        let model = model.into_readable().unwrap();
        let mut transfers: Vec<AnyTransfer> = Vec::new();
        // The first is stored once, so that a step ends between two copies.
        for (number, epoch) in (0..=COPIED).flat_map(|number| [(number, 0), (number, 1)]).skip(1) {
            let position = Position((number << 12) + 1);
            let movement = Movement { position, tx_hash: Some(format!("{number:011x}")), ..model.movement.clone() };
            let reason = Some(Reason::NoReference);
            transfers.push(Transfer { reason, ..Transfer::new(merchant.clone(), epoch, movement) }.into());
        }
        db.insert_all(&transfers)
    })
    .await;
    w.run(&["audit"]).await.failed_with(&[&format!("found {COPIED} differences")]);
}

#[tokio::test]
async fn a_replay_counts_records_that_share_a_hash_and_none_from_before_their_intent() {
    let w = World::on_sqlite().await;
    let record = |ledger: i64, hour: u32| {
        json!({
            "paging_token": ((ledger << 32) + 4097).to_string(),
            "type": "payment",
            "created_at": format!("2026-01-01T{hour}:00:00Z"),
            "transaction_hash": "ab".repeat(32),
            "transaction": { "memo_type": "id", "memo": "7" },
            "from": payer(),
            "to": shop(),
            "asset_type": "native",
            "amount": "5",
        })
    };
    let records = json!([record(1, 10), record(2, 12), record(3, 13)]);
    let intents = json!([{ "amount": "10", "asset": "XLM", "memo": 7, "created_at": "2026-01-01T11:00:00Z" }]);
    std::fs::write(w.folder().join("saved.json"), records.to_string()).unwrap();
    std::fs::write(w.folder().join("intents.json"), intents.to_string()).unwrap();

    let printed = w.run(&["replay", "--account", shop().as_str(), "--intents", "intents.json", "saved.json"]).await;
    let bodies = printed.succeeded();
    let events: Vec<_> =
        bodies.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take()).collect();
    assert_eq!(events, ["transfer.unmatched", "payment.underpaid", "payment.completed"]);
}
