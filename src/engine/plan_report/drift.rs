//! Builds the report of a scan for drift.

use std::sync::Arc;

use super::{Operation, ReportEntry};
use crate::engine::run::{Drift, DriftScan, RefreshOutcome};
use crate::model::Mode;

pub struct DriftReport {
    /// The objects that are gone come first.
    pub drifted: Vec<Drifted>,
    /// How many resources were read.
    pub refreshed: usize,
    /// How many other resources an apply would change.
    pub pending: usize,
}

pub struct Drifted {
    /// The words that follow the address, such as "no longer exists".
    pub predicate: &'static str,
    /// Its operation describes what was done to the object outside pravo.
    pub entry: ReportEntry,
}

impl DriftReport {
    pub fn of(scan: &DriftScan) -> DriftReport {
        let mut drifted = Vec::from_iter(scan.drift.iter().map(Drifted::of));
        drifted.sort_by_key(|it| it.entry.operation);
        DriftReport {
            drifted,
            refreshed: scan.refreshed,
            pending: scan.pending,
        }
    }
}

impl Drifted {
    fn of(drift: &Drift) -> Drifted {
        let (operation, predicate) = match drift.outcome {
            RefreshOutcome::Gone | RefreshOutcome::OwnedElsewhere => {
                (Operation::Destroy, "no longer exists")
            }
            RefreshOutcome::Changed => (Operation::Update, "has changed"),
            RefreshOutcome::Same => (
                Operation::Update,
                "is as recorded, but its provider plans a change",
            ),
        };
        let (sides, sensitive) = (drift.sides.clone(), drift.sensitive.clone());
        let entry = ReportEntry {
            labels: Vec::from_iter(drift.address.steps().iter().map(ToString::to_string)),
            values: Arc::new(move || {
                let (before, after) = sides.as_ref().map(|(old, new)| (old, new)).unzip();
                Ok([before, after].map(|side| Some(side?.to_data(&sensitive))))
            }),
            ..ReportEntry::new(
                drift.address.to_string(),
                Mode::Managed,
                &drift.type_name,
                operation,
            )
        };
        Drifted { predicate, entry }
    }
}
