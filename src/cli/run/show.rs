//! `pravo show`

use std::path::{Path, PathBuf};

use serde_json::json;

use super::progress::Progress;
use super::setup::{self, Origin};
use super::{plan, render};
use crate::cli::{self, Context, Exit, Outcome, TagFlags, Text, Tone, on_one_line};
use crate::engine::run::{Loaded, RunError};
use crate::model::plan::Plan;
use crate::state::Need;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file that "plan --out" wrote
    file: PathBuf,
}

pub async fn run(arguments: Arguments, context: &Context) -> Outcome {
    show(&arguments.file, &TagFlags::default(), context).await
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
    let tags = crate::hcl::with_unknown_variables(loaded.plan.tags.clone());
    let runner = setup::runner_for(context, &tags, state, Progress::new(context))?;
    let spent = loaded.progress.is_spent();
    let stale = if spent {
        Vec::new()
    } else {
        runner.staleness(&loaded)?
    };

    let mut heading = Text::default();
    let mut report = json!({
        "plan": document(&loaded, context),
        "planfile": name.display().to_string(),
        "stale": (!stale.is_empty()).then(|| json!({"reasons": stale})),
    });
    if let Origin::Stored(listed) = &origin {
        let (stored, status) = (&listed.plan, listed.status.as_str());
        let approvals = runner.state.approvals(stored).await?;
        heading.push(Tone::Strong, format!("{} ({status})", stored.id));
        heading.push(
            Tone::Plain,
            format!(
                "\n  stored: by {} at {}",
                on_one_line(&stored.author),
                stored.created
            ),
        );
        heading.push(Tone::Plain, format!("\n  expires: {}", stored.expires));
        if !approvals.is_empty() {
            let names = approvals.iter().map(|a| format!("{} ({})", a.name, a.role));
            heading.push(Tone::Plain, format!("\n  approved: {}", cli::listed(names)));
        }
        let approvals = approvals
            .iter()
            .map(|a| json!({"name": a.name, "role": a.role, "at": a.at}));
        report["stored"] = super::stored::summary(listed);
        report["stored"]["approvals"] = approvals.collect();
        if !context.json() {
            context.out(heading);
        }
    }
    match context.json() {
        true => context.out_json(&report),
        false => context.out(render::plan(
            &loaded.plan,
            Some(&loaded.progress),
            context.withholds(),
        )),
    }
    if let Err(invalid) = loaded.require_valid(&runner.state.snapshot()) {
        context.warn(invalid);
    }
    if !stale.is_empty() {
        context.warn(RunError::stale(stale));
    }
    match plan::submit(&loaded.plan, &runner, context) {
        Err(refusal @ RunError::Violation(_)) => context.warn(refusal),
        judged => drop(judged?),
    }
    Ok(Exit::Success)
}
