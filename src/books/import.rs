//! A file of memos becomes addresses, in one commit.

use super::{
    Bookkeeper, MerchantTx,
    moving_in::{MovingIn, Placed, TakenOver},
};
use crate::{
    Result,
    domain::{Actor, AddressId, CLOCK_SKEW, DepositAddress, Memo, MerchantId, Time},
};

const LINES_AT_ONCE: usize = 1024;

/// One customer's memo. No two lines of an import have the same reference.
pub(crate) struct MemoLine {
    pub number: usize,
    pub customer_id: String,
    pub memo: Memo,
    pub description: Option<String>,
}

pub(crate) struct Problem {
    pub line: usize,
    pub why: String,
}

pub(crate) struct Import {
    pub lines: Vec<MemoLine>,
    /// If there is none, the cut-over is now, and the transfers that are stored stay as they are.
    pub since: Option<Time>,
    pub is_dry_run: bool,
    /// Earlier transfers are yet to be read from the chain, and the stored ones must not get ahead of them.
    pub awaits_history: bool,
    /// Is told how many more lines are done.
    pub advance: Box<dyn Fn(usize) + Send>,
}

#[derive(Default)]
pub(crate) struct Imported {
    /// If there is any, nothing was stored.
    pub collisions: Vec<Problem>,
    pub new: usize,
    /// Their customers already had them.
    pub existing: usize,
    /// Those of `existing` that have taken the cut-over.
    pub moved: usize,
    /// Those of `existing` that are closed, or have taken deposits from before the cut-over.
    pub kept: usize,
    pub transfers: TakenOver,
    /// If the import awaits history, this is for `take_over`, and `transfers` counts nothing yet.
    pub unfinished: Option<MovingIn>,
}

impl Bookkeeper {
    pub(crate) async fn import(&self, merchant: &MerchantId, mut import: Import) -> Result<Imported> {
        // Two indexes have this order, and filling them from one end halves the commit's time.
        import.lines.sort_by(|one, other| one.customer_id.cmp(&other.customer_id));
        let is_dry_run = import.is_dry_run;
        let is_kept = move |imported: &Imported| !is_dry_run && imported.collisions.is_empty();
        self.transact_if(merchant, move |tx| import.run(tx), is_kept).await
    }

    pub(crate) async fn take_over(&self, merchant: &MerchantId, moving: MovingIn) -> Result<TakenOver> {
        Ok(self.transact(merchant, move |tx| moving.take_over_transfers(tx)).await?)
    }
}

impl Import {
    fn run(self, tx: &mut MerchantTx) -> Result<Imported> {
        tx.require_selling()?;
        DepositAddress::require_near_cut_over(self.since, tx.context.now)?;

        // Of a customer's addresses, the one on the first line then counts as the oldest.
        let mut ids: Vec<_> = self.lines.iter().map(|_| AddressId::unchecked(tx.context.id())).collect();
        ids.sort();
        let mut ids = ids.into_iter();

        let mut moving = MovingIn::new(self.since);
        let mut imported = Imported::default();
        for lines in self.lines.chunks(LINES_AT_ONCE) {
            let wanted = lines.iter().zip(&mut ids).map(|(line, id)| self.address_for(line, id, tx)).collect();
            for (line, placed) in lines.iter().zip(moving.place(tx, wanted)?) {
                self.count(line, placed, &mut imported);
            }
            (self.advance)(lines.len());
        }
        imported.moved = moving.moved;
        if self.awaits_history {
            imported.unfinished = Some(moving);
        } else {
            imported.transfers = moving.take_over_transfers(tx)?;
        }

        if imported.new + imported.moved > 0 {
            let subject = format!("{} addresses", imported.new + imported.moved);
            tx.db.record_action(&tx.merchant.id, &Actor::admin(), "address.import", &subject, &mut tx.context)?;
        }
        Ok(imported)
    }

    fn address_for(&self, line: &MemoLine, id: AddressId, tx: &mut MerchantTx) -> DepositAddress {
        let memo = Some(line.memo.clone());
        DepositAddress {
            id,
            since: Some(self.since.unwrap_or(tx.context.now - CLOCK_SKEW)),
            customer_id: Some(line.customer_id.clone()),
            description: line.description.clone(),
            ..DepositAddress::new(&tx.merchant.id, &tx.merchant.account, memo, &mut tx.context)
        }
    }

    fn count(&self, line: &MemoLine, placed: Placed, imported: &mut Imported) {
        let holder = match placed {
            Placed::New(_) => {
                imported.new += 1;
                return;
            }
            Placed::Existing(address) => {
                imported.existing += 1;
                imported.kept += usize::from(self.since.is_some() && address.since != self.since);
                return;
            }
            Placed::TakenByPayment(id) => format!("the payment {id}"),
            Placed::TakenByAddress(DepositAddress { customer_id: Some(other), .. }) => {
                format!("the customer {other:?}")
            }
            Placed::TakenByAddress(address) => format!("the address {}, which has no customer", address.id),
        };
        let why = format!("the memo {:?} already belongs to {holder}", line.memo.value());
        imported.collisions.push(Problem { line: line.number, why });
    }
}
