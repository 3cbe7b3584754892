//! Builds the report of a file that `pravo check` reads, such as an OpenTofu plan.

use std::sync::Arc;

use pravo_cue::Diagnostic;

use super::native::import_target;
use super::{Operation, OutputEntry, PlanMetadata, PlanReport, ReportEntry, provider_warnings};
use crate::model::{Action, Mode};
use crate::policy::Document;

impl PlanReport {
    pub fn of_document(name: &str, document: &Document) -> Result<PlanReport, Diagnostic> {
        let mut entries = Vec::new();
        for index in document.effective_changes() {
            let entry = ReportEntry::of_document(document, index)?;
            entries.extend(entry.filter(ReportEntry::has_effect));
        }
        let outputs = document.output_changes()?.into_iter();
        let label = |key| document.top_level_text(key).map(str::to_owned);
        Ok(PlanReport {
            origin: PlanMetadata {
                name: Some(name.to_owned()),
                actor: label("actor"),
                created: document.stated_time(),
                reason: label("reason"),
                git_revision: label("git_revision"),
                ..PlanMetadata::default()
            },
            warnings: (document.failed_checks().into_iter())
                .chain(provider_warnings(&entries))
                .collect(),
            entries,
            outputs: Vec::from_iter(outputs.map(|(name, sides)| OutputEntry {
                name,
                sides,
                is_disclosed: false,
            })),
            ..PlanReport::default()
        })
    }
}

impl ReportEntry {
    /// The entry of the change at `index` in the document, if there is one.
    pub fn of_document(
        document: &Document,
        index: usize,
    ) -> Result<Option<ReportEntry>, Diagnostic> {
        let Some(change) = document.describe(index)? else {
            return Ok(None);
        };
        let notes = change.notes;
        let operation = match change.mode == Mode::Data && change.action != Action::Read {
            true => Operation::Keep,
            false => Operation::of(change.action, notes.creates_first, notes.forgets),
        };
        let document = document.clone();
        let import = notes.import.as_ref().map(import_target);
        let mut entry = ReportEntry {
            moved_from: change.previous_addr,
            imported_from: change.imported.then(|| import.unwrap_or_default()),
            warnings: change.warnings,
            replace_paths: change.forcing,
            values: Arc::new(move || document.sides(index)),
            ..ReportEntry::new(change.addr, change.mode, &change.type_name, operation)
        };
        if !change.reasons.is_empty() {
            entry.set_causes(&change.reasons);
            return Ok(Some(entry));
        }
        let deposed = notes
            .deposed
            .map(|key| format!("it is the deposed object {key}"));
        let reason = notes.action_reason.as_deref().map(describe_action_reason);
        entry.causes.extend(deposed.into_iter().chain(reason));
        entry.explain_replacement();
        Ok(Some(entry))
    }
}

/// An `action_reason` of OpenTofu or Terraform, with its meaning where that is known.
fn describe_action_reason(reason: &str) -> String {
    let meaning = match reason {
        "replace_because_tainted" => "it is tainted",
        "replace_because_cannot_update" => "its provider cannot update it",
        "replace_by_request" => "its replacement was requested",
        "replace_by_triggers" => "replace_triggered_by fired",
        "delete_because_no_resource_config" => "it is no longer in the configuration",
        "delete_because_no_module" => "its module is no longer in the configuration",
        "delete_because_wrong_repetition" => "its resource has gained or lost count or for_each",
        "delete_because_count_index" => "its index is past count",
        "delete_because_each_key" => "its key is no longer in for_each",
        "delete_because_enabled_false" => "enabled is false",
        "delete_because_no_move_target" => "it was moved to an address that is not declared",
        "read_because_config_unknown" => "its configuration is known only after apply",
        "read_because_dependency_pending" => "it depends on pending changes",
        "read_because_check_nested" => "it belongs to a check",
        _ => return reason.to_owned(),
    };
    format!("{meaning}: {reason}")
}
