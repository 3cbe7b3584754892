//! HCL's expressions in the few forms that matter to references.
//!
//! Splats, template directives and dynamic blocks all become loops, and operators become calls.
//! A loop's variables are numbered by depth, two to a loop. The first two stand for the instance:
//! `each.key` or `count.index`, and `each.value`. Equal expressions are stored once.

use std::sync::Arc;

use indexmap::IndexSet;

use crate::policy::input::tofu::address::ReferencePath;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ExprId(usize);

#[derive(PartialEq, Eq, Hash)]
pub enum ExprNode {
    Null,
    Bool(bool),
    Int(i64),
    Text(Arc<str>),
    /// What the module knows by name: `var.a`, `local.b`, `module.c`, a resource.
    Global(ReferencePath),
    /// A variable of the instance or of a loop, by its number.
    Bound(usize),
    Index(ExprId, ExprId),
    Tuple(Vec<ExprId>),
    /// Keys and values, alternating.
    Object(Vec<ExprId>),
    Conditional([ExprId; 3]),
    Call(Arc<str>, Vec<ExprId>),
    Loop(Loop),
}

#[derive(PartialEq, Eq, Hash)]
pub struct Loop {
    /// The number of its key variable. That of its value variable is the next.
    pub level: usize,
    pub over: ExprId,
    pub key: Option<ExprId>,
    pub value: ExprId,
    pub condition: Option<ExprId>,
    pub is_grouped: bool,
}

#[derive(Default)]
pub struct Expressions {
    nodes: IndexSet<ExprNode>,
    /// For each node, the lowest variable that it uses and does not bind.
    lowest_free: Vec<Option<usize>>,
}

impl Expressions {
    pub fn node(&self, id: ExprId) -> &ExprNode {
        &self.nodes[id.0]
    }

    /// Whether the expression has one value throughout an instance of its module.
    pub fn has_no_free_variables(&self, id: ExprId) -> bool {
        self.lowest_free[id.0].is_none()
    }

    pub(super) fn add(&mut self, node: ExprNode) -> ExprId {
        let lowest = |ids: &[ExprId]| ids.iter().filter_map(|id| self.lowest_free[id.0]).min();
        let free = match &node {
            ExprNode::Bound(level) => Some(*level),
            ExprNode::Index(whole, key) => lowest(&[*whole, *key]),
            ExprNode::Tuple(all) | ExprNode::Object(all) | ExprNode::Call(_, all) => lowest(all),
            ExprNode::Conditional(all) => lowest(all),
            ExprNode::Loop(it) => {
                let parts = [Some(it.over), it.key, Some(it.value), it.condition];
                lowest(&Vec::from_iter(parts.into_iter().flatten())).filter(|free| *free < it.level)
            }
            _ => None,
        };
        let (index, is_new) = self.nodes.insert_full(node);
        self.lowest_free.extend(is_new.then_some(free));
        ExprId(index)
    }
}
