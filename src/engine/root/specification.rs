//! Loads and compiles a root's CUE, and offers the basic queries on it that the rest of `root`
//! uses.

use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use pravo_cue::load::{Importer, PackageFiles, ParsedFile, Tags};
use pravo_cue::{
    Data, Diagnostics, Evaluator, Extension, Position, Presence, Program, Selector, Source, Value,
    View,
};

use super::RootError;
use super::attributes::Attributes;
use super::kind::{MARKER, Marker};
use super::schemas::KnownSchemas;
use crate::hcl::Packages;
use crate::model::{Address, AttrPath, ProviderSource, Secrets};
use crate::modules::{self, UnlockedVersions};
use crate::policy;
use crate::providers::{self, Functions};

const PRAVO_PATH: &str = "pravo.dev/pravo";

/// A root's compiled CUE, with the evaluator that holds its values.
pub struct Specification {
    pub directory: PathBuf,
    pub imports: Imports,
    pub main: PackageFiles,
    pub cue: Evaluator,
    pub schemas: KnownSchemas,
    pub tags: Tags,
    pub functions: Functions,
    /// Collects the secrets that evaluation comes across.
    pub secrets: Secrets,
    program: Program,
    generated: Vec<Arc<Source>>,
}

/// Imports a root's packages. It adds advice to the error for a missing provider package, and adds
/// the current `#Lifecycle` to one that an older pravo generated.
pub struct Imports {
    pub packages: Packages<'static>,
    /// The `@pravo` attributes of the main package and of all imported ones.
    pub attributes: Attributes,
}

/// The text of the package `pravo.dev/pravo`.
pub fn pravo_package() -> String {
    format!("{}\n{}", include_str!("pravo.cue"), policy::DEFINITIONS)
}

impl Imports {
    fn read_attributes(&mut self, package: &PackageFiles) {
        for file in &package.files {
            if !(self.packages.loader.generated_sources()).any(|it| Arc::ptr_eq(it, &file.source)) {
                self.attributes.read(file);
            }
        }
    }
}

impl Importer for Imports {
    fn import(&mut self, path: &str) -> Result<PackageFiles, Diagnostics> {
        let mut package = self.packages.import(path).map_err(|mut errors| {
            if let Some(Ok(source)) = ProviderSource::from_import_path(path)
                && let [error] = &mut errors.0[..]
                && error.marks.is_empty()
            {
                let wanted = source.import_path();
                let remedy = if path.contains(':') || wanted == path {
                    "run \"pravo init\" to generate it".to_owned()
                } else {
                    format!("import it as {wanted:?}")
                };
                error.message = format!("cannot find package {path:?}; {remedy}");
            }
            errors
        })?;
        self.read_attributes(&package);
        let mut texts = package.files.iter().map(|file| file.source.text());
        if let Some(text) = texts.find_map(providers::supplement) {
            package
                .files
                .push(ParsedFile::parse(Source::new(path, text))?);
        }
        Ok(package)
    }

    fn extension(&self) -> Option<Arc<dyn Extension>> {
        self.packages.extension()
    }
}

impl Specification {
    pub fn load(
        directory: &FilePath,
        tags: &Tags,
        functions: &Functions,
    ) -> Result<Specification, RootError> {
        Specification::load_with(directory, tags, functions, None)
    }

    /// Loads the root as if `added` were one more file in its directory.
    pub fn load_with(
        directory: &FilePath,
        tags: &Tags,
        functions: &Functions,
        added: Option<ParsedFile>,
    ) -> Result<Specification, RootError> {
        let loader = modules::loader(directory, tags, UnlockedVersions::Refuse);
        let mut loader = loader.map_err(RootError::Loading)?;
        // pravo's own packages come from the binary. The copies that `init` writes are only for
        // editors.
        loader.provide(PRAVO_PATH, pravo_package());
        loader.provide(policy::PACK_PATH, policy::pack());
        let (mut packages, mut tags) = (Packages::installed(loader, directory), tags.clone());
        let mut main = packages.root(&mut tags).map_err(RootError::Loading)?;
        main.files.extend(added);
        let attributes = Attributes::default();
        let mut imports = Imports {
            packages,
            attributes,
        };
        imports.read_attributes(&main);
        let program = Program::compile(&main, &mut imports).map_err(|it| {
            RootError::Loading(policy::with_hints(it, policy::RuleLocation::InPolicies))
        })?;
        let faults = std::mem::take(&mut imports.attributes.faults);
        if !faults.is_empty() {
            return Err(RootError::Loading(Diagnostics(faults)));
        }
        let generated: Vec<_> = imports
            .packages
            .loader
            .generated_sources()
            .cloned()
            .collect();
        let functions =
            super::local_providers::with_path_lookup(functions, directory, &tags, &generated);
        imports.packages.runtime.use_functions(functions.clone());
        Ok(Specification {
            directory: directory.to_owned(),
            cue: evaluator(&program, &generated),
            schemas: KnownSchemas::default(),
            tags,
            functions,
            secrets: Secrets::default(),
            imports,
            main,
            program,
            generated,
        })
    }

