//! The package of common rules.

/// Its import path.
pub const PACK_PATH: &str = "pravo.dev/policies";

/// Its text, as one file.
pub fn pack() -> String {
    include_str!("pack.cue").to_owned()
}
