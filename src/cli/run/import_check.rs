//! Verifies an import by making a full plan, which must change nothing.

use pravo_cue::load::Tags;

use super::setup;
use crate::cli::plan_report::{DiffOptions, terminal};
use crate::cli::{Context, Exit, Failure, Text, Tone, counted};
use crate::engine::plan_report::PlanReport;
use crate::engine::run::{PlanOptions, Purpose, RefreshSelection};
use crate::state::OpenMode;

/// Reads and plans every record of the root. Gives [`Exit::Success`] if no object and no output's
/// value would change, and otherwise shows the plan and gives [`Exit::Changes`].
///
/// With `--json` the result goes to stderr, so that stdout is left to the caller's document.
pub async fn verify_import(context: &Context, tags: Tags) -> Result<Exit, Failure> {
    let runner = setup::runner(context, tags, OpenMode::Values).await?;
    setup::catch_signals(context, &runner)?;
    let options = PlanOptions {
        purpose: Purpose::DriftScan,
        refresh: RefreshSelection::All,
        full: true,
        ..PlanOptions::default()
    };
    let plan = runner.plan(&options).await?.plan;
    if plan.changes_infrastructure() {
        let report = PlanReport::of_plan(&plan, &runner.state.snapshot());
        let text = terminal::plan(&report, DiffOptions::of(context))?
            .with(Tone::Bad, "\n\nThe root does not match what was imported. ")
            .plain("Nothing was applied. Edit it until \"pravo plan\" shows only what you want.");
        context.progress(text);
        return Ok(Exit::Changes);
    }
    let resources = counted(plan.document.stats.reached, "resource");
    let text = Text::from("\n")
        .with(Tone::Good, "No changes. ")
        .plain(format!("A full plan of {resources} matches the import."));
    context.progress(text);
    Ok(Exit::Success)
}
