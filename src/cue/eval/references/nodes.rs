//! What a trace has found: the nodes that a value surely comes from, and those that it may.

use smallvec::{SmallVec, smallvec};

use crate::eval::cells::CellId;

#[derive(Clone, Default)]
pub struct Nodes {
    pub certain: SmallVec<[CellId; 4]>,
    pub possible: SmallVec<[CellId; 4]>,
    pub is_open: bool,
    /// The program put it together, so a part of it need not come from where the whole does.
    pub is_assembled: bool,
}

impl Nodes {
    pub fn of(cell: CellId) -> Nodes {
        Nodes {
            certain: smallvec![cell],
            ..Nodes::default()
        }
    }

    pub fn any() -> Nodes {
        Nodes {
            is_open: true,
            ..Nodes::default()
        }
    }

    pub fn and(mut self, other: Nodes) -> Nodes {
        self.certain.extend(other.certain);
        self.possible.extend(other.possible);
        self.is_open |= other.is_open;
        self.is_assembled |= other.is_assembled;
        self
    }

    /// Those of a value that will be one of two.
    pub fn or(self, other: Nodes) -> Nodes {
        let theirs = other.clone().tidy().certain;
        let mut shared = self.certain.clone();
        shared.retain(|cell| theirs.binary_search(cell).is_ok());
        let mut either = self.and(other);
        either.possible.append(&mut either.certain);
        either.certain = shared;
        either
    }

    /// Those of some part of the value, when there is no telling which.
    pub fn part(self) -> Nodes {
        let mut nodes = self.tidy();
        if nodes.is_assembled || nodes.certain.len() > 1 {
            nodes.possible.append(&mut nodes.certain);
        }
        nodes
    }

    pub fn tidy(mut self) -> Nodes {
        for cells in [&mut self.certain, &mut self.possible] {
            cells.sort_unstable();
            cells.dedup();
        }
        self
    }
}
