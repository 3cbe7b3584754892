//! Looks at everything below a node: to find that it is sound, or to gather its value.

use super::node::{Key, Mark, Node, Note, State};
use super::operators::Value;
use super::references::not_concrete;
use super::{Fact, Faults, Stop, Sure, Walk, require};
use crate::ir::Label;
use crate::{Kind, Presence};

impl<'a> Walk<'a> {
    /// Data that the rule says nothing about is not looked at.
    #[inline]
    pub(super) fn audit(&mut self, node: &'a Node<'a>, is_concrete: bool) -> Sure<()> {
        require(node.state.get() != State::Working, Stop::Unsure)?;
        let settled = self.settle(node);
        match node.data.get() {
            Some(atom) if atom.is_atom() => settled,
            _ => self.nested(|walk| walk.audit_members(node, is_concrete, settled)),
        }
    }

    fn audit_members(&mut self, node: &'a Node<'a>, is_concrete: bool, own: Sure<()>) -> Sure<()> {
        let mut faults = Faults::default();
        faults.note(own)?;
        if let Some(other) = node.forward.get() {
            // A copy is not always as closed as its original.
            return own.and_then(|()| self.audit(other, is_concrete).map_err(|_| Stop::Unsure));
        }
        let Some(kind) = node.concrete_kind() else {
            own?;
            return match node.data.get() {
                Some(_unknown) => Ok(()),
                None if is_concrete => Err(Stop::Unsure),
                None => require(
                    node.is(Mark::Excused) || !node.is(Mark::Doubtful),
                    Stop::Undecided,
                ),
            };
        };
        for field in node.fields.iter() {
            faults.note(self.audit_field(field, is_concrete))?;
        }
        for element in node.elements.get() {
            faults.note(self.audit(element, is_concrete))?;
        }
        if node.notes.is_empty() {
            return faults.result();
        }
        if kind == Kind::STRUCT && own.is_ok() {
            faults.note(self.audit_closedness(node))?;
        }
        for note in node.notes.iter() {
            if let Note::Check(check) = *note {
                let enforced = self.enforce(check, Value::Node(node));
                // A validator fails for good only on a value that cannot grow.
                faults.note(enforced.map_err(|stop| stop.max(Stop::Missing)))?;
            }
        }
        faults.result()
    }

    #[inline]
    fn audit_field(&mut self, field: &'a Node<'a>, is_concrete: bool) -> Sure<()> {
        match (field.presence.get(), field.key) {
            (Presence::Optional, _) => Ok(()),
            _ if field.is(Mark::Lacked) || field.is(Mark::Excused) => Ok(()),
            (Presence::Required, _) => {
                let is_sure = field.is(Mark::Absent) && field.faults.get().0.is_none();
                Err(if is_sure {
                    Stop::Conflict
                } else {
                    Stop::Unsure
                })
            }
            (_, Key::Special(_)) => self.audit(field, false).map_err(|stop| match stop {
                Stop::Conflict => stop,
                _ => Stop::Unsure,
            }),
            _ => self.audit(field, is_concrete),
        }
    }

    /// Spares the top-level fields that `fixed` found sound, unless the rule has added to them.
    pub(super) fn excuse(&self, root: &'a Node<'a>, fixed: &[(Label, usize)]) {
        let fields = fixed.iter().map(|&(label, declarations)| {
            let field = self.known_member(root, Key::Special(label))?;
            (field.conjuncts.iter().count() == declarations).then_some(field)
        });
        let fields: Option<Vec<_>> = fields.collect();
        (fields.into_iter().flatten()).for_each(|field| field.mark(Mark::Excused));
    }

    /// `value != _|_`, for a struct or a list.
    pub(super) fn is_sound(&mut self, node: &'a Node<'a>, is_shared: bool) -> Sure<bool> {
        match self.audit(node, false) {
            Ok(()) => Ok(true),
            Err(Stop::Conflict) if !(is_shared && node.is(Mark::Audited)) => Ok(false),
            Err(_) => Err(Stop::Unsure),
        }
    }

    /// The whole of a value, which must be sound and known.
    pub(super) fn collect(&mut self, value: Value<'a>) -> Sure<Fact<'a>> {
        let node = match value {
            Value::Fact(fact) => return Ok(fact),
            Value::Node(node) => node,
        };
        for note in node.notes.iter() {
            if let Note::Collected(fact) = *note {
                return Ok(fact);
            }
        }
        self.audit(node, true).map_err(|_| Stop::Unsure)?;
        let fact = self.gather(node)?;
        node.notes.push(self.store, Note::Collected(fact));
        Ok(fact)
    }

    /// As `collect`, for a value whose members have been audited.
    pub(super) fn gather(&mut self, node: &'a Node<'a>) -> Sure<Fact<'a>> {
        let node = self.value_of(node).map_err(|_| Stop::Unsure)?;
        if let Some(data) = node.data.get() {
            require(!node.is(Mark::Extended), Stop::Unsure)?;
            node.mark(Mark::SeenWhole);
            self.spend(data.weight().ok_or(Stop::Undecided)? / 4)?;
            return Ok(data);
        }
        let kind = node.concrete_kind().ok_or(not_concrete(node))?;
        let members = self.members(Value::Node(node), false)?.iter();
        let named = |member: &&'a Node<'a>| {
            let value = self.nested(|walk| walk.gather(member))?;
            Ok(match member.key {
                Key::Field(name) => (name, value),
                _ => ("", value),
            })
        };
        let members: Vec<_> = members.map(named).collect::<Sure<_>>()?;
        Ok(match kind {
            Kind::LIST => Fact::List(self.store.collect(members.iter().map(|(_, value)| *value))),
            _ => Fact::Struct(self.store.slice(&members)),
        })
    }

    /// Fails unless `gather` gives every struct in a value its fields in the evaluator's order.
    pub(super) fn require_order(&mut self, node: &'a Node<'a>) -> Sure<()> {
        let is_plain = match node.data.get() {
            Some(_) => !node.is(Mark::HasLiteral) && !node.is(Mark::Forked),
            None => !node.is(Mark::Shuffled),
        };
        require(is_plain, Stop::Unsure)?;
        let members = node
            .fields
            .iter()
            .chain(node.elements.get().iter().copied());
        let mut parts = members.chain(node.forward.get());
        parts.try_for_each(|part| self.nested(|walk| walk.require_order(part)))
    }
}
