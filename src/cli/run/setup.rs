//! Prepares a run from the command line: loads the root, opens the state or a saved plan, and
//! handles signals.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use pravo_cue::load::Tags;
use tokio::signal::unix::{SignalKind, signal};

use super::progress::Progress;
use crate::cli::{self, Context, Exit, Failure, TagFlags};
use crate::engine::root::Root;
use crate::engine::run::{Interrupt, LoadedPlan, PlanFile, Purpose, Runner, RunnerConfig, stored};
use crate::state::{OpenMode, State};

/// How long the process waits after the third interrupt, so that the state can record the end of
/// the transaction.
const FINAL_WRITE_TIMEOUT: Duration = Duration::from_secs(5);

/// Resolves the tags. For a destroy or a read-only run, the preconditions of HCL modules' outputs
/// are switched off, since they must not block it.
pub(super) fn tags_of(flags: &TagFlags, purpose: Purpose) -> Result<Tags, Failure> {
    Ok(match purpose {
        Purpose::Apply => flags.resolve()?,
        Purpose::Destroy | Purpose::DriftScan => {
            crate::hcl::without_preconditions(flags.resolve()?)
        }
    })
}

/// Loads the root and opens its state.
pub async fn runner(context: &Context, tags: Tags, mode: OpenMode) -> Result<Runner, Failure> {
    runner_with_progress(context, tags, mode, Progress::new(context)).await
}

pub(super) async fn runner_with_progress(
    context: &Context,
    tags: Tags,
    mode: OpenMode,
    progress: Progress,
) -> Result<Runner, Failure> {
    let mut root = cli::root::load(context, &tags)?;
    let location = root.settings(context.variables())?.state;
    let state = cli::state::open(context, &location, mode).await?;
    assemble(context, root, state, progress)
}

/// Loads the root to run a saved plan, whose state is open already.
pub(super) fn runner_with_state(
    context: &Context,
    tags: &Tags,
    state: State,
    progress: Progress,
) -> Result<Runner, Failure> {
    let root = cli::root::load(context, tags)?;
    assemble(context, root, state, progress)
}

fn assemble(
    context: &Context,
    mut root: Root,
    state: State,
    progress: Progress,
) -> Result<Runner, Failure> {
    let settings = root.settings(context.variables())?;
    let config = RunnerConfig {
        variables: context.variables().clone(),
        refresh_age: settings.refresh,
        verify_age: settings.verify,
        installer: cli::providers::installer(context)?,
        launch: cli::providers::launch(context),
        opener: cli::state::opener(context)?,
        parallelism: context.parallelism()?,
        interrupt: Interrupt::default(),
        on_event: Box::new(move |event| progress.show(event)),
    };
    Ok(Runner::new(root, state, config))
}

/// Opens the state alone.
pub async fn state(context: &Context, tags: &Tags, mode: OpenMode) -> Result<State, Failure> {
    let settings = cli::root::settings(context, tags)?;
    cli::state::open(context, &settings.state, mode).await
}

/// Whether a word names a stored plan rather than a file.
pub fn is_plan_id(name: &Path) -> bool {
    let digits = name
        .to_str()
        .map(|text| text.strip_prefix("plan-").unwrap_or(text));
    let is_id = digits.is_some_and(|d| !d.is_empty() && d.chars().all(|c| c.is_ascii_hexdigit()));
    is_id && !name.exists()
}

/// Whether a saved plan came from a file or from the state.
pub(super) enum SavedPlanSource {
    File(PlanFile),
    Stored(stored::ListedPlan),
}

/// Opens a plan file or a stored plan, and the state that it belongs to.
pub(super) async fn saved_plan(
    context: &Context,
    name: &Path,
    flags: &TagFlags,
    mode: OpenMode,
) -> Result<(LoadedPlan, SavedPlanSource, State), Failure> {
    if !is_plan_id(name) {
        let file = PlanFile::read(name)?;
        let state = state(context, &tags_for(&file, flags)?, mode).await?;
        return Ok((file.open(&state).await?, SavedPlanSource::File(file), state));
    }
    let state = state(context, &flags.resolve()?, mode).await?;
    let (listed, loaded) = stored::open(&state, &name.to_string_lossy()).await?;
    let planned = &loaded.plan.tags.values;
    if let Some(other) = flags.plain.tags.iter().find(|tag| !planned.contains(tag)) {
        let id = &listed.plan.id;
        let name = other.split('=').next().unwrap_or(other);
        return Err(Failure::error(format!(
            "{id} was not made with this value of the tag {name}"
        )));
    }
    Ok((loaded, SavedPlanSource::Stored(listed), state))
}

/// The tags that select the state of a plan file: the file's own, and the sensitive ones that it
/// keeps encrypted and the user must pass again. Other `-t` and `-T` flags are refused.
pub fn tags_for(file: &PlanFile, flags: &TagFlags) -> Result<Tags, Failure> {
    let given = flags.resolve()?;
    let names: BTreeSet<_> = given.assignments().map(|(name, _)| name).collect();
    let needed: BTreeSet<_> = file.needs_tags().iter().map(String::as_str).collect();
    if let Some(name) = needed.difference(&names).next() {
        return Err(Failure::error(format!(
            "the state's settings read the sensitive tag {name}, which the plan file keeps \
             encrypted; pass -t {name}=VALUE"
        )));
    }
    if flags.plain.inject_vars || given.values.len() != needed.len() {
        return Err(Failure::error(
            "a plan file carries its own tags; leave out -t and -T",
        ));
    }
    let mut tags = file.tags().clone();
    tags.values.extend(given.values);
    Ok(tags)
}

/// From here on, signals ask the run to stop instead of ending the process.
pub(super) fn catch_signals(context: &Context, runner: &Runner) -> Result<(), Failure> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut terminations = signal(SignalKind::terminate())?;
    let mut hangups = signal(SignalKind::hangup())?;
    let (context, interrupt) = (context.clone(), runner.scheduler.interrupt().clone());
    tokio::spawn(async move {
        loop {
            tokio::select! {
                _ = interrupts.recv() => {}
                _ = terminations.recv() => {}
                _ = hangups.recv() => {}
            }
            context.err(match interrupt.raise() {
                1 => "\nInterrupted: nothing new will start, and what is under way will be recorded. \
                      Interrupt again to ask providers to stop.",
                2 => "\nAsking providers to stop. Interrupt again to exit without their answers.",
                _ => break,
            });
        }
        tokio::time::sleep(FINAL_WRITE_TIMEOUT).await;
        std::process::exit(Exit::Error as i32);
    });
    Ok(())
}
