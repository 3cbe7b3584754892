//! Evaluates preconditions, postconditions, and the assertions of a `#Check`.
//!
//! A postcondition's `self` has no value in the root, where a node that read its own result would
//! be a cycle. It is evaluated in a copy, which is unified with the result.

use std::collections::BTreeSet;

use pravo_cue::{self as cue, Data, Diagnostic, Kind, Selector, View};

use super::error::fault;
use super::kind::Marker;
use super::meta::LIFECYCLE;
use super::results::relocate;
use super::specification::Specification;
use super::{Root, RootError};
use crate::model::Address;

const ASSERT: &str = "assert";
const CONDITION: &str = "condition";
const MESSAGE: &str = "error_message";

/// Which conditions are meant: a node's preconditions or its postconditions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConditionKind {
    Pre,
    Post,
}

/// The result of evaluating a list of conditions.
#[derive(Clone, Debug, Default)]
pub struct ConditionResults {
    pub failures: Vec<Diagnostic>,
    /// Whether some condition depends on an unknown value.
    pub is_undecided: bool,
}

impl ConditionKind {
    /// Its key in `$lifecycle`.
    pub fn name(self) -> &'static str {
        match self {
            ConditionKind::Pre => "precondition",
            ConditionKind::Post => "postcondition",
        }
    }

    pub fn is_named(key: &str) -> bool {
        [ConditionKind::Pre, ConditionKind::Post]
            .iter()
            .any(|it| it.name() == key)
    }
}

/// Whether an error lies in the condition or message of this check, and so is only a warning.
pub fn is_within_assertion(error: &Diagnostic, check: &Address) -> bool {
    let below = error
        .path
        .0
        .strip_prefix(&check.child(ASSERT).to_path().0[..]);
    matches!(below, Some([_, Selector::Field(name), ..]) if [CONDITION, MESSAGE].contains(&&**name))
}

impl Root {
    /// Evaluates the conditions of a node or an output, with the results filled in so far.
    pub fn conditions(
        &mut self,
        address: &Address,
        kind: ConditionKind,
    ) -> Result<ConditionResults, RootError> {
        let specification = &mut self.specification;
        let node = specification.at(address)?;
        let Some(list) = specification.conditions_of(node, kind) else {
            return Ok(ConditionResults::default());
        };
        let result = (kind == ConditionKind::Post).then(|| {
            let result = specification.cue.result(&address.to_path()).cloned();
            result.unwrap_or(Data::Unknown(Kind::ANY))
        });
        let mut results = ConditionResults::default();
        let heading = format!("{address}: a {} failed", kind.name());
        for entry in specification.entries(list, &mut results)? {
            specification.evaluate_condition(entry, result.as_ref(), &heading, &mut results)?;
        }
        Ok(results)
    }

    /// The failed preconditions of the nodes in which these errors lie. Their messages may explain
    /// the errors.
    pub(super) fn preconditions_around(&mut self, errors: &[Diagnostic]) -> Vec<Diagnostic> {
        let places = errors.iter().filter_map(|it| Address::from_path(&it.path));
        let around =
            BTreeSet::from_iter(places.flat_map(|it| Vec::from_iter(it.self_and_ancestors())));
        let all_results = around
            .iter()
            .flat_map(|at| self.conditions(at, ConditionKind::Pre));
        all_results.flat_map(|results| results.failures).collect()
    }

    /// Evaluates the checks that read only `visited` nodes, and returns the assertions that fail or
    /// cannot be evaluated.
    pub fn failed_checks(&mut self, visited: impl Fn(&Address) -> bool) -> Vec<Diagnostic> {
        let mut checks = self.graph.marked(|marker| marker == Marker::Check);
        checks.retain(|check| self.inputs(check).iter().all(&visited));
        checks.iter().flat_map(|check| self.assert(check)).collect()
    }

    /// The nodes that are read by failing checks, and by outputs whose preconditions fail.
    pub fn inputs_of_failures(&mut self) -> Vec<Address> {
        let mut checks = self.graph.marked(|marker| marker == Marker::Check);
        checks.retain(|check| !self.assert(check).is_empty());
        let mut outputs = self.graph.marked(|marker| marker == Marker::Output);
        outputs.retain(|output| {
            (self.conditions(output, ConditionKind::Pre)).is_ok_and(|it| !it.failures.is_empty())
        });
        (checks.iter().chain(&outputs))
            .flat_map(|at| self.inputs(at))
            .collect()
    }

