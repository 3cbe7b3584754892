//! `pravo plan`, which makes a plan, prints it with its verdicts, and saves or stores it.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

use super::refresh::RefreshFlag;
use super::{setup, stored};
use crate::cli::addresses::{Addresses, flatten_addresses};
use crate::cli::plan_report::{DiffOptions, MarkdownFlag, markdown, terminal};
use crate::cli::{self, CommandResult, Context, Exit, Failure, Level, TagFlags, counted};
use crate::engine::plan_report::{PlanMetadata, PlanReport, PolicyOutcome};
use crate::engine::run::{AcceptedPlan, PlanOptions, Proposal, Purpose, Runner, SavedPlan};
use crate::model::plan::{Change, Plan};
use crate::state::{OpenMode, PlanId, shell_quote};

const DEFAULT_TTL: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<stored::Command>,
    #[command(flatten)]
    planning: PlanFlags,
    #[command(flatten)]
    tags: TagFlags,
}

#[derive(Default, PartialEq, clap::Args)]
struct PlanFlags {
    /// Save the plan to this file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Keep the plan in the state, to be approved and applied by its id
    #[arg(long)]
    store: bool,
    /// How long a stored plan is kept [default: 7d]
    #[arg(long, requires = "store", value_name = "DURATION", value_parser = crate::model::duration::parse)]
    ttl: Option<Duration>,
    #[command(flatten)]
    refresh: RefreshFlag,
    /// Send every resource to its provider, changed or not
    #[arg(long)]
    full: bool,
    /// Plan to destroy everything that the state records
    #[arg(long, conflicts_with = "replace")]
    destroy: bool,
    /// Replace these resources even if nothing requires it
    #[arg(long, value_name = "ADDR")]
    replace: Vec<Addresses>,
    /// Plan only these nodes or groups, and what they depend on
    #[arg(long, value_name = "ADDRS", conflicts_with = "destroy")]
    only: Vec<Addresses>,
    /// Exit with 2 if an apply would change anything
    #[arg(long)]
    detailed_exitcode: bool,
    /// List the skipped nodes in the JSON too
    #[arg(long)]
    include_skipped: bool,
    #[command(flatten)]
    markdown: MarkdownFlag,
}

/// What `plan --json` prints.
#[derive(Serialize)]
struct PlanJson {
    #[serde(flatten)]
    plan: Plan,
    #[serde(skip_serializing_if = "Option::is_none")]
    stored: Option<StoredPlanInfo>,
}

#[derive(Clone, Serialize)]
struct StoredPlanInfo {
    id: PlanId,
    expires: Timestamp,
    apply_command: String,
    /// Other stored plans that change some of the same addresses.
    overlaps: Vec<PlanId>,
    /// The command lines that the Markdown page suggests to a reviewer.
    #[serde(skip)]
    commands: Vec<String>,
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let Arguments {
        command,
        planning: flags,
        tags,
    } = arguments;
    if let Some(command) = command {
        if flags != PlanFlags::default() {
            return Err(Failure::error(
                "the flags for making a plan do not apply to stored plans",
            ));
        }
        return stored::run(command, tags, context).await;
    }
    flags.markdown.apply_to(context)?;
    let purpose = if flags.destroy {
        Purpose::Destroy
    } else {
        Purpose::Apply
    };
    let runner = setup::runner(context, setup::tags_of(&tags, purpose)?, OpenMode::Values).await?;
    setup::catch_signals(context, &runner)?;
    let options = PlanOptions {
        purpose,
        refresh: flags.refresh.refresh.into(),
        full: flags.full,
        replace: flatten_addresses(&flags.replace),
        only: flatten_addresses(&flags.only),
        lifetime: flags.store.then(|| flags.ttl.unwrap_or(DEFAULT_TTL)),
        will_be_saved: flags.store || flags.out.is_some() || context.markdown(),
    };
    let proposal = runner.plan(&options).await?;
    context.log(
        Level::Info,
        cli::cue::describe_counters(runner.evaluation.counters()),
    );
    let plan = &proposal.plan;
    let judged = runner.judge(plan);
    let mut report = PlanReport::of_plan(plan, &runner.state.snapshot());
    if let Ok(judged) = &judged {
        report.review = judged.review(None).await?;
    }
    if context.markdown() {
        report.origin = PlanMetadata::of(plan);
    } else if !context.json() {
        context.out(terminal::plan(&report, DiffOptions::of(context))?);
    }
    let kept = match judged.and_then(|it| it.accept()) {
        Ok(accepted) => save_plan(accepted, &mut report, &flags, &tags, &runner, context).await,
        Err(refusal) => Err(refusal.into()),
    };
    if kept.is_ok() || report.review.outcome() == PolicyOutcome::Refused {
        let stored = kept.iter().flatten();
        let commands = Vec::from_iter(stored.flat_map(|it| it.commands.clone()));
        context.out_markdown(|| markdown::plan(&report, &commands, DiffOptions::of(context)));
    }
    if context.json() {
        context.out_json(&PlanJson {
            plan: document(&proposal, &flags, context),
            stored: kept.as_ref().ok().cloned().flatten(),
        });
    }
    kept?;
    runner.exit();
    let signals_changes = flags.detailed_exitcode && plan.has_changes();
    Ok(if signals_changes {
        Exit::Changes
    } else {
        Exit::Success
    })
}

