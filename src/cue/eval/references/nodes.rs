//! The result of a trace: the nodes that a value surely comes from, and those that it may.

use smallvec::{SmallVec, smallvec};

use crate::eval::cells::CellId;

#[derive(Clone, Default)]
pub struct SourceNodes {
    pub certain: SmallVec<[CellId; 4]>,
    pub possible: SmallVec<[CellId; 4]>,
    /// The value may come from any node at all.
    pub is_open: bool,
    /// The program put the value together, so a part of it need not come from where the whole does.
    pub is_assembled: bool,
}

impl SourceNodes {
    pub fn of(cell: CellId) -> SourceNodes {
        SourceNodes {
            certain: smallvec![cell],
            ..SourceNodes::default()
        }
    }

    pub fn any() -> SourceNodes {
        SourceNodes {
            is_open: true,
            ..SourceNodes::default()
        }
    }

    /// The nodes of a value that is made from both.
    pub fn and(mut self, other: SourceNodes) -> SourceNodes {
        self.certain.extend(other.certain);
        self.possible.extend(other.possible);
        self.is_open |= other.is_open;
        self.is_assembled |= other.is_assembled;
        self
    }

    /// The nodes of a value that will be one of two. A node stays certain only if it is certain in
    /// both.
    pub fn or(self, other: SourceNodes) -> SourceNodes {
        let theirs = other.clone().deduplicated().certain;
        let mut shared = self.certain.clone();
        shared.retain(|cell| theirs.binary_search(cell).is_ok());
        let mut either = self.and(other);
        either.possible.append(&mut either.certain);
        either.certain = shared;
        either
    }

    /// The nodes of some part of the value, when it is not known which part.
    pub fn part(self) -> SourceNodes {
        let mut nodes = self.deduplicated();
        if nodes.is_assembled || nodes.certain.len() > 1 {
            nodes.possible.append(&mut nodes.certain);
        }
        nodes
    }

    pub fn deduplicated(mut self) -> SourceNodes {
        for cells in [&mut self.certain, &mut self.possible] {
            cells.sort_unstable();
            cells.dedup();
        }
        self
    }
}
