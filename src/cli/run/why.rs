//! `pravo why`, which explains what a plan would do with a node, and for what reasons.

use serde::Serialize;

use super::progress::Progress;
use super::refresh::RefreshMode;
use super::setup;
use crate::cli::addresses::{Addresses, flatten_addresses};
use crate::cli::{CommandResult, Context, Exit, TagFlags, Text, Tone, listed};
use crate::engine::run::{PlanOptions, Purpose};
use crate::model::{Action, Address};
use crate::state::OpenMode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The nodes to explain
    #[arg(value_name = "ADDR", required = true)]
    addresses: Vec<Addresses>,
    /// Which records to compare with the infrastructure [default: age]
    #[arg(long, value_name = "WHICH")]
    refresh: Option<RefreshMode>,
    #[command(flatten)]
    tags: TagFlags,
}

#[derive(Serialize)]
struct Explanation {
    addr: Address,
    action: Option<Action>,
    reasons: Vec<String>,
    /// The records in the state that depend on the node, directly or indirectly.
    dependents: Vec<Address>,
    found: bool,
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let (tags, progress) = (arguments.tags.resolve()?, Progress::quiet(context));
    let runner = setup::runner_with_progress(context, tags, OpenMode::Values, progress).await?;
    setup::catch_signals(context, &runner)?;
    let options = PlanOptions {
        purpose: Purpose::DriftScan,
        refresh: arguments.refresh.into(),
        ..PlanOptions::default()
    };
    let proposal = runner.plan(&options).await?;
    let (changes, snapshot) = (proposal.all_changes(), runner.state.snapshot());
    let explain = |addr: Address| {
        let entries: Vec<_> = changes
            .iter()
            .filter(|change| change.addr == addr)
            .collect();
        let acting = entries.iter().rfind(|change| change.action != Action::NoOp);
        let recorded = proposal.plan.moves.get(&addr).unwrap_or(&addr).clone();
        Explanation {
            action: acting.or(entries.first()).map(|change| change.action),
            reasons: entries
                .iter()
                .flat_map(|change| change.reasons.clone())
                .collect(),
            dependents: snapshot.dependents(&[recorded]).into_iter().collect(),
            found: !entries.is_empty(),
            addr,
        }
    };
    let addresses: Vec<_> = flatten_addresses(&arguments.addresses);
    let explanations: Vec<_> = addresses.into_iter().map(explain).collect();
    match context.json() {
        true => context.out_json(&explanations),
        false => explanations.iter().for_each(|one| context.out(one.text())),
    }
    Ok(Exit::Success)
}

impl Explanation {
    fn text(&self) -> Text {
        let action = self
            .action
            .map_or("not in the specification or the state", Action::as_str);
        let mut text = Text::toned(Tone::Strong, format!("{}: {action}", self.addr));
        for reason in &self.reasons {
            text.push(Tone::Plain, format!("\n  - {reason}"));
        }
        if !self.dependents.is_empty() {
            text.push(
                Tone::Plain,
                format!("\n  reaches: {}", listed(&self.dependents)),
            );
        }
        text
    }
}
