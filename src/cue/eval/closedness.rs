//! Which fields a closed struct allows.
//!
//! ```cue
//! #A: {a: int}
//! #B: {b: int}
//! both:   #A & #B     // allows neither field
//! either: {#A, #B}    // allows both
//! ```
//!
//! So closedness cannot be a flag on a value. Each conjunct has an *enclosure*: the path of
//! definitions, scopes and embeddings that it was reached through, which its fields inherit. Each
//! use of a definition, each `close`, and each scope that embeds a definition is a *group*. A
//! struct literal in a group closes its vertex, and then every regular field needs a declaration, a
//! pattern or a `...` inside that group.
//!
//! An embedding *widens* the groups in it: they also allow whatever else its *scope* declares. As
//! in cue, the scope is the outermost struct literal that has embeddings, or else the files of the
//! package together. In a judgement every literal with embeddings is a scope, so that nesting a
//! rule in another struct cannot make it allow more.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Evaluator;
use super::vertex::VertexId;
use crate::ir::{Arena, ExprId, Id, Site, StructLiteral};

/// A linked list of layers, by its innermost one.
pub type Enclosure = Option<Id<EnclosureLayer>>;

/// What one layer of an enclosure is. The `u16` is the depth of the vertex at which it was entered,
/// since the same code at another depth is another use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LayerRole {
    Definition(VertexId, u16),
    /// A call of `close`, which closes only the vertex at that depth.
    Close(ExprId, u16),
    /// A struct literal that is a scope.
    Literal(ExprId, u16),
    /// The files of a package, as a scope.
    Package(u16),
    Embedding(ExprId, u16),
    /// The copy of a scope that a reference makes. Within it, the copied conjuncts still widen one
    /// another as they did in the original.
    CopiedScope(Id<EnclosureLayer>),
    CopiedEmbedding(Id<EnclosureLayer>),
}

pub struct EnclosureLayer {
    outer: Enclosure,
    role: LayerRole,
    /// How many layers deep it is, counting itself.
    level: u32,
    /// A layer further out. The distances form a skew-binary sequence, so that any layer around
    /// this one is reached in a logarithmic number of moves.
    jump: Enclosure,
    /// A summary of this layer and those around it.
    summary: LayerSummary,
}

/// The innermost layers of each sort in an enclosure, so that finding them needs no walk.
#[derive(Clone, Copy, Default)]
struct LayerSummary {
    /// Whether any layer is a definition.
    definition: bool,
    literal: Enclosure,
    /// The innermost scope of any kind.
    scope: Enclosure,
    /// The innermost embedding, with its scope.
    embedding: Option<(Id<EnclosureLayer>, Enclosure)>,
}

/// All layers, interned so that equal enclosures have the same id.
#[derive(Default)]
pub struct Enclosures {
    /// Every literal with embeddings is a scope, and not only the outermost.
    scopes_nest: bool,
    layers: Arena<EnclosureLayer>,
    interned: FxHashMap<(Enclosure, LayerRole), Id<EnclosureLayer>>,
    /// A cache for the method of the same name.
    rebased: FxHashMap<(Id<EnclosureLayer>, Enclosure), Enclosure>,
}

/// The fields that are not allowed, each with the group that refuses it.
type Refusals = IndexMap<VertexId, Id<EnclosureLayer>, FxBuildHasher>;

/// What closes one vertex in progress, and what keeps it open.
#[derive(Default)]
pub struct Groups {
    closing: SmallVec<[Id<EnclosureLayer>; 2]>,
    /// The enclosures of each `...`.
    open: SmallVec<[Enclosure; 2]>,
}

impl Groups {
    /// Notes a `...`, or something that may yet declare any field, in this enclosure.
    pub fn keep_open(&mut self, enclosure: Enclosure) {
        self.open.push(enclosure);
    }

    pub fn has_ellipsis(&self) -> bool {
        !self.open.is_empty()
    }
}

impl Enclosures {
    /// The enclosures of a judgement, in which scopes nest.
    pub fn for_judging() -> Enclosures {
        Enclosures {
            scopes_nest: true,
            ..Enclosures::default()
        }
    }

