//! HCL's expressions in the few forms that matter to references.
//!
//! Splats, template directives and dynamic blocks all become loops, and operators become calls.
//! A loop's variables are numbered by depth, two to a loop. The first two stand for the instance:
//! `each.key` or `count.index`, and `each.value`. Equal expressions are stored once.

use std::sync::Arc;

use indexmap::IndexSet;

use crate::policy::input::tofu::address::Path;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(usize);

#[derive(PartialEq, Eq, Hash)]
pub enum Node {
    Null,
    Bool(bool),
    Int(i64),
    Text(Arc<str>),
    /// What the module knows by name: `var.a`, `local.b`, `module.c`, a resource.
    Global(Path),
    Bound(usize),
    Index(Id, Id),
    Tuple(Vec<Id>),
    /// Keys and values, by turns.
    Object(Vec<Id>),
    Conditional([Id; 3]),
    Call(Arc<str>, Vec<Id>),
    Loop(Loop),
}

#[derive(PartialEq, Eq, Hash)]
pub struct Loop {
    /// The number of its key variable. That of its value variable is the next.
    pub level: usize,
    pub over: Id,
    pub key: Option<Id>,
    pub value: Id,
    pub condition: Option<Id>,
    pub is_grouped: bool,
}

#[derive(Default)]
pub struct Expressions {
    nodes: IndexSet<Node>,
    /// For each node, the lowest variable that it uses and does not bind.
    lowest_free: Vec<Option<usize>>,
}

impl Expressions {
    pub fn node(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }

    /// Whether it has one value throughout an instance of its module.
    pub fn is_closed(&self, id: Id) -> bool {
        self.lowest_free[id.0].is_none()
    }

    pub(super) fn add(&mut self, node: Node) -> Id {
        let lowest = |ids: &[Id]| ids.iter().filter_map(|id| self.lowest_free[id.0]).min();
        let free = match &node {
            Node::Bound(level) => Some(*level),
            Node::Index(whole, key) => lowest(&[*whole, *key]),
            Node::Tuple(all) | Node::Object(all) | Node::Call(_, all) => lowest(all),
            Node::Conditional(all) => lowest(all),
            Node::Loop(it) => {
                let parts = [Some(it.over), it.key, Some(it.value), it.condition];
                lowest(&Vec::from_iter(parts.into_iter().flatten())).filter(|free| *free < it.level)
            }
            _ => None,
        };
        let (index, is_new) = self.nodes.insert_full(node);
        self.lowest_free.extend(is_new.then_some(free));
        Id(index)
    }
}
