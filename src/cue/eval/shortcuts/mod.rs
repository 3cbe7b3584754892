//! Answers that the shape of the code gives away, with no expansion to speak of.
//!
//! A shortcut never reports a fault. Where it cannot tell that all is well it declines, and the
//! general path does the work and words the error. `tests` holds the two to the same answers.

mod output;
mod scalars;
mod tags;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::constraint::Test;
use super::vertex::VertexId;
use crate::ir::ExprId;

#[derive(Default)]
pub struct Shortcuts {
    /// Only tests turn them off.
    are_off: bool,
    /// The test of each bound with a literal limit, unless that bound is an error.
    bounds: FxHashMap<ExprId, Option<Test>>,
    /// A vertex of its own for each combination of constant constraints, if it can be shared.
    choices: FxHashMap<SmallVec<[ExprId; 4]>, Option<VertexId>>,
}