    /// Runs `work` with a fresh evaluator, so that whatever it fills in is discarded afterwards.
    pub fn with_scratch_evaluator<T>(&mut self, work: impl FnOnce(&mut Specification) -> T) -> T {
        let kept = std::mem::replace(&mut self.cue, evaluator(&self.program, &self.generated));
        let result = work(self);
        self.cue = kept;
        result
    }

    pub fn at(&mut self, address: &Address) -> Result<Value, RootError> {
        self.cue.at(&address.to_path()).ok_or_else(|| {
            let message = format!("{address} left the root when a value that it hangs on changed");
            RootError::invalid(message, None)
        })
    }

    pub fn field(&mut self, value: Value, name: &str) -> Option<Value> {
        self.cue.get(value, &Selector::Field(name.into()))
    }

    /// The regular fields that are present.
    pub fn members(&mut self, value: Value) -> Vec<(Arc<str>, Value)> {
        let fields = self.cue.fields(value).into_iter();
        fields
            .filter_map(|field| match (field.selector, field.presence) {
                (Selector::Field(name), Presence::Regular) => Some((name, field.value)),
                _ => None,
            })
            .collect()
    }

    /// The fields of a node that go to its provider: all except the `$` fields.
    pub fn attributes(&mut self, node: Value) -> Vec<(Arc<str>, Value)> {
        let mut members = self.members(node);
        members.retain(|(name, _)| !name.starts_with('$'));
        members
    }

    pub fn scalar(&mut self, value: Value) -> Option<Data> {
        match self.cue.view(value) {
            View::Scalar(data) => Some(data),
            _ => None,
        }
    }

    /// A field, if it is a concrete string.
    pub fn text(&mut self, value: Value, name: &str) -> Option<String> {
        let field = self.field(value, name)?;
        self.scalar(field)?.as_str().map(str::to_owned)
    }

    pub fn marker(&mut self, value: Value) -> Option<Marker> {
        Marker::named(&self.text(value, MARKER)?)
    }

    /// The nodes that a value reads directly, in order of address.
    pub fn reads(&mut self, value: Value) -> Vec<Address> {
        let paths = self.cue.reads(value);
        let mut addresses: Vec<_> = paths.iter().filter_map(Address::from_path).collect();
        addresses.sort();
        addresses.dedup();
        addresses
    }

    /// Where the user wrote a value. Of several places, one in the root's own files is preferred.
    pub fn position(&mut self, value: Value) -> Option<Position> {
        let is_own = |source| {
            self.main
                .files
                .iter()
                .any(|f| Arc::ptr_eq(&f.source, source))
        };
        let positions = self.cue.positions(value);
        let written = || positions.iter().filter(|at| !self.is_generated(at));
        let own = written().find(|at| is_own(&at.source));
        own.or_else(|| written().next()).cloned()
    }

    /// The position of an attribute, or of the nearest thing around it that the user wrote.
    pub fn position_within(&mut self, address: &Address, path: &AttrPath) -> Option<Position> {
        let mut value = self.at(address).ok()?;
        let mut position = self.position(value);
        for step in &path.0 {
            let Some(inner) = self.cue.get(value, &step.into()) else {
                break;
            };
            value = inner;
            position = self.position(value).or(position);
        }
        position
    }

    fn is_generated(&self, position: &Position) -> bool {
        let mut generated = self.generated.iter();
        generated.any(|source| Arc::ptr_eq(source, &position.source))
    }
}

fn evaluator(program: &Program, generated: &[Arc<Source>]) -> Evaluator {
    let mut evaluator = Evaluator::with_nodes(program.clone(), MARKER, &Marker::with_results());
    evaluator.set_mention_field(super::meta::DEPENDS_ON);
    generated.iter().for_each(|source| evaluator.trust(source));
    evaluator
}
