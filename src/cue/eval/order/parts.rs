//! Splits a value into its struct literals, each with its fields and the source position at which
//! it counts for field order.

use std::ops::Range;

use super::ShortVec;
use super::precedence::OrderNode;
use crate::Data;
use crate::eval::Evaluator;
use crate::eval::cycle::Trail;
use crate::eval::env::EnvId;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId};
use crate::ir::{Decl, Expr, ExprId, Id, Site, SourceId, StructLiteral};

type SourceOffset = (SourceId, u32);

/// One struct literal of a value, however often it was unified with that value, or else the value's
/// data. The body of a comprehension makes two parts: its static fields count once, and its other
/// fields count in each round.
pub struct LiteralPart {
    /// The position at which it counts. It is `None` for a part that is in no file, which comes
    /// last.
    pub place: Option<SourceOffset>,
    /// It is an operand of `&`, or is repeated.
    pub is_peer: bool,
    pub has_computed_labels: bool,
    /// How many times the literal was unified with the value.
    pub uses: usize,
    /// The environment of its first use, which orders the parts at one place.
    first_use: EnvId,
    /// A range of `Declarations::ranges`.
    declarations: Range<usize>,
}

/// The declarations of all parts of a value, each part's in their order.
pub struct Declarations {
    /// For each, a range of `fields`. Only a computed label gives several fields.
    ranges: Vec<Range<usize>>,
    fields: Vec<OrderNode>,
}

/// How a declaration names its field: by a literal label, a computed one or a pattern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LabelSource {
    Literal,
    Computed,
    Matched,
}

/// A conjunct that data gave to a field. There is no id for a snapshot.
type DataConjunct = (Option<Id<Data>>, OrderNode, Trail);

/// A conjunct that a literal gave to a field. Sorting these groups them into parts, in the order of
/// the source.
#[derive(Clone, Copy)]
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
    anchors: Vec<(ExprId, u32)>,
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
}

impl Declarations {
    /// The fields that a part declares in this use, in order.
    pub fn fields(&self, part: &LiteralPart, repetition: usize) -> impl Iterator<Item = OrderNode> {
        let ranges = self.ranges[part.declarations.clone()].iter();
        ranges.filter_map(move |own| self.fields[own.clone()].get(repetition).copied())
    }

    fn add(&mut self, fields: impl IntoIterator<Item = OrderNode>) {
        let start = self.fields.len();
        self.fields.extend(fields);
        self.ranges.push(start..self.fields.len());
    }

    /// Adds the declarations that gave these conjuncts, and gives their range.
    fn add_all(&mut self, given: &[FieldConjunct]) -> Range<usize> {
        let start = self.ranges.len();
        for declared in given.chunk_by(|a, b| a.value == b.value) {
            match declared[0].label_source {
                LabelSource::Literal => self.add([declared[0].field]),
                LabelSource::Computed => self.add(declared.iter().map(|one| one.field)),
                LabelSource::Matched => {}
            }
        }
        start..self.ranges.len()
    }
}

