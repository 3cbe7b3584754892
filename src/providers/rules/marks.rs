//! Which parts of a value are sensitive.
//!
//! The protocol does not carry sensitivity, so each response is marked again from the schema and
//! from what was sent.

use std::collections::HashSet;

use super::normal_text;
use crate::model::{AttrPath, AttrStep, Block, Type, Value};

/// A value and the paths of its sensitive parts.
#[derive(Clone, Debug, Default)]
pub struct MarkedValue {
    pub value: Value,
    pub sensitive: Vec<AttrPath>,
}

/// The sensitive paths of `reply`: those that the schema marks and those marked in `sent`.
/// They are sorted, none lies within another, and none leads to null.
pub fn carry_marks(block: &Block, sent: &MarkedValue, reply: &Value) -> Vec<AttrPath> {
    let by_schema = |value| block.paths_where(value, &|attribute| attribute.sensitive);
    let mut paths = by_schema(reply);
    if !sent.sensitive.is_empty() {
        let (ty, covered) = (
            block.ty(),
            HashSet::<AttrPath>::from_iter(by_schema(&sent.value)),
        );
        let own = sent.sensitive.iter().filter(|path| !covered.contains(path));
        paths.extend(own.map(|path| outside_sets(path, &ty)));
    }
    paths.retain(|path| reply.holds(path));
    AttrPath::keep_outermost(&mut paths);
    paths
}

/// The paths among `marks` at which `after` keeps `prior`'s value, and the configuration does not
/// give that value. Only the configuration could show that a value is no longer secret, so these
/// stay marked.
pub fn inherited_marks(
    prior: &Value,
    marks: &[AttrPath],
    config: &Value,
    after: &Value,
) -> Vec<AttrPath> {
    let inherited = marks.iter().filter(|path| {
        let kept = after.at(path);
        kept == prior.at(path) && kept != config.at(path)
    });
    inherited.cloned().collect()
}

/// Cuts `path` off at the first set. An element has no fixed position in a set, so a mark inside
/// one covers the whole set.
pub fn outside_sets(path: &AttrPath, mut ty: &Type) -> AttrPath {
    let steps = path.0.iter().map_while(|step| {
        if matches!(ty, Type::Set(_)) {
            return None;
        }
        ty = ty.child(step).unwrap_or(&Type::Dynamic);
        Some(match step {
            AttrStep::Key(key) => AttrStep::Key(normal_text(key)),
            AttrStep::Index(_) => step.clone(),
        })
    });
    AttrPath(steps.collect())
}

/// Cuts `path` off at the outermost sensitive value that contains it, so that it can be shown. The
/// keys of a sensitive map are secret too.
pub fn outside_secrets(path: AttrPath, sensitive: &[AttrPath]) -> AttrPath {
    let enclosing = sensitive.iter().filter(|secret| path.starts_with(secret));
    enclosing.min().cloned().unwrap_or(path)
}
