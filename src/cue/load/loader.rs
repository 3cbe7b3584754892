//! Which files make up a package.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::clauses::{common_package, declares_package, of_package};
use super::conditions::Switches;
use super::import_path::Import;
use super::module::Module;
use super::{Importer, PackageFiles, ParsedFile, Tags, cue_files, generated, read_source, refusal};
use crate::{Diagnostic, Diagnostics, Source};

/// The import path of a main package that nothing could import.
const UNNAMED: &str = "_";

pub struct Loader {
    /// Messages name files relative to this directory.
    base: PathBuf,
    pub(super) module: Option<Module>,
    tags: Tags,
    pub(super) switches: Switches,
    pub(super) provided: HashMap<String, Arc<Source>>,
    /// Each file is read once, so that all readers see the same text.
    read: BTreeMap<PathBuf, Arc<Source>>,
    parser: fn(Arc<Source>) -> Result<ParsedFile, Diagnostics>,
}

impl Loader {
    pub fn new(directory: &Path, tags: &Tags) -> Result<Loader, Diagnostics> {
        let mut loader = Loader {
            base: canonical(directory)?,
            module: None,
            tags: tags.clone(),
            switches: Switches::new(&tags.values),
            provided: HashMap::new(),
            read: BTreeMap::new(),
            parser: ParsedFile::parse,
        };
        loader.module = Module::around(directory, &mut loader)?;
        Ok(loader)
    }

    /// For one who will compile the files and never look at their trees.
    pub fn skimming(self) -> Loader {
        let parser = ParsedFile::skim;
        Loader { parser, ..self }
    }

    /// Makes a package importable without a file. It outranks any on disk.
    pub fn provide(&mut self, import_path: &str, text: String) {
        let source = Source::new(import_path, text);
        self.provided.insert(import_path.to_owned(), source);
    }

