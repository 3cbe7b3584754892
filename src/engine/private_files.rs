//! Recognizes the files beside a root that hold its secrets, and must not be published with its
//! CUE.

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// Whether `path` is a state, a plan or an identity, of pravo or of OpenTofu. Most of these may
/// have any name, so they are also recognized by their first bytes.
pub fn is_private(path: &Path) -> bool {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let name =
            r"^(pravo\.state|\.pravo|\.terraform|.*\.unsaved|.*\.tfplan|.*\.tfstate(\..*)?)$";
        let state = r#""format":\s*"pravo-state""#;
        let starts = [
            r#"\{\s*"format":\s*\d+,\s*"tags":\s*\{"#,
            r"^# pravo identity \d",
            // An OpenTofu plan file is a zip. Its JSON form and a state's JSON show every secret.
            r"(?s-u)^PK\x03\x04.{26}tfplan",
            r#"\{\s*"(format_)?version":[^,]*,\s*"terraform_version""#,
        ];
        [name, state, &starts.join("|")].map(|pattern| Regex::new(pattern).expect("it is valid"))
    });
    let [name, state, start] = &*PATTERNS;
    name.is_match(path.file_name().unwrap_or_default().as_encoded_bytes())
        || state.is_match(&start_of(&path.join("meta.json")))
        || start.is_match(&start_of(path))
}

/// The first bytes of a file. Empty if `path` is not a readable file.
fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    if path.is_file()
        && let Ok(file) = std::fs::File::open(path)
    {
        drop(file.take(128).read_to_end(&mut start));
    }
    start
}
