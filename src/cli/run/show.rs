//! `pravo show`, which prints a saved plan or a plan of OpenTofu's.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use super::progress::Progress;
use super::setup::{self, SavedPlanSource};
use super::{plan, stored};
use crate::cli::plan_report::{DiffOptions, MarkdownFlag, markdown, terminal};
use crate::cli::{CommandResult, Context, Exit, Failure, TagFlags};
use crate::engine::plan_report::PlanReport;
use crate::engine::run::{LoadedPlan, PlanFile, PlanStatus, RunError};
use crate::model::plan::Plan;
use crate::policy::{Input, InputError, InputKind, ReadOptions};
use crate::state::OpenMode;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file that "plan --out" wrote, or a plan that "tofu show -json" wrote
    file: PathBuf,
    #[command(flatten)]
    markdown: MarkdownFlag,
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    arguments.markdown.apply_to(context)?;
    if let Some(plan) = plan_of_opentofu(&arguments.file)?.filter(|_| !context.json()) {
        let plan_report =
            PlanReport::of_document(&plan.name, &plan.document).map_err(InputError::from)?;
        draw(&plan_report, &[], context)?;
        return Ok(Exit::Success);
    }
    show(&arguments.file, &TagFlags::default(), context).await
}

/// Reads the file as the output of `tofu show -json`. `None` if it is something else.
fn plan_of_opentofu(file: &Path) -> Result<Option<Input>, InputError> {
    if PlanFile::read(file).is_ok() {
        return Ok(None);
    }
    match Input::from_file(file, &ReadOptions::at(Timestamp::now())) {
        Ok(input) => Ok(Some(input).filter(|input| matches!(input.kind, InputKind::Tofu))),
        Err(
            error @ (InputError::Unusable { .. }
            | InputError::Unrecognised { .. }
            | InputError::BinaryPlan(_)),
        ) => Err(error),
        Err(_) => Ok(None),
    }
}

/// Prints a plan as Markdown or for the terminal. `commands` are what its reviewer may run next.
fn draw(plan_report: &PlanReport, commands: &[String], context: &Context) -> Result<(), Failure> {
    let options = DiffOptions::of(context);
    if context.markdown() {
        context.out_markdown(|| markdown::plan(plan_report, commands, options));
    } else {
        context.out(terminal::heading(plan_report));
        context.out(terminal::plan(plan_report, options)?);
    }
    Ok(())
}

/// The plan's document, with the finished changes marked.
pub fn document(loaded: &LoadedPlan, context: &Context) -> Plan {
    let mut document = loaded.plan.document.clone();
    for change in &mut document.changes {
        change.applied = loaded.progress.finished_in(&change.addr).is_some();
    }
    if context.withholds_secrets() {
        document.redact_sensitive();
    }
    document
}

/// Prints a plan file or a stored plan. What would stop its apply is only a warning here.
pub async fn show(name: &Path, tags: &TagFlags, context: &Context) -> CommandResult {
    let (loaded, origin, state) = setup::saved_plan(context, name, tags, OpenMode::Values).await?;
    let runner = setup::runner_with_state(
        context,
        &loaded.tags_to_load(),
        state,
        Progress::new(context),
    )?;
    let (state, snapshot) = (&runner.state, runner.state.snapshot());
    let root_fingerprint = (!loaded.progress.is_fully_applied())
        .then(|| runner.pool.fingerprint())
        .transpose()?;
    let applicability =
        loaded.applicability(&snapshot, root_fingerprint.as_ref(), context.variables());
    let status = applicability.status;
    let stale = Vec::from_iter(applicability.reasons.iter().map(ToString::to_string));
    let stale_error = (!stale.is_empty()).then(|| RunError::stale(&applicability.reasons));
    let mut plan_report = PlanReport::of_saved(&loaded, applicability, state).await?;
    (plan_report.origin.name).get_or_insert_with(|| name.display().to_string());
    // An applied plan is not judged again by the present policies. The log names those that judged
    // it.
    let judged = (status != PlanStatus::Applied)
        .then(|| runner.judge(&loaded.plan))
        .transpose()?;
    if let Some(judged) = &judged {
        plan_report.review = judged.review(Some(&loaded)).await?;
    }

    if context.json() {
        let mut report = json!({
            "plan": document(&loaded, context),
            "planfile": name.display().to_string(),
            "stale": (!stale.is_empty()).then(|| json!({"reasons": stale})),
        });
        if let SavedPlanSource::Stored(mut listed) = origin {
            let approvals = state.plans().approvals(&listed.plan).await?;
            listed.status = status;
            report["stored"] = stored::summary(&listed);
            report["stored"]["approvals"] = json!(approvals);
        }
        context.out_json(&report);
    } else {
        let commands = (loaded.id.as_ref().filter(|_| status.is_open())).map(|id| {
            let arguments = plan::stored_plan_arguments(id, &loaded.plan, tags);
            plan::next_commands(&arguments, plan_report.review.lacks_approvals())
        });
        draw(&plan_report, &commands.unwrap_or_default(), context)?;
    }
    terminal::conclusion(&plan_report.review).for_each(|line| context.progress(line));
    let refusals = [
        loaded.require_sealed(&snapshot).err(),
        stale_error,
        judged.and_then(|it| it.accept().err()),
    ];
    refusals.iter().flatten().for_each(|it| context.warn(it));
    Ok(Exit::Success)
}