    /// Every file that was read.
    pub fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.read.values()
    }

    /// The files that pravo wrote, which need no checking.
    pub fn generated_sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        let on_disk = self.sources().filter(|file| generated::is_generated(file));
        on_disk.chain(self.provided.values())
    }

    /// All the files of the base directory, and no others.
    pub fn root(&mut self) -> Result<PackageFiles, Diagnostics> {
        let base = self.base.clone();
        let files = self.parse_all(&listing(&base)?)?;
        if files.is_empty() {
            return Err(refusal("there are no .cue files in this directory").into());
        }
        let files = self.included(files)?;
        let name = common_package(&files.iter().collect::<Vec<_>>())?;
        self.main_package(Some(&base), name, files)
    }

    /// One package of a directory, as cue finds it.
    pub fn directory(
        &mut self,
        directory: &Path,
        package: Option<&str>,
    ) -> Result<PackageFiles, Diagnostics> {
        let shown = directory.display();
        let directory = canonical(directory)?;
        let name = match package {
            Some(name) => name.to_owned(),
            None => self.only_package(&directory)?,
        };
        let files = self.package_with_parents(&directory, &name)?;
        if files.is_empty() {
            let wanted = package.unwrap_or("a package");
            return Err(refusal(format!("{shown} has no .cue files that declare {wanted}")).into());
        }
        self.main_package(Some(&directory), name, files)
    }

    /// Files that were named one by one. Those without a package clause join any package.
    pub fn files(&mut self, sources: Vec<Arc<Source>>) -> Result<PackageFiles, Diagnostics> {
        let files = gather(sources.into_iter().map(self.parser))?;
        for file in &files {
            // A file that is named is loaded whatever its condition says.
            self.switches.include(file)?;
        }
        let named = files.iter().filter(|file| file.package_name().is_some());
        let name = common_package(&named.collect::<Vec<_>>())?;
        self.main_package(None, name, files)
    }

    fn main_package(
        &mut self,
        directory: Option<&Path>,
        name: String,
        mut files: Vec<ParsedFile>,
    ) -> Result<PackageFiles, Diagnostics> {
        self.tags.inject(&mut files, &mut self.switches)?;
        self.require_switches_used(&files)?;
        let path = directory.and_then(|directory| self.module.as_ref()?.path_of(directory));
        let path = path.as_deref().unwrap_or(UNNAMED);
        let import = Import {
            path,
            major: None,
            package: &name,
        };
        self.package(import.canonical(), name, files)
    }

    pub(super) fn package(
        &mut self,
        import_path: String,
        name: String,
        files: Vec<ParsedFile>,
    ) -> Result<PackageFiles, Diagnostics> {
        Ok(PackageFiles {
            import_path,
            name,
            files,
        })
    }

    /// An `@if` of an imported package may be the only user of a name.
    fn require_switches_used(&mut self, files: &[ParsedFile]) -> Result<(), Diagnostic> {
        let imports = |files: &[ParsedFile]| -> Vec<Arc<str>> {
            let imports = files.iter().flat_map(|file| file.ast.imports());
            imports.map(|import| import.path.clone()).collect()
        };
        let mut waiting = imports(files);
        let mut seen = HashSet::new();
        while let Some(unused) = self.switches.first_unused() {
            let Some(path) = waiting.pop() else {
                return Err(refusal(format!("tag {unused:?} not used in any file")));
            };
            // The compiler reports an import that fails.
            if seen.insert(path.clone())
                && let Ok(package) = self.import(&path)
            {
                waiting.extend(imports(&package.files));
            }
        }
        Ok(())
    }

    fn only_package(&mut self, directory: &Path) -> Result<String, Diagnostics> {
        let files = self.library_files(directory)?;
        let files = self.included(files)?;
        let named = files.iter().filter(|file| file.package_name().is_some());
        common_package(&named.collect::<Vec<_>>())
    }

    /// A package also has the files of its name in the directories above, up to the module's.
    pub(super) fn package_with_parents(
        &mut self,
        directory: &Path,
        name: &str,
    ) -> Result<Vec<ParsedFile>, Diagnostics> {
        let own = self.library_files(directory)?;
        let own = self.included(of_package(own, name))?;
        let top = self.module.as_ref().map(|module| module.top_of(directory));
        let Some(top) = top.filter(|_| !own.is_empty()) else {
            return Ok(own);
        };
        let parents = directory.ancestors().skip(1);
        let parents: Vec<_> = parents.take_while(|up| up.starts_with(&top)).collect();
        let mut files = Vec::new();
        for parent in parents.into_iter().rev() {
            // Most files up there belong to another package, and are not worth parsing.
            for path in library_listing(parent)? {
                let source = read_source(&path, &self.name_of(&path))?;
                if declares_package(source.text(), name) {
                    files.push(self.parse(&path)?);
                }
            }
        }
        let mut files = self.included(of_package(files, name))?;
        files.extend(own);
        Ok(files)
    }

    pub(super) fn library_files(
        &mut self,
        directory: &Path,
    ) -> Result<Vec<ParsedFile>, Diagnostics> {
        self.parse_all(&library_listing(directory)?)
    }

    pub(super) fn included(
        &mut self,
        files: Vec<ParsedFile>,
    ) -> Result<Vec<ParsedFile>, Diagnostic> {
        let mut included = Vec::new();
        for file in files {
            if self.switches.include(&file)? {
                included.push(file);
            }
        }
        Ok(included)
    }

    fn parse_all(&mut self, paths: &[PathBuf]) -> Result<Vec<ParsedFile>, Diagnostics> {
        gather(paths.iter().map(|path| self.parse(path)))
    }

    pub(super) fn parse(&mut self, path: &Path) -> Result<ParsedFile, Diagnostics> {
        if !self.read.contains_key(path) {
            let source = read_source(path, &self.name_of(path))?;
            self.read.insert(path.to_owned(), source);
        }
        let source = self.read[path].clone();
        if generated::is_generated(&source) {
            generated::parse(source)
        } else {
            (self.parser)(source)
        }
    }

    /// `./main.cue`, or `../cue.mod/module.cue`.
    fn name_of(&self, path: &Path) -> String {
        if let Some(name) = (self.module.as_ref()).and_then(|it| it.name_in_dependency(path)) {
            return name;
        }
        let mut upwards = self.base.ancestors().enumerate();
        match upwards.find_map(|(up, shared)| Some((up, path.strip_prefix(shared).ok()?))) {
            Some((0, below)) => format!("./{}", below.display()),
            Some((up, below)) => format!("{}{}", "../".repeat(up), below.display()),
            None => path.display().to_string(),
        }
    }
}

fn canonical(directory: &Path) -> Result<PathBuf, Diagnostic> {
    fs_err::canonicalize(directory).map_err(|error| refusal(error.to_string()))
}

fn listing(directory: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    cue_files(directory).map_err(|error| refusal(error.to_string()))
}

/// cue keeps tests and tool scripts out of a package.
fn library_listing(directory: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut paths = listing(directory)?;
    paths.retain(|path| {
        let path = path.to_string_lossy();
        !path.ends_with("_test.cue") && !path.ends_with("_tool.cue")
    });
    Ok(paths)
}

/// All the files, or the errors of all that have some.
fn gather(
    results: impl Iterator<Item = Result<ParsedFile, Diagnostics>>,
) -> Result<Vec<ParsedFile>, Diagnostics> {
    let (mut files, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(file) => files.push(file),
            Err(more) => errors.extend(more.0),
        }
    }
    if errors.is_empty() {
        Ok(files)
    } else {
        Err(Diagnostics(errors))
    }
}
