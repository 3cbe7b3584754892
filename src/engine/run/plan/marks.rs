//! Finds values that the root now makes sensitive, in records that do not mark them yet.
//!
//! A rule sees every record, including those that a plan does not change. Their marks date from
//! their last apply, and the root may have made a value sensitive since.

use std::collections::{BTreeMap, BTreeSet};

use super::Planner;
use crate::engine::root::Node;
use crate::engine::run::graph::Graph;
use crate::model::{Address, AttrPath, Mode, is_sensitive};
use crate::state::Values;

#[derive(Default)]
pub(super) struct NewMarks {
    /// The new sensitive paths, by the record's address after the plan's moves.
    pub paths: BTreeMap<Address, Vec<AttrPath>>,
    /// The untargeted nodes that hold a new secret, and all that read them.
    pub nodes: BTreeSet<Address>,
}

impl Planner<'_> {
    pub(super) fn new_marks(&self) -> NewMarks {
        let mut marks = self.untargeted_marks();
        if !self.options.will_be_saved && self.snapshot.policies().next().is_none() {
            return marks;
        }
        for record in self.snapshot.records() {
            let values = &record.resource.values;
            let address = self.moves.new_address(&record.address);
            let mut paths = marks.paths.remove(&address).unwrap_or_default();
            paths.extend_from_slice(&values.sensitive);
            (self.runner.sensitivity.secrets()).mark_copies(&[&values.attributes], &mut paths);
            paths.retain(|path| !is_sensitive(path, &values.sensitive));
            (marks.paths).extend((!paths.is_empty()).then_some((address, paths)));
        }
        marks
    }

    /// The new marks of the nodes that a partial plan does not cover. Those nodes get no values, so
    /// the evaluator cannot trace marks through them. A record that depends on a new secret is
    /// therefore marked as a whole.
    fn untargeted_marks(&self) -> NewMarks {
        let mut marks = NewMarks::default();
        if self.targeted.is_none() {
            return marks;
        }
        let nodes = self.runner.evaluation.nodes();
        let outside = || nodes.iter().filter(|node| !self.is_targeted(&node.address));
        // Find each record's node by following moves, since a partial plan does not make the moves
        // of untargeted nodes.
        let mut records = Vec::new();
        for record in self.snapshot.records() {
            let mut places = self.runner.evaluation.root().nodes_for(&record.address);
            places.retain(|at| !self.is_targeted(at));
            records.extend(places.into_iter().map(|at| (at, record)));
        }
        let calls = outside().filter(|node| self.is_secret_call(node));
        let mut sources: Vec<_> = calls.map(|node| node.address.clone()).collect();
        for (node, record) in &records {
            let paths = self.unrecorded_marks(node, &record.resource.values);
            if !paths.is_empty() {
                sources.push(node.clone());
                let address = self.moves.new_address(&record.address);
                marks.paths.entry(address).or_default().extend(paths);
            }
        }
        let graph = Graph::new(outside().map(|n| (n.address.clone(), n.dependencies.clone())));
        let readers = sources.iter().flat_map(|at| graph.dependents(at)).cloned();
        marks
            .nodes
            .extend(graph.downstream(Vec::from_iter(readers)));
        for (_, record) in records.iter().filter(|(at, _)| marks.nodes.contains(at)) {
            let address = self.moves.new_address(&record.address);
            marks.paths.insert(address, vec![AttrPath::default()]);
        }
        marks.nodes.extend(sources);
        marks
    }

    fn is_secret_call(&self, node: &Node) -> bool {
        node.mode() == Some(Mode::Call)
            && (self.runner.evaluation.root().configuration(&node.address))
                .map_or(true, |written| !written.sensitive.is_empty())
    }

    /// The attributes that the root marks sensitive and the record does not. Whole top-level
    /// attributes are returned, since a record may order a set differently from its configuration.
    fn unrecorded_marks(&self, node: &Address, recorded: &Values) -> Vec<AttrPath> {
        let mut root = self.runner.evaluation.root();
        let Ok(written) = root.configuration(node) else {
            return vec![AttrPath::default()];
        };
        let marked = root.marks_on(node, &recorded.attributes);
        (written.sensitive.into_iter().chain(marked))
            .filter(|path| !is_sensitive(path, &recorded.sensitive))
            .map(|path| AttrPath(path.0.into_iter().take(1).collect()))
            .filter(|attribute| recorded.attributes.holds(attribute))
            .collect()
    }
}
