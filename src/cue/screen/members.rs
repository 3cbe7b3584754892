//! Finds the nodes of fields, which are made on demand, and hands them conjuncts.

use super::fact::is_same;
use super::node::{Conjunct, Key, Mark, Node, State};
use super::{Fact, Stop, Sure, Walk, require};
use crate::Presence;

/// From this many fields on, a node's are found by hashing.
const WIDE: u32 = 24;

impl<'a> Walk<'a> {
    /// The node of a field, which need not be there.
    #[inline]
    pub(super) fn member(&mut self, of: &'a Node<'a>, key: Key<'a>) -> Sure<&'a Node<'a>> {
        if let Some(known) = self.known_member(of, key) {
            return Ok(known);
        }
        let given = match (key, of.data.get()) {
            (Key::Field(name), Some(data @ Fact::Struct(fields))) => {
                // The evaluator makes a value of each field of a struct that it opens.
                self.spend(if of.fields.is_empty() {
                    fields.len()
                } else {
                    fields.len() / 64
                })?;
                data.get(name)
            }
            _ => None,
        };
        Ok(self.new_member(of, key, given))
    }

    #[inline]
    pub(super) fn known_member(&self, of: &'a Node<'a>, key: Key<'a>) -> Option<&'a Node<'a>> {
        match of.field_count.get() {
            ..WIDE => of.fields.iter().find(|field| match (field.key, key) {
                (Key::Field(own), Key::Field(name)) => is_same(own, name),
                (own, _) => own == key,
            }),
            _ => self.wide_nodes.get(&(address(of), key)).copied(),
        }
    }

    pub(super) fn new_member(
        &mut self,
        of: &'a Node<'a>,
        key: Key<'a>,
        given: Option<Fact<'a>>,
    ) -> &'a Node<'a> {
        let field = of.fields.push(self.store, Node::new(Some(of), key, given));
        of.field_count.set(of.field_count.get() + 1);
        let entry = |field: &'a Node<'a>| ((address(of), field.key), field);
        match of.field_count.get() {
            ..WIDE => {}
            WIDE => self.wide_nodes.extend(of.fields.iter().map(entry)),
            _ => self.wide_nodes.extend([entry(field)]),
        }
        if given.is_none() {
            field.presence.set(Presence::Optional);
        }
        if let (Key::Field(name), None, true) = (key, given, of.is_document()) {
            field.mark(Mark::Absent);
            let is_optional = self.judging.optional.iter().any(|own| own == name);
            if is_optional && of.is(Mark::MayLack) {
                field.mark(Mark::Lacked);
            } else if is_optional || of.parent.is_none() && self.is_free(key) {
                // A copy of an entry may lack it too, and a free field is not absent.
                field.fail(Stop::Unsure);
            }
        }
        field
    }

    /// The fields that a node's data has, in its order.
    pub(super) fn given_fields(&mut self, node: &'a Node<'a>) -> Sure<&'a [&'a Node<'a>]> {
        let Some(Fact::Struct(fields)) = node.data.get() else {
            return Ok(&[]);
        };
        self.spend(fields.len())?;
        let store = self.store;
        Ok(store.collect(fields.iter().map(|&(name, given)| {
            let known = self.known_member(node, Key::Field(name));
            known.unwrap_or_else(|| self.new_member(node, Key::Field(name), Some(given)))
        })))
    }

    /// Hands a node one more conjunct.
    pub(super) fn give(
        &mut self,
        node: &'a Node<'a>,
        conjunct: Conjunct<'a>,
        presence: Presence,
    ) -> Sure<()> {
        if node.is(Mark::Lacked) {
            node.presence.set(match presence {
                Presence::Required => presence,
                _ => node.presence.get(),
            });
            return Ok(());
        }
        if node.state.get() != State::Fresh {
            // What has been read of a document stays true, whatever else is asked of it.
            let may_wait = node.is(Mark::Audited) && node.given.is_some();
            require(may_wait, Stop::Unsure)?;
            if node.state.get() == State::Settled {
                node.state.set(State::Fresh);
                if node.wholes().any(|whole| whole.is(Mark::Entry)) {
                    node.mark(Mark::ReadEarly);
                }
            }
        }
        let was_missed = node.is(Mark::Missed) && presence != Presence::Optional;
        require(!was_missed && !node.is(Mark::Frozen), Stop::Unsure)?;
        if node.presence.get() == Presence::Optional || presence == Presence::Regular {
            node.presence.set(presence);
        }
        node.conjuncts.push(self.store, conjunct);
        Ok(())
    }
}

fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}
