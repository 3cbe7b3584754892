//! Reads HCL modules from the disk, and translates each once, after those that it calls.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use pravo_cue::load::Loader;
use pravo_cue::stdlib::go::Os;
use pravo_cue::syntax::descend;
use pravo_cue::{Diagnostics, Position, Source};

use super::sources::{ModuleSource, SourceError};
use super::syntax::{self, File, source_error};
use super::translate::{self, Callee, Interface, ModuleCall, Options};

pub const MODULE_PREFIX: &str = "pravo.dev/modules/";

/// Gives the directory of a module that is not at a local path.
pub type Locate<'a> = Box<dyn FnMut(&ModuleSource) -> Result<PathBuf, SourceError> + 'a>;

/// A translated module.
pub struct Module {
    /// The first path under which it was imported.
    pub import_path: String,
    pub files: Vec<Arc<Source>>,
    pub interface: Arc<Interface>,
}

/// The modules translated so far.
pub struct Modules<'a> {
    locate: Locate<'a>,
    /// Keyed by the module's canonical directory and by its path as callers write it, since
    /// `path.module` depends on the latter.
    by_directory: HashMap<(PathBuf, Option<PathBuf>), Arc<Module>>,
    /// Keyed by the first path under which each module was imported.
    pub by_import_path: BTreeMap<String, Arc<Module>>,
    /// The directories whose calls are being followed, to detect a module that calls itself.
    in_progress: Vec<PathBuf>,
}

/// Parses the module in `directory`, and records it among what the loader has read. If
/// `written_path` is given, messages name the files as if they were in that directory.
pub fn read(
    directory: &Path,
    written_path: Option<&Path>,
    loader: &mut Loader,
) -> Result<Vec<File>, Diagnostics> {
    let paths =
        syntax::module_files(directory).map_err(|error| super::packages::to_diagnostics(&error))?;
    loader.consult(directory);
    let sources = paths.iter().map(|path| {
        let name = written_path
            .zip(path.file_name())
            .map(|(it, name)| it.join(name).display().to_string());
        loader
            .read(path)
            .map(|it| it.as_foreign(name.as_deref().unwrap_or(it.name())))
    });
    syntax::parse_module(&sources.collect::<Result<Vec<_>, _>>()?)
}

impl<'a> Modules<'a> {
    pub fn new(locate: Locate<'a>) -> Modules<'a> {
        Modules {
            locate,
            by_directory: HashMap::new(),
            by_import_path: BTreeMap::new(),
            in_progress: Vec::new(),
        }
    }

    /// Translates the module that `call` names from the directory `caller`. A module that has not
    /// been seen before gets `import_path`.
    pub fn called(
        &mut self,
        call: &ModuleCall,
        caller: &Path,
        import_path: &str,
        loader: &mut Loader,
    ) -> Result<Arc<Module>, Diagnostics> {
        let directory = self.directory(call, caller)?;
        let written_path = path_as_written(call, caller, &directory);
        let place = (directory.clone(), written_path.clone());
        if let Some(known) = self.by_directory.get(&place) {
            return Ok(known.clone());
        }
        if self.in_progress.contains(&directory) {
            return Err(source_error("this module calls itself", call.at).into());
        }
        let files = read(&directory, written_path.as_deref(), loader)?;
        if files.is_empty() {
            return Err(source_error("the module's directory has no .tf files", call.at).into());
        }
        self.in_progress.push(directory.clone());
        let callees =
            descend(|| self.callees(&files, &directory, &format!("{import_path}/"), loader));
        self.in_progress.pop();
        let package = import_path.rsplit('/').next().unwrap_or_default();
        let translation = translate::module(
            &files,
            &Options {
                callees: callees?,
                ..Options::new(package)
            },
        )?;
        let module = Arc::new(Module {
            import_path: import_path.to_owned(),
            files: translation.files,
            interface: Arc::new(translation.interface),
        });
        self.by_directory.insert(place, module.clone());
        self.by_import_path
            .insert(import_path.to_owned(), module.clone());
        Ok(module)
    }

    fn directory(&mut self, call: &ModuleCall, caller: &Path) -> Result<PathBuf, Diagnostics> {
        let source = source_of(call)?;
        let directory = match source.local_path() {
            Some(path) => caller.join(path),
            None => {
                (self.locate)(&source).map_err(|error| source_error(error.to_string(), call.at))?
            }
        };
        let unreadable =
            |cause| source_error(format!("cannot read the module {source}: {cause}"), call.at);
        Ok(directory.canonicalize().map_err(unreadable)?)
    }

    /// The modules that some files call. Each source has an import path below `prefix`.
    pub fn callees(
        &mut self,
        files: &[File],
        directory: &Path,
        prefix: &str,
        loader: &mut Loader,
    ) -> Result<BTreeMap<String, Callee>, Diagnostics> {
        let (mut callees, mut names) = (BTreeMap::new(), HashMap::<_, String>::new());
        for call in translate::module_calls(files)? {
            let source = source_of(&call)?;
            // A path such as `../..` must be resolved to find the directory's name.
            let local = source
                .local_path()
                .and_then(|it| directory.join(it).canonicalize().ok());
            let folder = local.as_ref().and_then(|it| it.file_name()?.to_str());
            let wanted = folder.map_or_else(|| source.name(), str::to_owned);
            let free = translate::identifier(&wanted, |it| names.values().any(|name| name == it));
            let own_path = format!(
                "{prefix}{}",
                names.entry(local.ok_or(source)).or_insert(free)
            );
            let module = self.called(&call, directory, &own_path, loader)?;
            let callee = Callee {
                // A CUE package that people maintain, unlike a translated module, lists its modules
                // by name in `$modules`. Its import paths must use those names.
                import_path: if prefix == MODULE_PREFIX {
                    own_path
                } else {
                    module.import_path.clone()
                },
                source: call.source.clone(),
                version: call.version.clone(),
                interface: module.interface.clone(),
            };
            callees.insert(call.name.to_owned(), callee);
        }
        Ok(callees)
    }
}

/// The path of a local module as its callers write it, which is what `path.module` gives:
/// `../live/vpc` stays so even in the root `live`. `None` if the module is not local, or the path
/// goes through a link.
fn path_as_written(call: &ModuleCall, caller: &Path, directory: &Path) -> Option<PathBuf> {
    let source = source_of(call).ok()?;
    let (path, from) = (
        source.local_path()?,
        Path::new(call.at.source.name()).parent()?,
    );
    (cleaned(&caller.join(path)) == cleaned(directory)).then(|| cleaned(&from.join(path)))
}

/// Normalizes a path lexically. A relative result begins with `.` or `..`.
fn cleaned(path: &Path) -> PathBuf {
    let clean = PathBuf::from(Os::Unix.clean(&path.to_string_lossy()));
    match clean.components().next() {
        Some(Component::Normal(_)) => Path::new(".").join(clean),
        _ => clean,
    }
}

fn source_of(call: &ModuleCall) -> Result<ModuleSource, Diagnostics> {
    let refuse = |error: SourceError, at: &Position| source_error(error.to_string(), at).into();
    ModuleSource::parse(&call.source, call.version.as_deref())
        .map_err(|error| refuse(error, call.at))
}
