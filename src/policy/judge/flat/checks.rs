//! Flat checks of constraints: whether a value satisfies one. A `false` must be as certain as a
//! `true`, since a disjunction needs to know that its other arms fail.

use std::sync::Arc;

use pravo_cue::residual::{Check, ClosedKeys, Constraint, FieldCheck, WhenAbsent, compare};
use pravo_cue::syntax::ast::BinaryOp;
use pravo_cue::{Data, Kind};

use super::{Assumption, FlatResult, FlatRun, FlatStop, identity, require};

type Fields = [(Arc<str>, Data)];

impl<'a> FlatRun<'a> {
    pub(super) fn holds(
        &mut self,
        constraint: &'a Constraint,
        subject: &'a Data,
    ) -> FlatResult<bool> {
        self.bind(constraint.subject, subject);
        self.all(&constraint.checks, subject.unmarked())
    }

    /// Runs every check, even after a failure, since a later one may have a default that undoes it.
    fn all(&mut self, checks: &'a [Check], subject: &'a Data) -> FlatResult<bool> {
        self.nested(|run| {
            (checks.iter()).try_fold(true, |all, it| Ok(run.check(it, subject)? && all))
        })
    }

    pub(super) fn check(&mut self, check: &'a Check, subject: &'a Data) -> FlatResult<bool> {
        self.spend(1)?;
        if self.guards > 0 && !matches!(check, Check::When(..) | Check::Struct | Check::Kind(_)) {
            self.unconfirmed.has_matched = true;
        }
        match (check, subject) {
            (_, Data::Unknown(_)) => Err(FlatStop::Unsure),
            (Check::Kind(kind), _) => Ok(subject.kind().within(*kind)),
            (Check::Struct, Data::Struct(_)) => Ok(true),
            (Check::Equals(term), _) => {
                let value = self.value(term)?;
                let is_atom = !value.kind().within(Kind::COMPOSITE);
                if !is_atom {
                    self.read_whole(value).and(self.read_whole(subject))?;
                }
                let is_exact = is_atom && (term.constant().is_some() || !self.rule.has_defaults);
                let is_equal = is_same(value, subject);
                require(is_equal || is_exact).map(|()| is_equal)
            }
            (Check::Bound(op, limit), _) => {
                let limit = self.value(limit)?;
                self.bound(subject, *op, limit)
            }
            (Check::Validator(builtin, rest), _) => {
                let mut arguments = self.values(rest)?;
                arguments.insert(0, subject);
                self.call(*builtin, &arguments)?
                    .as_bool()
                    .ok_or(FlatStop::Unsure)
            }
            (Check::Field(field), Data::Struct(fields)) => self.field(field, fields),
            (Check::Pattern { filter, value }, Data::Struct(fields)) => {
                self.assume(fields, Assumption::Only(&[]));
                fields.iter().try_fold(true, |all, (key, member)| {
                    Ok((!self.admits(filter, key)? || self.holds(value, member)?) && all)
                })
            }
            (Check::Closed(closed), Data::Struct(fields)) => self.closed(closed, fields),
            // A struct literal also has a check on the subject's kind, which fails instead.
            (Check::Field(_) | Check::Pattern { .. } | Check::Closed(_), _) => Ok(true),
            (Check::List { elements, rest }, Data::List(all)) => {
                require(elements.is_empty() || !self.unordered.contains(&identity(all)))?;
                let is_judged = self.list.is_some_and(|list| std::ptr::eq(list, subject));
                let mut holds =
                    all.len() == elements.len() || all.len() > elements.len() && rest.is_some();
                // A list that the rule built may be open, so a wrong length is no certain failure.
                require(holds || !self.is_copy)?;
                let constraints = elements.iter().chain(rest.iter().cycle());
                for (index, (element, constraint)) in all.iter().zip(constraints).enumerate() {
                    match self.holds(constraint, element) {
                        Ok(true) => {}
                        _ if is_judged => self.unconfirmed.entries.push(index),
                        result => holds &= result?,
                    }
                }
                Ok(holds)
            }
            (Check::List { .. } | Check::Error(_), _) => Ok(false),
            (Check::When(clause, checks), _) => {
                let mut holds = true;
                self.each(clause, &mut |run| {
                    holds &= run.all(checks, subject)?;
                    Ok(())
                })?;
                Ok(holds)
            }
            (Check::Any(arms), _) if !self.is_copy => {
                let mut holding = 0;
                for arm in arms {
                    holding += usize::from(self.all(arm, subject)?);
                }
                // If two arms fit a list, the evaluator chooses neither.
                require(holding < 2 || subject.kind() != Kind::LIST).map(|()| holding > 0)
            }
            (Check::Helper(name, term), Data::Struct(fields)) => {
                let value = self.value(term)?;
                // A helper that is declared twice is opaque unless it is constant, so only
                // constants are compared.
                let previous = (term.constant())
                    .and_then(|_| self.helpers.insert((identity(fields), name), value));
                require(previous.is_none_or(|previous| is_same(previous, value))).map(|()| true)
            }
            (
                Check::Struct
                | Check::Helper(..)
                | Check::Any(_)
                | Check::Matches(_)
                | Check::Opaque,
                _,
            ) => Err(FlatStop::Unsure),
        }
    }

