//! Builds the report of a plan that pravo made.

use std::sync::Arc;

use super::{
    Operation, OutputEntry, PlanMetadata, PlanReport, PolicyEdit, ReportEntry, provider_warnings,
};
use crate::engine::run::{Applicability, Cause, LoadedPlan, OutputChange, RunError, SavedPlan};
use crate::model::plan::{Change, Stats};
use crate::model::{Action, Address, AttrPath, SENSITIVE, Value};
use crate::state::{Snapshot, State, StoredPlan, unsettled_warning};

/// How much of the root and of the infrastructure a plan looked at.
pub struct Coverage {
    /// The counts to print, such as `skipped 3`. Those that are zero are left out, except the
    /// first.
    pub counts: Vec<String>,
    /// The sentence to print if the plan has no changes. It claims only what the plan has checked.
    pub conclusion: String,
    pub unchanged_outputs: usize,
}

impl PlanReport {
    /// The report of a plan that has just been made from this snapshot. Its metadata is left empty.
    pub fn of_plan(plan: &SavedPlan, snapshot: &Snapshot) -> PlanReport {
        let edits = (plan.policies.iter())
            .map(|change| PolicyEdit::new(change, snapshot.policy(&change.edit.name)));
        let part = (plan.targeted.as_ref()).map(|_| PARTIAL_PLAN.to_owned());
        let unsettled = snapshot.unsettled().map(unsettled_warning);
        let entries = entries(plan);
        let from_providers = match plan.warnings.is_empty() {
            true => provider_warnings(&entries),
            false => Vec::from_iter(plan.warnings.iter().map(|it| on_one_line(it))),
        };
        PlanReport {
            policy_edits: edits.collect(),
            entries,
            outputs: Vec::from_iter(plan.outputs.iter().map(|it| OutputEntry::of(it, plan))),
            warnings: unsettled.chain(part).chain(from_providers).collect(),
            hints: plan.document.hints.clone(),
            coverage: Some(Coverage::of(plan)),
            ..PlanReport::default()
        }
    }

    /// The report of a plan from a file or from the state, which may have been applied in part.
    pub async fn of_saved(
        loaded: &LoadedPlan,
        applicability: Applicability,
        state: &State,
    ) -> Result<PlanReport, RunError> {
        let (plan, snapshot) = (&loaded.plan, state.snapshot());
        let mut report = PlanReport::of_plan(plan, &snapshot);
        // An apply may have changed the policies since, so look up the versions that the plan was
        // made from in the history.
        if !plan.policies.is_empty() {
            let history = state.policies().history().await?;
            let edits = plan.policies.iter().map(|change| {
                let mut versions = history.iter().filter(|it| it.name == change.edit.name);
                PolicyEdit::new(change, versions.find(|it| it.seq == change.seq))
            });
            report.policy_edits = edits.collect();
        }
        for entry in &mut report.entries {
            entry.set_progress(loaded);
        }
        if loaded.progress.is_fully_applied() {
            report.warnings.clear();
        }
        let unsealed = loaded.require_sealed(&snapshot).err();
        report.warnings.extend(unsealed.map(|it| it.to_string()));
        let unchecked = "The root does not load here, so its files may not be those of this plan.";
        report
            .warnings
            .extend(applicability.is_unchecked.then(|| unchecked.to_owned()));
        report.origin = PlanMetadata::of(plan);
        if let Some(id) = &loaded.id {
            let (stored, _) = state.plans().get(id.as_str()).await?;
            let approvals = state.plans().approvals(&stored).await?.into_iter();
            report.origin.stored_as(&stored);
            report.origin.approved_by =
                Vec::from_iter(approvals.map(|it| format!("{} ({})", it.name, it.role)));
        }
        report.applicability = Some(applicability);
        Ok(report)
    }
}

const PARTIAL_PLAN: &str = "Only a part of the root was planned.";

impl PlanMetadata {
    /// Reads a plan's metadata. The plan must have been made with `will_be_saved`, or its secret
    /// tags will not be redacted.
    pub fn of(plan: &SavedPlan) -> PlanMetadata {
        let (document, public) = (&plan.document, plan.public_tags().tags.values);
        let tags = plan
            .tags
            .values
            .iter()
            .map(|tag| match tag.split_once('=') {
                Some((name, _)) if !public.contains(tag) => format!("{name}={SENSITIVE}"),
                _ => tag.clone(),
            });
        PlanMetadata {
            actor: document.actor.clone(),
            created: Some(document.created),
            reason: document.reason.clone(),
            git_revision: document.git_revision.clone(),
            tags: tags.collect(),
            ..PlanMetadata::default()
        }
    }

    pub fn stored_as(&mut self, stored: &StoredPlan) {
        self.name = Some(stored.id.to_string());
        self.stored_by = Some(stored.author.clone());
        self.expires = Some(stored.expires);
    }
}

/// Joins the lines of a message into one.
fn on_one_line(message: &str) -> String {
    Vec::from_iter(message.split_whitespace()).join(" ")
}

fn entries(plan: &SavedPlan) -> Vec<ReportEntry> {
    // A moved node has a `Move` change, followed by its own change if it has one. Both give one
    // entry, which is built from the last.
    let nodes = (plan.document.changes)
        .chunk_by(|first, own| first.action == Action::Move && first.addr == own.addr);
    let own = nodes.filter_map(<[Change]>::last);
    let entries = own.map(|change| ReportEntry::of_planned(change, plan));
    entries.filter(ReportEntry::has_effect).collect()
}

