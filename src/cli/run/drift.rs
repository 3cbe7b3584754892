//! `pravo drift`, which refreshes resources and reports those that changed outside pravo.

use serde_json::json;

use super::progress::Progress;
use super::setup;
use crate::cli::plan_report::{DiffOptions, MarkdownFlag, markdown, terminal};
use crate::cli::{CommandResult, Context, Exit, TagFlags};
use crate::engine::plan_report::DriftReport;
use crate::engine::run::{Drift, Purpose, RefreshOutcome, RefreshSelection, values};
use crate::state::OpenMode;

#[derive(clap::Args)]
pub struct Arguments {
    /// Read only the resources past their refresh age, the longest unread first
    #[arg(long)]
    due: bool,
    /// Read at most this many
    #[arg(long, value_name = "N", requires = "due")]
    limit: Option<usize>,
    #[command(flatten)]
    markdown: MarkdownFlag,
    #[command(flatten)]
    tags: TagFlags,
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    arguments.markdown.apply_to(context)?;
    let tags = setup::tags_of(&arguments.tags, Purpose::DriftScan)?;
    let progress = Progress::quiet(context);
    let runner = setup::runner_with_progress(context, tags, OpenMode::Values, progress).await?;
    setup::catch_signals(context, &runner)?;
    let limit = arguments.limit.unwrap_or(usize::MAX);
    let refresh = match arguments.due {
        true => RefreshSelection::Only(
            runner
                .verifier
                .due_for_refresh()
                .into_iter()
                .take(limit)
                .collect(),
        ),
        false => RefreshSelection::All,
    };
    let scan = runner.scan_for_drift(refresh).await?;
    let (document, pending) = (&scan.plan.document, scan.pending);
    if context.json() {
        context.out_json(&json!({
            "time": document.created,
            "root": std::env::current_dir()?.display().to_string(),
            "actor": document.actor,
            "drifted": scan.drift.iter().map(entry).collect::<Vec<_>>(),
            "pending_changes": pending,
            "summary": {
                "refreshed": scan.refreshed,
                "drifted": scan.drift.len(),
                "pending_changes": pending,
            },
        }));
    } else if context.markdown() {
        context.out_markdown(|| markdown::drift(&DriftReport::of(&scan), DiffOptions::of(context)));
    } else {
        context.out(terminal::drift(
            &DriftReport::of(&scan),
            DiffOptions::of(context),
        )?);
    }
    Ok(if scan.drift.is_empty() {
        Exit::Success
    } else {
        Exit::Changes
    })
}

fn entry(drift: &Drift) -> serde_json::Value {
    let sides = drift.sides.iter();
    let attributes = sides.flat_map(|(before, after)| values::changed_attributes(before, after));
    json!({
        "addr": drift.address, "type": drift.type_name, "gone": drift.outcome == RefreshOutcome::Gone,
        "attributes": attributes.collect::<Vec<_>>(),
    })
}
