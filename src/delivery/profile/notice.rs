//! An event in a person's words: what happened, what to do, and where.
//!
//! A notice names no customer, since what has been mailed cannot be erased.

use crate::domain::{
    AlertFields, AlertKind, Amount, Event, PayoutStatus, Price, Reason, Rules,
    contracts::relay::ContractFields,
    for_order, inert,
    webhooks::{
        event::EventType,
        fields::{DepositFields, Fields, PaymentFields, PayoutFields, SentFields, UnmatchedFields},
        quota::MESSAGES_PER_HOUR,
        summary::SummaryLine,
    },
};

const NOTHING_TO_DO: &str = "There is nothing to do.";

pub(super) struct Notice {
    /// One sentence, which starts with the merchant's id. It has no payer's text, so it can be a mail's subject.
    pub headline: String,
    /// What else there is to know, and what to do.
    pub advice: String,
    /// Into the console.
    pub link: String,
}

/// A [`Notice`] before it is addressed.
struct Words {
    happened: String,
    advice: String,
    /// What follows `#/` in the console's address.
    page: String,
}

fn words(happened: impl Into<String>, advice: impl Into<String>, page: impl Into<String>) -> Words {
    Words { happened: happened.into(), advice: advice.into(), page: page.into() }
}

impl Notice {
    pub fn of(event: &Event, rules: &Rules) -> Self {
        let kind = event.kind();
        let Words { happened, advice, page } = match &event.fields {
            Fields::Payment(payment) => of_payment(kind, payment),
            Fields::Unmatched(transfer) => of_unmatched(transfer),
            Fields::Sent(transfer) => of_sent(transfer),
            Fields::Deposit(deposit) => of_deposit(deposit),
            Fields::Payout(payout) => of_payout(kind, payout),
            Fields::Binding(_) => of_binding(kind),
            Fields::Contract(fields) => of_contract(fields),
            Fields::Alert(alert) => of_alert(kind, alert),
            Fields::Summary(summary) => of_summary(&summary.lines),
            Fields::Ping(_) => words("This is a test message.", "It has arrived, so the endpoint works.", "endpoints"),
            Fields::Own(_) => words(
                format!("Your own event {} was raised.", event.name),
                "Its data is in the event feed.",
                "deliveries",
            ),
        };
        let whose = if event.merchant.is_platform() { "Platform" } else { event.merchant.as_str() };
        let opening = event.forwarded_from().map(|merchant| format!("?merchant={merchant}")).unwrap_or_default();
        Self {
            headline: format!("{whose}: {happened}"),
            advice,
            link: format!("{}/console{opening}#/{page}", rules.public_url),
        }
    }
}

/// `label` has an issuer only if the asset is not listed, and then it must not read as the real thing.
fn money(amount: Amount, label: &str) -> String {
    match label.split_once(':') {
        Some((code, _)) => format!("{amount} of a token that calls itself {code} and is not on your list"),
        None => format!("{amount} {label}"),
    }
}

fn priced(price: Option<&Price>) -> String {
    let Some(Price { amount, currency }) = price else { return String::new() };
    format!(" Its price is {} {currency}.", amount.with_decimals(currency.decimals()))
}

fn memo_sentence(memo: Option<&str>) -> String {
    memo.map(|memo| format!(" Its memo, which the sender chose, is \"{}\".", inert(memo))).unwrap_or_default()
}

fn of_payment(kind: Option<EventType>, payment: &PaymentFields) -> Words {
    let order = for_order(payment.reference_id.as_deref());
    let asked = money(payment.amount, &payment.asset);
    let paid = money(payment.paid_amount.unwrap_or_default(), &payment.asset);
    let delta = money(payment.delta.unwrap_or_default(), &payment.asset);
    let ending = if kind == Some(EventType::PaymentExpired) { "has expired" } else { "was cancelled" };

    let (happened, advice) = match kind {
        _ if payment.duplicate_of.is_some() => (
            format!("A second payment of {paid}{order} has arrived."),
            "Another payment had already settled it, so do not deliver again. Refund this one.",
        ),
        Some(EventType::PaymentCompleted) if payment.paid_amount < Some(payment.amount) => {
            (format!("A payment{order} counts as complete with {paid} of {asked}."), "You can deliver.")
        }
        Some(EventType::PaymentCompleted) => (format!("A payment of {paid}{order} is complete."), "You can deliver."),
        Some(EventType::PaymentOverpaid) => (
            format!("A payment of {paid}{order} is complete, and is {delta} too much."),
            "You can deliver, and refund the excess.",
        ),
        Some(EventType::PaymentUnderpaid) => (
            format!("A payment{order} has {paid}, and still lacks {delta}."),
            "This alone does not pay for the order. Wait for the rest, or accept it as it is.",
        ),
        _ if payment.paid_amount.is_some() => (
            format!("A payment of {asked}{order} {ending}, with {paid} paid."),
            "This alone does not pay for the order. Decide whether to keep that money or to refund it.",
        ),
        _ => (
            format!("A payment of {asked}{order} {ending}, with nothing paid."),
            "There is nothing to do. If the customer has tried again, that is another payment.",
        ),
    };
    words(happened, format!("{advice}{}", priced(payment.price.as_ref())), format!("payments/{}", payment.payment_id))
}

