//! The part of a value that has no fields: its kind, its atom and its bounds.

use std::cmp::Ordering;
use std::sync::Arc;

use super::fault::{ConflictSide, FaultDetail, ValueOrigin};
use super::operand::Operand;
use crate::ir::Builtin;
use crate::number::Number;
use crate::stdlib::Pattern;
use crate::syntax::ast::BinaryOp;
use crate::{Data, Kind};

#[derive(Clone)]
pub struct LeafConstraints {
    pub kind: Kind,
    /// What last narrowed the kind.
    pub origin: ValueOrigin,
    pub atom: Option<(Data, ValueOrigin)>,
    pub checks: Vec<ValueCheck>,
}

/// A bound or a validator, and where it was written.
#[derive(Clone)]
pub struct ValueCheck {
    pub test: Predicate,
    pub origin: ValueOrigin,
}

#[derive(Clone)]
pub enum Predicate {
    /// A comparison with this as its right side.
    Bound(BinaryOp, Data),
    /// `=~` or `!~`, with the pattern as written and as compiled.
    Match(BinaryOp, Data, Arc<Pattern>),
    /// A validator, with its arguments after the first, which is the value being checked.
    Validator(Builtin, Arc<[Operand]>),
    /// A function that is not called, which no data can equal.
    Function(Builtin),
}

/// Two constraints that exclude each other.
pub struct LeafConflict(pub FaultDetail, pub [ValueOrigin; 2]);

type MergeResult = Result<(), Box<LeafConflict>>;

impl Default for LeafConstraints {
    fn default() -> LeafConstraints {
        LeafConstraints {
            kind: Kind::ANY,
            origin: ValueOrigin::default(),
            atom: None,
            checks: Vec::new(),
        }
    }
}

impl LeafConstraints {
    pub fn narrow(&mut self, kind: Kind, origin: ValueOrigin) -> MergeResult {
        self.narrow_as(kind, origin, || ConflictSide::Kind(kind))
    }

    fn narrow_as(
        &mut self,
        kind: Kind,
        origin: ValueOrigin,
        shown: impl FnOnce() -> ConflictSide,
    ) -> MergeResult {
        if !self.kind.overlaps(kind) {
            let (own, own_origin) = match &self.atom {
                Some((atom, origin)) => (ConflictSide::Atom(atom.clone()), *origin),
                None => (ConflictSide::Kind(self.kind), self.origin),
            };
            let detail = FaultDetail::Mismatch(own, shown());
            return Err(Box::new(LeafConflict(detail, [own_origin, origin])));
        }
        if !self.kind.within(kind) {
            self.kind = self.kind & kind;
            self.origin = origin;
        }
        Ok(())
    }

    pub fn set(&mut self, atom: Data, origin: ValueOrigin) -> MergeResult {
        self.narrow_as(atom.kind(), origin, || ConflictSide::Atom(atom.clone()))?;
        match &self.atom {
            Some((own, own_origin)) if *own != atom => {
                let detail = FaultDetail::Unequal(atom, own.clone());
                return Err(Box::new(LeafConflict(detail, [origin, *own_origin])));
            }
            Some(_) => {}
            None => self.atom = Some((atom, origin)),
        }
        Ok(())
    }

    /// Adds a check unless another implies it, and drops those that it implies.
    pub fn require(&mut self, check: ValueCheck) -> MergeResult {
        self.narrow(check.test.kind(), check.origin)?;
        if self.checks.iter().any(|own| own.test.implies(&check.test)) {
            return Ok(());
        }
        self.checks.retain(|own| !check.test.implies(&own.test));
        self.checks.push(check);
        Ok(())
    }

    pub fn merge(&mut self, other: &LeafConstraints) -> MergeResult {
        self.narrow(other.kind, other.origin)?;
        // No check of `other` implies another of its own, so they are compared only with the checks
        // of `self`.
        let is_implied = |check: &ValueCheck, by: &[ValueCheck]| {
            by.iter().any(|one| one.test.implies(&check.test))
        };
        let mut added = other.checks.clone();
        added.retain(|check| !is_implied(check, &self.checks));
        self.checks.retain(|own| !is_implied(own, &added));
        self.checks.append(&mut added);
        Ok(())
    }

    /// Refuses a lower and an upper bound with nothing between them.
    pub fn check_range(&self) -> MergeResult {
        let side = |wanted: Ordering| {
            self.checks.iter().find_map(|check| {
                let (limit, side, inclusive) = check.test.as_limit()?;
                (side == wanted).then_some((check, limit, inclusive))
            })
        };
        let (Some((lower, low, takes_low)), Some((upper, high, takes_high))) =
            (side(Ordering::Greater), side(Ordering::Less))
        else {
            return Ok(());
        };
        let has_room = match (low, high) {
            (Data::Number(low), Data::Number(high)) if self.kind == Kind::INT => {
                let first = next_integer(low, takes_low);
                let last = next_integer(&high.neg(), takes_high).map(|last| last.neg());
                first.zip(last).is_none_or(|(first, last)| first <= last)
            }
            _ => match order(low, high) {
                Some(Ordering::Equal) => takes_low && takes_high,
                ordering => ordering != Some(Ordering::Greater),
            },
        };
        let leaf_conflict = || {
            let detail = FaultDetail::Violates(ConflictSide::Check(lower.clone()), upper.clone());
            Box::new(LeafConflict(detail, [lower.origin, upper.origin]))
        };
        has_room.then_some(()).ok_or_else(leaf_conflict)
    }
}

