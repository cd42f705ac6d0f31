//! Whoever has a live key has a watched account.

use std::time::Duration;

use lumenhook::{
    domain::{Secret, State, Time, WatchedAccount},
    merchants::{Directory, MerchantSpec},
    store::Sqlite,
    upkeep::housekeeping,
};

use crate::support::{clockwork::Clockwork, *};

/// Its shop is made as the admin route makes one, with the key [`KEY`].
async fn clockwork() -> Clockwork {
    Clockwork::on(Box::new(Sqlite::in_memory().unwrap())).await
}

/// Starts with settings that list the shop with this key, or do not list it.
async fn start_with(c: &Clockwork, key: Option<&str>) {
    let mut specs = Vec::new();
    if let Some(key) = key {
        specs.push(MerchantSpec {
            id: c.merchant.clone(),
            account: shop(),
            api_key: Secret::new(key),
            webhook_secret: Secret::new(SECRET),
            webhook_url: None,
            webhook_profile: "standard".parse().unwrap(),
            bind_customers: false,
            storefront: Default::default(),
        });
    }
    let adopt = move |directory: &mut Directory| directory.adopt_settings(&specs, &[]);
    Directory::edit(&c.bookkeeper.store, &c.bookkeeper.clock, adopt).await.unwrap();
}

async fn is_watched_a_month_later(c: &Clockwork) -> bool {
    c.after(Time::DAY * 31, &[]).await;
    housekeeping::tidy(&c.bookkeeper, housekeeping::RETENTION).await.unwrap();
    !c.scopes().await.is_empty()
}

#[tokio::test]
async fn a_merchant_that_leaves_the_settings_is_watched_only_if_it_keeps_a_key() {
    for (key_in_settings, keeps_a_key) in [(OTHER_KEY, true), (KEY, false)] {
        let c = clockwork().await;
        start_with(&c, Some(key_in_settings)).await;
        start_with(&c, None).await;
        assert_eq!(is_watched_a_month_later(&c).await, keeps_a_key);
    }
}

#[tokio::test]
async fn a_start_finds_the_payment_to_a_key_holder_whom_nobody_watched() {
    let c = clockwork().await;
    let now = c.bookkeeper.clock.now();
    let account = c.bookkeeper.store.read(|db| db.account(&shop())).await.unwrap().unwrap();
    let store = async |account: WatchedAccount| c.bookkeeper.store.write(move |db| db.save(&account)).await.unwrap();
    let retired = WatchedAccount { retired_at: Some(now), ..account };
    store(retired.clone()).await;
    assert!(!is_watched_a_month_later(&c).await);

    // Earlier releases made such an intent. This one must be told that the account has a checkpoint.
    store(retired.clone()).await;
    let intent = c.intent(r#"{"amount": 10}"#).await;
    store(WatchedAccount { checkpoint: None, ..retired }).await;
    c.after(Duration::from_secs(5), &[(&intent, "10")]).await;
    c.after(Time::DAY, &[]).await;
    start_with(&c, None).await;
    c.after(Duration::from_secs(5), &[]).await;

    let stored = c.bookkeeper.store.read(move |db| db.intent(&intent.merchant, &intent.id)).await.unwrap();
    assert_eq!(stored.state, State::Completed);
}
