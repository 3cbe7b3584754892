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
//! scopes and embeddings that it was reached through, which its fields inherit. Each use of a
//! definition, each `close`, and each scope that embeds a definition is a *group*. A struct literal
//! in a group closes its vertex, and then every regular field needs a declaration, a pattern or a
//! `...` inside that group.
//!
//! An embedding widens the groups in it by whatever else its *scope* declares. As in cue, the scope
//! is the outermost struct literal that has embeddings, or else the files of the package together.
//! A rule must not be looser for where it stands, so in a judgement every such literal is a scope.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Evaluator;
use super::vertex::VertexId;
use crate::ir::{Arena, ExprId, Id, Site, StructLiteral};

pub type Enclosure = Option<Id<Layer>>;

/// Those with a depth are new at each depth, since the same one further down is another use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Definition(VertexId, u16),
    /// It closes only the vertex at that depth.
    Close(ExprId, u16),
    Literal(ExprId, u16),
    Package(u16),
    Embedding(ExprId, u16),
    /// A copy of this scope, in which the conjuncts that a reference copied still widen one another.
    CopiedScope(Id<Layer>),
    CopiedEmbedding(Id<Layer>),
}

pub struct Layer {
    outer: Enclosure,
    role: Role,
    level: u32,
    /// What it is, or lies in.
    within: Within,
}

#[derive(Clone, Copy, Default)]
struct Within {
    definition: bool,
    literal: Enclosure,
    /// The innermost scope of any kind.
    scope: Enclosure,
    /// The innermost embedding, with its scope.
    embedding: Option<(Id<Layer>, Enclosure)>,
}

#[derive(Default)]
pub struct Enclosures {
    pub scopes_nest: bool,
    layers: Arena<Layer>,
    interned: FxHashMap<(Enclosure, Role), Id<Layer>>,
    moved: FxHashMap<(Id<Layer>, Enclosure), Enclosure>,
}

impl Enclosures {
    pub fn enter(&mut self, outer: Enclosure, role: Role) -> Enclosure {
        if let Some(&known) = self.interned.get(&(outer, role)) {
            return Some(known);
        }
        let mut within = self.within(outer);
        let id = self.layers.push(Layer {
            outer,
            role,
            level: self.level(outer) + 1,
            within,
        });
        match role {
            Role::Definition(..) => within.definition = true,
            Role::Close(..) => {}
            Role::Literal(..) => (within.literal, within.scope) = (Some(id), Some(id)),
            Role::Package(_) | Role::CopiedScope(_) => within.scope = Some(id),
            Role::Embedding(..) => within.embedding = Some((id, within.literal.or(within.scope))),
            Role::CopiedEmbedding(_) => within.embedding = Some((id, within.scope)),
        }
        self.layers[id].within = within;
        self.interned.insert((outer, role), id);
        Some(id)
    }

    /// The enclosure of what a struct literal declares.
    pub fn within_literal(
        &mut self,
        outer: Enclosure,
        id: ExprId,
        literal: StructLiteral,
        depth: u16,
    ) -> Enclosure {
        if literal.site == Site::EmbeddingPackage {
            return self.enter(outer, Role::Package(depth));
        }
        let within = self.within(outer);
        let is_embedded = within.embedding.is_some_and(|(embedding, _)| {
            matches!(self.layers[embedding].role, Role::Embedding(_, at) if at == depth)
                || matches!(literal.site, Site::Yielded(_))
        });
        match literal.embeds && (within.literal.is_none() || self.scopes_nest) && !is_embedded {
            true => self.enter(outer, Role::Literal(id, depth)),
            false => outer,
        }
    }

    pub fn bytes(&self) -> usize {
        // The tables take about twice as much again.
        3 * self.layers.bytes()
    }

    fn level(&self, enclosure: Enclosure) -> u32 {
        enclosure.map_or(0, |id| self.layers[id].level)
    }

    fn within(&self, enclosure: Enclosure) -> Within {
        enclosure.map_or(Within::default(), |id| self.layers[id].within)
    }

    pub fn is_in_definition(&self, enclosure: Enclosure) -> bool {
        self.within(enclosure).definition
    }

    /// The enclosure of a conjunct that a reference copies into `base`. Its groups stay behind,
    /// as only a path through a definition closes, but its embeddings still widen one another.
    pub fn moved(&mut self, own: Enclosure, base: Enclosure) -> Enclosure {
        let Some(id) = own.filter(|_| self.within(own).scope.is_some()) else {
            return base;
        };
        if let Some(&known) = self.moved.get(&(id, base)) {
            return known;
        }
        let Layer { outer, role, .. } = self.layers[id];
        let outer = crate::syntax::descend(|| self.moved(outer, base));
        let moved = match role {
            Role::Definition(..) | Role::Close(..) => outer,
            Role::Literal(..) | Role::Package(_) => self.enter(outer, Role::CopiedScope(id)),
            Role::Embedding(..) => self.enter(outer, Role::CopiedEmbedding(id)),
            Role::CopiedScope(_) | Role::CopiedEmbedding(_) => self.enter(outer, role),
        };
        self.moved.insert((id, base), moved);
        moved
    }

    fn layers(&self, enclosure: Enclosure) -> impl Iterator<Item = (Id<Layer>, Role)> {
        std::iter::successors(enclosure, |&id| self.layers[id].outer)
            .map(|id| (id, self.layers[id].role))
    }

    fn contains(&self, outer: Id<Layer>, inner: Enclosure) -> bool {
        let level = self.layers[outer].level;
        let mut around = self.layers(inner).map(|(id, _)| id);
        around.find(|&id| self.layers[id].level <= level) == Some(outer)
    }