    /// The enclosure with one more layer inside `outer`.
    pub fn enter(&mut self, outer: Enclosure, role: LayerRole) -> Enclosure {
        if let Some(&known) = self.interned.get(&(outer, role)) {
            return Some(known);
        }
        let mut summary = self.summary(outer);
        let id = self.layers.push(EnclosureLayer {
            outer,
            role,
            level: self.level(outer) + 1,
            jump: self.jump_within(outer),
            summary,
        });
        match role {
            LayerRole::Definition(..) => summary.definition = true,
            LayerRole::Close(..) => {}
            LayerRole::Literal(..) => (summary.literal, summary.scope) = (Some(id), Some(id)),
            LayerRole::Package(_) | LayerRole::CopiedScope(_) => summary.scope = Some(id),
            LayerRole::Embedding(..) => {
                summary.embedding = Some((id, summary.literal.or(summary.scope)))
            }
            LayerRole::CopiedEmbedding(_) => summary.embedding = Some((id, summary.scope)),
        }
        self.layers[id].summary = summary;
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
            return self.enter(outer, LayerRole::Package(depth));
        }
        let summary = self.summary(outer);
        let is_embedded = summary.embedding.is_some_and(|(embedding, _)| {
            matches!(self.layers[embedding].role, LayerRole::Embedding(_, at) if at == depth)
                || matches!(literal.site, Site::Yielded(_))
        });
        match literal.embeds && (summary.literal.is_none() || self.scopes_nest) && !is_embedded {
            true => self.enter(outer, LayerRole::Literal(id, depth)),
            false => outer,
        }
    }

    pub fn bytes(&self) -> usize {
        // The two hash tables take about twice the memory of the layers.
        3 * self.layers.bytes()
    }

    fn level(&self, enclosure: Enclosure) -> u32 {
        enclosure.map_or(0, |id| self.layers[id].level)
    }

    /// The `jump` of a new layer inside `outer`. If the next two jumps from `outer` are equally
    /// long, it leads to where the second ends. Otherwise it leads to `outer`.
    fn jump_within(&self, outer: Enclosure) -> Enclosure {
        let jump = |from: Enclosure| self.layers[from?].jump;
        let (near, far) = (jump(outer), jump(jump(outer)));
        match self.level(outer) - self.level(near) == self.level(near) - self.level(far) {
            true => far,
            false => outer,
        }
    }

    fn summary(&self, enclosure: Enclosure) -> LayerSummary {
        enclosure.map_or(LayerSummary::default(), |id| self.layers[id].summary)
    }

    pub fn is_in_definition(&self, enclosure: Enclosure) -> bool {
        self.summary(enclosure).definition
    }

    /// The enclosure of a conjunct that a reference copies into `base`. Its definitions and calls
    /// of `close` are dropped, since only a reference through a definition closes. Its scopes and
    /// embeddings are kept as copies, so that they still widen one another.
    pub fn rebased(&mut self, own: Enclosure, base: Enclosure) -> Enclosure {
        let Some(id) = own.filter(|_| self.summary(own).scope.is_some()) else {
            return base;
        };
        if let Some(&known) = self.rebased.get(&(id, base)) {
            return known;
        }
        let EnclosureLayer { outer, role, .. } = self.layers[id];
        let outer = crate::syntax::descend(|| self.rebased(outer, base));
        let rebased = match role {
            LayerRole::Definition(..) | LayerRole::Close(..) => outer,
            LayerRole::Literal(..) | LayerRole::Package(_) => {
                self.enter(outer, LayerRole::CopiedScope(id))
            }
            LayerRole::Embedding(..) => self.enter(outer, LayerRole::CopiedEmbedding(id)),
            LayerRole::CopiedScope(_) | LayerRole::CopiedEmbedding(_) => self.enter(outer, role),
        };
        self.rebased.insert((id, base), rebased);
        rebased
    }

    fn layers(
        &self,
        enclosure: Enclosure,
    ) -> impl Iterator<Item = (Id<EnclosureLayer>, LayerRole)> {
        std::iter::successors(enclosure, |&id| self.layers[id].outer)
            .map(|id| (id, self.layers[id].role))
    }

    fn contains(&self, outer: Id<EnclosureLayer>, mut inner: Enclosure) -> bool {
        let level = self.layers[outer].level;
        while let Some(layer) = inner.map(|id| &self.layers[id])
            && layer.level > level
        {
            let overshoots = self.level(layer.jump) < level;
            inner = if overshoots { layer.outer } else { layer.jump };
        }
        inner == Some(outer)
    }

    /// Whether a field that has no declaration inside a group is allowed by an embedding around it.
    /// The files of a package do not reach into a literal that is a scope of its own.
    fn widens(
        &self,
        group: Id<EnclosureLayer>,
        declarations: &[Enclosure],
        open: &[Enclosure],
    ) -> bool {
        let mut inner = group;
        let mut is_in_literal = matches!(self.layers[group].role, LayerRole::Literal(..));
        while let Some((embedding, Some(scope))) = self.summary(self.layers[inner].outer).embedding
        {
            match self.layers[scope].role {
                LayerRole::Package(_) if is_in_literal => return false,
                LayerRole::Literal(..) => is_in_literal = true,
                _ => {}
            }
            let in_scope = |&other: &Enclosure| self.contains(scope, other);
            let is_beside = |&own: &Enclosure| !self.contains(embedding, own);
            // A `...` in the scope admits fields that are declared outside this embedding. A second
            // copy of the embedding does not count as outside.
            let is_declared_outside = declarations.iter().all(is_beside)
                || (declarations.iter()).any(|&own| self.summary(own).embedding.is_none());
            if declarations
                .iter()
                .any(|own| is_beside(own) && in_scope(own))
                || is_declared_outside && open.iter().any(in_scope)
            {
                return true;
            }
            inner = embedding;
        }
        false
    }

    /// Whether `group` is only a second copy of `other`: a definition that an embedding brings to a
    /// field, and that comes again when a sibling field is copied.
    fn is_copy_of(&self, group: Id<EnclosureLayer>, other: Id<EnclosureLayer>) -> bool {
        let embedding = |group| {
            let (embedding, scope) = self.summary(Some(group)).embedding?;
            Some((embedding, self.layers[embedding].role, scope?))
        };
        let roles = (self.layers[group].role, self.layers[other].role);
        matches!(roles, (LayerRole::Definition(a, _), LayerRole::Definition(b, _)) if a == b)
            && matches!(
                (embedding(group), embedding(other)),
                (Some((_, LayerRole::CopiedEmbedding(of), _)), Some((original, _, scope)))
                    if of == original && self.contains(scope, Some(group))
            )
    }
}

