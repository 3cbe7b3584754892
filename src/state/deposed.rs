//! Names deposed objects: those that a replacement has left behind, and that are still to be
//! destroyed.

use crate::model::{Address, AttrStep};

const PREFIX: &str = "deposed ";

/// Tells apart the deposed objects of one resource. Each is recorded one step below the resource,
/// as in `web."deposed 1a2b3c4d"`, so that the resource's lock covers it.
pub struct DeposedKey<'a>(pub &'a str);

impl DeposedKey<'_> {
    /// The key in the last step of `address`, if that has one.
    pub fn of(address: &Address) -> Option<DeposedKey<'_>> {
        match address.steps().last()? {
            AttrStep::Key(name) => name.strip_prefix(PREFIX).map(DeposedKey),
            AttrStep::Index(_) => None,
        }
    }
}

impl From<DeposedKey<'_>> for AttrStep {
    fn from(DeposedKey(key): DeposedKey<'_>) -> AttrStep {
        AttrStep::Key(format!("{PREFIX}{key}").into())
    }
}
