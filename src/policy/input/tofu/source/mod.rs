//! The `.tf` files from which a plan was made: where its blocks are, and what they say.

mod expressions;
mod lowering;
mod removed;
mod syntax;

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use hcl_edit::Span;
use parking_lot::Mutex;
use pravo_cue::load;
use serde::Deserialize;

pub use expressions::{ExprId, ExprNode, Loop};
use removed::RemovedBlock;
pub use syntax::{DeclaredBlock, ModuleSyntax, SourceArgument, VariableType};

use super::address::InstanceAddress;
use crate::policy::files::{display_path, name_of};
use crate::policy::input::{InputError, unreadable, unusable};

/// The parser recurses as deep as a file nests.
const PARSER_STACK: usize = 256 << 20;

/// Reads a module's directory when it is first needed.
pub struct TerraformFiles {
    root: PathBuf,
    /// Where `init` put the modules that it fetched, by their dotted names.
    installed: HashMap<String, PathBuf>,
    modules: Mutex<HashMap<PathBuf, Arc<ParsedModule>>>,
}

#[derive(Default)]
struct ParsedModule {
    /// The file and line of `TYPE.NAME`, `data.TYPE.NAME` and `module.NAME`.
    blocks: HashMap<String, (String, u32)>,
    syntax: Arc<ModuleSyntax>,
    removed: Vec<RemovedBlock>,
    files: usize,
    /// Of a file in JSON only the `removed` blocks are read. It may define or override anything.
    has_json: bool,
}

/// Why a module's source is not used.
#[derive(Clone, Copy, PartialEq)]
pub enum UnusedReason {
    NotGiven,
    Unreadable,
    HasJson,
    /// The source is not the one from which the plan was made.
    Differs,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    key: String,
    dir: PathBuf,
}

impl TerraformFiles {
    pub fn open(root: &Path) -> Result<TerraformFiles, InputError> {
        let manifest = std::fs::read(root.join(".terraform/modules/modules.json")).ok();
        let manifest = manifest.and_then(|json| serde_json::from_slice::<Manifest>(&json).ok());
        let installed = manifest.into_iter().flat_map(|manifest| manifest.modules);
        let files = TerraformFiles {
            root: root.to_owned(),
            installed: installed.map(|m| (m.key, root.join(m.dir))).collect(),
            modules: Mutex::default(),
        };
        if files.module(root)?.files == 0 {
            return Err(unusable(
                &display_path(root),
                "the directory has no .tf files",
            ));
        }
        Ok(files)
    }

    /// The file and line of the resource's block, or else of the last call on the way to it that is
    /// on disk.
    pub fn locate(&self, address: &str) -> Result<Option<(String, u32)>, InputError> {
        let instance = InstanceAddress::parse(address);
        let calls = Vec::from_iter(instance.modules.iter().map(|(name, _)| *name));
        let blocks = calls.iter().map(|name| format!("module.{name}"));
        let blocks = blocks.chain([instance.block.to_owned()]);
        let places = self.modules_along(&calls)?.into_iter().zip(blocks);
        Ok(places
            .filter_map(|(module, block)| module.blocks.get(&block).cloned())
            .last())
    }

    /// The syntax of the module that these calls lead to, if all of it can be read.
    pub(super) fn syntax(&self, calls: &[&str]) -> Result<Arc<ModuleSyntax>, UnusedReason> {
        let module = self.called(calls).ok_or(UnusedReason::Unreadable)?;
        match module.has_json {
            true => Err(UnusedReason::HasJson),
            false => Ok(module.syntax.clone()),
        }
    }

    /// The types of the provisioners that an instance gets from the `removed` blocks of one module.
    /// `calls` lead to that module, and are a prefix of the instance's own.
    pub(super) fn removal_provisioners(
        &self,
        calls: &[&str],
        instance: &InstanceAddress,
    ) -> Option<Vec<String>> {
        let module = self.called(calls)?;
        let blocks = module
            .removed
            .iter()
            .filter(|it| it.covers(instance, calls.len()));
        Some(blocks.flat_map(|it| it.provisioners.clone()).collect())
    }

    fn called(&self, calls: &[&str]) -> Option<Arc<ParsedModule>> {
        self.modules_along(calls).ok()?.get(calls.len()).cloned()
    }