/// The least integer above `limit`, or at it if `inclusive`.
fn next_integer(limit: &Number, inclusive: bool) -> Option<Number> {
    let floor = limit
        .to_decimal()
        .with_scale_round(0, bigdecimal::RoundingMode::Floor);
    let floor = Number::int(floor.into_bigint_and_scale().0).ok()?;
    match inclusive && floor == *limit {
        true => Some(floor),
        false => floor.add(&1.into()).ok(),
    }
}

impl Predicate {
    /// The kinds of value that it can hold for.
    pub fn kind(&self) -> Kind {
        match self {
            Predicate::Bound(BinaryOp::NotEqual, Data::Null) => Kind::ANY.without(Kind::NULL),
            Predicate::Bound(_, Data::Number(_)) => Kind::NUMBER,
            Predicate::Bound(_, limit) | Predicate::Match(_, limit, _) => limit.kind(),
            Predicate::Validator(builtin, _) => builtin.params().first().map_or(Kind::ANY, |k| *k),
            Predicate::Function(_) => Kind::ANY,
        }
    }

    /// For an ordering bound: its limit, the side of it on which values lie, and whether it is
    /// inclusive.
    pub fn as_limit(&self) -> Option<(&Data, Ordering, bool)> {
        match self {
            Predicate::Bound(BinaryOp::Less, limit) => Some((limit, Ordering::Less, false)),
            Predicate::Bound(BinaryOp::LessEqual, limit) => Some((limit, Ordering::Less, true)),
            Predicate::Bound(BinaryOp::Greater, limit) => Some((limit, Ordering::Greater, false)),
            Predicate::Bound(BinaryOp::GreaterEqual, limit) => {
                Some((limit, Ordering::Greater, true))
            }
            _ => None,
        }
    }

    /// Whether `other` is a `!=` whose value this test already rules out. For example, `>5` makes
    /// `!=3` redundant.
    pub fn makes_exclusion_redundant(&self, other: &Predicate) -> bool {
        match (self, other) {
            (Predicate::Bound(BinaryOp::NotEqual, _), _) => false,
            (Predicate::Bound(op, limit), Predicate::Bound(BinaryOp::NotEqual, value)) => {
                compare(*op, value, limit) == Some(false)
            }
            (Predicate::Match(op, _, pattern), Predicate::Bound(BinaryOp::NotEqual, value)) => {
                matches(*op, value, pattern) == Some(false)
            }
            _ => false,
        }
    }

    /// Whether `other` adds nothing to this test.
    pub fn implies(&self, other: &Predicate) -> bool {
        if let (Some((limit, side, inclusive)), Some((other_limit, other_side, other_inclusive))) =
            (self.as_limit(), other.as_limit())
        {
            return side == other_side
                && match order(limit, other_limit) {
                    Some(Ordering::Equal) => other_inclusive || !inclusive,
                    ordering => ordering == Some(side),
                };
        }
        match (self, other) {
            (Predicate::Bound(a, x), Predicate::Bound(b, y))
            | (Predicate::Match(a, x, _), Predicate::Match(b, y, _)) => a == b && x == y,
            (Predicate::Validator(a, x), Predicate::Validator(b, y)) => a == b && x == y,
            (Predicate::Function(a), Predicate::Function(b)) => a == b,
            _ => false,
        }
    }
}

/// How two numbers, two strings or two byte strings compare.
pub fn order(left: &Data, right: &Data) -> Option<Ordering> {
    match (left, right) {
        (Data::Number(left), Data::Number(right)) => Some(left.cmp(right)),
        (Data::String(left), Data::String(right)) => Some(left.cmp(right)),
        (Data::Bytes(left), Data::Bytes(right)) => Some(left.cmp(right)),
        _ => None,
    }
}

/// The result of `==`, `<` and their like, if the operands can be compared so.
pub fn compare(op: BinaryOp, left: &Data, right: &Data) -> Option<bool> {
    Some(match op {
        BinaryOp::Equal => left == right,
        BinaryOp::NotEqual => left != right,
        BinaryOp::Less => order(left, right)?.is_lt(),
        BinaryOp::LessEqual => order(left, right)?.is_le(),
        BinaryOp::Greater => order(left, right)?.is_gt(),
        BinaryOp::GreaterEqual => order(left, right)?.is_ge(),
        _ => return None,
    })
}

/// The result of `=~` or `!~`, if the subject is text.
pub fn matches(op: BinaryOp, subject: &Data, pattern: &Pattern) -> Option<bool> {
    let found = match subject {
        Data::String(text) => pattern.is_match(text),
        Data::Bytes(bytes) => pattern.is_match(&String::from_utf8_lossy(bytes)),
        _ => return None,
    };
    Some(found == (op == BinaryOp::Match))
}
