//! Splits a value into its struct literals, each with its fields and the source position at which
//! it counts for field order.

use super::precedence::OrderNode;
use super::{MediumVec, ShortVec};
use crate::eval::Evaluator;
use crate::eval::env::EnvId;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId};
use crate::ir::{Decl, Expr, ExprId, Site, SourceId, StructLiteral};

type SourceOffset = (SourceId, u32);

/// One struct literal of a value, however often it was unified with it, or else the value's data.
/// The body of a comprehension is two parts: the fields that it spells out count once, and the rest
/// in each round.
pub struct LiteralPart {
    /// Where it stands. `None` for what is in no file, which comes last.
    pub place: Option<SourceOffset>,
    /// It is an operand of `&`, or is repeated.
    pub is_peer: bool,
    pub has_computed_labels: bool,
    /// How many times the literal was unified with the value.
    pub uses: usize,
    /// Its declarations in order, as ranges of `fields`. Only a computed label gives several
    /// fields.
    declarations: MediumVec<(u32, u32)>,
    fields: MediumVec<OrderNode>,
}

/// How a declaration names its field: by a literal label, a computed one or a pattern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LabelSource {
    Literal,
    Computed,
    Matched,
}

/// A conjunct that a literal gave to a field. Sorting these groups them into parts, in the order of
/// the source.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FieldConjunct {
    literal: ExprId,
    /// It is a computed field or a pattern in the body of a comprehension.
    is_per_round: bool,
    value: ExprId,
    /// Its position among the conjuncts of all fields, taken field by field.
    time: u32,
    field: OrderNode,
    label_source: LabelSource,
    anchor: Option<ExprId>,
}

/// What the parts of one value need to know of the whole.
struct PartContext {
    /// The operands of `&`, sorted.
    operands: ShortVec<ExprId>,
    /// Each anchor with the times of its conjuncts, sorted.
    anchors: MediumVec<(ExprId, u32)>,
}

impl PartContext {
    /// The latest `time` of a conjunct that has this anchor.
    fn last_time(&self, anchor: ExprId) -> Option<u32> {
        let end = self.anchors.partition_point(|&(own, _)| own <= anchor);
        let &(found, time) = self.anchors[..end].last()?;
        (found == anchor).then_some(time)
    }
}

impl LiteralPart {
    pub fn file(&self) -> Option<SourceId> {
        self.place.map(|(file, _)| file)
    }

    /// The fields that it declares in this use, in order.
    pub fn fields(&self, repetition: usize) -> impl Iterator<Item = OrderNode> {
        self.declarations.iter().filter_map(move |&(start, end)| {
            let own = &self.fields[start as usize..end as usize];
            own.get(repetition).copied()
        })
    }
}