impl Evaluator {
    /// The parts of a value, sorted by where they stand, and their declarations.
    pub(super) fn parts(
        &self,
        vertex: VertexId,
        is_default: bool,
    ) -> (Vec<LiteralPart>, Declarations) {
        let mut uses = ShortVec::from_slice(self.vertices[vertex].literals());
        uses.retain(|&mut (_, env)| !self.is_duplicate(self.envs[env].trail));
        uses.sort_unstable();
        let (given, data) = self.field_conjuncts(vertex, &uses);
        let mut around = PartContext {
            operands: self.conjoined(vertex, &uses, is_default),
            anchors: Vec::with_capacity(given.len()),
        };
        (around.anchors).extend(given.iter().filter_map(|one| Some((one.anchor?, one.time))));
        around.anchors.sort_unstable();

        let mut parts = Vec::with_capacity(uses.len() + 1);
        let mut declarations = Declarations {
            ranges: Vec::with_capacity(given.len()),
            fields: Vec::with_capacity(given.len()),
        };
        let mut left = &given[..];
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let literal = uses[0].0;
            let count = left.iter().take_while(|one| one.literal == literal).count();
            let own;
            (own, left) = left.split_at(count);
            let (once, rounds) = own.split_at(own.partition_point(|one| !one.is_per_round));
            let anchored = self.embedded_anchors(literal, &around);
            let mut add = |given, anchored, count| {
                let declared = declarations.add_all(given);
                parts.push(self.part((uses[0], count), given, declared, anchored, &around));
            };
            let Some(up) = self.yielded_from(literal).filter(|_| !once.is_empty()) else {
                add(own, anchored, uses.len());
                continue;
            };
            let holder = |&(_, env): &(ExprId, EnvId)| self.envs.above(env, up.into());
            let is_repeated = uses.iter().any(|other| holder(other) != holder(&uses[0]));
            add(once, None, 1 + usize::from(is_repeated));
            if !rounds.is_empty() || anchored.is_some() {
                add(rounds, anchored, uses.len());
            }
        }
        parts.extend(self.data_part(data, &mut declarations));
        parts.sort_by_key(|part| {
            let place = (part.place.is_none(), part.place);
            (place, part.has_computed_labels, part.first_use)
        });
        (parts, declarations)
    }

    /// Of the references that a literal embeds, the one that gave a field a conjunct last, with
    /// that time.
    fn embedded_anchors(
        &self,
        literal: ExprId,
        around: &PartContext,
    ) -> Option<(u32, SourceOffset)> {
        let anchors = self
            .decls_if_embedding(literal)
            .iter()
            .filter_map(|decl| match *decl {
                Decl::Embedding(value) => Some((around.last_time(value)?, self.start_of(value))),
                _ => None,
            });
        anchors.max()
    }

    /// Builds a part. Its position is that of one of its own declarations, one of its anchors, or a
    /// reference that it embeds: whichever was the last to give a conjunct to a field of the value.
    fn part(
        &self,
        ((literal, first_use), uses): ((ExprId, EnvId), usize),
        given: &[FieldConjunct],
        declarations: Range<usize>,
        embedded: Option<(u32, SourceOffset)>,
        around: &PartContext,
    ) -> LiteralPart {
        let places = given.iter().filter_map(|one| match one.anchor {
            Some(anchor) => Some((around.last_time(anchor)?, self.start_of(anchor))),
            None => {
                let node = &self.code().nodes[one.value];
                let last_let = self.code().last_lets.get(&one.value).copied();
                let start = last_let.unwrap_or(node.label.unwrap_or(node.span).start);
                Some((one.time, (node.source, start)))
            }
        });
        let place = places.chain(embedded).max().map(|(_, place)| place);
        let place = place.unwrap_or_else(|| self.start_of(literal));
        // The content of an `@embed` has the same span throughout, which identifies it. It counts
        // as being in no file of the package.
        let is_foreign = given.first().is_some_and(|one| {
            let node = &self.code().nodes[one.value];
            one.anchor.is_none() && node.label == Some(node.span)
        });
        let is_operand = |expr| around.operands.binary_search(&expr).is_ok();
        let mut anchors = given.iter().filter_map(|one| one.anchor);
        let has_computed_labels = given
            .iter()
            .any(|one| one.label_source == LabelSource::Computed);
        LiteralPart {
            place: (!is_foreign).then_some(place),
            is_peer: is_operand(literal)
                || anchors.any(is_operand)
                || uses > 1 && !has_computed_labels,
            has_computed_labels,
            uses,
            first_use,
            declarations,
        }
    }

    /// The fields that came as data, in the order in which they came.
    fn data_part(
        &self,
        mut conjuncts: Vec<DataConjunct>,
        declarations: &mut Declarations,
    ) -> Option<LiteralPart> {
        conjuncts.sort_unstable();
        let &(.., trail) = conjuncts.first()?;
        let start = declarations.ranges.len();
        for (_, field, _) in conjuncts {
            declarations.add([field]);
        }
        Some(LiteralPart {
            place: self.anchor(trail).map(|anchor| self.start_of(anchor)),
            is_peer: false,
            has_computed_labels: false,
            uses: 1,
            first_use: EnvId::FIRST,
            declarations: start..declarations.ranges.len(),
        })
    }

    /// The conjuncts that the vertex's literals gave to its fields, sorted, and those that its data
    /// gave.
    fn field_conjuncts(
        &self,
        vertex: VertexId,
        uses: &[(ExprId, EnvId)],
    ) -> (Vec<FieldConjunct>, Vec<DataConjunct>) {
        let non_static = self.non_static_values(uses);
        // Environment ids increase as the literals are added, so this list is sorted by them.
        let by_env = self.vertices[vertex].literals();
        let literal_of = |env| Some(by_env[by_env.binary_search_by_key(&env, |u| u.1).ok()?].0);
        let arcs = self.vertices[vertex].arcs();
        let (mut given, mut data) = (Vec::with_capacity(3 * arcs.len()), Vec::new());
        for (field, &(_, child)) in (0..).zip(arcs) {
            for &Conjunct { term, trail, .. } in &self.vertices[child].conjuncts {
                match term {
                    _ if self.is_duplicate(trail) => {}
                    ConjunctTerm::Data(id) => data.push((Some(id), field, trail)),
                    ConjunctTerm::Snapshot(_) => data.push((None, field, trail)),
                    // A pattern may bind its label in an environment of its own.
                    ConjunctTerm::Expr(value, env)
                        if let Some(literal) =
                            literal_of(env).or_else(|| literal_of(self.envs[env].parent?)) =>
                    {
                        let found = non_static.binary_search_by_key(&value, |&(value, _)| value);
                        let label_source =
                            found.map_or(LabelSource::Literal, |at| non_static[at].1);
                        given.push(FieldConjunct {
                            literal,
                            is_per_round: label_source != LabelSource::Literal
                                && self.yielded_from(literal).is_some(),
                            value,
                            time: given.len() as u32,
                            field,
                            label_source,
                            anchor: self.anchor(trail),
                        });
                    }
                    _ => {}
                }
            }
        }
        // No two conjuncts have the same time, so an unstable sort gives a fixed order.
        given.sort_unstable_by_key(|one| (one.literal, one.is_per_round, one.value, one.time));
        (given, data)
    }

    /// The values of the computed fields and the patterns of these literals, sorted.
    fn non_static_values(&self, uses: &[(ExprId, EnvId)]) -> ShortVec<(ExprId, LabelSource)> {
        let mut values = ShortVec::new();
        for literal in distinct_literals(uses) {
            for decl in self.decls_of(literal) {
                match *decl {
                    Decl::DynamicField(_, own) => values.push((own.value, LabelSource::Computed)),
                    Decl::Pattern { value, .. } => values.push((value, LabelSource::Matched)),
                    _ => {}
                }
            }
        }
        values.sort_unstable();
        values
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
        let mut left: ShortVec<_> = written.filter_map(|c| c.expr()).collect();
        for literal in distinct_literals(uses) {
            for decl in self.decls_if_embedding(literal) {
                match *decl {
                    Decl::Embedding(value) => left.push(value),
                    Decl::Comprehension(id) => left.push(code.comprehensions[id].body),
                    _ => {}
                }
            }
        }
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

    /// The declarations of a literal, unless it has no embedding or comprehension among them.
    fn decls_if_embedding(&self, literal: ExprId) -> &[Decl] {
        match self.code().expr(literal) {
            Expr::Struct(literal) if literal.embeds => &self.code().decls[literal.decls],
            _ => &[],
        }
    }

    fn decls_of(&self, literal: ExprId) -> &[Decl] {
        match self.code().expr(literal) {
            Expr::Struct(literal) => &self.code().decls[literal.decls],
            _ => &[],
        }
    }

    /// Whether a literal has only static fields and patterns, so that its fields are declared in
    /// the order in which they are written.
    pub(super) fn has_only_static_fields(&self, literal: ExprId) -> bool {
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

fn distinct_literals(sorted: &[(ExprId, EnvId)]) -> impl Iterator<Item = ExprId> {
    sorted.chunk_by(|a, b| a.0 == b.0).map(|uses| uses[0].0)
}
