//! Scans for drift, using a plan that refreshes the chosen records and is never applied.
//!
//! Objects often change in ways that their root does not specify, as when a rule resource adds to
//! its security group's `ingress`. So only a difference that an apply would act on counts as drift.
//!
//! A scan may run from any branch of the root and may get a wrong answer, so it records no
//! attribute values. It leaves one of two things on a record: a verification, which is valid only
//! for the configuration that it names, or a refresh mark, which makes the next plan read the
//! object.

use std::collections::{BTreeSet, HashMap};

use super::refresh::{RefreshOutcome, RefreshedRecord};
use super::{PlanOptions, Planner, Purpose, RefreshSelection};
use crate::engine::run::graph::closure;
use crate::engine::run::{Result, Runner, SavedPlan};
use crate::model::plan::Change;
use crate::model::{Action, Address, AttrPath, Mode, Value};
use crate::state::{self, Record, RefreshMark, Resource};

/// The result of a scan for drift.
pub struct DriftScan {
    pub plan: SavedPlan,
    /// How many resources were read.
    pub refreshed: usize,
    /// The drifted resources, in order of address.
    pub drift: Vec<Drift>,
    /// How many other resources an apply would change.
    pub pending: usize,
}

/// A resource that an apply would act on because its object has changed, and not because the root
/// was edited.
pub struct Drift {
    pub address: Address,
    pub type_name: String,
    pub outcome: RefreshOutcome,
    /// The recorded and the actual values if they differ; otherwise the actual and the planned
    /// ones.
    pub sides: Option<(Value, Value)>,
    pub sensitive: Vec<AttrPath>,
}

/// Scans the records that `refresh` selects, and saves a mark or a verification on each.
pub async fn scan_for_drift(runner: &Runner, refresh: RefreshSelection) -> Result<DriftScan> {
    let options = PlanOptions {
        purpose: Purpose::DriftScan,
        refresh,
        ..PlanOptions::default()
    };
    let mut planner = Planner::new(runner, &options);
    let plan = planner.propose().await?.plan;
    let changes = plan.pending().filter(|change| change.mode == Mode::Managed);
    let mut changes: HashMap<_, _> = changes.map(|change| (&change.addr, change)).collect();
    let inputs_of_changes = planner.inputs_of_changes(&plan)?;
    let (mut drift, mut refreshes) = (Vec::new(), Vec::new());
    for record in planner.snapshot.records() {
        let Some(refreshed) = planner.refreshed_record(record) else {
            continue;
        };
        let address = planner.moves.new_address(&record.address);
        let change = changes.get(&address).copied();
        let has_drifted = match (refreshed.outcome, change.map(|change| change.action)) {
            (RefreshOutcome::Gone, _) => true,
            (RefreshOutcome::OwnedElsewhere, _) | (_, Some(Action::Delete | Action::Forget)) => {
                false
            }
            (RefreshOutcome::Changed, action) => {
                action.is_some() || inputs_of_changes.contains(&address)
            }
            (RefreshOutcome::Same, action) => {
                action.is_some() && !planner.edited.borrow().contains(&record.address)
            }
        };
        if has_drifted {
            let mut found = Drift::of(record, &refreshed, change);
            if let Some((before, after)) = &found.sides {
                runner.sensitivity.add_display_marks(
                    &address,
                    &[before, after],
                    &mut found.sensitive,
                );
            }
            drift.push(found);
            changes.remove(&address);
        }
        let left = match has_drifted {
            true => marked(record, &refreshed),
            false => verified(record, &refreshed, plan.unchanged_record(&address)),
        };
        refreshes.push((
            record.address.clone(),
            state::Refresh::new(record, left, false),
        ));
    }
    runner.state.editor().write_refreshes(&refreshes).await?;
    Ok(DriftScan {
        refreshed: refreshes.len(),
        pending: changes.len(),
        drift,
        plan,
    })
}

impl Planner<'_> {
    /// The nodes that a changing resource or output reads, directly or not.
    fn inputs_of_changes(&self, plan: &SavedPlan) -> Result<BTreeSet<Address>> {
        let outputs = self.runner.evaluation.root().output_inputs()?;
        let mut reached: Vec<_> = plan
            .pending()
            .flat_map(|it| it.dependencies.clone())
            .collect();
        let changed: BTreeSet<_> = plan.outputs.iter().map(|output| &output.name).collect();
        for (output, inputs) in outputs {
            if changed.contains(&output) {
                reached.extend(inputs);
            }
        }
        Ok(closure(reached, |at| {
            self.runner.evaluation.dependencies(at)
        }))
    }
}

/// The record with only its `read_at` updated. A record that was never read keeps `None`.
fn with_read_time(record: &Record, refreshed: &RefreshedRecord) -> Resource {
    let mut resource = record.resource.clone();
    resource.facts.read_at = resource.facts.read_at.and(refreshed.resource.facts.read_at);
    resource
}

fn marked(record: &Record, refreshed: &RefreshedRecord) -> Resource {
    let mut resource = with_read_time(record, refreshed);
    resource.facts.mark = refreshed.resource.facts.mark.or(Some(RefreshMark::Drifted));
    resource
}

/// The record to save for an object that has not drifted. `unchanged` is the record that an apply
/// would write, if the object needs no change.
fn verified(
    record: &Record,
    refreshed: &RefreshedRecord,
    unchanged: Option<&Resource>,
) -> Resource {
    let mut resource = match refreshed.values_differ {
        true => record.resource.clone(),
        false => with_read_time(record, refreshed),
    };
    let owner = &record.resource.facts.provider_address;
    if let Some(unchanged) = unchanged
        && (owner.is_none() || *owner == unchanged.facts.provider_address)
    {
        resource.values.verified = unchanged.values.verified.clone();
        resource.facts.mark = None;
    }
    resource
}

impl Drift {
    fn of(record: &Record, refreshed: &RefreshedRecord, change: Option<&Change>) -> Drift {
        let (recorded, found) = (&record.resource.values, &refreshed.resource.values);
        let planned = change.map_or(&[][..], |change| &change.sensitive);
        Drift {
            address: record.address.clone(),
            type_name: refreshed.resource.facts.type_name.clone(),
            outcome: refreshed.outcome,
            sides: match refreshed.outcome {
                RefreshOutcome::Changed => {
                    Some((recorded.attributes.clone(), found.attributes.clone()))
                }
                _ => change.and_then(|change| change.before.clone().zip(change.after.clone())),
            },
            sensitive: [&recorded.sensitive[..], &found.sensitive, planned].concat(),
        }
    }
}
