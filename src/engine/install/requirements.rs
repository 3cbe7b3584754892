//! Finds the providers that a root requires, with the version or path of each.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use pravo_cue::load::{Importer, ParsedFile, Tags, find_module, read_source};
use pravo_cue::{Class, Diagnostic, Position};
use walkdir::{DirEntry, WalkDir};

use super::literals::{Literal, literals};
use super::{SelectedProvider, SetupError};
use crate::engine::root::{Root, RootError, local_names};
use crate::files::cue_files;
use crate::hcl::{MODULE_PREFIX, Packages, with_unknown_variables};
use crate::model::ProviderSource;
use crate::modules::{self, UnlockedVersions};
use crate::providers::{Functions, Package};

pub struct ProviderRequirements {
    /// Sorted by source.
    pub providers: Vec<ProviderRequirement>,
    /// Whether the root loaded. If not, only literal values were seen.
    pub evaluated: bool,
}

#[derive(PartialEq)]
pub struct ProviderRequirement {
    pub local_name: String,
    pub source: ProviderSource,
    pub version: Option<String>,
    pub path: Option<PathBuf>,
}

impl ProviderRequirement {
    /// Whether the provider comes from a registry, and so has an entry in the lock file.
    pub fn is_released(&self) -> bool {
        self.path.is_none() && !self.source.is_built_in()
    }

    pub(super) fn fulfilled_by(&self, package: Package) -> SelectedProvider {
        let local_name = self.local_name.clone();
        SelectedProvider {
            local_name,
            package,
        }
    }
}

impl ProviderRequirements {
    pub(super) fn of(
        directory: &Path,
        tags: &Tags,
        functions: &Functions,
    ) -> Result<ProviderRequirements, SetupError> {
        let is_empty = cue_files(directory)?.is_empty();
        let loader = modules::loader(directory, tags, UnlockedVersions::Refuse);
        let mut packages = Packages::installed(loader.map_err(RootError::Loading)?, directory);
        let own = if is_empty {
            Vec::new()
        } else {
            reached_files(&mut packages)?
        };
        let mut providers = BTreeMap::new();
        for source in imported(&own)? {
            providers.insert(source.clone(), unconstrained(&source));
        }

        let root = Root::load(directory, &with_unknown_variables(tags.clone()), functions).ok();
        for instance in root.iter().flat_map(Root::instances) {
            let requirement =
                (providers.entry(instance.source.clone())).or_insert_with_key(unconstrained);
            requirement.version = requirement.version.take().or(instance.version.clone());
            requirement.path = requirement.path.take().or(instance.path.clone());
        }
        if root.is_none() {
            for literal in require_agreement(literals(&own))? {
                match providers.get_mut(&literal.source) {
                    Some(requirement) if literal.is_path() => {
                        requirement.path = Some(directory.join(literal.text))
                    }
                    Some(requirement) => requirement.version = Some(literal.text),
                    None => {}
                }
            }
        }
        for requirement in module_requirements(directory) {
            providers
                .entry(requirement.source.clone())
                .or_insert(requirement);
        }

        for (source, constraint) in packages.requirements() {
            if let Some(requirement) = providers.get_mut(source) {
                let all = requirement
                    .version
                    .iter()
                    .chain([constraint])
                    .flat_map(|it| it.split(','));
                requirement.version =
                    Some(Vec::from_iter(IndexSet::<_>::from_iter(all.map(str::trim))).join(", "));
            }
        }

        let names = local_names(providers.keys());
        let named = providers.into_values().zip(names.into_values());
        Ok(ProviderRequirements {
            providers: named
                .map(|(requirement, local_name)| ProviderRequirement {
                    local_name,
                    ..requirement
                })
                .collect(),
            evaluated: root.is_some() || is_empty,
        })
    }
}

fn unconstrained(source: &ProviderSource) -> ProviderRequirement {
    ProviderRequirement {
        local_name: String::new(),
        source: source.clone(),
        version: None,
        path: None,
    }
}

