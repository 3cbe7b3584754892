//! Where the resources of an OpenTofu plan are declared.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use hcl_edit::Span;
use pravo_cue::load;
use serde::Deserialize;

use super::dependencies::Instance;
use crate::policy::files::shown;
use crate::policy::input::{InputError, unreadable, unusable};

/// The parser recurses as deep as a file nests.
const PARSER_STACK: usize = 256 << 20;

/// Reads a module's directory when a finding first needs it.
pub struct TerraformFiles {
    root: PathBuf,
    /// Where `init` put the modules that it fetched, by their dotted names.
    installed: HashMap<String, PathBuf>,
    modules: Mutex<HashMap<PathBuf, Arc<Module>>>,
}

#[derive(Default)]
struct Module {
    /// The file and line of `TYPE.NAME`, `data.TYPE.NAME` and `module.NAME`.
    blocks: HashMap<String, (String, u32)>,
    /// The directories of the calls whose source is a local path.
    calls: HashMap<String, PathBuf>,
    files: usize,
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
            return Err(unusable(&shown(root), "the directory has no .tf files"));
        }
        Ok(files)
    }

    /// The resource's block, or else the last call on the way to it that is on disk.
    pub fn locate(&self, address: &str) -> Result<Option<(String, u32)>, InputError> {
        let instance = Instance::parse(address);
        let (mut directory, mut names, mut nearest) = (self.root.clone(), Vec::new(), None);
        for (name, _) in instance.modules {
            names.push(name);
            let installed = self.installed.get(&names.join(".")).cloned();
            let caller = self.module(&directory)?;
            nearest = caller.blocks.get(&format!("module.{name}")).cloned();
            match caller.calls.get(name).cloned().or(installed) {
                Some(next) if next.is_dir() => directory = next,
                _ => return Ok(nearest),
            }
        }
        let module = self.module(&directory)?;
        Ok(module.blocks.get(instance.block).cloned().or(nearest))
    }

    fn module(&self, directory: &Path) -> Result<Arc<Module>, InputError> {
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        if !modules.contains_key(directory) {
            modules.insert(directory.to_owned(), Module::read(directory)?.into());
        }
        Ok(modules[directory].clone())
    }
}

impl Module {
    fn read(directory: &Path) -> Result<Module, InputError> {
        let listing = std::fs::read_dir(directory)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listing.map_err(|e| unreadable(&shown(directory), e))?;
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            !name.starts_with('.') && (name.ends_with(".tf") || name.ends_with(".tofu"))
        });
        paths.sort();
        let mut module = Module::default();
        for path in paths {
            stacker::grow(PARSER_STACK, || module.add(directory, &path))?;
        }
        Ok(module)
    }

    fn add(&mut self, directory: &Path, path: &Path) -> Result<(), InputError> {
        let name = shown(path);
        let source = load::read_source(path, &name)?;
        let body = hcl_edit::parser::parse_body(source.text()).map_err(|error| {
            let why = format!("line {}: {}", error.location().line(), error.message());
            unusable(&name, why)
        })?;
        self.files += 1;
        for block in body.blocks() {
            let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
            let address = match block.ident.as_str() {
                "resource" => labels.join("."),
                kind => format!("{kind}.{}", labels.join(".")),
            };
            let start = block.span().map_or(0, |span| span.start as u32);
            let place = (name.clone(), source.line_and_column(start).0);
            self.blocks.entry(address).or_insert(place);
            let from = block.body.get_attribute("source");
            if let ("module", [call]) = (block.ident.as_str(), &labels[..])
                && let Some(from) = from.and_then(|attribute| attribute.value.as_str())
                && (from.starts_with("./") || from.starts_with("../"))
            {
                self.calls.insert((*call).to_owned(), join(directory, from));
            }
        }
        Ok(())
    }
}

/// Without `.` and `..`, which code hosts do not resolve in an annotation's path.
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
