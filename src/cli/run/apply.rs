//! `pravo apply` and `pravo destroy`, which plan, ask for approval and apply, or apply a saved
//! plan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::progress::{JsonEvent, Progress};
use super::refresh::RefreshFlag;
use super::setup::{self, SavedPlanSource};
use super::{output, show};
use crate::cli::addresses::{Addresses, flatten_addresses};
use crate::cli::plan_report::{DiffOptions, terminal};
use crate::cli::{self, CommandResult, Context, Exit, Failure, Level, TagFlags, Text, Tone};
use crate::cli::{LockTimeout, counted, escape_newlines, listed};
use crate::engine::plan_report::PlanReport;
use crate::engine::run::{
    ApplyOptions, ApplyResult, LoadedPlan, PlanOptions, Purpose, Reviewer, Runner,
};
use crate::state::{OpenMode, shell_quote};

#[derive(clap::Args)]
pub struct Arguments {
    /// A plan file, or the id of a stored plan. Without one, a plan is made now
    #[arg(value_name = "FILE|ID", conflicts_with_all = ["refresh", "full", "replace"])]
    plan: Option<PathBuf>,
    /// Apply only these nodes and what they depend on; of a saved plan, exactly these changes
    #[arg(long, value_name = "ADDRS")]
    only: Vec<Addresses>,
    /// Send every resource to its provider, changed or not
    #[arg(long)]
    full: bool,
    /// Replace these resources even if nothing requires it
    #[arg(long, value_name = "ADDR")]
    replace: Vec<Addresses>,
    /// Repeat these creates, although an earlier try may have made the object
    #[arg(long, value_name = "ADDR")]
    allow_create: Vec<Addresses>,
    #[command(flatten)]
    common: DestroyArguments,
}

#[derive(clap::Args)]
pub struct DestroyArguments {
    /// Do not ask before making the changes
    #[arg(long)]
    auto_approve: bool,
    /// Destroy these records, although they remember prevent_destroy
    #[arg(long, value_name = "ADDR")]
    allow_destroy: Vec<Addresses>,
    #[command(flatten)]
    refresh: RefreshFlag,
    #[command(flatten)]
    lock_timeout: LockTimeout,
    #[command(flatten)]
    tags: TagFlags,
}

/// Shows a plan on the terminal and asks for approval, unless `--auto-approve` was given.
struct TerminalReviewer<'a> {
    runner: &'a Runner,
    context: &'a Context,
    asks: bool,
}

impl DestroyArguments {
    fn request(&self) -> ApplyOptions {
        ApplyOptions {
            allow_destroy: flatten_addresses(&self.allow_destroy),
            lock_timeout: self.lock_timeout.duration(),
            ..ApplyOptions::default()
        }
    }
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let (common, only) = (&arguments.common, flatten_addresses(&arguments.only));
    let request = ApplyOptions {
        allow_create: flatten_addresses(&arguments.allow_create),
        ..common.request()
    };
    if let Some(name) = &arguments.plan {
        return apply_saved(name, common, &ApplyOptions { only, ..request }, context).await;
    }
    let options = PlanOptions {
        purpose: Purpose::Apply,
        refresh: common.refresh.refresh.into(),
        full: arguments.full,
        replace: flatten_addresses(&arguments.replace),
        only,
        ..PlanOptions::default()
    };
    plan_and_apply(&options, common, request, context).await
}

pub async fn destroy(arguments: DestroyArguments, context: &Context) -> CommandResult {
    let options = PlanOptions {
        purpose: Purpose::Destroy,
        refresh: arguments.refresh.refresh.into(),
        ..PlanOptions::default()
    };
    plan_and_apply(&options, &arguments, arguments.request(), context).await
}

async fn plan_and_apply(
    options: &PlanOptions,
    flags: &DestroyArguments,
    request: ApplyOptions,
    context: &Context,
) -> CommandResult {
    if context.json() && !flags.auto_approve {
        return Err(Failure::error(
            "--json cannot ask; pass --auto-approve or a saved plan",
        ));
    }
    let progress = Progress::with_json_events(context);
    let tags = setup::tags_of(&flags.tags, options.purpose)?;
    let runner = setup::runner_with_progress(context, tags, OpenMode::Write, progress).await?;
    setup::catch_signals(context, &runner)?;
    let reviewer = TerminalReviewer {
        runner: &runner,
        context,
        asks: !flags.auto_approve,
    };
    let (loaded, applied) = runner.plan_and_apply(options, request, &reviewer).await?;
    report(applied, &loaded, None, &runner, context)
}

impl Reviewer for TerminalReviewer<'_> {
    type Error = Failure;

    fn show(&self, loaded: &LoadedPlan, plan_report: &PlanReport) -> Result<(), Failure> {
        let context = self.context;
        if context.json() {
            print_plan_event(loaded, context);
            return Ok(());
        }
        context.out(terminal::plan(plan_report, DiffOptions::of(context))?);
        terminal::conclusion(&plan_report.review).for_each(|line| context.out(line));
        Ok(())
    }

    fn is_interactive(&self) -> bool {
        self.asks
    }

    async fn approve(&self, loaded: &LoadedPlan) -> Result<(), Failure> {
        if self.asks {
            confirm(self.runner, loaded.plan.document.destroy, self.context).await?;
        }
        if !loaded.progress.remaining().is_empty() && !self.context.json() {
            self.context.out("");
        }
        Ok(())
    }
}

