//! Stores in a plan what its apply needs to order the destroys, and checks that an order exists.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::moves::Moves;
use super::{Planner, Purpose};
use crate::engine::run::graph::{Graph, closure};
use crate::engine::run::order::{self, ApplyOrder};
use crate::engine::run::{Result, SavedPlan};
use crate::model::plan::Change;
use crate::model::{Action, Address, Value};
use crate::state::{DeposedKey, Digest};

impl Planner<'_> {
    /// Adds to the plan what its apply needs to order the destroys. Fails if no valid order exists.
    pub(super) fn plan_destroy_order(&self, plan: &mut SavedPlan, recorded: &Graph) -> Result<()> {
        let changes: Vec<_> = plan.pending().collect();
        if !changes.iter().any(|change| change.destroys()) {
            return Ok(());
        }
        let create_first_replacements = self.create_first_replacements(&changes, recorded, plan);
        let displaced = self.displaced(&changes)?;
        if plan.document.destroy {
            plan.destroy_dependencies = self.declared_destroy_edges();
        }
        for address in create_first_replacements {
            let unique = Digest::of(format!("{address} {}", self.now).as_bytes());
            let key = format!("{unique:.8}");
            let detail = plan.details.entry(address.clone()).or_default();
            detail.deposed = Some(address.child(DeposedKey(&key)));
        }
        for (new, old) in displaced {
            plan.details.entry(new).or_default().create_after.push(old);
        }
        if self.options.purpose == Purpose::DriftScan {
            return Ok(());
        }
        let all = plan.pending().map(|change| change.addr.clone()).collect();
        ApplyOrder::new(plan, &all, &self.snapshot).check()
    }

    /// The dependencies that the root declares, between the addresses of the records. A destroy
    /// uses them so that a `$depends_on` added to fix a failing destroy works without an apply
    /// first. A destroy makes no moves, so errors in them are ignored.
    fn declared_destroy_edges(&self) -> BTreeMap<Address, Vec<Address>> {
        let moves = Moves::resolve(self.runner, &self.snapshot).unwrap_or_default();
        let origins = moves.origins();
        let recorded_at = |address: &Address| origins.get(address).unwrap_or(address).clone();
        let nodes = self.runner.evaluation.nodes().into_iter();
        let dependents = nodes.filter(|node| !node.dependencies.is_empty());
        dependents
            .map(|node| {
                let needs = node.dependencies.iter().map(recorded_at);
                (recorded_at(&node.address), needs.collect())
            })
            .collect()
    }

    /// The replacements that create before they destroy: those with `create_before_destroy`, and
    /// those that such a resource depends on, whether or not that resource changes.
    fn create_first_replacements(
        &self,
        changes: &[&Change],
        recorded: &Graph,
        plan: &SavedPlan,
    ) -> Vec<Address> {
        let nodes = self.runner.evaluation.nodes().into_iter();
        let asking = nodes
            .filter(|node| node.lifecycle.create_before_destroy && self.is_targeted(&node.address));
        let asked = closure(asking.map(|node| node.address.clone()), |at| {
            self.runner.evaluation.dependencies(at)
        });
        let late = order::late_destroys(
            changes,
            |at| asked.contains(at),
            recorded,
            &self.snapshot,
            plan,
        );
        let replaced = changes
            .iter()
            .filter(|change| change.action == Action::Replace);
        let addresses = replaced.map(|change| change.addr.clone());
        addresses.filter(|address| late.contains(address)).collect()
    }

    /// Pairs of a created and a destroyed object in which a required attribute names the same local
    /// file. Destroying the old one second would delete the new one's file.
    fn displaced(&self, changes: &[&Change]) -> Result<Vec<(Address, Address)>> {
        let mut holders = HashMap::<_, Vec<_>>::new();
        for change in changes.iter().filter(|change| change.destroys()) {
            for file in self.files_of(change.before.as_ref()) {
                holders.entry(file).or_default().push(&change.addr);
            }
        }
        let mut pairs = Vec::new();
        for new in changes
            .iter()
            .filter(|it| it.creates() && !holders.is_empty())
        {
            for file in self.files_of(new.after.as_ref()) {
                let (Some(destroyed), Some(node)) =
                    (holders.get(&file), self.runner.evaluation.node(&new.addr))
                else {
                    continue;
                };
                let schema = self.runner.nodes.evaluate(&node)?.schema;
                if schema
                    .block
                    .attributes
                    .get(file.0)
                    .is_some_and(|it| it.required)
                {
                    let others = destroyed.iter().filter(|&&old| *old != new.addr);
                    pairs.extend(others.map(|&old| (new.addr.clone(), old.clone())));
                }
            }
        }
        Ok(pairs)
    }

    fn files_of<'v>(&self, object: Option<&'v Value>) -> Vec<(&'v str, PathBuf)> {
        let attributes = object.and_then(Value::as_map).into_iter().flatten();
        let files = attributes.filter_map(|(name, value)| {
            let path = self.runner.verifier.local_path(value.as_str()?)?;
            Some((&**name, path.canonicalize().ok().filter(|it| it.is_file())?))
        });
        files.collect()
    }
}
