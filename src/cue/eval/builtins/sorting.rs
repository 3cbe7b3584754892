//! `list.Sort` and `list.IsSorted`. A comparer is a struct: give it `x` and `y`, and read `less`.

use crate::eval::Evaluator;
use crate::eval::constraint::order;
use crate::eval::fault::{Eval, all, both};
use crate::eval::operand::Operand;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{Expr, ExprId, Target};
use crate::syntax::ast::BinaryOp;
use crate::{Data, Kind};

impl Evaluator {
    pub(super) fn sort(
        &mut self,
        elements: &[VertexId],
        comparer: VertexId,
        at: ExprId,
    ) -> Eval<Vec<VertexId>> {
        match self.sort_atoms(elements, comparer, at) {
            Some(sorted) => Ok(sorted),
            None => self.merge_sort(elements, comparer, at),
        }
    }

    pub(super) fn is_sorted(
        &mut self,
        elements: &[VertexId],
        comparer: VertexId,
        at: ExprId,
    ) -> Eval<bool> {
        let pairs = elements.windows(2);
        let inversions = all(pairs.map(|pair| self.less(pair[1], pair[0], comparer, at)))?;
        Ok(!inversions.contains(&true))
    }

    /// Sorts directly if the comparer is just `x < y` or `x > y`, which saves a copy of it for each
    /// comparison. On any doubt this gives `None`, and the general sort finds the error.
    fn sort_atoms(
        &mut self,
        elements: &[VertexId],
        comparer: VertexId,
        at: ExprId,
    ) -> Option<Vec<VertexId>> {
        let (op, parameters) = self.plain_comparison(comparer)?;
        let mut keyed = Vec::with_capacity(elements.len());
        for &element in elements {
            let Operand::Data(key) = self.operand(element, at.into()).ok()? else {
                return None;
            };
            order(keyed.first().map_or(&key, |(first, _)| first), &key)?;
            for parameter in parameters {
                self.accepts(parameter, &key).ok()?.then_some(())?;
            }
            keyed.push((key, element));
        }
        keyed.sort_by(|(a, _), (b, _)| {
            let ordering = if op == BinaryOp::Less {
                order(a, b)
            } else {
                order(b, a)
            };
            ordering.unwrap_or(std::cmp::Ordering::Equal)
        });
        Some(keyed.into_iter().map(|(_, element)| element).collect())
    }

    /// The operator of `less: x < y` or `less: x > y`, and the fields `x` and `y`.
    fn plain_comparison(&mut self, comparer: VertexId) -> Option<(BinaryOp, [VertexId; 2])> {
        let [x, y, less] = ["x", "y", "less"].map(|name| self.program.labels.regular(&name.into()));
        let own = &self.vertices[comparer];
        let (VertexOutcome::Struct, [only]) =
            (&own.outcome, &self.vertices[own.arc(less)?].conjuncts[..])
        else {
            return None;
        };
        let ConjunctTerm::Expr(expr, env) = only.term else {
            return None;
        };
        let names = |operand, wanted| matches!(self.code().expr(operand), Expr::Reference { up: 0, to: Target::Field(label) } if label == wanted);
        match self.code().expr(expr) {
            Expr::Binary(op @ (BinaryOp::Less | BinaryOp::Greater), left, right)
                if self.envs[env].scope == comparer && names(left, x) && names(right, y) =>
            {
                Some((op, [own.arc(x)?, own.arc(y)?]))
            }
            _ => None,
        }
    }

    /// A stable merge sort. Rust's own sort may panic on a comparer that is not a total order, and
    /// cannot pass on a failure.
    fn merge_sort(
        &mut self,
        elements: &[VertexId],
        comparer: VertexId,
        at: ExprId,
    ) -> Eval<Vec<VertexId>> {
        if elements.len() < 2 {
            return Ok(elements.to_vec());
        }
        let (left, right) = elements.split_at(elements.len() / 2);
        let (left, right) = both(
            self.merge_sort(left, comparer, at),
            self.merge_sort(right, comparer, at),
        )?;
        let (mut left, mut right) = (&left[..], &right[..]);
        let mut sorted = Vec::with_capacity(elements.len());
        while let (Some(&first), Some(&second)) = (left.first(), right.first()) {
            let side = if self.less(second, first, comparer, at)? {
                &mut right
            } else {
                &mut left
            };
            sorted.extend(side.split_off_first());
        }
        sorted.extend(left.iter().chain(right));
        Ok(sorted)
    }

    fn less(&mut self, x: VertexId, y: VertexId, comparer: VertexId, at: ExprId) -> Eval<bool> {
        let instance = self.temporary_of_terms([ConjunctTerm::Copy(comparer)]);
        let instance = self.effective_vertex(instance);
        let field = |ev: &mut Self, name: &str| {
            let label = ev.program.labels.regular(&name.into());
            let missing = |ev: &Self| ev.conflict(format!("the comparer has no field {name}"), at);
            ev.vertices[instance].arc(label).ok_or_else(|| missing(ev))
        };
        for (name, value) in [("x", x), ("y", y)] {
            let parameter = field(self, name)?;
            self.reset(parameter);
            // A snapshot is cheaper, but has no definitions or hidden fields to sort by.
            let element = self.effective_vertex(value);
            let is_data = self.vertices[element]
                .arcs()
                .iter()
                .all(|(label, _)| label.is_data());
            let term = if is_data {
                ConjunctTerm::Snapshot(value)
            } else {
                ConjunctTerm::Copy(value)
            };
            self.vertices.add_conjunct(parameter, Conjunct::new(term));
        }
        let less = field(self, "less")?;
        self.reset(less);
        match self.operand(less, at.into())? {
            Operand::Data(Data::Bool(less)) => Ok(less),
            other => Err(self.wrong_kind(&other, Kind::BOOL, at)),
        }
    }
}
