//! Queries on what each account has paid of an intent that has yet to settle.

use crate::domain::{Address, Amount, IntentId, payments::shares::ByPayer};
use crate::store::{Db, Result};

fn stored(payer: &Option<Address>) -> &str {
    payer.as_ref().map_or("", Address::as_str)
}

impl Db<'_> {
    pub(crate) fn share(&mut self, intent: &IntentId, payer: &Option<Address>) -> Result<Amount> {
        let sql = "SELECT amount FROM shares WHERE intent = ?1 AND payer = ?2";
        Ok(self.scalar(sql, params![intent, stored(payer)])?.unwrap_or_default())
    }

    pub(crate) fn save_shares(&mut self, intent: &IntentId, shares: &ByPayer) -> Result<()> {
        let sql = "INSERT INTO shares VALUES (?1, ?2, ?3)
                   ON CONFLICT (intent, payer) DO UPDATE SET amount = excluded.amount";
        for (payer, amount) in shares.iter().filter(|(_, amount)| !amount.is_zero()) {
            self.execute(sql, params![intent, stored(payer), amount])?;
        }
        Ok(())
    }

    pub(crate) fn delete_shares(&mut self, intent: &IntentId) -> Result<()> {
        self.execute("DELETE FROM shares WHERE intent = ?1", params![intent])
    }
}