    /// The root, and the module of each call for as long as it is on disk.
    fn modules_along(&self, calls: &[&str]) -> Result<Vec<Arc<ParsedModule>>, InputError> {
        let mut directory = self.root.clone();
        let mut modules = vec![self.module(&directory)?];
        for (depth, name) in calls.iter().enumerate() {
            let call = modules[depth].syntax.blocks.get(&format!("module.{name}"));
            let from = call.and_then(|call| call.source.as_deref());
            let local = from.filter(|from| from.starts_with("./") || from.starts_with("../"));
            let installed = || self.installed.get(&calls[..=depth].join(".")).cloned();
            match local.map(|from| join(&directory, from)).or_else(installed) {
                Some(next) if next.is_dir() => directory = next,
                _ => break,
            }
            modules.push(self.module(&directory)?);
        }
        Ok(modules)
    }

    fn module(&self, directory: &Path) -> Result<Arc<ParsedModule>, InputError> {
        let mut modules = self.modules.lock();
        if !modules.contains_key(directory) {
            modules.insert(directory.to_owned(), ParsedModule::read(directory)?.into());
        }
        Ok(modules[directory].clone())
    }
}

impl ParsedModule {
    fn read(directory: &Path) -> Result<ParsedModule, InputError> {
        let listing = std::fs::read_dir(directory)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> =
            listing.map_err(|e| unreadable(&display_path(directory), e))?;
        paths.retain(|path| !name_of(path).starts_with('.') && !path.is_dir());
        let is_json = |path: &&PathBuf| {
            [".tf.json", ".tofu.json"]
                .iter()
                .any(|it| name_of(path).ends_with(it))
        };
        let mut module = ParsedModule::default();
        for path in paths.iter().filter(is_json) {
            module.add_json(path)?;
        }

        // OpenTofu reads `a.tofu` in place of `a.tf`, and the override files last.
        paths.retain(|path| match path.extension().and_then(|it| it.to_str()) {
            Some("tf") => !path.with_extension("tofu").is_file(),
            other => other == Some("tofu"),
        });
        paths.sort_by_cached_key(|path| {
            let stem = name_of(&path.with_extension("")).into_owned();
            (
                stem == "override" || stem.ends_with("_override"),
                path.clone(),
            )
        });
        let mut syntax = ModuleSyntax::default();
        for path in paths {
            stacker::grow(PARSER_STACK, || module.add(&path, &mut syntax))?;
        }
        module.syntax = syntax.into();
        Ok(module)
    }

    fn add_json(&mut self, path: &Path) -> Result<(), InputError> {
        let name = display_path(path);
        let source = load::read_source(path, &name)?;
        let file = serde_json::from_str(source.text())
            .map_err(|error| unusable(&name, error.to_string()))?;
        self.removed.extend(RemovedBlock::in_json(&file));
        self.files += 1;
        self.has_json = true;
        Ok(())
    }

    fn add(&mut self, path: &Path, syntax: &mut ModuleSyntax) -> Result<(), InputError> {
        let name = display_path(path);
        let source = load::read_source(path, &name)?;
        let body = hcl_edit::parser::parse_body(source.text()).map_err(|error| {
            let why = format!("line {}: {}", error.location().line(), error.message());
            unusable(&name, why)
        })?;
        self.files += 1;
        self.removed.extend(
            body.get_blocks("removed")
                .filter_map(RemovedBlock::of_block),
        );
        let checks = body
            .get_blocks("check")
            .flat_map(|it| it.body.get_blocks("data"));
        for block in body.blocks().chain(checks) {
            let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
            let address = match block.ident.as_str() {
                "resource" => labels.join("."),
                kind => format!("{kind}.{}", labels.join(".")),
            };
            syntax.add(&address, block);
            let start = block.span().map_or(0, |span| span.start as u32);
            let place = (name.clone(), source.line_and_column(start).0);
            self.blocks.entry(address).or_insert(place);
        }
        Ok(())
    }
}

/// Joins paths and resolves `.` and `..`, which code hosts do not do in an annotation's path.
fn join(directory: &Path, relative: &str) -> PathBuf {
    let mut path = directory.to_owned();
    for component in Path::new(relative).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            other => path.push(other),
        }
    }
    if path.as_os_str().is_empty() {
        ".".into()
    } else {
        path
    }
}
