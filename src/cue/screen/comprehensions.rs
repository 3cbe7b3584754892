//! Runs the clauses of comprehensions.

use smallvec::SmallVec;

use super::node::{Env, Key, Mark, Node, State};
use super::operators::Value;
use super::{Faults, Stop, Sure, Walk, require};
use crate::ir::{Clause, Comprehension};
use crate::{Kind, Presence};

type Yields<'a> = SmallVec<[&'a Env<'a>; 4]>;

impl<'a> Walk<'a> {
    /// What `for` ranges over.
    pub(super) fn members(&mut self, of: Value<'a>, in_order: bool) -> Sure<&'a [&'a Node<'a>]> {
        match of.kind() {
            Kind::LIST => return self.elements(of),
            Kind::STRUCT => {}
            _ => return Err(Stop::Conflict),
        }
        let node = self.node_of(of);
        let is_known = node.data.get().is_some() || node.state.get() == State::Settled;
        require(
            is_known && !(in_order && node.is(Mark::Shuffled)),
            Stop::Unsure,
        )?;
        let mut made = Vec::new();
        for field in node.fields.iter() {
            self.spend(1)?;
            match (field.key, field.presence.get()) {
                (Key::Special(_), _) | (_, Presence::Optional) => {}
                _ if field.given.is_some() => {}
                (_, Presence::Regular) if !field.is(Mark::Absent) => made.push(field),
                _ => return Err(Stop::Unsure),
            }
        }
        node.mark(Mark::SeenWhole);
        let fields = match made.is_empty() {
            true => self.given_fields(node)?,
            false => self.store.slice(&made),
        };
        (fields.iter()).try_for_each(|field| self.require_allowed(node, field))?;
        Ok(fields)
    }

    pub(super) fn yields(
        &mut self,
        comprehension: &Comprehension,
        env: &'a Env<'a>,
        in_order: bool,
    ) -> Sure<Yields<'a>> {
        let (clauses, mut yields) = (&self.code.clauses[comprehension.clauses], Yields::new());
        match self.run_clauses(clauses, env, in_order, &mut yields) {
            Ok(()) => Ok(yields),
            // The evaluator goes on as if the clause had yielded.
            Err(Stop::Undecided) => Err(Stop::Unsure),
            Err(stop) => Err(stop),
        }
    }

    fn run_clauses(
        &mut self,
        mut clauses: &[Clause],
        env: &'a Env<'a>,
        in_order: bool,
        yields: &mut Yields<'a>,
    ) -> Sure<()> {
        while let Some((&clause, left)) = clauses.split_first() {
            clauses = left;
            match clause {
                Clause::If(guard) if self.boolean(guard, env)? => {}
                Clause::If(_) => return Ok(()),
                Clause::For(source) => {
                    let source = self.eval(source, env)?;
                    let mut faults = Faults::default();
                    for &member in self.members(source, in_order)? {
                        let env = self.bind(env, member.key, member);
                        faults.note(self.nested(|w| w.run_clauses(left, env, in_order, yields)))?;
                    }
                    return faults.result();
                }
            }
        }
        yields.push(env);
        Ok(())
    }
}
