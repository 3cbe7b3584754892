//! The vertices that are being expanded, outermost first.

use std::ops::{Index, IndexMut};

use super::frame::WorkFrame;
use crate::eval::vertex::VertexId;

/// Only `Evaluator::evaluate` pushes and pops, so a vertex is `Working(index)` exactly while the
/// frame at that index is its own.
#[derive(Default)]
pub struct Stack(Vec<WorkFrame>);

impl Stack {
    pub(super) fn push(&mut self, frame: WorkFrame) {
        self.0.push(frame);
    }

    pub(super) fn pop(&mut self) {
        // Unlike `Vec::pop`, this drops the large frame in place, without moving it first.
        self.0.truncate(self.0.len().saturating_sub(1));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_innermost(&self, frame: usize) -> bool {
        frame + 1 == self.0.len()
    }

    /// The vertices whose expansion began within that of `frame`.
    pub fn within(&self, frame: usize) -> impl Iterator<Item = VertexId> {
        self.0[frame + 1..].iter().map(|work| work.vertex)
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(WorkFrame::bytes).sum()
    }
}

impl Index<usize> for Stack {
    type Output = WorkFrame;

    fn index(&self, frame: usize) -> &WorkFrame {
        &self.0[frame]
    }
}

impl IndexMut<usize> for Stack {
    fn index_mut(&mut self, frame: usize) -> &mut WorkFrame {
        &mut self.0[frame]
    }
}
