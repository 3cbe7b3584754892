//! Lists a plan's changes to a record's `$lifecycle`, which the diff of its values does not show.

use super::{Decision, Planner};
use crate::state::Lifecycle;

impl Planner<'_> {
    pub(super) fn note_lifecycle(&self, Decision { change, detail, .. }: &mut Decision) {
        let address = &change.addr;
        let Some(detail) =
            (detail.as_mut()).filter(|it| change.writes() || !it.rewrites.is_empty())
        else {
            return;
        };
        let record = self.moves.record_at(address, &self.snapshot);
        let Some((record, node)) = record.zip(self.runner.evaluation.node(address)) else {
            return;
        };
        let (old, new) = (&record.resource.facts.lifecycle, node.lifecycle.recorded());
        let pairs = settings(old).into_iter().zip(settings(&new));
        let edits = pairs.filter(|(old, new)| old != new);
        detail.lifecycle_edits =
            Vec::from_iter(edits.map(|((name, old), (_, new))| format!("{name}: {old} -> {new}")));
        if old.prevent_destroy && !new.prevent_destroy {
            (self.runner.reporter).warn(format!(
                "{address} will no longer be protected by prevent_destroy"
            ));
        }
    }
}

/// The name of each setting, and its value as a root would write it.
fn settings(lifecycle: &Lifecycle) -> [(&'static str, String); 5] {
    let refresh = lifecycle.refresh.as_ref().map(|age| format!("{age:?}"));
    [
        ("prevent_destroy", lifecycle.prevent_destroy.to_string()),
        ("destroy", (!lifecycle.skip_destroy).to_string()),
        (
            "create_before_destroy",
            lifecycle.create_before_destroy.to_string(),
        ),
        ("ignore_changes", format!("{:?}", lifecycle.ignore_changes)),
        ("refresh", refresh.unwrap_or_else(|| "null".into())),
    ]
}