fn of_unmatched(transfer: &UnmatchedFields) -> Words {
    const RESOLVE: &str = "Assign it to a payment, refund it or dismiss it.";
    const ACCEPT: &str = "Accept the payment, unless another has paid the order. Otherwise refund the money.";
    let (why, advice) = match transfer.reason {
        Reason::NoReference => ("it has no memo", RESOLVE),
        Reason::UnknownReference => ("no payment has its memo", RESOLVE),
        Reason::WrongAsset => ("it is not in the asset that was asked for", "Refund it or dismiss it."),
        Reason::AfterExpiry => ("it came after the deadline", ACCEPT),
        Reason::FoundLate => ("it came in time but was found too late", ACCEPT),
        Reason::AlreadySettled => ("its payment was already paid", "Refund it, or assign it to another payment."),
        Reason::Cancelled => ("its payment was cancelled", "Refund it, or assign it to another payment."),
        Reason::PayerInReview => ("it is not from the customer's usual account", "Decide on the customer's review."),
        Reason::Unreadable => ("its record cannot be read", "Ask the operator to upgrade lumenhook and to rescan."),
        Reason::AddressClosed => ("its deposit address is closed", RESOLVE),
        Reason::BeforeAddress => ("it came before its deposit address moved in", NOTHING_TO_DO),
        Reason::Dust => ("it is too little", NOTHING_TO_DO),
    };
    let amount = match (transfer.amount, &transfer.asset) {
        (Some(amount), Some(asset)) => money(amount, asset),
        _ => "An unknown amount".to_owned(),
    };
    let order = for_order(transfer.reference_id.as_deref());
    let page = if transfer.reason == Reason::PayerInReview { "reviews" } else { "unmatched" };
    words(
        format!("{amount} arrived{order}, and was not credited because {why}."),
        format!("{advice}{}", memo_sentence(transfer.memo.as_deref())),
        page,
    )
}

fn of_sent(transfer: &SentFields) -> Words {
    let SentFields { transfer_id, to, closed_at, .. } = transfer;
    let advice = format!(
        "If nobody of yours sent it, someone else has the account's key: move what is left to a new account at once. \
         It went to {to} at {}.{}",
        closed_at.readable(),
        memo_sentence(transfer.memo.as_deref())
    );
    let amount = money(transfer.amount, &transfer.asset);
    words(format!("{amount} left your account with no refund or payout."), advice, format!("payments?q={transfer_id}"))
}

fn of_deposit(deposit: &DepositFields) -> Words {
    let happened = format!("A deposit of {} has arrived.", money(deposit.amount, &deposit.asset));
    words(happened, "Credit it to the customer of this address.", format!("addresses/{}", deposit.address_id))
}

fn of_payout(kind: Option<EventType>, payout: &PayoutFields) -> Words {
    let order = for_order(payout.reference_id.as_deref());
    let what = format!("{} of {}{order}", payout.kind, money(payout.amount, &payout.asset));
    let sent = money(payout.sent_amount, &payout.asset);

    let (happened, advice) = match kind {
        Some(EventType::PayoutClaimed) => (format!("The {what} was claimed."), "Send it from your wallet."),
        Some(EventType::PayoutCompleted) => (format!("The {what} has been sent."), NOTHING_TO_DO),
        _ if payout.reason.is_some() => (
            format!("{sent} has left for the cancelled {what}."),
            "That money had been used otherwise, so ask the recipient to return it.",
        ),
        _ if payout.status == PayoutStatus::Cancelled => {
            (format!("{sent} has left for the cancelled {what}."), "Find out who sent it, and send no more.")
        }
        _ if payout.sent_amount < payout.amount => {
            (format!("Only {sent} has left for the {what}."), "Send the rest, unless you meant to send less.")
        }
        _ => (format!("{sent} has left for the {what}."), "Ask the recipient to return what is too much."),
    };
    words(happened, advice, format!("payments?q={}", payout.payout_id))
}