    fn bound(&mut self, subject: &'a Data, op: BinaryOp, limit: &'a Data) -> FlatResult<bool> {
        let kind = match limit {
            Data::Null => return compare(op, subject, limit).ok_or(FlatStop::Unsure),
            Data::Number(_) => Kind::NUMBER,
            Data::String(_) => Kind::STRING,
            Data::Bool(_) => Kind::BOOL,
            _ => return Err(FlatStop::Unsure),
        };
        match subject.kind().within(kind) {
            true => self
                .operate(op, subject, limit)?
                .as_bool()
                .ok_or(FlatStop::Unsure),
            false => Ok(false),
        }
    }

    fn field(&mut self, field: &'a FieldCheck, fields: &'a Fields) -> FlatResult<bool> {
        let key = self.value(&field.key)?.as_str().ok_or(FlatStop::Unsure)?;
        if let Some(member) = self.look_up(fields, key) {
            return self.holds(&field.value, member);
        }
        match field.when_absent {
            WhenAbsent::Allowed | WhenAbsent::Refused => {
                self.assume(fields, Assumption::Absent(key))
            }
            WhenAbsent::Defaulted(_) => {
                let defaults = self.defaults.entry(identity(fields)).or_default();
                let previous = defaults.insert(key, field);
                self.has_competing_defaults |= previous.is_some_and(|it| !std::ptr::eq(it, field));
            }
            WhenAbsent::OmittedFromEntry => {}
            WhenAbsent::Unsure => return Err(FlatStop::Unsure),
        }
        Ok(!matches!(field.when_absent, WhenAbsent::Refused))
    }

    fn admits(&mut self, filter: &'a Constraint, key: &Arc<str>) -> FlatResult<bool> {
        self.holds(filter, self.arena.alloc(Data::String(key.clone())))
    }

    fn closed(&mut self, closed: &'a ClosedKeys, fields: &'a Fields) -> FlatResult<bool> {
        self.assume(fields, Assumption::Only(&closed.keys));
        self.spend(fields.len().saturating_mul(closed.keys.len()) / 16)?;
        for (key, member) in fields {
            let mut is_allowed = closed.keys.contains(key);
            for filter in &closed.filters {
                is_allowed = is_allowed || self.admits(filter, key)?;
            }
            require(
                is_allowed && !(closed.is_embedded && member.kind().overlaps(Kind::COMPOSITE)),
            )?;
        }
        Ok(true)
    }
}

/// Whether two values unify, which `1` and `1.0` do not.
pub fn is_same(one: &Data, other: &Data) -> bool {
    match (one, other) {
        (Data::List(one), Data::List(other)) => {
            one.len() == other.len() && one.iter().zip(&**other).all(|(a, b)| is_same(a, b))
        }
        (Data::Struct(one), Data::Struct(other)) => {
            let [one, other] = [one, other].map(|fields| {
                let mut sorted = Vec::from_iter(&**fields);
                sorted.sort_unstable_by_key(|(key, _)| key);
                sorted
            });
            let mut pairs = one.iter().zip(&other);
            one.len() == other.len() && pairs.all(|(a, b)| a.0 == b.0 && is_same(&a.1, &b.1))
        }
        _ => one.kind() == other.kind() && one == other,
    }
}