    /// Whether a field that has no declaration inside a group is allowed by an embedding around it.
    /// The files of a package do not reach into a literal that is a scope of its own.
    fn widens(&self, group: Id<Layer>, declarations: &[Enclosure], open: &[Enclosure]) -> bool {
        let mut inner = group;
        let mut is_in_literal = matches!(self.layers[group].role, Role::Literal(..));
        while let Some((embedding, Some(scope))) = self.within(self.layers[inner].outer).embedding {
            match self.layers[scope].role {
                Role::Package(_) if is_in_literal => return false,
                Role::Literal(..) => is_in_literal = true,
                _ => {}
            }
            let in_scope = |&other: &Enclosure| self.contains(scope, other);
            let is_beside = |&own: &Enclosure| !self.contains(embedding, own);
            // A `...` admits what others declare. A second copy of the embedding is no other.
            let is_of_others = declarations.iter().all(is_beside)
                || (declarations.iter()).any(|&own| self.within(own).embedding.is_none());
            if declarations
                .iter()
                .any(|own| is_beside(own) && in_scope(own))
                || is_of_others && open.iter().any(in_scope)
            {
                return true;
            }
            inner = embedding;
        }
        false
    }

    /// Whether a group only repeats `other`: a definition that an embedding brings to a field, and
    /// that comes again with a copy of a sibling.
    fn repeats(&self, group: Id<Layer>, other: Id<Layer>) -> bool {
        let embedding = |group| {
            let (embedding, scope) = self.within(Some(group)).embedding?;
            Some((embedding, self.layers[embedding].role, scope?))
        };
        let roles = (self.layers[group].role, self.layers[other].role);
        matches!(roles, (Role::Definition(a, _), Role::Definition(b, _)) if a == b)
            && matches!(
                (embedding(group), embedding(other)),
                (Some((_, Role::CopiedEmbedding(of), _)), Some((original, _, scope)))
                    if of == original && self.contains(scope, Some(group))
            )
    }
}

impl Evaluator {
    /// The innermost group that closes a vertex with a struct literal in this enclosure.
    fn closing_group(&self, vertex: VertexId, literal: Enclosure) -> Option<Id<Layer>> {
        let depth = self.vertices[vertex].depth;
        let closes = |&(layer, role): &(Id<Layer>, Role)| match role {
            Role::Definition(..) => true,
            Role::Close(_, closed) => closed == depth,
            Role::Literal(_, above) | Role::Package(above) => {
                above < depth && self.is_sealed(vertex, above, layer)
            }
            Role::Embedding(..) | Role::CopiedScope(_) | Role::CopiedEmbedding(_) => false,
        };
        let (group, _) = self.enclosures.layers(literal).find(closes)?;
        Some(group)
    }

    /// Takes in a struct literal: notes its innermost group, since whatever is inside that is also
    /// inside those around it.
    pub(super) fn join_group(&mut self, w: usize, literal: Enclosure) {
        let vertex = self.stack[w].vertex;
        let Some(group) = self.closing_group(vertex, literal) else {
            return;
        };
        let groups = &mut self.stack[w].groups;
        if groups.contains(&group) {
            return;
        }
        groups.push(group);
        let depth = self.vertices[vertex].depth;
        let layers = &self.enclosures.layers;
        if let Role::Definition(_, at) = layers[group].role
            && let Some((embedding, Some(scope))) = layers[group].within.embedding
            && matches!(layers[embedding].role, Role::Embedding(_, own) if own == depth)
            && at == depth
        {
            self.vertices[vertex].extras_mut().sealed.push(scope);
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

    /// The group, from `group` outwards, that does not allow a field.
    fn refusing(&self, field: VertexId, group: Id<Layer>, open: &[Enclosure]) -> Option<Id<Layer>> {
        let own = &self.vertices[field];
        let declarations = || own.conjuncts.iter().map(|conjunct| conjunct.enclosure);
        let mut group = group;
        loop {
            let mut evidence = declarations().chain(open.iter().copied());
            if evidence.any(|other| self.enclosures.contains(group, other)) {
                return None;
            }
            let declarations: SmallVec<[_; 4]> = declarations().collect();
            if !self.enclosures.widens(group, &declarations, open) {
                return Some(group);
            }
            group = self.closing_group(own.parent?, self.enclosures.layers[group].outer)?;
        }
    }

    /// Marks the fields that some group does not allow. `open` holds the enclosures of each `...`.
    pub(super) fn close(&mut self, vertex: VertexId, groups: &[Id<Layer>], open: &[Enclosure]) {
        self.vertices[vertex].body_mut().has_group = true;
        for &group in groups {
            let enclosures = &self.enclosures;
            if open.iter().any(|&other| enclosures.contains(group, other)) {
                continue;
            }
            let arcs = self.vertices[vertex].arcs().iter();
            let strays: Vec<_> = (arcs.filter(|(label, _)| label.is_regular()))
                .filter_map(|&(_, child)| Some((child, self.refusing(child, group, open)?)))
                .collect();
            if !strays.is_empty() && groups.iter().any(|&other| enclosures.repeats(group, other)) {
                continue;
            }
            let scope = enclosures
                .within(Some(group))
                .embedding
                .and_then(|(_, scope)| scope);
            let is_reopened = |scope| open.iter().any(|&other| enclosures.contains(scope, other));
            self.vertices[vertex].body_mut().closed |= !scope.is_some_and(is_reopened);
            for (stray, group) in strays {
                let definition = match self.enclosures.layers[group].role {
                    Role::Definition(definition, _) => self.vertices[definition].conjuncts.first(),
                    _ => None,
                };
                let closed_by = definition.and_then(|conjunct| conjunct.expr());
                self.vertices[vertex].extras_mut().closed_by = closed_by;
                self.reset(stray);
                self.vertices[stray].traits.disallowed = true;
            }
        }
    }
}
