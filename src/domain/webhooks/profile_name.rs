//! The names of the webhook protocols. `delivery::profile` has what each one does.

named_enum! {
    ProfileName, "profile" {
        StellarGate = "stellargate",
        Standard = "standard",
        Coinland = "coinland",
        ComeBackHere = "comebackhere",
        Envelope = "envelope",
    }
}

impl ProfileName {
    pub const DEFAULT: Self = Self::StellarGate;
}
