//! The pack: the built-in CUE package of common rules, joined here from its files.

use std::collections::BTreeSet;

/// The pack's import path.
pub const PACK_PATH: &str = "pravo.dev/policies";

const HEADER: &str = "\
// Common rules. Use one as `rule: policies.#KeepTypes & {#types: [\"local_file\"]}`.
// Its body is copied into the signed version, so a newer pack changes nothing
// until the next apply.
package policies
";

/// Each file must start with the package clause, and have every import on a line of its own.
const FILES: [&str; 14] = [
    include_str!("tags.cue"),
    include_str!("keep.cue"),
    include_str!("times.cue"),
    include_str!("sources.cue"),
    include_str!("images.cue"),
    include_str!("workloads.cue"),
    include_str!("ingresses.cue"),
    include_str!("pod_security.cue"),
    include_str!("pods.cue"),
    include_str!("blocks.cue"),
    include_str!("quantity.cue"),
    include_str!("match.cue"),
    include_str!("selectors.cue"),
    include_str!("objects.cue"),
];

/// The pack's text, as one file.
pub fn pack() -> String {
    let lines = FILES.iter().flat_map(|file| file.lines().skip(1));
    let (imports, mut body): (Vec<_>, Vec<_>) = lines.partition(|it| it.starts_with("import "));
    body.dedup_by(|line, above| line.is_empty() && above.is_empty());
    let imports = Vec::from_iter(BTreeSet::from_iter(imports)).join("\n");
    format!("{HEADER}\n{imports}\n{}\n", body.join("\n"))
}
