//! Renders what `engine::plan_report` says of a plan: for a terminal, and as Markdown for a pull
//! request.
//!
//! Scripts parse the terminal's lines that begin with `Plan:`, `Policies:` and `Graph:`.

pub mod markdown;
mod rows;
pub mod terminal;

use super::{Context, Failure, Level, listed};
use crate::engine::plan_report::{PlanReport, Secrecy};

/// How much of the values a diff shows.
#[derive(Clone, Copy)]
pub struct DiffOptions {
    secrecy: Secrecy,
    /// Whether unchanged values are shown, instead of being folded into a count.
    shows_unchanged: bool,
}

#[derive(Default, PartialEq, clap::Args)]
pub struct MarkdownFlag {
    /// Print Markdown for a comment on a pull request, and all else on stderr
    #[arg(long)]
    markdown: bool,
}

impl DiffOptions {
    pub fn of(context: &Context) -> DiffOptions {
        DiffOptions {
            secrecy: match context.withholds_secrets() {
                true => Secrecy::Withhold,
                false => Secrecy::Reveal,
            },
            shows_unchanged: context.level() >= Level::Info,
        }
    }
}

impl MarkdownFlag {
    /// Reserves stdout for Markdown if the flag is set. Call it before anything can fail, since a
    /// failure must then be printed as Markdown too.
    pub fn apply_to(&self, context: &Context) -> Result<(), Failure> {
        match self.markdown {
            true => context.reserve_for_markdown(),
            false => Ok(()),
        }
    }
}

/// `1 to add, 0 to change, 2 to destroy`
fn totals(report: &PlanReport) -> String {
    let totals = report.totals().into_iter();
    listed(totals.map(|(verb, count)| format!("{count} to {verb}")))
}
