//! Describes values in one line, for messages.

use std::cmp::{Ordering, Reverse};

use num_bigint::BigInt;

use super::literal;
use crate::eval::Evaluator;
use crate::eval::constraint::{LeafConstraints, Predicate, ValueCheck, order};
use crate::eval::explain::{REDACTED, UNKNOWN};
use crate::eval::vertex::{VertexId, VertexOutcome};
use crate::number::Number;
use crate::syntax::ast::BinaryOp;
use crate::{Data, Kind};

impl Evaluator {
    /// A one-line description of a vertex, as far as it is expanded. It shows an atom even if that
    /// is sensitive.
    pub(in crate::eval) fn describe(&self, vertex: VertexId) -> String {
        let own = &self.vertices[vertex];
        match &own.outcome {
            _ if own.taint.is_sensitive() && !matches!(own.outcome, VertexOutcome::Atom(..)) => {
                self.possible_kinds(vertex).to_string()
            }
            VertexOutcome::Atom(atom, _) => literal(atom),
            VertexOutcome::Open(leaf) => self.leaf_text(leaf),
            VertexOutcome::Choice(choice) => {
                let alternative = |(at, &one): (usize, &VertexId)| {
                    let is_marked = at < choice.defaults && choice.alternatives.len() > 1;
                    let mark = if is_marked { "*" } else { "" };
                    format!("{mark}{}", self.describe_redacted(one))
                };
                let texts = choice.alternatives.iter().enumerate().map(alternative);
                texts.collect::<Vec<_>>().join(" | ")
            }
            VertexOutcome::Struct => {
                let members = self.members(vertex).into_iter();
                let field = |(label, field): (_, VertexId)| {
                    let is_atom = matches!(
                        self.vertices[self.sole_alternative(field)].outcome,
                        VertexOutcome::Atom(..)
                    );
                    let value = if is_atom {
                        self.describe_redacted(field)
                    } else {
                        "...".into()
                    };
                    format!("{}:{value}", self.label_text(label))
                };
                format!("{{{}}}", members.map(field).collect::<Vec<_>>().join(","))
            }
            VertexOutcome::List => "[...]".into(),
            VertexOutcome::Unknown(..) => UNKNOWN.into(),
            VertexOutcome::Failed(_) | VertexOutcome::Pending => "_|_".into(),
        }
    }

    /// As `describe`, but a sensitive value is redacted.
    pub(in crate::eval) fn describe_redacted(&self, vertex: VertexId) -> String {
        match self.vertices[vertex].taint.is_sensitive() {
            true => REDACTED.into(),
            false => self.describe(vertex),
        }
    }

    /// The shortest way to write a type and its constraints: `uint8 & >=1`, `>=3 & <=5 & !=4`.
    fn leaf_text(&self, leaf: &LeafConstraints) -> String {
        let is_needed = |check: &&ValueCheck| {
            !leaf
                .checks
                .iter()
                .any(|other| other.test.makes_exclusion_redundant(&check.test))
        };
        let mut checks: Vec<&ValueCheck> = leaf.checks.iter().filter(is_needed).collect();
        let implied = checks
            .iter()
            .fold(Kind::ANY, |kind, check| kind & check.test.kind());
        let mut kind = (leaf.kind != implied || checks.is_empty()).then(|| leaf.kind.to_string());
        let [lower, upper] = [Ordering::Greater, Ordering::Less].map(|side| {
            checks
                .iter()
                .find_map(|check| check.test.as_limit().filter(|limit| limit.1 == side))
        });
        let sized = sized_ints().find(|(_, min, max)| {
            leaf.kind == Kind::INT
                && upper.is_some_and(|(limit, _, inclusive)| inclusive && limit == max)
                && lower.is_some_and(|(limit, ..)| order(limit, min).is_some_and(Ordering::is_ge))
        });
        if let Some((name, min, max)) = sized {
            let range = [
                Predicate::Bound(BinaryOp::GreaterEqual, min),
                Predicate::Bound(BinaryOp::LessEqual, max),
            ];
            checks.retain(|check| !range.iter().any(|bound| bound.implies(&check.test)));
            kind = Some(name);
        }
        checks.sort_by_key(|check| Reverse(check.test.as_limit().map(|(_, side, _)| side)));
        let checks = checks
            .into_iter()
            .map(|check| self.check_text(check, false));
        kind.into_iter()
            .chain(checks)
            .collect::<Vec<_>>()
            .join(" & ")
    }
}

/// `int8` and its like, each with its least and its greatest value.
fn sized_ints() -> impl Iterator<Item = (String, Data, Data)> {
    [8, 16, 32, 64, 128].into_iter().flat_map(|bits: u32| {
        let count = BigInt::from(1) << bits;
        [("uint", BigInt::ZERO), ("int", -&count / 2)]
            .into_iter()
            .filter_map(move |(name, min)| {
                let max = Number::int(&min + &count - 1).ok()?;
                Some((
                    format!("{name}{bits}"),
                    Number::int(min).ok()?.into(),
                    max.into(),
                ))
            })
    })
}