/// The root's files and those of the packages that it imports, generated ones aside.
pub(super) fn reached_files(packages: &mut Packages) -> Result<Vec<ParsedFile>, RootError> {
    let main = packages.loader.root().map_err(RootError::Loading)?;
    packages.declare(&main, "").map_err(RootError::Loading)?;
    let (mut files, mut seen, mut next) = (main.files, HashSet::new(), 0);
    while let Some(file) = files.get(next) {
        let paths = file.ast.imports().map(|import| import.path.clone());
        for path in Vec::from_iter(paths.filter(|path| seen.insert(path.clone()))) {
            if path.starts_with(MODULE_PREFIX) {
                files.extend(packages.import(&path).map_err(RootError::Loading)?.files);
            } else if !path.starts_with("pravo.dev/") {
                // Ignore an import that fails. The package is either built in, or missing, which
                // `validate` will report.
                files.extend(packages.import(&path).into_iter().flat_map(|it| it.files));
            }
        }
        next += 1;
    }
    Ok(files)
}

fn imported(files: &[ParsedFile]) -> Result<BTreeSet<ProviderSource>, RootError> {
    let imports = files
        .iter()
        .flat_map(|file| file.ast.imports().map(move |import| (file, import)));
    let sources = imports.filter_map(|(file, import)| {
        Some(
            ProviderSource::from_import_path(&import.path)?.map_err(|cause| {
                let position = Position {
                    source: file.source.clone(),
                    span: import.span,
                };
                let refusal = Diagnostic::new(Class::Source, cause.to_string());
                RootError::Loading(refusal.at(position, "imported here").into())
            }),
        )
    });
    sources.collect()
}

/// Fails if two literals give one provider different values for `$version`, or for `$path`.
fn require_agreement(literals: Vec<Literal>) -> Result<Vec<Literal>, RootError> {
    let mut firsts = BTreeMap::new();
    for literal in &literals {
        let first = *firsts
            .entry((&literal.source, &literal.field))
            .or_insert(literal);
        if first.text != literal.text {
            let Literal {
                owner,
                field,
                text,
                source,
                position,
            } = literal;
            let message = format!(
                "{owner}: {field} {text:?} conflicts with {:?} on another {} provider; \
                 one version of a provider is used",
                first.text,
                source.short()
            );
            let conflict = Diagnostic::new(Class::Conflict, message)
                .at(position.clone(), "this one")
                .at(first.position.clone(), "the other");
            return Err(RootError::Invalid(conflict.into()));
        }
    }
    Ok(literals)
}

/// The providers that any package of the CUE module imports, since all of them share one
/// `cue.mod/gen`. Errors and version conflicts in other roots are ignored, so that they cannot stop
/// this one.
fn module_requirements(directory: &Path) -> Vec<ProviderRequirement> {
    let module = find_module(directory).unwrap_or_else(|| directory.to_owned());
    let belongs = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_apart = name.starts_with(['.', '_'])
            || ["cue.mod", "pravo.state"].contains(&&*name)
            || entry.path().join("cue.mod").exists();
        entry.depth() == 0 || (entry.file_type().is_dir() && !is_apart)
    };
    let folders = WalkDir::new(module)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(belongs);
    let mut requirements = Vec::new();
    for folder in folders.flatten() {
        let paths = cue_files(folder.path()).unwrap_or_default();
        let sources = paths.iter().flat_map(|path| read_source(path, ""));
        let sources = sources.filter(|source| source.text().contains("pravo.dev/providers/"));
        let files: Vec<_> = sources.flat_map(ParsedFile::parse).collect();
        let literals = literals(&files);
        for source in imported(&files).unwrap_or_default() {
            let own = || literals.iter().filter(|literal| literal.source == source);
            // Skip a provider that has a `$path`: it is a local build, which no registry has.
            if !own().any(Literal::is_path) {
                let version = own().next().map(|literal| literal.text.clone());
                requirements.push(ProviderRequirement {
                    version,
                    ..unconstrained(&source)
                });
            }
        }
    }
    requirements
}