fn document(proposal: &Proposal, flags: &PlanFlags, context: &Context) -> Plan {
    let mut document = proposal.plan.document.clone();
    if flags.include_skipped {
        let bare = |change: Change| match change.skipped {
            true => Change {
                skipped: true,
                ..Change::new(change.addr, change.mode, change.type_name, change.action)
            },
            false => change,
        };
        document.changes = proposal.all_changes().into_iter().map(bare).collect();
    }
    if context.withholds_secrets() {
        document.redact_sensitive();
    }
    document
}

/// Writes the plan to the `--out` file and stores it for `--store`, and says how to apply it.
async fn save_plan(
    accepted: AcceptedPlan<'_>,
    report: &mut PlanReport,
    flags: &PlanFlags,
    tags: &TagFlags,
    runner: &Runner,
    context: &Context,
) -> Result<Option<StoredPlanInfo>, Failure> {
    const THEN: &str = "To apply exactly these actions, run:";
    terminal::conclusion(&report.review).for_each(|line| context.progress(line));
    let needs_approval = report.review.lacks_approvals();
    if let Some(path) = &flags.out {
        accepted.save(path)?;
        let name = path.display().to_string();
        let word = shell_quote(&name);
        let is_sealed = runner.state.snapshot().is_sealed();
        let asked = if is_sealed {
            sensitive_tag_flags(accepted.plan)
        } else {
            String::new()
        };
        let then = match needs_approval {
            true => "To apply exactly these actions, an admin runs:",
            false => THEN,
        };
        context.progress(format!(
            "\nSaved the plan to {name}. {then}\n  pravo apply {word}{asked}"
        ));
    }
    if !flags.store {
        if needs_approval {
            context.progress("Only a stored plan can be approved: make it with plan --store.");
        }
        return Ok(None);
    }
    let ttl = flags.ttl.unwrap_or(DEFAULT_TTL);
    let Some((stored, overlaps)) = accepted.store(ttl).await? else {
        context.progress("\nThe plan has no changes, so it was not stored.");
        return Ok(None);
    };
    report.origin.stored_as(&stored);
    let id = stored.id;
    let arguments = stored_plan_arguments(&id, accepted.plan, tags);
    let apply_command = format!("pravo apply {arguments}");
    let approve = match needs_approval {
        true => format!("Each approver runs:\n  pravo plan approve {arguments}\n"),
        false => String::new(),
    };
    context.progress(format!(
        "\nStored the plan as {id}; unless it is applied it is removed after {}. {approve}{THEN}\n  {apply_command}",
        format_duration(ttl)
    ));
    for other in &overlaps {
        context.warn(format!(
            "{other} changes some of the same addresses; applying either makes the other stale"
        ));
    }
    Ok(Some(StoredPlanInfo {
        id,
        expires: stored.expires,
        commands: next_commands(&arguments, needs_approval),
        apply_command,
        overlaps,
    }))
}

/// The `-t NAME=VALUE` placeholders for the sensitive tags that are needed to open the state.
fn sensitive_tag_flags(plan: &SavedPlan) -> String {
    let names = plan.public_tags().needs_tags;
    String::from_iter(names.iter().map(|name| format!(" -t {name}=VALUE")))
}

/// The arguments with which a later command finds a stored plan: its id, and the tags that select
/// its state.
pub fn stored_plan_arguments(id: &PlanId, plan: &SavedPlan, given: &TagFlags) -> String {
    let public = plan.public_tags().tags.values;
    let public = String::from_iter(public.iter().map(|tag| format!(" -t {}", shell_quote(tag))));
    let system = if given.plain.inject_vars { " -T" } else { "" };
    format!("{id}{public}{}{system}", sensitive_tag_flags(plan))
}

/// What the reviewer of a stored plan may run.
pub fn next_commands(arguments: &str, needs_approval: bool) -> Vec<String> {
    let verbs = ["show"]
        .into_iter()
        .chain(needs_approval.then_some("approve"));
    Vec::from_iter(verbs.map(|verb| format!("pravo plan {verb} {arguments}")))
}

/// Formats a duration in the largest unit that divides it exactly, such as `7 days`.
fn format_duration(time: Duration) -> String {
    let seconds = usize::try_from(time.as_secs()).unwrap_or(usize::MAX);
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let exact = units
        .into_iter()
        .find(|&(size, _)| seconds > 0 && seconds % size == 0);
    let (size, unit) = exact.unwrap_or((1, "second"));
    counted(seconds / size, unit)
}
