//! `pravo show`

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use super::progress::Progress;
use super::setup::{self, Origin};
use super::{plan, stored};
use crate::cli::account::{Detail, MarkdownFlag, markdown, terminal};
use crate::cli::{Context, Exit, Failure, Outcome, TagFlags};
use crate::engine::account::Account;
use crate::engine::run::{Loaded, PlanFile, RunError, Status};
use crate::model::plan::Plan;
use crate::policy::{Form, Input, InputError, Reading};
use crate::state::Need;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file that "plan --out" wrote, or a plan that "tofu show -json" wrote
    file: PathBuf,
    #[command(flatten)]
    markdown: MarkdownFlag,
}

pub async fn run(arguments: Arguments, context: &Context) -> Outcome {
    arguments.markdown.apply_to(context)?;
    if let Some(plan) = plan_of_opentofu(&arguments.file)?.filter(|_| !context.json()) {
        let account = Account::of_document(&plan.name, &plan.document).map_err(InputError::from)?;
        draw(&account, &[], context)?;
        return Ok(Exit::Success);
    }
    show(&arguments.file, &TagFlags::default(), context).await
}

fn plan_of_opentofu(file: &Path) -> Result<Option<Input>, InputError> {
    if PlanFile::read(file).is_ok() {
        return Ok(None);
    }
    match Input::from_file(file, &Reading::at(Timestamp::now())) {
        Ok(input) => Ok(Some(input).filter(|input| matches!(input.form, Form::Tofu))),
        Err(error @ (InputError::Unusable { .. } | InputError::BinaryPlan(_))) => Err(error),
        Err(_) => Ok(None),
    }
}

/// `commands` are what its reviewer may run next.
fn draw(account: &Account, commands: &[String], context: &Context) -> Result<(), Failure> {
    let detail = Detail::of(context);
    if context.markdown() {
        context.out_markdown(|| markdown::plan(account, commands, detail));
    } else {
        context.out(terminal::heading(account));
        context.out(terminal::plan(account, detail)?);
    }
    Ok(())
}

/// The plan's document, with the finished changes marked.
pub fn document(loaded: &Loaded, context: &Context) -> Plan {
    let mut document = loaded.plan.document.clone();
    for change in &mut document.changes {
        change.applied = loaded.progress.finished_in(&change.addr).is_some();
    }
    if context.withholds() {
        document.withhold_sensitive();
    }
    document
}

/// Prints a plan file or a stored plan. What would stop its apply is only a warning here.
pub async fn show(name: &Path, tags: &TagFlags, context: &Context) -> Outcome {
    let (loaded, origin, state) = setup::saved_plan(context, name, tags, Need::Values).await?;
    let runner = setup::runner_for(
        context,
        &loaded.tags_to_load(),
        state,
        Progress::new(context),
    )?;
    let (state, snapshot) = (&runner.state, runner.state.snapshot());
    let premises = (!loaded.progress.is_spent())
        .then(|| runner.premises())
        .transpose()?;
    let standing = loaded.standing(&snapshot, premises.as_ref(), context.variables());
    let (status, stale) = (standing.status, standing.reasons.clone());
    let mut account = Account::of_saved(&loaded, standing, state).await?;
    (account.origin.name).get_or_insert_with(|| name.display().to_string());
    // The policies of today have no say in what has been applied. The log has those that had.
    let submitted = (status != Status::Applied)
        .then(|| runner.submit(&loaded.plan))
        .transpose()?;
    if let Some(submitted) = &submitted {
        account.review = submitted.review(Some(&loaded)).await?;
    }

    if context.json() {
        let mut report = json!({
            "plan": document(&loaded, context),
            "planfile": name.display().to_string(),
            "stale": (!stale.is_empty()).then(|| json!({"reasons": stale})),
        });
        if let Origin::Stored(mut listed) = origin {
            let approvals = state.approvals(&listed.plan).await?;
            listed.status = status;
            report["stored"] = stored::summary(&listed);
            report["stored"]["approvals"] = json!(approvals);
        }
        context.out_json(&report);
    } else {
        let commands = (loaded.id.as_ref().filter(|_| status.is_open())).map(|id| {
            let arguments = plan::stored_plan_arguments(id, &loaded.plan, tags);
            plan::next_commands(&arguments, account.review.lacks_approvals())
        });
        draw(&account, &commands.unwrap_or_default(), context)?;
    }
    terminal::conclusion(&account.review).for_each(|line| context.progress(line));
    let refusals = [
        loaded.require_sealed(&snapshot).err(),
        (!stale.is_empty()).then(|| RunError::stale(stale)),
        submitted.and_then(|it| it.accept().err()),
    ];
    refusals.iter().flatten().for_each(|it| context.warn(it));
    Ok(Exit::Success)
}
