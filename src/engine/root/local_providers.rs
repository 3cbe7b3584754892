//! Finds the `$path` of a provider whose function is being called.
//!
//! The call comes from inside the evaluator, which cannot be queried at that moment. So the root is
//! loaded a second time, but only for a provider whose package was generated from a `$path`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pravo_cue::Source;
use pravo_cue::load::Tags;

use super::kind::Marker;
use super::specification::Specification;
use crate::model::ProviderSource;
use crate::providers::{Functions, UNRELEASED, generated_from};

/// `functions`, extended with a way to find the `$path` of a provider.
pub fn with_path_lookup(
    functions: &Functions,
    directory: &Path,
    tags: &Tags,
    generated: &[Arc<Source>],
) -> Functions {
    let versions = generated.iter().filter_map(|it| generated_from(it.text()));
    let released = versions.filter(|(_, version)| *version != UNRELEASED);
    let released: Vec<_> = released.map(|(source, _)| source).collect();
    let (directory, tags) = (directory.to_owned(), tags.clone());
    functions.with_paths(move |source| match released.contains(source) {
        true => None,
        false => path_of(source, &directory, &tags),
    })
}

fn path_of(source: &ProviderSource, directory: &Path, tags: &Tags) -> Option<PathBuf> {
    let mut root = Specification::load(directory, tags, &Functions::none()).ok()?;
    let marked = root.discover().marked.into_iter();
    let mut providers = marked.filter(|it| it.marker == Marker::Provider);
    providers.find_map(|provider| {
        let own: ProviderSource = root.text(provider.value, "$source")?.parse().ok()?;
        let path = root.text(provider.value, "$path")?;
        (own == *source).then(|| directory.join(path))
    })
}
