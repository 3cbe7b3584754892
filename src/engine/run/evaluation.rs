//! The root as a run evaluates it: its nodes, and the results that have been filled in so far.

use std::cell::{RefCell, RefMut};
use std::sync::Arc;

use pravo_cue::Counters;
use pravo_cue::load::Tags;

use super::Result;
use super::error::require_none;
use super::evaluated_node::recorded_dependencies;
use crate::engine::root::{ConditionKind, Node, Root, Variables};
use crate::model::{Address, AttrPath, Type, Value};
use crate::policy::DeclaredPolicy;
use crate::providers::Object;
use crate::state::{Resource, State};

/// Shares the root among the steps of a run. Its tags and variables stay the same throughout.
pub struct Evaluation {
    root: RefCell<Root>,
    tags: Tags,
    variables: Variables,
}

impl Evaluation {
    pub(super) fn new(root: Root, variables: Variables) -> Evaluation {
        Evaluation {
            tags: root.tags().clone(),
            root: RefCell::new(root),
            variables,
        }
    }

    /// Loads the root again, without any result.
    pub(super) fn reload(&self) -> Result<()> {
        let functions = self.root().functions().clone();
        let root = Root::load(self.root().directory(), &self.tags, &functions)?;
        self.root.replace(root);
        Ok(())
    }

    pub(super) fn tags(&self) -> &Tags {
        &self.tags
    }

    pub(super) fn variables(&self) -> &Variables {
        &self.variables
    }

    pub fn counters(&self) -> Counters {
        self.root().evaluator_counters()
    }

    /// Borrows the root. The borrow must not be held across an `await`, since other steps need it.
    pub(super) fn root(&self) -> RefMut<'_, Root> {
        self.root.borrow_mut()
    }

    pub(super) fn node(&self, address: &Address) -> Option<Arc<Node>> {
        self.root().node(address).cloned()
    }

    /// What the node at `address` reads directly, if there is one.
    pub(super) fn dependencies(&self, address: &Address) -> Vec<Address> {
        (self.node(address)).map_or_else(Vec::new, |node| node.dependencies.clone())
    }

    pub(super) fn nodes(&self) -> Vec<Arc<Node>> {
        self.root().nodes().cloned().collect()
    }

    /// The nodes that are not done and do not wait for discovery, each with its dependencies that
    /// are not done.
    pub(super) fn unvisited(
        &self,
        is_done: impl Fn(&Address) -> bool,
    ) -> Vec<(Address, Vec<Address>)> {
        let nodes = self.nodes().into_iter();
        let open = nodes.filter(|node| !node.awaits_discovery && !is_done(&node.address));
        open.map(|node| {
            let unmet = node.dependencies.iter().filter(|need| !is_done(need));
            (node.address.clone(), unmet.cloned().collect())
        })
        .collect()
    }

    pub(super) fn read_variables(&self, state: &State) -> Result<()> {
        let mut root = self.root();
        root.read_variables(&self.variables, state.known_secrets())?;
        // Register the recorded secrets now. A data source may read a copy of one before the walk
        // reaches the resource that holds it.
        root.declare_recorded(&state.snapshot());
        Ok(())
    }

    pub(super) fn recorded_dependencies(&self, node: &Node) -> Vec<Address> {
        recorded_dependencies(&self.root(), node)
    }

    /// Fills the root with a record's values, without checking them.
    pub(super) fn fill(&self, address: &Address, resource: &Resource) {
        let values = &resource.values;
        let mut root = self.root();
        root.declare_types(address, values.types.types());
        root.fill(address, &values.attributes, &values.sensitive);
    }

    /// Fills the root with a node's result, and checks it against the root's constraints.
    pub(super) fn fill_checked(
        &self,
        address: &Address,
        value: &Value,
        sensitive: &[AttrPath],
    ) -> Result<()> {
        self.fill_checked_as(address, value, &Type::Dynamic, sensitive)
    }

    pub(super) fn fill_object_checked(&self, address: &Address, object: &Object) -> Result<()> {
        self.root()
            .declare_types(address, object.dynamic_types.types());
        self.fill_checked(address, &object.value, &object.sensitive)
    }

    /// Like [`Self::fill_checked`], for a value that may hold unknowns, whose types `ty` gives.
    pub(super) fn fill_checked_as(
        &self,
        address: &Address,
        value: &Value,
        ty: &Type,
        sensitive: &[AttrPath],
    ) -> Result<()> {
        let mut root = self.root();
        root.fill_as(address, value, ty, sensitive);
        Ok(root.check_result(address)?)
    }

    /// The address of the instance whose `$from` names `address`.
    pub(super) fn successor_instance(&self, address: &Address) -> Option<Address> {
        let root = self.root();
        let claimant = (root.instances()).find(|it| it.from_instance.as_ref() == Some(address));
        claimant.map(|it| it.address.clone())
    }

    /// Fails if a condition of the node is false. Returns whether all of them could be decided. The
    /// conditions of an optional data source are left to the code that reads it.
    pub(super) fn check_conditions(&self, node: &Node, kind: ConditionKind) -> Result<bool> {
        match node.lifecycle.has_conditions && !node.lifecycle.optional {
            true => self.check_conditions_at(&node.address, kind),
            false => Ok(true),
        }
    }

    pub(super) fn check_conditions_at(
        &self,
        address: &Address,
        kind: ConditionKind,
    ) -> Result<bool> {
        let results = self.root().conditions(address, kind)?;
        require_none(results.failures).map(|()| !results.is_undecided)
    }

    pub(super) fn declared_policies(&self) -> Result<Vec<DeclaredPolicy>> {
        Ok(self.root().policies()?)
    }
}