fn of_binding(kind: Option<EventType>) -> Words {
    let (happened, advice) = match kind {
        Some(EventType::BindingReview) => (
            "A customer has paid from an account that is not their usual one.",
            "The money is held until you approve that account or refuse it.",
        ),
        Some(EventType::BindingRevoked) => ("The account that a customer pays from was forgotten.", NOTHING_TO_DO),
        _ => ("The account that a customer pays from was noted.", NOTHING_TO_DO),
    };
    words(happened, advice, "reviews")
}

fn of_contract(fields: &ContractFields) -> Words {
    let units = |stroops: &str| match stroops.parse() {
        Ok(stroops) => Amount::from_stroops(stroops).to_string(),
        Err(_) => format!("{stroops} stroops of"),
    };
    let (happened, advice) = match fields {
        ContractFields::InvoicePaid { invoice_id, amount_usdc, .. } => (
            format!("Your contract says that invoice {invoice_id} is paid with {} USDC.", units(amount_usdc)),
            "That is its administrator's word, so see that the money has arrived.",
        ),
        ContractFields::Proposed { settlement_id, amount, token, .. } => (
            format!("Settlement {settlement_id} of {} {token} was proposed.", units(amount)),
            "It waits for the treasury's signers.",
        ),
        ContractFields::Approved { settlement_id, .. } => {
            (format!("Settlement {settlement_id} has got an approval."), NOTHING_TO_DO)
        }
        ContractFields::Executed { settlement_id, .. } => {
            (format!("Settlement {settlement_id} was carried out."), NOTHING_TO_DO)
        }
        ContractFields::Unreadable { .. } => {
            ("An event of your contract cannot be read.".to_owned(), "Ask the operator to upgrade lumenhook.")
        }
    };
    words(happened, advice, "deliveries")
}

fn of_alert(kind: Option<EventType>, alert: &AlertFields) -> Words {
    let page = match alert.kind {
        AlertKind::EndpointFailing => "endpoints",
        AlertKind::DeliveriesFailed => "deliveries?status=failed",
        AlertKind::Dispute => "disputes",
        AlertKind::Unexplained => "statement",
        AlertKind::WatcherStalled | AlertKind::RatesUnavailable | AlertKind::TrustlineMissing => "",
    };
    let since = alert.since.readable();
    let advice = match (kind, alert.kind) {
        (Some(EventType::AlertRaised), _) => format!("{} It began at {since}.", alert.kind.advice()),
        (_, AlertKind::EndpointFailing) => {
            format!(
                "What was refused since {since} has arrived, or is no longer retried and is listed under Deliveries."
            )
        }
        _ => format!("This ends the alert about what began at {since}."),
    };
    words(&alert.message, advice, page)
}

fn of_summary(lines: &[SummaryLine]) -> Words {
    let mut advice = String::new();
    for SummaryLine { event, asset, count, amount } in lines {
        let sum = asset.as_ref().map(|asset| format!(", for {amount} {asset} in all")).unwrap_or_default();
        advice += &format!("- {}: {count}{sum}\n", heading_of(event.as_deref()));
    }
    advice += "Look them up in the console. Any more in this hour are summed up at its end. Your own alerts still come at once.";

    let count: u64 = lines.iter().map(|line| line.count).sum();
    let events = if count == 1 { "event is" } else { "events are" };
    words(format!("After {MESSAGES_PER_HOUR} messages in an hour, {count} more {events} summed up here."), advice, "")
}

/// What events of this name are called in a summary.
fn heading_of(event: Option<&str>) -> &str {
    let Some(name) = event else { return "Your own events" };
    match name.parse() {
        Ok(EventType::PaymentCompleted) => "Payments completed",
        Ok(EventType::PaymentOverpaid) => "Payments overpaid",
        Ok(EventType::PaymentUnderpaid) => "Payments underpaid",
        Ok(EventType::PaymentExpired) => "Payments expired",
        Ok(EventType::PaymentCancelled) => "Payments cancelled",
        Ok(EventType::TransferUnmatched) => "Transfers that were not credited",
        Ok(EventType::TransferSent) => "Transfers that left your account with no refund or payout",
        Ok(EventType::DepositReceived) => "Deposits",
        Ok(EventType::PayoutClaimed) => "Refunds and payouts that were claimed",
        Ok(EventType::PayoutCompleted) => "Refunds and payouts that were sent",
        Ok(EventType::PayoutMismatched) => "Refunds and payouts that were sent wrongly",
        Ok(EventType::BindingReview) => "Customers to review",
        Ok(EventType::AlertRaised) => "Merchants' alerts that were raised",
        Ok(EventType::AlertCleared) => "Merchants' alerts that were cleared",
        _ => name,
    }
}
