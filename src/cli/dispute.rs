//! `dispute`: lists what the providers disagree on, and lets the operator decide.

use anyhow::Result;

use super::{Config, existing_books};
use crate::{
    books::{
        Bookkeeper,
        disputes::{self, Concern},
    },
    domain::{DisputeId, Doubt, MerchantId},
    store::{Db, Window},
};

const PAGE: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    config: Config,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the open disputes of all merchants [default]
    List,
    /// Show one dispute
    Show { id: String },
    /// End a dispute as if every provider had said what one has
    Decide {
        id: String,
        /// The provider that is right, as the dispute names it
        #[arg(long, value_name = "PROVIDER")]
        believe: String,
    },
}

pub async fn run(args: Args) -> Result<()> {
    let bookkeeper = existing_books(&args.config.load()?).await?;
    match args.action.unwrap_or(Action::List) {
        Action::List => list(&bookkeeper).await,
        Action::Show { id } => {
            print(&bookkeeper, find(&bookkeeper, &id).await?, "").await?;
            Ok(say!("\n{HOW_TO_DECIDE}")?)
        }
        Action::Decide { id, believe } => decide(&bookkeeper, find(&bookkeeper, &id).await?, believe).await,
    }
}

const HOW_TO_DECIDE: &str = "Look the transaction up in a block explorer. Then list a third provider, which decides \
    by itself, or run `lumenhook dispute decide ID --believe PROVIDER`.";

async fn find(bookkeeper: &Bookkeeper, id: &str) -> Result<Doubt> {
    let id = DisputeId::unchecked(id.trim().to_ascii_lowercase());
    Ok(bookkeeper.store.read(move |db| db.dispute(&id)).await?)
}

async fn list(bookkeeper: &Bookkeeper) -> Result<()> {
    let mut count = 0;
    for merchant in bookkeeper.store.read(|db| db.merchants_with_disputes()).await? {
        count += print_all(bookkeeper, &merchant, "", |_| true).await?;
    }
    if count == 0 {
        return Ok(say!("No disputes.")?);
    }
    Ok(say!("\n{HOW_TO_DECIDE}")?)
}

/// Prints those of a merchant's that are `wanted`, and gives their number.
pub(super) async fn print_all(
    bookkeeper: &Bookkeeper,
    merchant: &MerchantId,
    indent: &str,
    wanted: impl Fn(&Doubt) -> bool,
) -> Result<usize> {
    let mut window = Window::first(PAGE);
    let mut count = 0;
    loop {
        let (merchant, part) = (merchant.clone(), window.clone());
        let page = bookkeeper.store.read(move |db| db.list_disputes(&merchant, &part)).await?;
        for dispute in page.items.into_iter().filter(&wanted) {
            print(bookkeeper, dispute, indent).await?;
            count += 1;
        }
        window.after = page.next;
        if window.after.is_none() {
            return Ok(count);
        }
    }
}

async fn print(bookkeeper: &Bookkeeper, dispute: Doubt, indent: &str) -> Result<()> {
    let now = bookkeeper.clock.now();
    let with_concern = move |db: &mut Db| Ok((Concern::of(db, &dispute, now)?, dispute));
    let (Concern { intent, address, payout }, dispute) = bookkeeper.store.read(with_concern).await?;
    let Doubt { id, merchant, subject, position, .. } = &dispute;
    say!("{indent}DISPUTE {id} of {merchant}, on {subject} in ledger {}", position.ledger())?;

    let named = [
        intent.map(|id| format!("the payment {id}")),
        address.map(|id| format!("the deposit address {id}")),
        payout.map(|id| format!("the payout {id}")),
    ];
    for named in named.into_iter().flatten() {
        say!("{indent}  It names {named}.")?;
    }
    let booked = dispute.taken.iter().map(|taken| ("The store, on one provider's word,", taken));
    for (who, found) in booked.chain(dispute.words.iter().map(|word| (word.provider.as_str(), &word.found))) {
        let hash = found.tx_hash().map(|hash| format!(", in {}", hash.escape_debug())).unwrap_or_default();
        say!("{indent}  {who} {}{hash}.", disputes::describe(found, &bookkeeper.rules.assets))?;
    }
    Ok(())
}

async fn decide(bookkeeper: &Bookkeeper, Doubt { id, merchant, .. }: Doubt, believed: String) -> Result<()> {
    let decision = bookkeeper.transact(&merchant, move |tx| tx.decide_dispute(&id, &believed)).await?;
    say!("The dispute has ended, and {} transfers and events were added to the books.", decision.stored)?;
    if decision.denies_the_books {
        say!(
            "What was booked before cannot be taken back, and its webhooks have gone out. It stays marked as disputed, \
             so it cannot be refunded. Tell {merchant}, who can write the difference off once the balance shows it."
        )?;
    }
    Ok(())
}
