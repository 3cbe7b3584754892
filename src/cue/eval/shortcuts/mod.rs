//! Fast paths that answer from the shape of the code, with little or no expansion.
//!
//! A shortcut reports no fault itself. Where it cannot tell that all is well it declines, and the
//! general path does the work and reports the error. `tests` checks that the two give the same
//! answers.

mod chains;
mod output;
mod scalars;
mod tags;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use chains::Chain;

use super::constraint::Predicate;
use super::vertex::VertexId;
use crate::ir::ExprId;

#[derive(Default)]
pub struct Shortcuts {
    /// Only tests turn the shortcuts off.
    are_off: bool,
    /// A cache of the predicate of each bound with a literal limit. `None` if that bound is an
    /// error.
    bounds: FxHashMap<ExprId, Option<Predicate>>,
    /// For each combination of constant constraints, the vertex whose outcome all such fields
    /// share. `None` if it cannot be shared.
    choices: FxHashMap<SmallVec<[ExprId; 4]>, Option<VertexId>>,
}

impl Shortcuts {
    pub fn are_on(&self) -> bool {
        !self.are_off
    }
}
