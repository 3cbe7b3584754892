//! Which fields a closed struct allows.
//!
//! ```cue
//! #A: {a: int}
//! #B: {b: int}
//! both:   #A & #B     // allows neither field
//! either: {#A, #B}    // allows both
//! ```
//!
//! So closedness is no flag on a value. Each conjunct has an *enclosure*: the path of definitions,
//! struct literals and embeddings that it was reached through, which its fields inherit. Each use
//! of a definition, each `close`, and each literal that embeds a definition is a *group*. A struct
//! literal in a group closes its vertex, and then every regular field needs a declaration, a pattern
//! or a `...` that counts for that group.

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::vertex::VertexId;
use crate::ir::{Arena, ExprId, Id};

pub type Enclosure = Option<Id<Layer>>;

/// Those with a depth are new at each depth, since the same one further down is another use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Definition(VertexId, u16),
    /// It closes only the vertex at that depth.
    Close(ExprId, u16),
    /// A struct literal that has embeddings.
    Literal(ExprId, u16),
    Embedding(ExprId),
}

pub struct Layer {
    outer: Enclosure,
    role: Role,
    level: u32,
    has_literal: bool,
}

#[derive(Default)]
pub struct Enclosures {
    layers: Arena<Layer>,
    interned: FxHashMap<(Enclosure, Role), Id<Layer>>,
    moved: FxHashMap<(Id<Layer>, Enclosure), Enclosure>,
}

impl Enclosures {
    pub fn enter(&mut self, outer: Enclosure, role: Role) -> Enclosure {
        let level = self.level(outer) + 1;
        let has_literal = matches!(role, Role::Literal(..)) || self.has_literal(outer);
        let layer = Layer {
            outer,
            role,
            level,
            has_literal,
        };
        let known = self.interned.entry((outer, role));
        Some(*known.or_insert_with(|| self.layers.push(layer)))
    }

    pub fn bytes(&self) -> usize {
        // The tables take about twice as much again.
        3 * self.layers.bytes()
    }

    fn level(&self, enclosure: Enclosure) -> u32 {
        enclosure.map_or(0, |id| self.layers[id].level)
    }

    fn has_literal(&self, enclosure: Enclosure) -> bool {
        enclosure.is_some_and(|id| self.layers[id].has_literal)
    }

    /// The enclosure of a conjunct that a reference copies into `base`. Its groups stay behind,
    /// as only a path through a definition closes, but its embeddings still widen one another.
    pub fn moved(&mut self, own: Enclosure, base: Enclosure) -> Enclosure {
        let Some(id) = own.filter(|_| self.has_literal(own)) else {
            return base;
        };
        if let Some(&known) = self.moved.get(&(id, base)) {
            return known;
        }
        let Layer { outer, role, .. } = self.layers[id];
        let outer = crate::syntax::descend(|| self.moved(outer, base));
        let moved = match role {
            Role::Definition(..) | Role::Close(..) => outer,
            Role::Literal(..) | Role::Embedding(_) => self.enter(outer, role),
        };
        self.moved.insert((id, base), moved);
        moved
    }

    fn layers(&self, enclosure: Enclosure) -> impl Iterator<Item = (Id<Layer>, Role)> {
        std::iter::successors(enclosure, |&id| self.layers[id].outer)
            .map(|id| (id, self.layers[id].role))
    }

    /// A declaration counts for a group if it is inside the group, or elsewhere in a struct
    /// literal that embeds the group.
    pub fn counts_for(&self, group: Id<Layer>, mut declaration: Enclosure) -> bool {
        let mut common = Some(group);
        let mut below_common = None;
        while common != declaration {
            match (common, declaration) {
                (Some(id), _) if self.level(common) >= self.level(declaration) => {
                    below_common = Some(self.layers[id].role);
                    common = self.layers[id].outer;
                }
                (_, other) => declaration = other.and_then(|id| self.layers[id].outer),
            }
        }
        match (below_common, common.map(|id| self.layers[id].role)) {
            (None, _) | (Some(Role::Embedding(_)), Some(Role::Literal(..))) => true,
            (Some(_), _) => false,
        }
    }
}

impl Evaluator {
    /// Takes in a struct literal: notes the innermost group that closes it. Whatever counts for
    /// that group also counts for those around it.
    pub(super) fn join_group(&mut self, w: usize, literal: Enclosure) {
        let vertex = self.stack[w].vertex;
        let depth = self.vertices[vertex].depth;
        let closes = |&(layer, role): &(Id<Layer>, Role)| match role {
            Role::Definition(..) => true,
            Role::Close(_, closed) => closed == depth,
            Role::Literal(_, above) => above < depth && self.is_sealed(vertex, above, layer),
            Role::Embedding(_) => false,
        };
        let Some((group, role)) = self.enclosures.layers(literal).find(closes) else {
            return;
        };
        let groups = &mut self.stack[w].groups;
        if groups.contains(&group) {
            return;
        }
        groups.push(group);
        if matches!(role, Role::Definition(_, at) if at == depth) {
            let is_here = |role: &Role| match *role {
                Role::Definition(_, at) | Role::Close(_, at) | Role::Literal(_, at) => at == depth,
                Role::Embedding(_) => true,
            };
            let around = self.enclosures.layers(Some(group));
            for (layer, role) in around.take_while(|(_, role)| is_here(role)) {
                if let Role::Literal(..) = role {
                    self.vertices[vertex].extras_mut().sealed.push(layer);
                }
            }
        }
    }

    /// A `...` on the way leaves what is below it open.
    fn is_sealed(&self, below: VertexId, depth: u16, literal: Id<Layer>) -> bool {
        let around = self
            .lineage(below)
            .skip(1)
            .map(|above| &self.vertices[above]);
        around
            .take_while(|above| above.depth >= depth)
            .take_while(|above| above.body.as_ref().is_none_or(|body| !body.extensible))
            .any(|above| above.extras().sealed.contains(&literal))
    }

    /// Marks the fields that some group does not allow. `open` holds the enclosures of each `...`.
    pub(super) fn close(&mut self, vertex: VertexId, groups: &[Id<Layer>], open: &[Enclosure]) {
        for &group in groups {
            let counts = |enclosure| self.enclosures.counts_for(group, enclosure);
            if open.iter().copied().any(counts) {
                continue;
            }
            let arcs = self.vertices[vertex].arcs().iter();
            let strays: Vec<VertexId> = arcs
                .filter(|&&(label, child)| {
                    let mut declarations = self.vertices[child].conjuncts.iter();
                    label.is_regular() && !declarations.any(|c| counts(c.enclosure))
                })
                .map(|&(_, child)| child)
                .collect();
            let definition = match self.enclosures.layers[group].role {
                Role::Definition(definition, _) => self.vertices[definition].conjuncts.first(),
                _ => None,
            };
            let closed_by = definition.and_then(|conjunct| conjunct.expr());
            for stray in strays {
                self.vertices[vertex].extras_mut().closed_by = closed_by;
                self.reset(stray);
                self.vertices[stray].traits.disallowed = true;
            }
            self.vertices[vertex].body_mut().closed = true;
        }
    }
}
