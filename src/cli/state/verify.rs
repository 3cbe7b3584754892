//! `pravo state verify`, which checks a transaction's signatures and judges its plan again by the
//! policy versions that it names.

use std::path::PathBuf;

use serde_json::json;

use crate::cli::run::setup;
use crate::cli::{CommandResult, Context, Exit, Failure, TagFlags, listed};
use crate::engine::plan_report::Review;
use crate::engine::run::{LoadedPlan, PlanFile, judge, stored};
use crate::policy::Policy;
use crate::state::{LogEntry, OpenMode, State};

#[derive(clap::Args)]
pub struct Arguments {
    /// The transaction's id, or the start of it
    #[arg(value_name = "TXN")]
    transaction: String,
    /// The plan file that it applied; a stored plan is found without this
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    tags: TagFlags,
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let file = arguments.plan.as_deref().map(PlanFile::read).transpose()?;
    let tags = match &file {
        Some(file) if arguments.tags.plain.tags.is_empty() || !file.needs_tags().is_empty() => {
            setup::tags_for(file, &arguments.tags)?
        }
        _ => arguments.tags.resolve()?,
    };
    let state = setup::state(context, &tags, OpenMode::Values).await?;
    let (entry, versions) = state
        .policies()
        .verify_transaction(&arguments.transaction)
        .await?;
    let id = &entry.id;
    context.progress(format!("Transaction {id}\n  signatures  hold"));
    if !entry.policies.is_empty() {
        let names = versions.iter().map(|v| format!("{}@{}", v.name, v.seq));
        context.progress(format!(
            "  policies    {}: as signed, and none left out",
            listed(names)
        ));
    }

    if entry.plan_digest.is_some() || file.is_some() {
        let mut loaded = plan_of(&entry, file, &state).await?;
        loaded.plan.show_as_judged_by(&entry);
        context.progress(format!(
            "  plan        sha256:{}, as signed",
            loaded.digest.short()
        ));
        let policies = versions
            .iter()
            .map(judge::compile)
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(Policy { name, .. }) = policies.iter().find(|p| p.reads_resources()) {
            return Err(Failure::error(format!(
                "the policy {name} reads every resource as it then was, which no plan keeps, \
                 so {id} cannot be judged again"
            )));
        }
        if let Some(judgement) = loaded
            .plan
            .judge(policies, &state.snapshot(), entry.started)
        {
            judgement.refusal()?;
            let summary = Review::new(&judgement.verdicts)
                .summary()
                .unwrap_or_default();
            context.progress(format!("  judged      as of {}. {summary}", entry.started));
        }
    }
    context.progress("Verified.");
    if context.json() {
        context.out_json(&json!({
            "txn": id, "verified": true, "signature": entry.signature,
            "plan": entry.plan, "plan_digest": entry.plan_digest, "policies": entry.policies,
        }));
    }
    Ok(Exit::Success)
}

/// Loads the plan of a transaction, and checks that its digest is the one that was signed.
async fn plan_of(
    entry: &LogEntry,
    file: Option<PlanFile>,
    state: &State,
) -> Result<LoadedPlan, Failure> {
    let id = &entry.id;
    let loaded = match (file, &entry.plan) {
        (Some(file), _) => file.open(state).await?,
        (None, Some(stored)) => stored::open(state, stored.as_str()).await?.1,
        (None, None) => {
            return Err(Failure::error(format!(
                "the plan of {id} is not stored, so it cannot be checked; \
                 if it was saved to a file, pass --plan FILE"
            )));
        }
    };
    if entry.plan_digest != Some(loaded.digest) {
        let digest = loaded.digest.short();
        let message = format!("this plan (sha256:{digest}) is not the one that {id} signed");
        return Err(Failure::new(Exit::Untrusted, message));
    }
    Ok(loaded)
}
