//! A shop's plugin, which calls as WooCommerce's does.

use hmac::{Hmac, KeyInit, Mac};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::Sha256;

use super::{Ask, Reply, World, accepted, id, text, until};

pub const STORE: &str = "/stores/shop";

pub struct Plugin {
    pub w: World,
    pub key: String,
    pub webhook: Value,
}

impl Plugin {
    pub async fn connected() -> Self {
        Self::in_world(World::new().await).await
    }

    /// One XLM is 0.25 EUR, and one USDC 0.80. The plugin's is the merchant's only endpoint.
    pub async fn in_world(mut w: World) -> Self {
        w.config["merchants"][0]["webhook_url"] = "".into();
        w.config["rates"] = json!({ "fixed": { "XLM/EUR": "0.25", "USDC/EUR": "0.8" } });
        w.start().await;
        let key = text(&w.post("/v1/plugin-keys", json!({ "name": "the shop" })).await.ok()["api_key"]).to_owned();
        let mut plugin = Self { w, key, webhook: Value::Null };
        plugin.webhook = plugin.register().await;
        plugin
    }

    pub async fn register(&self) -> Value {
        let events =
            ["InvoiceReceivedPayment", "InvoiceProcessing", "InvoiceExpired", "InvoiceSettled", "InvoiceInvalid"];
        let webhook = json!({
            "enabled": true,
            "automaticRedelivery": true,
            "url": format!("{}/?wc-api=shop", self.w.receiver.url),
            "authorizedEvents": { "everything": false, "specificEvents": events },
        });
        self.post("/webhooks", webhook).await.only_200()
    }

    /// Below `/api/v1`.
    pub async fn call(&self, method: Method, path: &str, body: Value) -> Reply {
        let request = self.w.anonymous(method, &format!("/api/v1{path}"));
        request.header("Authorization", format!("token {}", self.key)).json(&body).reply().await
    }

    /// Below the store, as is `post`.
    pub async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, &format!("{STORE}{path}"), Value::Null).await.only_200()
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.call(Method::POST, &format!("{STORE}{path}"), body).await
    }

    /// For 20 EUR. Gives the payment behind it.
    pub async fn invoice(&self, order: &str) -> Value {
        self.invoice_with(order, json!({})).await
    }

    pub async fn invoice_with(&self, order: &str, mut checkout: Value) -> Value {
        let fields = checkout.as_object_mut().unwrap();
        fields.entry("redirectURL").or_insert("https://shop.example.com/thanks".into());
        fields.entry("paymentMethods").or_insert(json!(["XLM_CHAIN", "USDC_CHAIN"]));
        fields.insert("speedPolicy".into(), Value::Null);
        let metadata = json!({ "orderId": order, "buyerName": "The Buyer" });
        let body = json!({ "amount": "20.00", "currency": "EUR", "metadata": metadata, "checkout": checkout });
        let invoice = self.post("/invoices", body).await.only_200();
        self.w.get(&format!("/v1/payments/{}", id(&invoice))).await
    }

    /// Waits until the invoice is, say, `Expired PaidPartial`.
    pub async fn sees(&self, payment: &Value, wanted: &str) {
        until(wanted, async || {
            let invoice = self.get(&format!("/invoices/{}", id(payment))).await;
            (format!("{} {}", text(&invoice["status"]), text(&invoice["additionalStatus"])) == wanted).then_some(())
        })
        .await;
    }

    /// The bodies that the shop has taken, in order.
    pub fn webhooks(&self) -> Vec<Value> {
        let mut bodies = Vec::new();
        for request in accepted(&self.w.receiver) {
            let mac = Hmac::<Sha256>::new_from_slice(text(&self.webhook["secret"]).as_bytes()).unwrap();
            let signature = hex::encode(mac.chain_update(&request.body).finalize().into_bytes());
            assert_eq!(request.header("btcpay-sig"), format!("sha256={signature}"));
            bodies.push(request.json());
        }
        bodies
    }

    /// Once nothing is pending, the shop has been told just this of the invoice: each type, and its flags that are true.
    pub async fn has_heard(&self, payment: &Value, wanted: &[&str]) {
        let what = format!("{wanted:?}");
        let told = until(&what, async || {
            let is_idle = self.w.get("/v1/deliveries?status=pending").await["deliveries"] == json!([]);
            let bodies = self.webhooks().into_iter().filter(|body| body["invoiceId"] == payment["id"]);
            let told: Vec<_> = bodies.map(|body| in_words(&body)).collect();
            (is_idle && told.len() >= wanted.len()).then_some(told)
        });
        assert_eq!(told.await, wanted);
    }
}

fn in_words(body: &Value) -> String {
    let mut words = vec![text(&body["type"])];
    words.extend(
        ["afterExpiration", "overPaid", "manuallyMarked", "partiallyPaid"].iter().filter(|flag| body[**flag] == true),
    );
    words.join(" ")
}

impl Reply {
    /// Greenfield's clients take no other status for success.
    #[track_caller]
    pub fn only_200(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        self.ok()
    }

    /// Gives its message.
    #[track_caller]
    pub fn refused_plugin(self, status: u16, code: &str) -> String {
        let body = self.json();
        assert_eq!((self.status, text(&body["code"])), (status, code), "{body}");
        assert_eq!(body.as_object().unwrap().len(), 2, "{body}");
        text(&body["message"]).to_owned()
    }
}
