//! Finds which package some files belong to, from their `package` clauses.

use super::{ParsedFile, load_error};
use crate::{Diagnostic, Diagnostics};

/// Whether unparsed text may declare this package. The test is quick, and has false positives but
/// no false negatives.
pub fn declares_package(text: &str, name: &str) -> bool {
    let mut after_keyword = text.split("package").skip(1);
    after_keyword.any(|rest| rest.trim_start().starts_with(name))
}

pub fn of_package(mut files: Vec<ParsedFile>, name: &str) -> Vec<ParsedFile> {
    files.retain(|file| file.package_name() == Some(name));
    files
}

/// The package that the files share. If they differ, each file that is not in the commonest package
/// gets an error.
pub fn common_package(files: &[&ParsedFile]) -> Result<String, Diagnostics> {
    let mut counts = indexmap::IndexMap::<&str, usize>::new();
    for name in files.iter().filter_map(|file| file.package_name()) {
        *counts.entry(name).or_default() += 1;
    }
    // `max_by_key` takes the last of a tie, so the order is reversed to favour the first file.
    let Some((&usual, _)) = counts.iter().rev().max_by_key(|(_, count)| **count) else {
        return Ok(String::new());
    };
    let odd = files.iter().filter(|f| f.package_name() != Some(usual));
    let errors: Vec<_> = odd.map(|file| odd_one_out(file, usual)).collect();
    if errors.is_empty() {
        Ok(usual.to_owned())
    } else {
        Err(Diagnostics(errors))
    }
}

fn odd_one_out(file: &ParsedFile, usual: &str) -> Diagnostic {
    let name = file.source.name().trim_start_matches("./");
    let fault = match file.package_name() {
        Some(package) => format!("is package {package}"),
        None => "has no package clause".to_owned(),
    };
    load_error(format!(
        "{name} {fault}; the other files are package {usual}"
    ))
}
