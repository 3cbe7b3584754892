//! Looking for drift: a plan that reads what it is told to, and is never applied.
//!
//! Objects change all the time in ways that their root has no opinion on, as when a rule resource
//! adds to its security group's `ingress`. So drift is a difference that an apply would act on.
//!
//! A survey may run on any branch and may misread, so it records no value. It leaves a
//! verification, which names the configuration that it holds for, or a mark, which asks the next
//! plan to look for itself.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::refresh::{Finding, Reading};
use super::{Options, Planner, Purpose, Refresh};
use crate::engine::run::graph::closure;
use crate::engine::run::verification::since;
use crate::engine::run::{Result, Runner, SavedPlan};
use crate::model::plan::Change;
use crate::model::{Action, Address, AttrPath, Mode, Value};
use crate::state::{self, Mark, Record, Resource};

pub struct Survey {
    pub plan: SavedPlan,
    /// How many resources were read.
    pub refreshed: usize,
    /// By address.
    pub drift: Vec<Drift>,
    /// How many other resources an apply would change.
    pub pending: usize,
}

/// A resource for which an apply has work, although nobody edited the root.
pub struct Drift {
    pub address: Address,
    pub type_name: String,
    pub finding: Finding,
    /// The record and the object if they differ; else the object and what its provider plans.
    pub sides: Option<(Value, Value)>,
    pub sensitive: Vec<AttrPath>,
}

impl Runner {
    /// The resources past their refresh age or their verification, the longest unread first.
    pub fn due(&self) -> Vec<Address> {
        let (snapshot, now) = (self.state.snapshot(), Timestamp::now());
        let records = snapshot.records();
        let resources = records.filter(|record| record.resource.facts.mode == Mode::Managed);
        let mut due: Vec<_> = resources
            .filter_map(|record| {
                let Resource { facts, values } = &record.resource;
                let verified = values.verified.as_ref().map(|verified| verified.at);
                let seen = facts.read_at.max(verified);
                let ages = [
                    (self.age_for(&record.address, record), seen),
                    (self.verify_age, verified),
                ];
                let is_due = ages.into_iter().any(|(age, then)| {
                    then.is_none_or(|then| age.is_exceeded_by(since(then, now)))
                });
                (is_due || facts.mark.is_some()).then(|| (seen, record.address.clone()))
            })
            .collect();
        due.sort();
        due.into_iter().map(|(_, address)| address).collect()
    }

    pub async fn survey(&self, refresh: Refresh) -> Result<Survey> {
        let options = Options {
            purpose: Purpose::Survey,
            refresh,
            ..Options::default()
        };
        let mut planner = Planner::new(self, &options);
        let plan = planner.propose().await?.plan;
        let changes = plan.pending().filter(|change| change.mode == Mode::Managed);
        let mut changes: HashMap<_, _> = changes.map(|change| (&change.addr, change)).collect();
        let consequential = planner.consequential(&plan)?;
        let (mut drift, mut refreshes) = (Vec::new(), Vec::new());
        for record in planner.snapshot.records() {
            let Some(reading) = planner.reading(record) else {
                continue;
            };
            let address = planner.moves.new_address(&record.address);
            let change = changes.get(&address).copied();
            let has_drifted = match (reading.finding, change.map(|change| change.action)) {
                (Finding::Gone, _) => true,
                (Finding::Elsewhere, _) | (_, Some(Action::Delete | Action::Forget)) => false,
                (Finding::Changed, action) => action.is_some() || consequential.contains(&address),
                (Finding::Same, action) => {
                    action.is_some() && !planner.edited.borrow().contains(&record.address)
                }
            };
            if has_drifted {
                let mut found = Drift::of(record, &reading, change);
                if let Some((before, after)) = &found.sides {
                    self.mark_shown(&address, &[before, after], &mut found.sensitive);
                }
                drift.push(found);
                changes.remove(&address);
            }
            let left = match has_drifted {
                true => marked(record, &reading),
                false => verified(record, &reading, plan.settled(&address)),
            };
            refreshes.push((
                record.address.clone(),
                state::Refresh::new(record, left, false),
            ));
        }
        self.state.write_refreshes(&refreshes).await?;
        Ok(Survey {
            refreshed: refreshes.len(),
            pending: changes.len(),
            drift,
            plan,
        })
    }
}

impl Planner<'_> {
    /// The nodes whose values reach something that the plan changes.
    fn consequential(&self, plan: &SavedPlan) -> Result<BTreeSet<Address>> {
        let outputs = self.runner.root().output_inputs()?;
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
        Ok(closure(reached, |at| self.runner.dependencies(at)))
    }
}

/// The record as it is, but for when its object was last read. One that was never read says so.
fn looked_at(record: &Record, reading: &Reading) -> Resource {
    let mut resource = record.resource.clone();
    resource.facts.read_at = resource.facts.read_at.and(reading.resource.facts.read_at);
    resource
}

fn marked(record: &Record, reading: &Reading) -> Resource {
    let mut resource = looked_at(record, reading);
    resource.facts.mark = reading.resource.facts.mark.or(Some(Mark::Drifted));
    resource
}

/// `settled` is what an apply would record, if it has nothing to do to the object.
fn verified(record: &Record, reading: &Reading, settled: Option<&Resource>) -> Resource {
    let mut resource = match reading.is_news {
        true => record.resource.clone(),
        false => looked_at(record, reading),
    };
    let maker = &record.resource.facts.provider_address;
    if let Some(settled) = settled
        && (maker.is_none() || *maker == settled.facts.provider_address)
    {
        resource.values.verified = settled.values.verified.clone();
        resource.facts.mark = None;
    }
    resource
}

impl Drift {
    fn of(record: &Record, reading: &Reading, change: Option<&Change>) -> Drift {
        let (recorded, found) = (&record.resource.values, &reading.resource.values);
        let planned = change.map_or(&[][..], |change| &change.sensitive);
        Drift {
            address: record.address.clone(),
            type_name: reading.resource.facts.type_name.clone(),
            finding: reading.finding,
            sides: match reading.finding {
                Finding::Changed => Some((recorded.attributes.clone(), found.attributes.clone())),
                _ => change.and_then(|change| change.before.clone().zip(change.after.clone())),
            },
            sensitive: [&recorded.sensitive[..], &found.sensitive, planned].concat(),
        }
    }
}
