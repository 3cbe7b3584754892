//! The part of a value that has no fields: its kind, its atom and its bounds.

use std::cmp::Ordering;
use std::sync::Arc;

use super::fault::{Origin, Problem, Shown};
use super::operand::Operand;
use crate::ir::Builtin;
use crate::number::Number;
use crate::stdlib::Pattern;
use crate::syntax::ast::BinaryOp;
use crate::{Data, Kind};

#[derive(Clone)]
pub struct Leaf {
    pub kind: Kind,
    /// What last narrowed the kind.
    pub origin: Origin,
    pub atom: Option<(Data, Origin)>,
    pub checks: Vec<Check>,
}

#[derive(Clone)]
pub struct Check {
    pub test: Test,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Test {
    /// A comparison with this as its right side.
    Bound(BinaryOp, Data),
    /// `=~` or `!~`, with the pattern as written and as compiled.
    Match(BinaryOp, Data, Arc<Pattern>),
    /// With the arguments after the first.
    Validator(Builtin, Arc<[Operand]>),
    /// A function that is not called, which no data can equal.
    Function(Builtin),
}

/// Two constraints that exclude each other.
pub struct Clash(pub Problem, pub [Origin; 2]);

type Merged = Result<(), Box<Clash>>;

impl Default for Leaf {
    fn default() -> Leaf {
        Leaf {
            kind: Kind::ANY,
            origin: Origin::default(),
            atom: None,
            checks: Vec::new(),
        }
    }
}

impl Leaf {
    pub fn narrow(&mut self, kind: Kind, origin: Origin) -> Merged {
        self.narrow_as(kind, origin, || Shown::Kind(kind))
    }

    fn narrow_as(&mut self, kind: Kind, origin: Origin, shown: impl FnOnce() -> Shown) -> Merged {
        if !self.kind.overlaps(kind) {
            let (own, own_origin) = match &self.atom {
                Some((atom, origin)) => (Shown::Atom(atom.clone()), *origin),
                None => (Shown::Kind(self.kind), self.origin),
            };
            let problem = Problem::Mismatch(own, shown());
            return Err(Box::new(Clash(problem, [own_origin, origin])));
        }
        if !self.kind.within(kind) {
            self.kind = self.kind & kind;
            self.origin = origin;
        }
        Ok(())
    }

    pub fn set(&mut self, atom: Data, origin: Origin) -> Merged {
        self.narrow_as(atom.kind(), origin, || Shown::Atom(atom.clone()))?;
        match &self.atom {
            Some((own, own_origin)) if *own != atom => {
                let problem = Problem::Unequal(atom, own.clone());
                return Err(Box::new(Clash(problem, [origin, *own_origin])));
            }
            Some(_) => {}
            None => self.atom = Some((atom, origin)),
        }
        Ok(())
    }

    pub fn require(&mut self, check: Check) -> Merged {
        self.narrow(check.test.kind(), check.origin)?;
        if self.checks.iter().any(|own| own.test.implies(&check.test)) {
            return Ok(());
        }
        self.checks.retain(|own| !check.test.implies(&own.test));
        self.checks.push(check);
        Ok(())
    }

    pub fn merge(&mut self, other: &Leaf) -> Merged {
        self.narrow(other.kind, other.origin)?;
        (other.checks.iter()).try_for_each(|check| self.require(check.clone()))
    }

    /// Refuses a lower and an upper bound with nothing between them.
    pub fn check_range(&self) -> Merged {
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
        let clash = || {
            let problem = Problem::Violates(Shown::Check(lower.clone()), upper.clone());
            Box::new(Clash(problem, [lower.origin, upper.origin]))
        };
        has_room.then_some(()).ok_or_else(clash)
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

impl Test {
    /// The kinds of value that it can hold for.
    pub fn kind(&self) -> Kind {
        match self {
            Test::Bound(BinaryOp::NotEqual, Data::Null) => Kind::ANY.without(Kind::NULL),
            Test::Bound(_, Data::Number(_)) => Kind::NUMBER,
            Test::Bound(_, limit) | Test::Match(_, limit, _) => limit.kind(),
            Test::Validator(builtin, _) => builtin.params().first().map_or(Kind::ANY, |k| *k),
            Test::Function(_) => Kind::ANY,
        }
    }

    /// The limit of an ordering bound, on which side of it values lie, and whether it is one.
    pub fn as_limit(&self) -> Option<(&Data, Ordering, bool)> {
        match self {
            Test::Bound(BinaryOp::Less, limit) => Some((limit, Ordering::Less, false)),
            Test::Bound(BinaryOp::LessEqual, limit) => Some((limit, Ordering::Less, true)),
            Test::Bound(BinaryOp::Greater, limit) => Some((limit, Ordering::Greater, false)),
            Test::Bound(BinaryOp::GreaterEqual, limit) => Some((limit, Ordering::Greater, true)),
            _ => None,
        }
    }

    /// Whether `other` is a `!=` whose value this test already refuses, as `>5` does that of `!=3`.
    pub fn excludes_as(&self, other: &Test) -> bool {
        match (self, other) {
            (Test::Bound(BinaryOp::NotEqual, _), _) => false,
            (Test::Bound(op, limit), Test::Bound(BinaryOp::NotEqual, value)) => {
                compare(*op, value, limit) == Some(false)
            }
            (Test::Match(op, _, pattern), Test::Bound(BinaryOp::NotEqual, value)) => {
                matches(*op, value, pattern) == Some(false)
            }
            _ => false,
        }
    }

    /// Whether `other` adds nothing to this test.
    pub fn implies(&self, other: &Test) -> bool {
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
            (Test::Bound(a, x), Test::Bound(b, y))
            | (Test::Match(a, x, _), Test::Match(b, y, _)) => a == b && x == y,
            (Test::Validator(a, x), Test::Validator(b, y)) => a == b && x == y,
            (Test::Function(a), Test::Function(b)) => a == b,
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
