//! Loads rules from files, with no root, state or provider.

mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use pravo_cue::encoding::{json, yaml};
use pravo_cue::load::{
    Importer, Loader, PackageFiles, ParsedFile, Tags, has_extension, read_source,
};
use pravo_cue::syntax::ast::{Decl, ExprKind, LabelKind, Text};
use pravo_cue::{Class, Data, Diagnostic, Evaluator, Path, Program, Selector, Span};

use super::declare::declare_file;
use super::hints::{RuleLocation, with_hints};
use super::text::scope::{self, Usage};
use super::text::{hides_constraints, layout};
use super::{Catalog, PACK_PATH, PRAVO_PATH, Policy, RuleError, declare, pack};
use crate::files::LOCK_FILE;
use crate::hcl::Packages;
use crate::modules::{self, UnlockedVersions};
use crate::policy::files::{display_path, files_under};
use search::{Strictness, find_policies};

/// Loads rules, and holds what they can use besides their own files.
#[derive(Clone)]
pub struct RuleLoader {
    /// The text of the package `pravo.dev/pravo`.
    pub pravo_package: String,
    /// The fields of `_data`, and the files that hold their values.
    pub data: Vec<(String, PathBuf)>,
    pub tags: Tags,
}

pub struct LoadedRule {
    pub policy: Policy,
    /// The file that is the rule, or that declares it.
    pub file: String,
}

/// Loaded rules, and the paths that they depend on.
#[derive(Default)]
pub struct RuleSet {
    pub rules: Vec<LoadedRule>,
    /// The files that the rules embed or import, and the directories in which a new file would
    /// change them.
    pub consulted: BTreeSet<PathBuf>,
}

type RuleFile = (PathBuf, ParsedFile);

impl RuleLoader {
    /// The rules in these files and directories, in name order. Each path must hold a `.cue` file.
    pub fn load(&self, paths: &[PathBuf], catalog: &Catalog) -> Result<Vec<LoadedRule>, RuleError> {
        Ok(self.load_rule_set(paths, catalog)?.rules)
    }

    /// Like [`RuleLoader::load`], but also gives the paths to watch for changes.
    pub fn load_rule_set(
        &self,
        paths: &[PathBuf],
        catalog: &Catalog,
    ) -> Result<RuleSet, RuleError> {
        let mut packages = BTreeMap::<Arc<str>, Vec<RuleFile>>::new();
        let (mut rule_set, mut seen) = (RuleSet::default(), Vec::new());
        for path in paths
            .iter()
            .map(|path| rule_files(path))
            .collect::<Result<Vec<_>, _>>()?
            .concat()
        {
            let identity = std::fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
            if seen.contains(&identity) {
                continue;
            }
            seen.push(identity);
            let file = ParsedFile::parse(read_source(&path, &display_path(&path))?)?;
            if let Some(package) = file.ast.package() {
                let files = packages.entry(package.name.clone()).or_default();
                files.push((path, file));
            } else if names_policy_definition(&file) {
                self.load_package(&[(path, file)], &mut rule_set)?;
            } else {
                self.load_bare_rule((path, file), &mut rule_set)?;
            }
        }
        for files in packages.into_values() {
            self.load_package(&files, &mut rule_set)?;
        }
        let rules = &mut rule_set.rules;
        if rules.is_empty() {
            let paths: Vec<_> = paths.iter().map(|path| display_path(path)).collect();
            let (path, why) = (paths.join(", "), "no field there is a pravo.#Policy");
            return Err(RuleError::NoRule { path, why });
        }
        rules.sort_by(|a, b| a.policy.name.cmp(&b.policy.name));
        let mut pairs = rules.iter().zip(&rules[1..]);
        if let Some((first, second)) = pairs.find(|(a, b)| a.policy.name == b.policy.name) {
            return Err(RuleError::Duplicate {
                name: first.policy.name.clone(),
                first: first.file.clone(),
                second: second.file.clone(),
            });
        }
        for LoadedRule { policy, .. } in &rule_set.rules {
            policy.vet(catalog)?;
            policy.require_constraint()?;
        }
        Ok(rule_set)
    }

    /// The policies that a root declares. Nothing else of the root is checked.
    pub fn declared(&self, root: &FilePath) -> Result<Vec<Policy>, RuleError> {
        let mut packages = Packages::installed(self.loader(root, &self.tags)?, root);
        let package = packages.root(&mut self.tags.clone())?;
        let rules = self.policies_of(package, &mut packages, Strictness::Root)?;
        Ok(rules.into_iter().map(|rule| rule.policy).collect())
    }

    fn loader(&self, directory: &FilePath, tags: &Tags) -> Result<Loader, RuleError> {
        let mut loader = modules::loader(directory, tags, UnlockedVersions::RefuseIfOthersLocked)?;
        loader.provide(PRAVO_PATH, self.pravo_package.clone());
        loader.provide(PACK_PATH, pack());
        Ok(loader)
    }

    /// Loads the files with only the tags that they declare. The other tags are meant for the root.
    fn tagged(&self, files: &[RuleFile]) -> Result<(PackageFiles, Loader), RuleError> {
        let sources = files
            .iter()
            .map(|(path, file)| (path.clone(), file.source.clone()));
        let sources: Vec<_> = sources.collect();
        let mut tags = self.tags.clone();
        tags.values.retain(|tag| {
            let name = tag.split('=').next().unwrap_or(tag);
            let marks = [format!("@tag({name})"), format!("@tag({name},")];
            (sources.iter())
                .any(|(_, source)| marks.iter().any(|mark| source.text().contains(mark)))
        });
        // Reports name a rule's own files from the working directory, and so its imports too.
        let loader = self.loader(&directory_of(&files[0].0), &tags)?;
        let mut loader = loader.based_at(FilePath::new("."))?;
        Ok((loader.scripts(sources)?, loader))
    }

