//! The names of the webhook protocols. `delivery::profile` has what each one does.

named_enum! {
    ProfileName, "profile" {
        StellarGate = "stellargate",
        Standard = "standard",
        Coinland = "coinland",
        ComeBackHere = "comebackhere",
        Envelope = "envelope",
        BtcPay = "btcpay",
        Email = "email",
        Slack = "slack",
    }
}

impl ProfileName {
    pub const DEFAULT: Self = Self::StellarGate;

    /// It sends sentences, and signs nothing.
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Email | Self::Slack)
    }
}