    fn assert(&mut self, check: &Address) -> Vec<Diagnostic> {
        let specification = &mut self.specification;
        let (mut results, mut errors) = (ConditionResults::default(), Vec::new());
        let entries = match specification.cue.at(&check.child(ASSERT).to_path()) {
            Some(list) => specification.entries(list, &mut results),
            None => Err(RootError::invalid("it has no assert", None)),
        };
        let heading = format!("{check}: a check failed");
        match entries {
            Ok(entries) => errors.extend(entries.into_iter().filter_map(|entry| {
                (specification.evaluate_condition(entry, None, &heading, &mut results)).err()
            })),
            Err(error) => errors.push(error),
        }
        let unusable = |error| fault(format!("{check}: a check cannot be made: {error}"), None);
        results.failures.extend(errors.into_iter().map(unusable));
        results.failures
    }
}

impl Specification {
    /// The nodes that a node's postconditions read, including those read only once `self` is bound.
    pub fn postcondition_reads(&mut self, node: cue::Value) -> Vec<Address> {
        let list = self.conditions_of(node, ConditionKind::Post);
        let entries = list.map_or(Vec::new(), |list| self.cue.elements(list));
        let reads = entries.into_iter().flat_map(|entry| {
            let entry = self.with_self(entry, Data::Unknown(Kind::ANY));
            self.reads(entry)
        });
        reads.collect()
    }

    fn conditions_of(&mut self, node: cue::Value, kind: ConditionKind) -> Option<cue::Value> {
        let lifecycle = self.field(node, LIFECYCLE)?;
        self.field(lifecycle, kind.name())
    }

    fn with_self(&mut self, entry: cue::Value, result: Data) -> cue::Value {
        let given = self.cue.data(Data::from_iter([("self", result)]));
        self.cue.unify(&[entry, given])
    }

    fn entries(
        &mut self,
        list: cue::Value,
        results: &mut ConditionResults,
    ) -> Result<Vec<cue::Value>, RootError> {
        match self.cue.view(list) {
            View::Failed(error) | View::Incomplete(error) => Err(RootError::evaluating(error)),
            View::Unknown => {
                results.is_undecided = true;
                Ok(Vec::new())
            }
            _ => Ok(self.cue.elements(list)),
        }
    }

    /// Evaluates one condition, with `result` as its `self`, and adds the outcome to `results`.
    fn evaluate_condition(
        &mut self,
        written: cue::Value,
        result: Option<&Data>,
        heading: &str,
        results: &mut ConditionResults,
    ) -> Result<(), RootError> {
        let entry = result.map_or(written, |it| self.with_self(written, it.clone()));
        let condition = match self.cue.view(entry) {
            View::Struct => self.field(entry, CONDITION).unwrap_or(entry),
            _ => entry,
        };
        let place = self.field(written, CONDITION).unwrap_or(written);
        match self.cue.view(condition) {
            View::Scalar(Data::Bool(true)) => {}
            View::Scalar(Data::Bool(false)) => {
                let message = format!("{heading}: {}", self.message(entry));
                results.failures.push(fault(message, self.position(place)));
            }
            View::Unknown => results.is_undecided = true,
            View::Failed(mut error) | View::Incomplete(mut error) => {
                relocate(&mut error, &self.cue.path(entry), &self.cue.path(written));
                return Err(RootError::evaluating(error));
            }
            _ => {
                let message = format!("{} must be true or false", self.cue.path(place));
                return Err(RootError::misconfigured(message, self.position(place)));
            }
        }
        Ok(())
    }

    fn message(&mut self, entry: cue::Value) -> String {
        let message = self.field(entry, MESSAGE);
        if message.is_some_and(|it| self.cue.is_sensitive(it)) {
            return "its message holds a sensitive value, and is not shown".into();
        }
        let text = self.text(entry, MESSAGE);
        text.map_or("its message is not known".into(), |it| it.trim().into())
    }
}
