//! The parser and the formatter, through `pravo cue fmt` and `pravo fmt`.

mod errors;
mod files;
mod hints;
mod layout;
mod newer;

use crate::support::{Ran, Scratch};

fn format(text: &str) -> Ran {
    Ran::with_input(&mut Scratch::new().command("cue fmt -"), text)
}
