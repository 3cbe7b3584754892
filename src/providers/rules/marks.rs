//! Which parts of a value are sensitive.
//!
//! Marks never cross the wire, so each reply is marked afresh from what was sent.

use std::collections::HashSet;

use super::normal_text;
use crate::model::{AttrPath, Block, Step, Type, Value};

/// A value and the paths of its sensitive parts.
#[derive(Clone, Debug, Default)]
pub struct Marked {
    pub value: Value,
    pub sensitive: Vec<AttrPath>,
}

/// The sensitive paths of `reply`: those that the schema marks and those marked in `sent`.
/// They are sorted, none lies within another, and none leads to null.
pub fn carry_marks(block: &Block, sent: &Marked, reply: &Value) -> Vec<AttrPath> {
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

/// Those of `prior`'s `marks` at which `after` keeps a value that the configuration does not give.
/// The configuration cannot vouch for such a value, so it is still a secret.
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

/// An element has no fixed place in a set, so a mark inside one covers the whole set.
pub fn outside_sets(path: &AttrPath, mut ty: &Type) -> AttrPath {
    let steps = path.0.iter().map_while(|step| {
        if matches!(ty, Type::Set(_)) {
            return None;
        }
        ty = ty.child(step).unwrap_or(&Type::Dynamic);
        Some(match step {
            Step::Key(key) => Step::Key(normal_text(key)),
            Step::Index(_) => step.clone(),
        })
    });
    AttrPath(steps.collect())
}

/// The keys of a sensitive map are secret too, so a path that is shown may not lead into one.
pub fn outside_secrets(path: AttrPath, sensitive: &[AttrPath]) -> AttrPath {
    let enclosing = sensitive.iter().filter(|secret| path.starts_with(secret));
    enclosing.min().cloned().unwrap_or(path)
}