async fn confirm(runner: &Runner, destroying: bool, context: &Context) -> Result<(), Failure> {
    let question = match destroying {
        true => "Do you really want to destroy all resources?",
        false => "Do you want to perform these actions?",
    };
    let prompter = context.clone();
    let agreed = tokio::select! {
        answer = tokio::task::spawn_blocking(move || prompter.confirm(question)) => {
            answer.map_err(Failure::error)??
        }
        () = runner.scheduler.interrupt().reaches(1) => false,
    };
    agreed
        .then_some(())
        .ok_or_else(|| Failure::error("apply cancelled"))
}

async fn apply_saved(
    name: &Path,
    flags: &DestroyArguments,
    request: &ApplyOptions,
    context: &Context,
) -> CommandResult {
    let (loaded, origin, state) =
        setup::saved_plan(context, name, &flags.tags, OpenMode::Write).await?;
    let name = (loaded.id.as_ref()).map_or_else(|| name.display().to_string(), |id| id.to_string());
    let tags = crate::hcl::with_ephemeral(&loaded.plan.tags, &flags.tags.resolve()?);
    let runner = setup::runner_with_state(
        context,
        &tags.map_err(Failure::error)?,
        state,
        Progress::with_json_events(context),
    )?;
    setup::catch_signals(context, &runner)?;
    let Some(selected) = runner.count_changes_to_apply(&loaded, request)? else {
        return nothing_left(&name, context);
    };
    if context.json() {
        print_plan_event(&loaded, context);
    }
    if !request.only.is_empty() || loaded.progress.is_started() {
        let remaining = loaded.progress.remaining().len();
        context.progress(format!(
            "Applying {selected} of {remaining} remaining changes from {name}."
        ));
    }
    let applied = runner.apply(&loaded, request).await?;
    if let SavedPlanSource::File(file) = origin
        && let Err(error) =
            file.record_applied(applied.transaction.clone(), applied.finished.clone())
    {
        context.warn(format!(
            "{error}; what is left of this plan will count as stale"
        ));
    }
    report(applied, &loaded, Some(&name), &runner, context)
}

/// Prints the plan as one event of the `--json` stream.
fn print_plan_event(loaded: &LoadedPlan, context: &Context) {
    let document = BTreeMap::from([("plan", show::document(loaded, context))]);
    context.out_json_line(&JsonEvent::new("plan", "done", document));
}

fn nothing_left(name: &str, context: &Context) -> CommandResult {
    let text = Text::toned(Tone::Good, "No changes. ");
    context.progress(text.plain("The saved plan has nothing left to apply."));
    if context.json() {
        let nothing = json!({
            "added": 0, "changed": 0, "destroyed": 0,
            "outputs": {}, "planfile": name, "policies": [], "remaining": 0,
        });
        context.out_json_line(&JsonEvent::new("apply", "done", nothing));
    }
    Ok(Exit::Success)
}

/// Prints the result of an apply. `saved_as` is the file name or the id of a saved plan.
fn report(
    applied: ApplyResult,
    loaded: &LoadedPlan,
    saved_as: Option<&str>,
    runner: &Runner,
    context: &Context,
) -> CommandResult {
    context.log(
        Level::Info,
        cli::cue::describe_counters(runner.evaluation.counters()),
    );
    let (counts, transaction) = (applied.counts, &applied.transaction);
    if let Some(failure) = applied.failure {
        if counts.added + counts.changed + counts.destroyed + counts.forgotten > 0 {
            context.progress(format!(
                "\nStopped with these recorded: {counts}. [txn {transaction}]"
            ));
        }
        return Err(failure.into());
    }
    let policies = if applied.wrote_policies {
        &loaded.plan.policies[..]
    } else {
        &[]
    };
    let snapshot = runner.state.snapshot();
    let outputs = snapshot.outputs();
    if context.json() {
        let outputs = output::document(outputs, context.withholds_secrets(), context);
        let policies = policies.iter().map(|policy| {
            json!({"name": policy.edit.name, "seq": policy.seq + 1, "change": policy.effect})
        });
        let mut result = json!({
            "added": counts.added, "changed": counts.changed, "destroyed": counts.destroyed,
            "outputs": outputs, "planfile": saved_as,
            "policies": policies.collect::<Vec<_>>(), "remaining": applied.remaining,
        });
        if counts.forgotten > 0 {
            result["forgotten"] = counts.forgotten.into();
        }
        let mut line = JsonEvent::new("apply", "done", result);
        line.txn = Some(transaction.to_string());
        context.out_json_line(&line);
        return Ok(Exit::Success);
    }

    let mut text = Text::from("\n");
    if !policies.is_empty() {
        let counts = terminal::policy_counts(policies.iter().map(|policy| policy.effect));
        text.push(Tone::Strong, counts + "\n");
    }
    let verb = if loaded.plan.document.destroy {
        "Destroy"
    } else {
        "Apply"
    };
    text.push(Tone::Good, format!("{verb} complete! Resources: {counts}."));
    text.push(Tone::Plain, format!(" [txn {transaction}]"));
    if !outputs.is_empty() {
        let changed = &applied.changed_outputs;
        let names = if changed.is_empty() {
            String::new()
        } else {
            format!(" ({})", escape_newlines(&listed(changed)))
        };
        text.push(
            Tone::Plain,
            format!(
                "\n{}, {} changed{names}. See them with \"pravo output\" or \"pravo serve\".",
                counted(outputs.len(), "output"),
                changed.len(),
            ),
        );
    }
    if let Some(name) = saved_as.filter(|_| applied.remaining > 0) {
        let remain = if applied.remaining == 1 {
            "remains"
        } else {
            "remain"
        };
        let (changes, word) = (counted(applied.remaining, "change"), shell_quote(name));
        text.push(
            Tone::Plain,
            format!("\n{changes} {remain} in {name}; apply with \"pravo apply {word}\"."),
        );
    }
    context.out(text);
    Ok(Exit::Success)
}
