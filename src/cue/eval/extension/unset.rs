//! A null that means "not set", in a field whose type does not allow null.
//!
//! ```cue
//! #File: {mode?: string, tags?: [string]: string, owner?: "root"}
//! a: #File & {mode: "0600"} & hcl.block({mode: null, tags: null, owner: null})
//! ```
//!
//! `mode` is "0600", since something else sets it. `tags` and `owner` are null, as if the fields
//! were not there: an optional constraint does not apply to a field that is not set. So a null
//! means just what leaving the attribute out means.
//!
//! The compiler wraps each attribute of such a block in a call of the host's *adapter* function,
//! whose result says whether the attribute is unset.

use crate::Data;
use crate::eval::Evaluator;
use crate::eval::fault::{Eval, FaultDetail, Severity};
use crate::eval::tasks::TaskKind;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId};
use crate::ir::Expr;

impl Evaluator {
    /// The conjunct that calls the adapter, if the vertex is an attribute of a block.
    pub(in crate::eval) fn adapter_of(&self, vertex: VertexId) -> Option<Conjunct> {
        let (code, adapter) = (self.code(), self.code().adapter?);
        let is_adapter = |id| matches!(code.expr(id), Expr::HostCall(it, _) if it == adapter);
        let mut conjuncts = self.vertices[vertex].conjuncts.iter().copied();
        conjuncts.find(|conjunct| conjunct.expr().is_some_and(is_adapter))
    }

    /// If the vertex is an attribute of a block, runs its adapter before any other conjunct is
    /// added. That shows whether the attribute is unset.
    pub(in crate::eval) fn run_adapter_first(&mut self, frame: usize) {
        let vertex = self.stack[frame].vertex;
        if self.code().adapter.is_none() || self.stack[frame].has_conflict() {
            return;
        }
        let is_unset = |it: &Conjunct| {
            self.annotations
                .of_term(it.term)
                .is_some_and(|it| it.is_unset())
        };
        let unset = self.vertices[vertex]
            .conjuncts
            .iter()
            .copied()
            .find(is_unset);
        let Some(first) = self.adapter_of(vertex).or(unset) else {
            return;
        };
        self.stack[frame].host_values.adapt(first.term);
        self.stack[frame].taint(first.taint);
        self.schedule(frame, TaskKind::Compute, first);
        self.run_late_task(frame);
    }

    /// Whether [`Evaluator::run_adapter_first`] has dealt with this conjunct.
    pub(in crate::eval) fn is_adapter_term(&self, frame: usize, term: ConjunctTerm) -> bool {
        self.stack[frame].host_values.is_adapter(term)
    }

    /// Handles an unset attribute. If another conjunct sets the field, that applies as usual.
    /// Otherwise the field is null and its constraints are skipped, or it fails if it is required.
    pub(in crate::eval) fn leave_unset(&mut self, frame: usize, of: Conjunct) -> Eval<()> {
        let vertex = self.stack[frame].vertex;
        let all = &self.vertices[vertex].conjuncts;
        let others = all.iter().filter(|it| it.term != of.term);
        let is_generated = |id| self.is_generated(id);
        let is_constrained = others
            .clone()
            .any(|it| !it.expr().is_some_and(is_generated));
        if is_constrained && others.clone().any(|it| !it.optional && !it.required) {
            return Ok(());
        }
        let required: Vec<_> = others
            .filter(|it| it.required)
            .map(|it| it.origin())
            .collect();
        if !required.is_empty() {
            let fault = self.fault_of(vertex, Severity::Conflict, FaultDetail::Required, required);
            return Err(fault.into());
        }
        let taints: Vec<_> = all.iter().map(|it| it.taint.reads_only()).collect();
        self.stack[frame].skip_conjuncts(taints.len());
        taints
            .into_iter()
            .for_each(|it| self.stack[frame].taint(it));
        self.constrain(frame, of, |leaf, origin| leaf.set(Data::Null, origin));
        Ok(())
    }
}
