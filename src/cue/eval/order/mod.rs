//! The order in which fields are written out, which `json.Marshal` makes part of a value.
//!
//! ```cue
//! _base: {b: 1, y: 2}
//! one: _base & {m: 1, a: 1}    // b, m, a, y
//! two: _base
//! two: {m: 1, a: 1}            // b, y, m, a
//! ```
//!
//! Evaluation meets fields in an order of its own, so the order of output is worked out afterwards,
//! by cue's rule:
//!
//! 1. Each struct literal of the value stands at a place in some file: where it is written, or at
//!    the outermost reference that led to it (`parts`, `anchor`).
//! 2. Within a file, the fields of a literal follow those of the literals before it. But literals
//!    at one place, and operands of `&` next to one another, are *peers*, and have no order.
//! 3. A literal's own fields follow one another. A field that its file has placed already stays
//!    there, unless a peer declares it again.
//! 4. Fields whose order these rules leave open, or for which they contradict one another, are
//!    sorted by name (`precedence`).
//!
//! A `for` iterates over the fields in another order (`arrival`).

mod anchor;
mod arrival;
mod parts;
mod precedence;

use smallvec::SmallVec;

use super::Evaluator;
use super::vertex::{ConjunctTerm, Members, VertexId, VertexOutcome};
use crate::ir::Label;
pub use anchor::{AliasChain, Anchor};
pub use arrival::{Arrivals, FieldRoute, Turn, TurnTiming};
use parts::{Declarations, LiteralPart};
use precedence::{OrderNode, Precedence};

/// An inline vector that avoids allocation: every struct that is written out comes through here,
/// and most are small.
type ShortVec<T> = SmallVec<[T; 6]>;

/// One of the times that a struct literal was unified with the value. `part` indexes the sorted
/// `LiteralPart`s.
struct PartUse {
    part: usize,
    repetition: usize,
    /// The number of its batch. All uses in a batch follow the same earlier fields.
    batch: usize,
    /// The uses in its batch are peers.
    is_peer: bool,
}

impl Evaluator {
    /// The `wanted` children of a vertex, or of the alternative that it takes, in the order of
    /// output. The other children affect that order too.
    pub(super) fn in_output_order(
        &self,
        vertex: VertexId,
        wanted: impl Fn(Label, VertexId) -> bool,
    ) -> Members {
        let (vertex, is_default) = match &self.vertices[vertex].outcome {
            VertexOutcome::Choice(choice) => (
                choice.taken().unwrap_or(vertex),
                choice.alternatives.len() > 1,
            ),
            _ => (vertex, false),
        };
        let arcs = self.vertices[vertex].arcs();
        let is_wanted = |&(label, child): &(Label, VertexId)| wanted(label, child);
        let members: Members = arcs.iter().copied().filter(is_wanted).collect();
        let name = |&(label, _): &(Label, VertexId)| self.program.labels.name(label);
        if members.len() < 2 || self.has_one_source(vertex) {
            return members;
        }
        let mut names = Vec::with_capacity(arcs.len());
        names.extend(arcs.iter().map_while(|arc| name(arc).map(|name| &**name)));
        if names.len() < arcs.len() {
            return members;
        }
        let (parts, declarations) = self.parts(vertex, is_default);
        let order = precedence_of(&parts, &declarations, arcs.len()).sorted(&names);
        let ordered = order.into_iter().map(|field| arcs[field as usize]);
        ordered.filter(is_wanted).collect()
    }

    /// Whether the fields all come from data, or are all static fields of one literal. They are
    /// then in the right order already.
    fn has_one_source(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        let is_written = |&(_, child): &(Label, VertexId)| {
            let mut conjuncts = self.vertices[child].conjuncts.iter();
            conjuncts.all(|conjunct| matches!(conjunct.term, ConjunctTerm::Expr(..)))
        };
        match own.literals() {
            [] => true,
            [only] => self.has_only_static_fields(only.0) && own.arcs().iter().all(is_written),
            _ => false,
        }
    }
}

/// The graph of which fields must come before which, by the rules at the top of this module.
fn precedence_of(parts: &[LiteralPart], declarations: &Declarations, fields: usize) -> Precedence {
    let mut graph = Precedence::among(fields);
    let mut placed_by: Vec<Option<usize>> = vec![None; fields];
    let mut frontier: Option<OrderNode> = None;
    let mut file = None;
    let all = part_uses(parts);
    for uses in all.chunk_by(|a, b| a.batch == b.batch) {
        let are_peers = uses[0].is_peer;
        let own_file = parts[uses[0].part].file();
        if std::mem::replace(&mut file, own_file) != own_file {
            frontier = None;
        }
        let mut ends = ShortVec::new();
        for &PartUse {
            part, repetition, ..
        } in uses
        {
            let mut last = frontier;
            for field in declarations.fields(&parts[part], repetition) {
                let stays = placed_by[field as usize].is_some_and(|other| {
                    other == part || !are_peers && parts[other].file() == own_file
                });
                if !stays {
                    placed_by[field as usize] = Some(part);
                    graph.require(last.replace(field), field);
                }
            }
            ends.extend(last);
        }
        frontier = graph.after_all(&ends);
    }
    graph
}

/// The uses of the sorted parts, in batches. Peers that follow one another in a file are one batch,
/// and any other use is a batch of its own.
fn part_uses(parts: &[LiteralPart]) -> Vec<PartUse> {
    let mut uses: Vec<PartUse> = Vec::with_capacity(parts.len());
    let mut add = |part: usize, repetition, is_peer| {
        let batch = uses.last().map_or(0, |last| {
            let joins = is_peer && last.is_peer && parts[last.part].file() == parts[part].file();
            last.batch + usize::from(!joins)
        });
        uses.push(PartUse {
            part,
            repetition,
            batch,
            is_peer,
        });
    };
    let mut next = 0;
    for together in parts.chunk_by(|a, b| a.place == b.place && !b.has_computed_labels) {
        match together {
            // The rounds of a loop follow one another.
            [only] if only.has_computed_labels => {
                (0..only.uses).for_each(|round| add(next, round, only.is_peer));
            }
            [only] => add(next, 0, only.is_peer),
            _ => (next..next + together.len()).for_each(|part| add(part, 0, true)),
        }
        next += together.len();
    }
    uses
}
