//! Keeps ephemeral values out of everything that is recorded.

use pravo_cue::{Value, syntax};

use super::conditions::ConditionKind;
use super::configuration::attribute_name;
use super::kind::Marker;
use super::meta::{DEPENDS_ON, LIFECYCLE};
use super::{Root, RootError};
use crate::model::{Address, AttrPath, AttrStep, Mode};

/// An attribute, and the ephemeral node that it reads.
type Leak = (AttrPath, Address);

impl Root {
    /// Refuses an ephemeral value anywhere in a node but in a write-only attribute or a condition.
    pub fn check_ephemeral(
        &mut self,
        address: &Address,
        is_write_only: impl Fn(&AttrPath) -> bool,
    ) -> Result<(), RootError> {
        let marker = self.graph.markers.get(address).copied();
        let Some(marker) = marker.filter(|_| self.graph.has_ephemerals) else {
            return Ok(());
        };
        let node = self.specification.at(address)?;
        if marker.is_ephemeral() || self.ephemeral_input(node).is_none() {
            return Ok(());
        }

        // The result of an HCL function counts as reading all of its arguments, which would refuse
        // too much. But an ephemeral value is also sensitive, and that mark stays only on the parts
        // that came from it. So in a node from HCL, an unmarked attribute cannot hold one.
        let marked = match self.specification.is_translated(node) {
            true => Some(self.specification.configuration(address)?.sensitive),
            false => None,
        };
        let is_plain = |path: &AttrPath| {
            let touches = |mark: &AttrPath| mark.starts_with(path) || path.starts_with(mark);
            marked
                .as_ref()
                .is_some_and(|marked| !marked.iter().any(touches))
        };
        let is_unrecorded =
            |path: &AttrPath| is_condition(path) || is_write_only(path) || is_plain(path);
        let Some((path, input)) = self.leak_in_node(node, &is_unrecorded) else {
            return Ok(());
        };
        let message = match marker {
            Marker::Output => format!(
                "output {address} references {input}; outputs are recorded in state, so ephemeral values cannot be used in them"
            ),
            Marker::ProviderNode(Mode::Call) => format!(
                "{address}: args reference {input}; function results may be recorded in state, so ephemeral values cannot be passed to a function"
            ),
            _ => format!(
                "{}: references {input}, but ephemeral values may only be used in write-only attributes, provider configuration and other ephemeral resources (anything else is recorded in state)",
                attribute_name(address, &path)
            ),
        };
        Err(RootError::unusable(message, self.position(address, &path)))
    }

    fn ephemeral_input(&mut self, value: Value) -> Option<Address> {
        let is_ephemeral = |read: &Address| {
            self.graph
                .markers
                .get(read)
                .is_some_and(|m| m.is_ephemeral())
        };
        self.specification
            .reads(value)
            .into_iter()
            .find(is_ephemeral)
    }

    fn leak_in_node(
        &mut self,
        node: Value,
        is_write_only: &dyn Fn(&AttrPath) -> bool,
    ) -> Option<Leak> {
        let mut members = self.specification.members(node);
        members.retain(|(name, _)| &**name != DEPENDS_ON);
        for body in self.specification.cue.blocked(node) {
            let Some(input) = self.ephemeral_input(body) else {
                continue;
            };
            let guarded = self.specification.attributes(body).into_iter();
            let mut paths = guarded.map(|(name, _)| AttrPath(vec![AttrStep::Key(name)]));
            if let Some(path) = paths.find(|path| !is_write_only(path)) {
                return Some((path, input));
            }
        }
        let mut members = members.into_iter();
        members.find_map(|(name, member)| {
            self.leak(member, AttrPath(vec![AttrStep::Key(name)]), is_write_only)
        })
    }

    fn leak(
        &mut self,
        value: Value,
        path: AttrPath,
        is_write_only: &dyn Fn(&AttrPath) -> bool,
    ) -> Option<Leak> {
        let input = self
            .ephemeral_input(value)
            .filter(|_| !is_write_only(&path))?;
        let mut is_in_a_child = false;
        for (selector, child) in self.specification.children(value) {
            is_in_a_child |= self.ephemeral_input(child).is_some();

            let leak = syntax::descend(|| self.leak(child, path.child(&selector), is_write_only));
            if leak.is_some() {
                return leak;
            }
        }
        // If no child reads the input, the value is a scalar, or the input decides which children
        // it has. Either way the value itself is the leak.
        (!is_in_a_child).then_some((path, input))
    }
}

fn is_condition(path: &AttrPath) -> bool {
    matches!(&path.0[..], [AttrStep::Key(block), AttrStep::Key(key), ..]
        if &**block == LIFECYCLE && ConditionKind::is_named(key))
}
