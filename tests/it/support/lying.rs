//! What tests of a lone provider's lies begin and end with.

use serde_json::Value;

use super::{
    World,
    proxy::{Asked, Proxy},
    shop,
};

/// A started service that watches only the shop, through a proxy.
pub async fn behind_a_proxy(source: &str) -> (World, Proxy) {
    let mut w = World::of_one_account(source).await;
    let proxy = w.proxy().await;
    w.start().await;
    (w, proxy)
}

/// Horizon's records or RPC's events, if this is a page that has any.
pub fn entries<'a>(asked: &Asked, reply: &'a mut Value) -> Option<&'a mut Vec<Value>> {
    if !asked.is_page() {
        return None;
    }
    let path = if asked.call.is_null() { "/_embedded/records" } else { "/result/events" };
    reply.pointer_mut(path)?.as_array_mut().filter(|entries| !entries.is_empty())
}

/// The shop's first payment, as an honest Horizon shows it.
pub fn first_record(w: &World) -> Value {
    w.horizon_says(&format!("/accounts/{}/payments?join=transactions", shop()))["_embedded"]["records"][0].clone()
}

/// The intent has been paid 4, and a lie has been told of that. It is now paid the rest.
pub async fn completes_all_the_same(w: &World, intent: &Value) {
    w.pay(intent, "6");
    w.story(intent, &["underpaid 4.00", "completed 10.00"]).await;
    w.ready(200).await;
    w.run(&["audit"]).await.succeeded();
}
