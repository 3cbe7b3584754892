//! Leaves the bodies of a generated file unparsed.
//!
//! A generated schema may have megabytes of types, of which a program uses a handful. The types are
//! found by their indentation: within a table `_#NAME: {`, a type opens on a line `\tNAME: {` and
//! closes on the next line `\t}`. So there is no separate index that could become stale.

use std::sync::Arc;

use super::ParsedFile;
use crate::{Diagnostics, Source, Span, syntax};

/// Parses a generated file without the bodies of its types. A file that does not have the expected
/// layout is parsed whole.
pub fn parse(source: Arc<Source>) -> Result<ParsedFile, Diagnostics> {
    let skipping = bodies(source.text()).map(|bodies| syntax::parse_skipping(&source, &bodies));
    match skipping {
        Some(Ok(ast)) => Ok(ParsedFile { source, ast }),
        _ => ParsedFile::parse(source),
    }
}

/// The span of each type's struct, braces included.
fn bodies(text: &str) -> Option<Vec<Span>> {
    let mut bodies = Vec::new();
    let mut in_table = false;
    let mut opened = None;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        let start = offset;
        offset += line.len() as u32;
        if line.starts_with("\t\t") {
            continue;
        }
        let line = line.trim_end();
        let end = start + line.len() as u32;
        match (line.strip_prefix('\t'), opened) {
            _ if line.is_empty() => {}
            (Some("}"), Some(start)) => {
                bodies.push(Span { start, end });
                opened = None;
            }
            (_, Some(_)) => return None,
            (Some(member), None) => {
                if in_table && member.ends_with(": {") && !member.starts_with("//") {
                    opened = Some(end - 1);
                }
            }
            (None, None) => in_table = line.starts_with("_#") && line.ends_with(": {"),
        }
    }
    opened.is_none().then_some(bodies)
}
