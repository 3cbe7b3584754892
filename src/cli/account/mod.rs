//! Draws the account of a plan: for a terminal, and as Markdown for a pull request.
//!
//! Scripts read the terminal's lines that begin with `Plan:`, `Policies:` and `Graph:`.

pub mod markdown;
mod rows;
pub mod terminal;

use super::{Context, Failure, Level, listed};
use crate::engine::account::{Account, Secrecy};

/// How much of the values is drawn.
#[derive(Clone, Copy)]
pub struct Detail {
    secrecy: Secrecy,
    /// Whether what stays the same is drawn too.
    unfolds: bool,
}

#[derive(Default, PartialEq, clap::Args)]
pub struct MarkdownFlag {
    /// Print Markdown for a comment on a pull request, and all else on stderr
    #[arg(long)]
    markdown: bool,
}

impl Detail {
    pub fn of(context: &Context) -> Detail {
        Detail {
            secrecy: match context.withholds() {
                true => Secrecy::Withhold,
                false => Secrecy::Reveal,
            },
            unfolds: context.level() >= Level::Info,
        }
    }
}

impl MarkdownFlag {
    /// To be called before anything can fail, since a failure is then Markdown too.
    pub fn apply_to(&self, context: &Context) -> Result<(), Failure> {
        match self.markdown {
            true => context.reserve_for_markdown(),
            false => Ok(()),
        }
    }
}

/// `1 to add, 0 to change, 2 to destroy`
fn totals(account: &Account) -> String {
    let totals = account.totals().into_iter();
    listed(totals.map(|(verb, count)| format!("{count} to {verb}")))
}