impl ReportEntry {
    /// The entry at an address, if the plan has a change there that has an effect.
    pub fn of_saved(loaded: &LoadedPlan, addr: &str) -> Option<ReportEntry> {
        let (plan, address): (_, Address) = (&loaded.plan, addr.parse().ok()?);
        let changes = plan.document.changes.iter().rev();
        let mut entries = changes
            .filter(|it| it.addr == address)
            .map(|it| ReportEntry::of_planned(it, plan));
        let mut entry = entries.find(ReportEntry::has_effect)?;
        entry.set_progress(loaded);
        Some(entry)
    }

    fn set_progress(&mut self, loaded: &LoadedPlan) {
        let finished = |address| loaded.progress.finished_in(&address).cloned();
        self.applied_in = self.addr.parse().ok().and_then(finished);
    }

    fn of_planned(change: &Change, plan: &SavedPlan) -> ReportEntry {
        let (address, detail) = (&change.addr, plan.details.get(&change.addr));
        let creates_first = detail.is_some_and(|it| it.deposed.is_some());
        let operation = match change.is_pending() && !change.drops_data() {
            true => Operation::of(change.action, creates_first, change.forgets),
            false => Operation::Keep,
        };
        let (sides, sensitive) = (
            [change.before.clone(), change.after.clone()],
            change.sensitive.clone(),
        );
        let mut entry = ReportEntry {
            labels: address.steps().iter().map(ToString::to_string).collect(),
            moved_from: plan.moves.get(address).map(ToString::to_string),
            imported_from: detail.and_then(|it| it.import.as_ref()).map(import_target),
            rewrites: detail.map(|it| it.rewrites.clone()).unwrap_or_default(),
            is_protected: detail.is_some_and(|it| it.protected),
            warnings: change.warnings.clone(),
            replace_paths: change.requires_replace.clone(),
            values: Arc::new(move || {
                Ok((sides.each_ref()).map(|side| Some(side.as_ref()?.to_data(&sensitive))))
            }),
            ..ReportEntry::new(
                address.to_string(),
                change.mode,
                &change.type_name,
                operation,
            )
        };
        entry.set_causes(&change.reasons);
        for edit in detail.iter().flat_map(|it| &it.lifecycle_edits) {
            entry.causes.push(format!("$lifecycle.{edit}"));
            entry.has_obvious_cause = false;
        }
        entry
    }

    /// Sets the entry's causes from the reasons that pravo's planner gave.
    pub(super) fn set_causes(&mut self, given: &[String]) {
        if self.operation == Operation::Keep {
            return;
        }
        let causes = Cause::from_reasons(given);
        self.has_obvious_cause = causes.iter().all(Cause::is_obvious);
        self.causes = causes.iter().map(Cause::to_string).collect();
        self.explain_replacement();
    }

    pub(super) fn explain_replacement(&mut self) {
        if !self.replace_paths.is_empty() {
            let names = self.replace_paths.join(", ");
            self.causes.push(format!("{names} cannot change in place"));
            self.has_obvious_cause = false;
        }
    }
}

pub(super) fn import_target(target: &Value) -> String {
    let by = if target.as_map().is_some() {
        "identity"
    } else {
        "id"
    };
    format!("{by} {}", target.on_one_line())
}

impl OutputEntry {
    fn of(change: &OutputChange, plan: &SavedPlan) -> OutputEntry {
        let whole = Vec::from_iter(change.sensitive.then(AttrPath::default));
        OutputEntry {
            name: change.name.clone(),
            is_disclosed: change.sensitive
                && change.after.is_some()
                && !plan.document.sensitive_outputs.contains(&change.name),
            sides: [&change.before, &change.after].map(|side| Some(side.as_ref()?.to_data(&whole))),
        }
    }
}

impl Coverage {
    fn of(plan: &SavedPlan) -> Coverage {
        let (document, stats) = (&plan.document, &plan.document.stats);
        let in_state = document.summary.destroy + document.summary.forget;
        let first = match document.destroy {
            true => Some(format!("{in_state} resources in state")),
            false => (stats.total > 0).then(|| format!("planned {}", stats.reached)),
        };
        let rest = [
            ("skipped", stats.skipped),
            ("removed", stats.removed),
            ("refreshed", stats.refreshed),
            ("drifted", stats.drifted),
            ("within refresh age", stats.fresh),
            ("not read", stats.not_read),
            ("opened", stats.opened),
            ("called", stats.called),
            ("to import", stats.imported),
            ("to move", stats.moved),
        ];
        let rest = (rest.into_iter().filter(|&(_, count)| count > 0))
            .map(|(what, count)| format!("{what} {count}"));
        let changed = plan.outputs.iter().filter(|output| output.after.is_some());
        Coverage {
            counts: first.into_iter().chain(rest).collect(),
            conclusion: conclusion(plan, stats),
            unchanged_outputs: plan.planned_outputs().saturating_sub(changed.count()),
        }
    }
}

fn conclusion(plan: &SavedPlan, stats: &Stats) -> String {
    const MATCHES: &str = "The specification matches the state.";
    match stats.fresh + stats.not_read {
        _ if plan.document.destroy => "The state holds nothing to destroy.".into(),
        _ if plan.targeted.is_some() => PARTIAL_PLAN.into(),
        _ if plan.refresh_disabled => {
            format!("{MATCHES} Nothing was read from the infrastructure.")
        }
        0 if stats.skipped > 0 => MATCHES.into(),
        0 => "Your infrastructure matches the configuration.".into(),
        unread => {
            let (records, them) = match unread {
                1 => ("record was", "it"),
                _ => ("records were", "them"),
            };
            format!(
                "{MATCHES} {unread} {records} not read; \
                 run pravo drift to compare {them} with the infrastructure."
            )
        }
    }
}
