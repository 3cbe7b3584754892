//! Gathers the value of a vertex, and of everything in it, as data.

use std::sync::Arc;

use super::Evaluator;
use super::fault::{Eval, EvalStop, FaultDetail, Severity, ValueOrigin, all};
use super::operand::Operand;
use super::operators::bytes_of;
use super::vertex::VertexId;
use crate::syntax::descend;
use crate::{Data, Kind};

/// What to do about a part that is unknown or sensitive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MarkHandling {
    /// It makes the whole value unknown or sensitive.
    Spread,
    /// It is marked as such in the data, at its own position.
    Keep,
    /// As `Keep`, but what is sensitive is not marked.
    Reveal,
}

struct Gathering {
    marks: MarkHandling,
    at: ValueOrigin,
    /// The bytes of the names and strings so far.
    size: usize,
}

impl Evaluator {
    /// The data of an operand, which must be concrete throughout.
    pub(super) fn concrete(&mut self, operand: &Operand, at: ValueOrigin) -> Eval<Data> {
        match operand {
            Operand::Data(data) => Ok(data.clone()),
            Operand::Vertex(vertex) => self.collect(*vertex, MarkHandling::Spread, at),
        }
    }

    pub(super) fn collect(
        &mut self,
        vertex: VertexId,
        marks: MarkHandling,
        at: ValueOrigin,
    ) -> Eval<Data> {
        self.gather(vertex, &mut Gathering { marks, at, size: 0 })
    }

    fn gather(&mut self, vertex: VertexId, gathering: &mut Gathering) -> Eval<Data> {
        self.step()?;
        let Gathering { marks, at, .. } = *gathering;
        let (operand, taint) = self.tracked(|ev| match marks {
            MarkHandling::Spread => ev.operand(vertex, at),
            // With the focus inside a node, a read gives its configuration and not its result.
            // Output shows the configuration.
            MarkHandling::Keep | MarkHandling::Reveal => {
                ev.focused(vertex, |ev| ev.operand(vertex, at))
            }
        });
        self.taints.absorb(taint);
        let data = match operand {
            Ok(Operand::Data(data)) => data,
            Ok(Operand::Vertex(whole)) => {
                descend(|| self.gather_members(vertex, whole, gathering))?
            }
            Err(EvalStop::Unknown(unknown)) if marks != MarkHandling::Spread => {
                Data::Unknown(unknown.kind)
            }
            Err(stop) => return Err(stop),
        };
        let name = self.program.labels.name(self.vertices[vertex].label);
        gathering.size += bytes_of(&data).len() + name.map_or(0, |name| name.len());
        self.limit_collected(gathering.size)?;
        Ok(match marks == MarkHandling::Keep && taint.is_sensitive() {
            true => Data::Sensitive(Arc::new(data)),
            false => data,
        })
    }

    /// Gathers the members of `vertex`, which has the value of `field`: it is that field, its
    /// chosen alternative, or its node's result.
    fn gather_members(
        &mut self,
        field: VertexId,
        vertex: VertexId,
        gathering: &mut Gathering,
    ) -> Eval<Data> {
        let Gathering { marks, at, .. } = *gathering;
        if let Some((_, unmet)) = self.missing_required_field(vertex) {
            return Err(self
                .fault_of(unmet, Severity::Incomplete, FaultDetail::Required, [at])
                .into());
        }
        let named = if self.vertices.canonical(vertex) == field {
            field
        } else {
            vertex
        };
        let members = self.in_output_order(named, |label, child| self.is_member(label, child));
        let values = all(members
            .iter()
            .map(|&(_, child)| self.gather(child, gathering)))?;
        if marks == MarkHandling::Spread && !self.has_document_members(vertex) {
            self.validate(vertex)?;
        }
        if self.possible_kinds(vertex) == Kind::LIST {
            return Ok(Data::List(values.into()));
        }
        let name = |&(label, _): &(_, _)| self.program.labels.name(label).cloned();
        let names = members
            .iter()
            .map(|member| name(member).unwrap_or_default());
        Ok(names.zip(values).collect())
    }
}