impl Evaluator {
    /// The innermost group that closes a vertex with a struct literal in this enclosure.
    fn closing_group(&self, vertex: VertexId, literal: Enclosure) -> Option<Id<EnclosureLayer>> {
        let depth = self.vertices[vertex].depth;
        let closes = |&(layer, role): &(Id<EnclosureLayer>, LayerRole)| match role {
            LayerRole::Definition(..) => true,
            LayerRole::Close(_, closed) => closed == depth,
            LayerRole::Literal(_, above) | LayerRole::Package(above) => {
                above < depth && self.is_closed_by_scope(vertex, above, layer)
            }
            LayerRole::Embedding(..)
            | LayerRole::CopiedScope(_)
            | LayerRole::CopiedEmbedding(_) => false,
        };
        let (group, _) = self.enclosures.layers(literal).find(closes)?;
        Some(group)
    }

    /// Records the group that closes a struct literal of the vertex. The innermost is enough, since
    /// whatever is inside that is also inside those around it.
    pub(super) fn join_group(&mut self, frame: usize, literal: Enclosure) {
        let vertex = self.stack[frame].vertex;
        let Some(group) = self.closing_group(vertex, literal) else {
            return;
        };
        let groups = &mut self.stack[frame].groups.closing;
        if groups.contains(&group) {
            return;
        }
        groups.push(group);
        let depth = self.vertices[vertex].depth;
        let layers = &self.enclosures.layers;
        if let LayerRole::Definition(_, at) = layers[group].role
            && let Some((embedding, Some(scope))) = layers[group].summary.embedding
            && matches!(layers[embedding].role, LayerRole::Embedding(_, own) if own == depth)
            && at == depth
        {
            self.vertices.extras_mut(vertex).closing_scopes.push(scope);
        }
    }

