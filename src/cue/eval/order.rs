//! The order in which fields are written out, which `json.Marshal` makes part of a value.
//!
//! ```cue
//! _base: {b: 1, y: 2}
//! one: _base & {m: 1, a: 1}    // b, m, a, y
//! two: _base
//! two: {m: 1, a: 1}            // b, y, m, a
//! ```
//!
//! Evaluation meets fields in an order of its own, so this is worked out afterwards, after cue's
//! example. Declarations of a field come one after another, as the source has them. Within one,
//! every struct literal keeps its order, and the alphabet decides what that leaves open.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::{SmallVec, smallvec};

use super::Evaluator;
use super::cycle::Trail;
use super::vertex::{EnvId, Members, Term, VertexId};
use crate::ir::{ExprId, Label, SourceId};

/// References further out than this are not consulted, which keeps a long chain of them cheap.
const REFERENCES_FOLLOWED: usize = 32;

/// Every struct that is written out comes through here, and most are small.
type Few<T> = SmallVec<[T; 4]>;
type Several<T> = SmallVec<[T; 12]>;

type Place = (SourceId, u32);

/// Fields in the order of their declarations, as indices into those being ordered.
type Lane = Several<u32>;

/// One evaluation of a struct literal.
struct Literal {
    env: EnvId,
    /// Of the first field in its lane.
    place: Place,
    lane: Lane,
}

/// Where a literal stands among the others.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// The declaration of the vertex that brought it, and whether it is late in that.
    turn: (usize, bool),
    is_body: bool,
    /// Lanes of one route continue one another: a loop's rounds, and a literal's bodies.
    route: Few<Place>,
}

impl Evaluator {
    /// Orders some of the children of `vertex`.
    pub(super) fn in_output_order(&self, vertex: VertexId, fields: Members) -> Members {
        let name = |&(label, _): &(Label, _)| self.program.labels.name(label);
        if fields.len() < 2 || !fields.iter().all(|field| name(field).is_some()) {
            return fields;
        }
        let literals = self.literals(vertex, &fields);
        let lanes = || literals.iter().map(|literal| &literal.lane);
        let longest = lanes()
            .max_by_key(|lane| lane.len())
            .map_or(&[][..], |lane| lane);
        // Literals that repeat the start of another have no say, however they rank.
        let agree = lanes().all(|lane| longest.starts_with(lane));
        if agree && longest.iter().copied().eq(0..fields.len() as u32) {
            return fields;
        }
        let names = fields.iter().filter_map(name);
        let mut order = Order {
            entries: names.map(|name| Entry::named(name)).collect(),
            placed: Lane::new(),
        };
        match agree {
            true => order.place_all(longest),
            false => {
                let ranked = self.ranked(vertex, &literals);
                for turn in ranked.chunk_by(|a, b| a.0.turn == b.0.turn) {
                    let lanes = turn.chunk_by(|a, b| a.0 == b.0).map(|pieces| {
                        let pieces = pieces.iter().flat_map(|(_, literal)| &literal.lane);
                        pieces.copied().collect()
                    });
                    order.merge(&lanes.collect::<Few<_>>());
                }
            }
        }
        // What came as data has no place in the source, and stays as it came.
        (0..fields.len() as u32).for_each(|field| order.place(field));
        order.placed.iter().map(|&at| fields[at as usize]).collect()
    }

