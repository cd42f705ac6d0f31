//! The crate's private parts, for its own tests and benchmark. Nothing here is promised.

pub mod books {
    pub use crate::books::*;
}

pub mod domain {
    pub use crate::domain::{
        adjustment::*,
        balance::*,
        checkpoint::*,
        contract_event::*,
        currency::*,
        deposit::*,
        figures::*,
        ids::{AddressId, LinkId, TxContext},
        intent_request::*,
        link::*,
        payout_instruction::*,
        price::*,
        reconciler::*,
    };
}

pub mod merchants {
    pub use crate::merchants::*;
}

pub mod source {
    pub use crate::source::transport::{StateResponse, Transport};
}

pub mod store {
    pub use crate::store::tables::{addresses::AddressFilter, adjustments::AdjustmentFilter};
}

pub mod upkeep {
    pub use crate::upkeep::*;
}

pub mod watch {
    pub use crate::watch::*;
}
