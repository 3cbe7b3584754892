//! `pravo plan list|show|pull|approve|gc`, which manage the plans that are stored in the state.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::{setup, show};
use crate::cli::plan_report::MarkdownFlag;
use crate::cli::state::open_as_far_as_possible;
use crate::cli::{
    self, CommandResult, Context, Exit, Failure, TagFlags, aligned, counted, escape_newlines,
};
use crate::engine::root::Root;
use crate::engine::run::stored::{self, ListedPlan};
use crate::engine::run::{PlanStatus, RootFingerprint, values};
use crate::model::Address;
use crate::state::{OpenMode, State};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the stored plans that are not yet applied or expired
    List {
        /// Only those that can still be applied
        #[arg(long, conflicts_with = "all")]
        pending: bool,
        /// Applied and expired ones too
        #[arg(long)]
        all: bool,
        /// Only those that change this address, or something inside it
        #[arg(long, value_name = "ADDR")]
        touching: Option<Address>,
        #[command(flatten)]
        tags: TagFlags,
    },
    /// Print a stored plan, and who has approved it
    Show {
        /// Its id, as "pravo plan list" prints it
        id: String,
        #[command(flatten)]
        markdown: MarkdownFlag,
        #[command(flatten)]
        tags: TagFlags,
    },
    /// Copy a stored plan to a file
    Pull {
        /// Its id, as "pravo plan list" prints it
        id: String,
        /// The file to write
        file: PathBuf,
        #[command(flatten)]
        tags: TagFlags,
    },
    /// Sign a stored plan as approved
    Approve {
        /// Its id, as "pravo plan list" prints it
        id: String,
        #[command(flatten)]
        tags: TagFlags,
    },
    /// Remove the stored plans that are expired, stale or applied
    Gc {
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
        /// How long stale and applied plans are kept [default: 1h and 24h]
        #[arg(long, value_name = "DURATION", value_parser = crate::model::duration::parse)]
        older_than: Option<Duration>,
        #[command(flatten)]
        tags: TagFlags,
    },
}

/// `outer` holds the tags that were given before the subcommand.
pub async fn run(command: Command, mut outer: TagFlags, context: &Context) -> CommandResult {
    let (Command::List { tags, .. }
    | Command::Show { tags, .. }
    | Command::Pull { tags, .. }
    | Command::Approve { tags, .. }
    | Command::Gc { tags, .. }) = &command;
    outer.plain.tags.extend(tags.plain.tags.clone());
    outer.plain.inject_vars |= tags.plain.inject_vars;
    outer.variables.0.extend(tags.variables.0.clone());
    let open = async |mode| setup::state(context, &outer.resolve()?, mode).await;
    match command {
        Command::List {
            pending,
            all,
            touching,
            ..
        } => {
            let mut plans = list_against_checkout(&outer, context).await?;
            plans.retain(|ListedPlan { plan, status, .. }| {
                let mut changed = plan.outline.actions.iter().map(|(address, _)| address);
                let is_stale = !pending && *status == PlanStatus::Stale;
                (all || status.is_open() || is_stale)
                    && touching
                        .as_ref()
                        .is_none_or(|at| changed.any(|c| c.starts_with(at)))
            });
            list(&plans, context);
        }
        Command::Show { id, markdown, .. } => {
            markdown.apply_to(context)?;
            if !setup::is_plan_id(Path::new(&id)) {
                return Err(Failure::error(format!(
                    "{id} is not the id of a stored plan; for a file, use \"pravo show\""
                )));
            }
            show::show(Path::new(&id), &outer, context).await?;
        }
        Command::Pull { id, file, .. } => {
            let id = stored::pull(&open(OpenMode::Values).await?, &id, &file).await?;
            match context.json() {
                true => {
                    context.out_json(&json!({"id": id, "planfile": file.display().to_string()}))
                }
                false => context.out(format!("Saved {id} to {}.", file.display())),
            }
        }
        Command::Approve { id, .. } => approve(&open(OpenMode::Write).await?, &id, context).await?,
        Command::Gc {
            dry_run,
            older_than,
            ..
        } => {
            let state = open(if dry_run {
                OpenMode::Structure
            } else {
                OpenMode::Write
            })
            .await?;
            let removed = stored::collect_garbage(&state, older_than, dry_run).await?;
            report_removed(&removed, dry_run, context);
        }
    }
    Ok(Exit::Success)
}

