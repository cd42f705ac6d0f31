//! Queries that find things by what a person has in hand, whatever its letter case.

use super::links::indexed_part;
use crate::domain::{Address, DepositAddress, Intent, Link, Memo, MerchantId, Payout, Reference};
use crate::store::{Db, Page, Result, Window, engine::paging::Search};

/// The databases' `lower` folds only ASCII. Other letters are looked for as given, in lower and in upper case, and
/// as a name is written.
fn spellings(text: &str) -> Vec<String> {
    let text = text.trim();
    let ways = [text.to_owned(), text.to_lowercase(), text.to_uppercase(), capitalized(text)];
    let mut spellings = ways.map(|text| text.to_ascii_lowercase()).to_vec();
    spellings.sort();
    spellings.dedup();
    spellings
}

fn capitalized(text: &str) -> String {
    let mut spelled = String::new();
    for word in text.split_inclusive(|letter: char| !letter.is_alphabetic()) {
        let mut letters = word.chars();
        spelled.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        spelled.push_str(&letters.as_str().to_lowercase());
    }
    spelled
}

impl Search {
    fn or_any_case(mut self, folded_column: &'static str, text: &str) -> Self {
        for spelling in spellings(text) {
            self = self.or_through(&[(folded_column, &spelling)]);
        }
        self
    }

    /// For a table of things that have an id, a customer and a reference.
    fn for_payable(text: &str, references: &[Reference]) -> Self {
        let by_reference = Self::default().by_any("reference", references);
        by_reference.or_through(&[("id", &text.to_ascii_lowercase())]).or_any_case("lower(customer_id)", text)
    }
}

impl Db<'_> {
    pub(crate) fn intents_for_order(
        &mut self,
        merchant: &MerchantId,
        order: &str,
        window: &Window,
    ) -> Result<Page<Intent>> {
        self.list(merchant, &Search::default().or_any_case("lower(reference_id)", order), window)
    }

    pub(crate) fn search_intents(
        &mut self,
        merchant: &MerchantId,
        text: &str,
        references: &[Reference],
        window: &Window,
    ) -> Result<Page<Intent>> {
        let mut search = Search::for_payable(text, references);
        for column in ["lower(reference_id)", "lower(payer_email)", "lower(payer_name)", "lower(payer_note)"] {
            search = search.or_any_case(column, text);
        }
        self.list(merchant, &search, window)
    }

    pub(crate) fn search_addresses(
        &mut self,
        merchant: &MerchantId,
        text: &str,
        references: &[Reference],
        window: &Window,
    ) -> Result<Page<DepositAddress>> {
        self.list(merchant, &Search::for_payable(text, references), window)
    }

    pub(crate) fn search_links(&mut self, merchant: &MerchantId, text: &str, window: &Window) -> Result<Page<Link>> {
        let search = Search::default()
            .or_through(&[("id", &text.to_ascii_lowercase())])
            .or_any_case("lower(reference_id)", text)
            .or_any_case("lower(customer_id)", text)
            .or_any_case("lower(description)", &indexed_part(text));
        self.list(merchant, &search, window)
    }

    pub(crate) fn search_payouts(
        &mut self,
        merchant: &MerchantId,
        text: &str,
        destination: &Option<Address>,
        window: &Window,
    ) -> Result<Page<Payout>> {
        let mut search = Search::default().by("destination", destination);
        search = search.or_through(&[("id", &text.to_ascii_lowercase())]).or_any_case("lower(reference_id)", text);
        search = search.or_any_case("lower(customer_id)", text);
        let as_number = text.parse().ok().map(Memo::Id);
        for memo in Memo::readings_of(text).into_iter().chain(as_number) {
            search = search.or_any_case("lower(memo)", &memo.to_string());
        }
        self.list(merchant, &search, window)
    }
}
