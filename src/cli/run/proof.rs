//! The proof of an import: a full plan that changes nothing.

use pravo_cue::load::Tags;

use super::setup;
use crate::cli::account::{Detail, terminal};
use crate::cli::{Context, Exit, Failure, Text, Tone, counted};
use crate::engine::account::Account;
use crate::engine::run::{Options, Purpose, Refresh};
use crate::state::Need;

/// Reads and plans every record of the root. Gives [`Exit::Success`] if no object and no output's
/// value would change, and otherwise shows the plan and gives [`Exit::Changes`].
///
/// With `--json` the verdict goes to stderr, so that stdout is left to the caller's document.
pub async fn prove(context: &Context, tags: Tags) -> Result<Exit, Failure> {
    let runner = setup::runner(context, tags, Need::Values).await?;
    setup::catch_signals(context, &runner)?;
    let options = Options {
        purpose: Purpose::Survey,
        refresh: Refresh::All,
        full: true,
        ..Options::default()
    };
    let plan = runner.plan(&options).await?.plan;
    if plan.changes_estate() {
        let account = Account::of_plan(&plan, &runner.state.snapshot());
        let text = terminal::plan(&account, Detail::of(context))?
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
