//! The account of a search for drift.

use std::sync::Arc;

use super::{Entry, Operation};
use crate::engine::run::{Drift, Finding, Survey};
use crate::model::Mode;

pub struct DriftAccount {
    /// The objects that are gone come first.
    pub drifted: Vec<Drifted>,
    /// How many resources were read.
    pub refreshed: usize,
    /// How many other resources an apply would change.
    pub pending: usize,
}

pub struct Drifted {
    /// As in "no longer exists".
    pub predicate: &'static str,
    /// Its operation is what someone has done to the object.
    pub entry: Entry,
}

impl DriftAccount {
    pub fn of(survey: &Survey) -> DriftAccount {
        let mut drifted = Vec::from_iter(survey.drift.iter().map(Drifted::of));
        drifted.sort_by_key(|it| it.entry.operation);
        DriftAccount {
            drifted,
            refreshed: survey.refreshed,
            pending: survey.pending,
        }
    }
}

impl Drifted {
    fn of(drift: &Drift) -> Drifted {
        let (operation, predicate) = match drift.finding {
            Finding::Gone | Finding::Elsewhere => (Operation::Destroy, "no longer exists"),
            Finding::Changed => (Operation::Update, "has changed"),
            Finding::Same => (
                Operation::Update,
                "is as recorded, but its provider plans a change",
            ),
        };
        let (sides, sensitive) = (drift.sides.clone(), drift.sensitive.clone());
        let entry = Entry {
            labels: Vec::from_iter(drift.address.steps().iter().map(ToString::to_string)),
            values: Arc::new(move || {
                let (before, after) = sides.as_ref().map(|(old, new)| (old, new)).unzip();
                Ok([before, after].map(|side| Some(side?.to_data(&sensitive))))
            }),
            ..Entry::new(
                drift.address.to_string(),
                Mode::Managed,
                &drift.type_name,
                operation,
            )
        };
        Drifted { predicate, entry }
    }
}