impl Evaluator {
    /// The parts of a value, sorted by where they stand.
    pub(super) fn parts(&self, vertex: VertexId, is_default: bool) -> Vec<LiteralPart> {
        let mut uses = ShortVec::from_slice(self.vertices[vertex].literals());
        uses.retain(|&mut (_, env)| !self.is_duplicate(self.envs[env].trail));
        uses.sort_unstable();
        let given = self.literal_conjuncts(vertex, &uses);
        let anchors = given.iter().filter_map(|one| Some((one.anchor?, one.time)));
        let mut around = PartContext {
            operands: self.conjoined(vertex, &uses, is_default),
            anchors: anchors.collect(),
        };
        around.anchors.sort_unstable();

        let mut parts = Vec::with_capacity(uses.len() + 1);
        let mut left = &given[..];
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let literal = uses[0].0;
            let own;
            (own, left) = left.split_at(left.partition_point(|one| one.literal == literal));
            let (once, rounds) = own.split_at(own.partition_point(|one| !one.is_per_round));
            let first_use = uses[0].1;
            let anchored = self.embedded_anchors(literal, &around);
            let Some(up) = self.yielded_from(literal).filter(|_| !once.is_empty()) else {
                let part = self.part(literal, own, anchored, uses.len(), &around);
                parts.push((first_use, part));
                continue;
            };
            let holder = |&(_, env): &(ExprId, EnvId)| self.envs.above(env, up.into());
            let is_repeated = uses.iter().any(|other| holder(other) != holder(&uses[0]));
            let count = 1 + usize::from(is_repeated);
            parts.push((first_use, self.part(literal, once, None, count, &around)));
            if !rounds.is_empty() || anchored.is_some() {
                let part = self.part(literal, rounds, anchored, uses.len(), &around);
                parts.push((first_use, part));
            }
        }
        parts.extend(self.data_part(vertex).map(|data| (EnvId::FIRST, data)));
        parts.sort_by_key(|(first_use, part)| {
            let place = (part.place.is_none(), part.place);
            (place, part.has_computed_labels, *first_use)
        });
        parts.into_iter().map(|(_, part)| part).collect()
    }

    /// Of the references that a literal embeds, the one that gave a field a conjunct last, with
    /// that time.
    fn embedded_anchors(
        &self,
        literal: ExprId,
        around: &PartContext,
    ) -> Option<(u32, SourceOffset)> {
        let anchors = self
            .decls_of(literal)
            .iter()
            .filter_map(|decl| match *decl {
                Decl::Embedding(value) => Some((around.last_time(value)?, self.start_of(value))),
                _ => None,
            });
        anchors.max()
    }

    /// Builds a part. It stands at whichever of these gave the value's fields a conjunct last: one
    /// of its own declarations, one of its anchors, or a reference that it embeds.
    fn part(
        &self,
        literal: ExprId,
        given: &[FieldConjunct],
        embedded: Option<(u32, SourceOffset)>,
        uses: usize,
        around: &PartContext,
    ) -> LiteralPart {
        let standing = given.iter().filter_map(|one| match one.anchor {
            Some(anchor) => Some((around.last_time(anchor)?, self.start_of(anchor))),
            None => {
                let node = &self.code().nodes[one.value];
                let last_let = self.code().last_lets.get(&one.value).copied();
                let start = last_let.unwrap_or(node.label.unwrap_or(node.span).start);
                Some((one.time, (node.source, start)))
            }
        });
        let place = standing.chain(embedded).max().map(|(_, place)| place);
        let place = place.unwrap_or_else(|| self.start_of(literal));
        // What `@embed` brings has one span throughout, and stands in no file of the package.
        let is_foreign = given.first().is_some_and(|one| {
            let node = &self.code().nodes[one.value];
            one.anchor.is_none() && node.label == Some(node.span)
        });
        let is_operand = |expr| around.operands.binary_search(&expr).is_ok();
        let mut anchors = given.iter().filter_map(|one| one.anchor);
        let has_computed_labels = given
            .iter()
            .any(|one| one.label_source == LabelSource::Computed);
        let mut part = LiteralPart {
            place: (!is_foreign).then_some(place),
            is_peer: is_operand(literal)
                || anchors.any(is_operand)
                || uses > 1 && !has_computed_labels,
            has_computed_labels,
            uses,
            declarations: MediumVec::new(),
            fields: MediumVec::new(),
        };
        for declared in given.chunk_by(|a, b| a.value == b.value) {
            let start = part.fields.len() as u32;
            match declared[0].label_source {
                LabelSource::Literal => part.fields.push(declared[0].field),
                LabelSource::Computed => part.fields.extend(declared.iter().map(|one| one.field)),
                LabelSource::Matched => continue,
            }
            part.declarations.push((start, part.fields.len() as u32));
        }
        part
    }

    /// The fields that came as data, in the order in which they came.
    fn data_part(&self, vertex: VertexId) -> Option<LiteralPart> {
        let mut came = MediumVec::new();
        for (field, conjunct) in self.field_conjuncts(vertex) {
            match conjunct.term {
                ConjunctTerm::Data(id) => came.push((Some(id), field, conjunct.trail)),
                ConjunctTerm::Snapshot(_) => came.push((None, field, conjunct.trail)),
                _ => {}
            }
        }
        came.sort_unstable();
        let &(.., trail) = came.first()?;
        Some(LiteralPart {
            place: self.anchor(trail).map(|anchor| self.start_of(anchor)),
            is_peer: false,
            has_computed_labels: false,
            uses: 1,
            declarations: (0..came.len() as u32).map(|at| (at, at + 1)).collect(),
            fields: came.iter().map(|&(_, field, _)| field).collect(),
        })
    }

    fn field_conjuncts(&self, vertex: VertexId) -> impl Iterator<Item = (OrderNode, &Conjunct)> {
        let fields = (0..).zip(self.vertices[vertex].arcs());
        fields.flat_map(|(field, &(_, child))| {
            let conjuncts = self.vertices[child].conjuncts.iter();
            let conjuncts = conjuncts.filter(|conjunct| !self.is_duplicate(conjunct.trail));
            conjuncts.map(move |conjunct| (field, conjunct))
        })
    }

    /// The conjuncts that the vertex's literals gave to its fields, sorted.
    fn literal_conjuncts(
        &self,
        vertex: VertexId,
        uses: &[(ExprId, EnvId)],
    ) -> MediumVec<FieldConjunct> {
        let decls = self.distinct_decls(uses);
        let mut unspelled: ShortVec<_> = (decls.filter_map(|decl| match *decl {
            Decl::DynamicField(_, field) => Some((field.value, LabelSource::Computed)),
            Decl::Pattern { value, .. } => Some((value, LabelSource::Matched)),
            _ => None,
        }))
        .collect();
        unspelled.sort_unstable();
        // Environments are made one after another, so these are in their order.
        let by_env = self.vertices[vertex].literals();
        let literal_of = |env| Some(by_env[by_env.binary_search_by_key(&env, |u| u.1).ok()?].0);
        let given = |(time, (field, conjunct)): (u32, (OrderNode, &Conjunct))| {
            let ConjunctTerm::Expr(value, env) = conjunct.term else {
                return None;
            };
            // A pattern may bind its label in an environment of its own.
            let literal = literal_of(env).or_else(|| literal_of(self.envs[env].parent?))?;
            let found = unspelled.binary_search_by_key(&value, |&(value, _)| value);
            let label_source = found.map_or(LabelSource::Literal, |at| unspelled[at].1);
            Some(FieldConjunct {
                literal,
                is_per_round: label_source != LabelSource::Literal
                    && self.yielded_from(literal).is_some(),
                value,
                time,
                field,
                label_source,
                anchor: self.anchor(conjunct.trail),
            })
        };
        let conjuncts = (0..).zip(self.field_conjuncts(vertex));
        let mut given: MediumVec<_> = conjuncts.filter_map(given).collect();
        given.sort_unstable();
        given
    }

    /// The operands of each `&` that is written as the value or is embedded in it, sorted.
    fn conjoined(
        &self,
        vertex: VertexId,
        uses: &[(ExprId, EnvId)],
        is_default: bool,
    ) -> ShortVec<ExprId> {
        let code = self.code();
        let written = self.vertices[self.order_source(vertex)].conjuncts.iter();
        let embedded = self.distinct_decls(uses).filter_map(|decl| match *decl {
            Decl::Embedding(value) => Some(value),
            Decl::Comprehension(id) => Some(code.comprehensions[id].body),
            _ => None,
        });
        let mut left: ShortVec<_> = written.filter_map(|c| c.expr()).chain(embedded).collect();
        let mut operands = ShortVec::new();
        while let Some(expr) = left.pop() {
            match code.expr(expr) {
                Expr::Conjunction(parts) => {
                    operands.extend_from_slice(&code.operands[parts]);
                    left.extend_from_slice(&code.operands[parts]);
                }
                // A default among several alternatives counts as written in place of its
                // disjunction.
                Expr::Disjunction(arms) if is_default => {
                    left.extend(code.arms[arms].iter().map(|arm| arm.value));
                }
                // A reference that is the whole body of a comprehension counts as an operand, since
                // its braces would be a literal at the same place.
                _ if code.braced.contains(&expr) => operands.push(expr),
                _ => {}
            }
        }
        operands.sort_unstable();
        operands
    }

    fn distinct_decls(&self, sorted: &[(ExprId, EnvId)]) -> impl Iterator<Item = &Decl> {
        let literals = sorted.chunk_by(|a, b| a.0 == b.0);
        literals.flat_map(|uses| self.decls_of(uses[0].0))
    }

    fn decls_of(&self, literal: ExprId) -> &[Decl] {
        match self.code().expr(literal) {
            Expr::Struct(literal) => &self.code().decls[literal.decls],
            _ => &[],
        }
    }

    /// Whether it declares fields only by their names, so that they are met in its order.
    pub(super) fn is_spelled_out(&self, literal: ExprId) -> bool {
        let is_plain = |decl: &Decl| matches!(decl, Decl::Field(..) | Decl::Pattern { .. });
        self.decls_of(literal).iter().all(is_plain)
    }

    /// For the body of a comprehension, how many environments up the struct that holds the
    /// comprehension is.
    fn yielded_from(&self, literal: ExprId) -> Option<u8> {
        match self.code().expr(literal) {
            Expr::Struct(StructLiteral {
                site: Site::Yielded(up),
                ..
            }) => Some(up),
            _ => None,
        }
    }

    fn start_of(&self, expr: ExprId) -> SourceOffset {
        let node = &self.code().nodes[expr];
        (node.source, node.span.start)
    }
}