    fn load_package(&self, files: &[RuleFile], rule_set: &mut RuleSet) -> Result<(), RuleError> {
        let (package, mut loader) = self.tagged(files)?;
        (rule_set.rules).extend(self.policies_of(package, &mut loader, Strictness::Rules)?);
        rule_set.consulted.extend(loader.consulted());
        Ok(())
    }

    fn policies_of(
        &self,
        mut package: PackageFiles,
        loader: &mut dyn Importer,
        strictness: Strictness,
    ) -> Result<Vec<LoadedRule>, RuleError> {
        if let Some(file) = package.files.first_mut() {
            file.ast.decls.extend(self.data_field()?);
        }
        let program = Program::compile(&package, loader);
        let mut ev =
            Evaluator::new(program.map_err(|it| with_hints(it, RuleLocation::InPolicies))?);
        let (root, mut paths) = (ev.root(), Vec::new());
        find_policies(&mut ev, root, strictness, &mut paths)?;
        let declared = declare(&mut ev, &paths, &package, loader)?;
        let loaded = declared.into_iter().zip(&paths).map(|(declared, path)| {
            let position = ev.at(path).and_then(|value| ev.positions(value).pop());
            LoadedRule {
                policy: declared.policy,
                file: position.map_or_else(String::new, |at| at.source.name().to_owned()),
            }
        });
        Ok(loaded.collect())
    }

    /// Loads a file that is a rule by itself, with no `pravo.#Policy` around it.
    fn load_bare_rule(&self, rule_file: RuleFile, rule_set: &mut RuleSet) -> Result<(), RuleError> {
        let (package, mut loader) = self.tagged(std::slice::from_ref(&rule_file))?;
        let name = rule_file.0.file_stem().unwrap_or_default();
        let (name, shown) = (
            name.to_string_lossy(),
            package.files[0].source.name().to_owned(),
        );
        let reads_data = scope::mentions(&layout::whole(&package.files[0].ast.decls), "_data");
        let data = if reads_data { self.data_field()? } else { None };
        let policy = declare_file(&name, package, data, &mut loader)?.policy;
        require_data(&policy)?;
        rule_set.rules.push(LoadedRule {
            policy,
            file: shown,
        });
        rule_set.consulted.extend(loader.consulted());
        Ok(())
    }

    /// Builds the field `_data` from the `--data` files. Two files for one name are unified, like
    /// any two declarations.
    fn data_field(&self) -> Result<Option<Decl>, RuleError> {
        let mut fields = Vec::new();
        for (name, file) in &self.data {
            let label = LabelKind::String(Text::new(name.as_str()));
            let value = layout::literal(&read_data(file).map_err(RuleError::Data)?);
            fields.extend(value.map(|value| Decl::field(label, Span::default(), value)));
        }
        let data = layout::node(ExprKind::Struct(layout::block(fields)));
        let label = LabelKind::Ident("_data".into());
        Ok((!self.data.is_empty()).then(|| Decl::field(label, Span::default(), data)))
    }
}

pub fn rule_files(path: &FilePath) -> Result<Vec<PathBuf>, RuleError> {
    let mut files = files_under(path, Some(&["cue"])).map_err(|cause| {
        Diagnostic::new(
            Class::Source,
            format!("cannot read {}: {cause}", display_path(path)),
        )
    })?;
    files.retain(|file| !file.ends_with(LOCK_FILE));
    if files.is_empty() {
        let (path, why) = (display_path(path), "it has no .cue file");
        return Err(RuleError::NoRule { path, why });
    }
    Ok(files)
}

/// A file of JSON or YAML that is only data.
fn read_data(path: &FilePath) -> Result<Data, Diagnostic> {
    let name = display_path(path);
    let source = read_source(path, &name)?;
    if has_extension(&name, "json") {
        return json::read(&source);
    }
    match <[Data; 1]>::try_from(yaml::read(&source)?) {
        Ok([data]) if data != Data::Null => Ok(data),
        _ => {
            let message = format!("{name}: a data file must hold exactly one document");
            Err(Diagnostic::new(Class::Source, message))
        }
    }
}

fn directory_of(file: &FilePath) -> PathBuf {
    let parent = file.parent().filter(|path| !path.as_os_str().is_empty());
    parent.unwrap_or(FilePath::new(".")).to_owned()
}

fn names_policy_definition(file: &ParsedFile) -> bool {
    let whole = layout::whole(&file.ast.decls);
    scope::any_within(&whole, &mut |expr| {
        scope::function_name(expr) == Some("#Policy")
    })
}

/// Refuses a rule whose `_data` has a field with no value. A list that `--data` was meant to fill
/// would otherwise be empty, and forbid nothing.
fn require_data(policy: &Policy) -> Result<(), RuleError> {
    let mut ev = Evaluator::new(policy.rule.program.clone());
    let Some(data) = ev.at(&Path(vec![Selector::Special("_data".into())])) else {
        return Ok(());
    };
    let faulty = |mut errors: pravo_cue::Diagnostics| {
        errors
            .0
            .iter_mut()
            .for_each(|error| policy.map_to_source(error));
        let name = policy.name.clone();
        RuleError::Faulty { name, errors }
    };
    ev.check(data, false).map_err(faulty)?;
    for field in ev.fields(data) {
        if ev.export(field.value).is_err()
            || hides_constraints(&mut ev, field.value, Usage::Operand)
        {
            let name = field.selector;
            let message = format!("_data.{name} has no value; supply it with --data {name}=FILE");
            return Err(faulty(Diagnostic::new(Class::Source, message).into()));
        }
    }
    Ok(())
}