    fn ranked<'a>(&self, vertex: VertexId, literals: &'a [Literal]) -> Few<(Rank, &'a Literal)> {
        let conjuncts = self.vertices[vertex].conjuncts.iter();
        let mut starts: Few<_> = conjuncts
            .filter_map(|conjunct| Some(self.route(conjunct.trail, self.place(conjunct.expr()?))))
            .collect();
        starts.sort_unstable();
        let route = |of: &'a Literal| (self.route(self.envs[of.env].trail, of.place), of);
        let mut routed: Few<_> = literals.iter().map(route).collect();
        routed.sort_by(|a, b| a.0.cmp(&b.0));

        let rank = |(mut route, literal): (Few<Place>, &'a Literal)| {
            let declaration = starts.partition_point(|start| *start <= route);
            let start = starts[..declaration].last();
            let is_referred_to = start.is_none_or(|start| start.len() < route.len());
            let own = &self.envs[literal.env];
            let is_body = (own.parent).is_some_and(|outer| self.envs[outer].scope == own.scope);
            if is_body {
                route.pop();
            }
            // The bodies of a literal that is written in place go before its own fields.
            let turn = (declaration, is_referred_to || !is_body);
            let rank = Rank {
                turn,
                is_body,
                route,
            };
            (rank, literal)
        };
        let mut ranked: Few<_> = routed.into_iter().map(rank).collect();
        ranked.sort_by(|a, b| a.0.cmp(&b.0));
        ranked
    }

    /// Those that declare some of the fields, by environment.
    fn literals(&self, vertex: VertexId, fields: &[(Label, VertexId)]) -> Few<Literal> {
        let patterns = self.vertices[vertex].body.iter().flat_map(|b| &b.patterns);
        let mut patterns: Few<_> = patterns.filter_map(|own| own.value.expr()).collect();
        patterns.sort_unstable();
        let mut declared = SmallVec::<[_; 24]>::new();
        for (field, &(_, child)) in (0..).zip(fields) {
            for conjunct in &self.vertices[child].conjuncts {
                if let Term::Expr(value, env) = conjunct.term
                    && patterns.binary_search(&value).is_err()
                {
                    declared.push((env, self.place(value), field));
                }
            }
        }
        declared.sort_unstable();
        let literal = |own: &[(EnvId, Place, u32)]| Literal {
            env: own[0].0,
            place: own[0].1,
            lane: own.iter().map(|&(.., field)| field).collect(),
        };
        declared.chunk_by(|a, b| a.0 == b.0).map(literal).collect()
    }

    fn place(&self, expr: ExprId) -> Place {
        let node = &self.code().nodes[expr];
        (node.source, node.span.start)
    }

    /// The references that lead to `end`, outermost first. Routes sort as if each were written out.
    fn route(&self, trail: Trail, end: Place) -> Few<Place> {
        let references = self.citations(trail).take(REFERENCES_FOLLOWED);
        let mut route: Few<_> = references.map(|reference| self.place(reference)).collect();
        route.reverse();
        route.push(end);
        route
    }
}

/// A field, and where it stands in the first merge that meets it, which also places it.
struct Entry<'a> {
    name: &'a str,
    is_placed: bool,
    /// Each lane that holds it, with its first position there.
    places: SmallVec<[(u32, u32); 2]>,
    /// The lanes in which nothing is left before it.
    heads: Few<u32>,
}

struct Order<'a> {
    entries: Vec<Entry<'a>>,
    placed: Lane,
}

impl<'a> Entry<'a> {
    fn named(name: &'a str) -> Entry<'a> {
        Entry {
            name,
            is_placed: false,
            places: SmallVec::new(),
            heads: SmallVec::new(),
        }
    }
}

impl Order<'_> {
    fn place(&mut self, field: u32) {
        if !std::mem::replace(&mut self.entries[field as usize].is_placed, true) {
            self.placed.push(field);
        }
    }

    fn place_all(&mut self, lane: &[u32]) {
        lane.iter().for_each(|&field| self.place(field));
    }

    /// Takes the first name that heads every lane it is in, again and again.
    fn merge(&mut self, lanes: &[Lane]) {
        if let [only] = lanes {
            return self.place_all(only);
        }
        let entries = &mut self.entries[..];
        for (lane, fields) in (0..).zip(lanes) {
            for (position, &field) in (0..).zip(fields) {
                let places = &mut entries[field as usize].places;
                if places.last().is_none_or(|&(last, _)| last != lane) {
                    places.push((lane, position));
                }
            }
        }
        let mut rests: Few<_> = lanes.iter().map(|lane| lane.iter()).collect();
        let mut unsearched: Few<usize> = smallvec![0; lanes.len()];
        let mut heads = BinaryHeap::new();
        let mut to_advance: Few<u32> = (0..lanes.len() as u32).collect();
        let mut found = Lane::new();
        loop {
            for lane in to_advance.drain(..) {
                let is_left = |field: &&u32| !entries[**field as usize].is_placed;
                if let Some(&field) = rests[lane as usize].find(is_left) {
                    let entry = &mut entries[field as usize];
                    entry.heads.push(lane);
                    let must_wait = entry.heads.len() < entry.places.len();
                    heads.push(Reverse((must_wait, entry.name, field)));
                }
            }
            let Some(Reverse((.., next))) = heads.pop() else {
                return;
            };
            // If lanes disagree, all that stands before it in any of them goes by the alphabet.
            let knot = self.placed.len();
            found.push(next);
            while let Some(field) = found.pop() {
                let entry = &mut entries[field as usize];
                if std::mem::replace(&mut entry.is_placed, true) {
                    continue;
                }
                self.placed.push(field);
                to_advance.extend_from_slice(&entry.heads);
                for &(lane, position) in &entry.places {
                    let (lane, position) = (lane as usize, position as usize);
                    let before = lanes[lane].get(unsearched[lane]..position);
                    found.extend_from_slice(before.unwrap_or_default());
                    unsearched[lane] = unsearched[lane].max(position);
                }
            }
            self.placed[knot..].sort_by_key(|&field| entries[field as usize].name);
        }
    }
}