/// Lists the stored plans. If the state's key is available, a plan also counts as stale when an
/// apply from this checkout would find it so.
async fn list_against_checkout(
    tags: &TagFlags,
    context: &Context,
) -> Result<Vec<ListedPlan>, Failure> {
    let location = cli::root::settings(context, &tags.resolve()?)?.state;
    let state = open_as_far_as_possible(&cli::state::opener(context)?, &location).await?;
    (state.heads().warnings().iter()).for_each(|warning| context.warn(warning));
    let mut plans = stored::list(&state).await?;
    let (functions, installer) = (
        cli::providers::functions(context),
        cli::providers::installer(context)?,
    );
    let load = |tags: &_| {
        let root = Root::load(context.directory(), tags, &functions).ok()?;
        RootFingerprint::of(&root, &installer).ok()
    };
    if !stored::compare_with_checkout(&mut plans, &state, context.variables(), load).await? {
        context.warn("to compare plans with the files here takes a key, and a root that loads");
    }
    Ok(plans)
}

pub fn summary(ListedPlan { plan, status, .. }: &ListedPlan) -> serde_json::Value {
    let outline = &plan.outline;
    let changes = outline
        .actions
        .iter()
        .map(|(at, action)| json!({"addr": at, "action": action}));
    json!({
        "id": plan.id, "status": status.as_str(), "author": plan.author,
        "created": plan.created, "expires": plan.expires,
        "add": outline.add, "change": outline.change, "destroy": outline.destroy,
        "note": outline.note, "changes": changes.collect::<Vec<_>>(),
    })
}

fn list(plans: &[ListedPlan], context: &Context) {
    if context.json() {
        return context.out_json(&json!({"plans": plans.iter().map(summary).collect::<Vec<_>>()}));
    }
    if plans.is_empty() {
        return context.out("No stored plans.");
    }
    let now = Timestamp::now();
    let rows = plans.iter().map(|ListedPlan { plan, status, .. }| {
        let outline = &plan.outline;
        [
            plan.id.to_string(),
            status.as_str().to_owned(),
            escape_newlines(&plan.author),
            values::rough_duration(
                now.duration_since(plan.created)
                    .try_into()
                    .unwrap_or_default(),
            ),
            format!("+{} ~{} -{}", outline.add, outline.change, outline.destroy),
            outline
                .note
                .as_deref()
                .unwrap_or_default()
                .replace('\n', " "),
        ]
    });
    let heading = ["ID", "STATUS", "AUTHOR", "AGE", "CHANGES", "NOTE"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(rows).collect();
    let columns: [_; 6] =
        std::array::from_fn(|column| aligned(rows.iter().map(|row| row[column].clone())));
    for row in 0..rows.len() {
        let cells = columns.each_ref().map(|column| column[row].as_str());
        context.out(cells.join("  ").trim_end());
    }
}

async fn approve(state: &State, id: &str, context: &Context) -> Result<(), Failure> {
    let (id, approval) = stored::approve(state, id).await?;
    match context.json() {
        true => {
            context.out_json(&json!({"id": id, "approved_by": approval.name, "at": approval.at}))
        }
        false => context.out(format!("Approved {id} as {}.", approval.name)),
    }
    Ok(())
}

fn report_removed(removed: &[ListedPlan], dry_run: bool, context: &Context) {
    if context.json() {
        let removed: Vec<_> = removed.iter().map(summary).collect();
        return context.out_json(&json!({"dry_run": dry_run, "removed": removed}));
    }
    let verb = if dry_run { "Would remove" } else { "Removed" };
    for ListedPlan { plan, status, .. } in removed {
        context.out(format!("{verb} {} ({})", plan.id, status.as_str()));
    }
    context.out(format!("{verb} {}.", counted(removed.len(), "stored plan")));
}
