//! A provider's verdict on a configuration. Verdicts are compared by how close they come to a plan
//! with no change.

use std::collections::{BTreeMap, BTreeSet};

use super::parts::is_zero;
use crate::model::{Action, AttrStep, Value};
use crate::providers::{Diagnostic, PlannedChange};

/// The texts of a provider's errors. Their paths are unreliable: the older SDK cuts a path short at
/// a set, and may give that of a sibling.
type ErrorMessages = BTreeSet<String>;

#[derive(Clone, PartialEq)]
pub enum ProviderVerdict {
    Invalid(ErrorMessages),
    /// The configuration is valid, but the provider refuses to plan it.
    PlanRejected(ErrorMessages),
    /// `differences` is zero if the plan changes nothing, or if the configuration was only
    /// validated.
    Accepted {
        differences: usize,
        warnings: usize,
    },
}

pub fn error_messages(diagnostics: &[Diagnostic]) -> ErrorMessages {
    let text = |diagnostic: &Diagnostic| match diagnostic.detail.trim() {
        "" => diagnostic.summary.clone(),
        detail => format!("{}: {detail}", diagnostic.summary),
    };
    diagnostics.iter().map(text).collect()
}

impl ProviderVerdict {
    pub fn is_rejected(&self) -> bool {
        !matches!(self, ProviderVerdict::Accepted { .. })
    }

    pub fn plans_no_change(&self) -> bool {
        matches!(self, ProviderVerdict::Accepted { differences: 0, .. })
    }

    /// Whether this verdict is no worse than `other`. Warnings do not count.
    pub fn is_as_good_as(&self, other: &ProviderVerdict) -> bool {
        use ProviderVerdict::{Accepted, Invalid, PlanRejected};
        match (self, other) {
            (Invalid(ours), Invalid(theirs)) | (PlanRejected(ours), PlanRejected(theirs)) => {
                ours.is_subset(theirs)
            }
            (
                Accepted { differences, .. },
                Accepted {
                    differences: theirs,
                    ..
                },
            ) => differences <= theirs,
            (Accepted { .. }, _) | (PlanRejected(_), Invalid(_)) => true,
            (Invalid(_) | PlanRejected(_), _) => false,
        }
    }

    pub fn is_better_than(&self, other: &ProviderVerdict) -> bool {
        self.is_as_good_as(other) && !other.is_as_good_as(self)
    }

    pub fn warns_more_than(&self, other: &ProviderVerdict) -> bool {
        use ProviderVerdict::Accepted;
        matches!((self, other), (Accepted { warnings, .. }, Accepted { warnings: theirs, .. }) if warnings > theirs)
    }
}

/// How far a plan is from changing nothing. Values are counted by their place in the schema, since
/// a set's elements may be reordered. Unknowns are not counted, as they follow from other
/// differences.
pub fn differences(before: &Value, planned: &PlannedChange) -> usize {
    if planned.action == Action::NoOp {
        return 0;
    }
    let mut balance = BTreeMap::new();
    tally(before, &mut Vec::new(), 1, &mut balance);
    tally(&planned.after, &mut Vec::new(), -1, &mut balance);
    let unknown = balance
        .keys()
        .filter(|(_, value)| **value == Value::Unknown);
    let unknown: Vec<_> = unknown.map(|(place, _)| place).collect();
    let known =
        (balance.iter()).filter(|((at, _), _)| !unknown.iter().any(|it| at.starts_with(it)));
    let unequal: usize = known.map(|(_, count)| count.unsigned_abs()).sum();
    1 + unequal + planned.requires_replace.len()
}

fn tally<'v>(
    value: &'v Value,
    place: &mut Vec<AttrStep>,
    sign: isize,
    balance: &mut BTreeMap<(Vec<AttrStep>, &'v Value), isize>,
) {
    for (step, child) in value.children() {
        let depth = place.len();
        place.extend(matches!(step, AttrStep::Key(_)).then_some(step));
        tally(child, place, sign, balance);
        place.truncate(depth);
    }
    if value.children().next().is_none() && !value.is_null() && !is_zero(value) {
        *balance.entry((place.clone(), value)).or_default() += sign;
    }
}