    /// Whether the scope `literal` embeds a definition in an ancestor of `below` that lies at
    /// `depth` or deeper. The search stops at an ancestor with a `...`, which leaves its fields
    /// open.
    fn is_closed_by_scope(&self, below: VertexId, depth: u16, literal: Id<EnclosureLayer>) -> bool {
        let around = self
            .vertices
            .ancestors(below)
            .skip(1)
            .map(|above| &self.vertices[above]);
        around
            .take_while(|above| above.depth >= depth)
            .take_while(|above| above.body.as_ref().is_none_or(|body| !body.extensible))
            .any(|above| above.extras().closing_scopes.contains(&literal))
    }

    /// The first group, from `group` outwards, that does not allow a field. `known` holds the
    /// refusals of the groups that have been checked already, so that they are not worked out
    /// again.
    fn refusing_group(
        &self,
        field: VertexId,
        group: Id<EnclosureLayer>,
        open: &[Enclosure],
        known: &FxHashMap<Id<EnclosureLayer>, Refusals>,
    ) -> Option<Id<EnclosureLayer>> {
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
            if let Some(refusals) = known.get(&group) {
                return refusals.get(&field).copied();
            }
        }
    }

    /// Rejects the fields that the vertex's groups do not allow. A blocked task may be about to
    /// allow one, so it counts as a `...`. A vertex inside a provisional candidate is not checked,
    /// since it may still gain conjuncts.
    pub(super) fn close(&mut self, frame: usize) {
        let work = &self.stack[frame];
        let flags = self.vertices[work.vertex].flags;
        if work.groups.closing.is_empty() || flags.provisional && !flags.candidate {
            return;
        }
        let blocked = work.tasks.unfinished().map(|conjunct| conjunct.enclosure);
        let open: SmallVec<[_; 4]> = work.groups.open.iter().copied().chain(blocked).collect();
        let groups = work.groups.closing.clone();
        self.refuse_fields(work.vertex, &groups, &open);
    }

    /// Marks the fields that some group does not allow. `open` holds the enclosures of each `...`.
    fn refuse_fields(
        &mut self,
        vertex: VertexId,
        groups: &[Id<EnclosureLayer>],
        open: &[Enclosure],
    ) {
        self.vertices.join_group(vertex, false);
        let mut known = FxHashMap::default();
        for &group in groups {
            self.count_scanned(self.vertices[vertex].arcs().len());
            let enclosures = &self.enclosures;
            if open.iter().any(|&other| enclosures.contains(group, other)) {
                continue;
            }
            let arcs = self.vertices[vertex].arcs().iter();
            let refusal = |field| Some((field, self.refusing_group(field, group, open, &known)?));
            let refused_fields: Refusals = (arcs.filter(|(label, _)| label.is_regular()))
                .filter_map(|&(_, field)| refusal(field))
                .collect();
            if groups.len() > 1 {
                known.insert(group, refused_fields.clone());
            }
            if !refused_fields.is_empty()
                && groups
                    .iter()
                    .any(|&other| enclosures.is_copy_of(group, other))
            {
                continue;
            }
            let scope = enclosures
                .summary(Some(group))
                .embedding
                .and_then(|(_, scope)| scope);
            let is_reopened = |scope| open.iter().any(|&other| enclosures.contains(scope, other));
            self.vertices
                .join_group(vertex, !scope.is_some_and(is_reopened));
            for (refused, group) in refused_fields {
                let definition = match self.enclosures.layers[group].role {
                    LayerRole::Definition(definition, _) => {
                        self.vertices[definition].conjuncts.first()
                    }
                    _ => None,
                };
                let closed_by = definition.and_then(|conjunct| conjunct.expr());
                self.vertices.extras_mut(vertex).closed_by = closed_by;
                self.reset(refused);
                self.vertices.disallow(refused);
            }
        }
    }
}
