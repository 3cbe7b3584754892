//! `pravo drift`

use serde_json::json;

use super::progress::Progress;
use super::setup;
use crate::cli::account::{Detail, MarkdownFlag, markdown, terminal};
use crate::cli::{Context, Exit, Outcome, TagFlags};
use crate::engine::account::DriftAccount;
use crate::engine::run::{Drift, Finding, Purpose, Refresh, values};
use crate::state::Need;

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

pub async fn run(arguments: Arguments, context: &Context) -> Outcome {
    arguments.markdown.apply_to(context)?;
    let tags = setup::tags_of(&arguments.tags, Purpose::Survey)?;
    let progress = Progress::unobtrusive(context);
    let runner = setup::watched_runner(context, tags, Need::Values, progress).await?;
    setup::catch_signals(context, &runner)?;
    let limit = arguments.limit.unwrap_or(usize::MAX);
    let refresh = match arguments.due {
        true => Refresh::Only(runner.due().into_iter().take(limit).collect()),
        false => Refresh::All,
    };
    let survey = runner.survey(refresh).await?;
    let (document, pending) = (&survey.plan.document, survey.pending);
    if context.json() {
        context.out_json(&json!({
            "time": document.created,
            "root": std::env::current_dir()?.display().to_string(),
            "actor": document.actor,
            "drifted": survey.drift.iter().map(entry).collect::<Vec<_>>(),
            "pending_changes": pending,
            "summary": {
                "refreshed": survey.refreshed,
                "drifted": survey.drift.len(),
                "pending_changes": pending,
            },
        }));
    } else if context.markdown() {
        context.out_markdown(|| markdown::drift(&DriftAccount::of(&survey), Detail::of(context)));
    } else {
        context.out(terminal::drift(
            &DriftAccount::of(&survey),
            Detail::of(context),
        )?);
    }
    Ok(if survey.drift.is_empty() {
        Exit::Success
    } else {
        Exit::Changes
    })
}

fn entry(drift: &Drift) -> serde_json::Value {
    let sides = drift.sides.iter();
    let attributes = sides.flat_map(|(before, after)| values::changed_attributes(before, after));
    json!({
        "addr": drift.address, "type": drift.type_name, "gone": drift.finding == Finding::Gone,
        "attributes": attributes.collect::<Vec<_>>(),
    })
}
