//! Which files make up a package.

mod embedding;
mod tagging;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::clauses::{common_package, declares_package, of_package};
use super::conditions::BareTags;
use super::embed::EmbeddedFiles;
use super::file::name_from;
use super::import_path::Import;
use super::module::Module;
use super::{Importer, PackageFiles, ParsedFile, Tags};
use super::{cue_files, file_order, generated, load_error, read_source};
use crate::{Diagnostic, Diagnostics, Source};

/// The import path of a main package that nothing could import.
const UNNAMED: &str = "_";

/// Reads packages from the disk, and remembers what it has read.
pub struct Loader {
    /// Messages name files relative to this directory.
    base: PathBuf,
    pub(super) module: Option<Module>,
    tags: Tags,
    bare_tags: BareTags,
    /// The names of the main packages' `@tag` fields.
    declared_tags: HashSet<String>,
    /// Import paths not yet searched for an `@if` that uses one of the tags.
    unvisited: Vec<Arc<str>>,
    shares_tags: bool,
    /// Packages that are given as text, by import path.
    pub(super) provided: HashMap<String, Arc<Source>>,
    /// Each file is read once, so that all readers see the same text.
    read: BTreeMap<PathBuf, Arc<Source>>,
    /// The files that were given to [`Loader::scripts`].
    scripts: Vec<(PathBuf, Arc<Source>)>,
    /// The directories that were listed.
    listed: BTreeSet<PathBuf>,
    embedded: EmbeddedFiles,
    excluded: Vec<String>,
    is_generated: fn(&Source) -> bool,
    parser: fn(Arc<Source>) -> Result<ParsedFile, Diagnostics>,
}

impl Loader {
    pub fn new(directory: &Path, tags: &Tags) -> Result<Loader, Diagnostics> {
        let mut loader = Loader {
            base: canonical(directory)?,
            module: None,
            tags: tags.clone(),
            bare_tags: BareTags::new(&tags.values),
            declared_tags: HashSet::new(),
            unvisited: Vec::new(),
            shares_tags: false,
            provided: HashMap::new(),
            read: BTreeMap::new(),
            scripts: Vec::new(),
            listed: BTreeSet::new(),
            embedded: EmbeddedFiles::default(),
            excluded: Vec::new(),
            is_generated: |_| false,
            parser: ParsedFile::parse,
        };
        loader.module = Module::around(directory, &mut loader)?;
        Ok(loader)
    }

    /// Files of this name belong to no package.
    pub fn excluding(mut self, file_name: &str) -> Loader {
        self.excluded.push(file_name.to_owned());
        self
    }

    /// Says which files a tool generated, and so are free of errors. In those, each struct of a
    /// top-level `_#Table: {…}` is parsed only when it is first used.
    pub fn with_generated(self, is_generated: fn(&Source) -> bool) -> Loader {
        Loader {
            is_generated,
            ..self
        }
    }

    /// Messages name files relative to this directory from now on, and [`Loader::root`] reads it.
    pub fn based_at(self, directory: &Path) -> Result<Loader, Diagnostics> {
        let base = canonical(directory)?;
        Ok(Loader { base, ..self })
    }

    /// Skips plain data when parsing, for a caller that only compiles the files and never looks at
    /// their trees.
    pub fn skimming(self) -> Loader {
        let parser = ParsedFile::skim;
        Loader { parser, ..self }
    }

    /// Makes a package importable without a file. It takes precedence over a package on disk with
    /// the same path.
    pub fn provide(&mut self, import_path: &str, text: String) {
        let source = Source::new(import_path, text);
        self.provided.insert(import_path.to_owned(), source);
    }

    /// Every file that was read.
    pub fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.read.values()
    }

    /// The files and directories that were read. While none changes, loading again gives the same
    /// result.
    pub fn consulted(&self) -> BTreeSet<PathBuf> {
        let files = self.read.keys().chain(self.embedded.files.keys());
        let directories = self.listed.iter().chain(&self.embedded.searched);
        files.chain(directories).cloned().collect()
    }

    /// The generated files and the provided packages, which need no checking.
    pub fn generated_sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        let on_disk = self.sources().filter(|file| (self.is_generated)(file));
        on_disk.chain(self.provided.values())
    }

    /// All the files of the base directory, and no others.
    pub fn root(&mut self) -> Result<PackageFiles, Diagnostics> {
        let base = self.base.clone();
        let paths = self.listing(&base)?;
        let files = self.parse_all(&paths)?;
        if files.is_empty() {
            return Err(load_error("there are no .cue files in this directory").into());
        }
        let files = self.included(files)?;
        let name = common_package(&files.iter().collect::<Vec<_>>())?;
        self.main_package(Some(&base), name, files)
    }

    /// Whether a directory has files of this package, or of any, under the tags. It is also true if
    /// the files do not parse, so that loading them reports the errors.
    pub fn has_package(&mut self, directory: &Path, package: Option<&str>) -> bool {
        let files = canonical(directory).map_err(Diagnostics::from);
        let files = files.and_then(|directory| self.declaring_files(&directory));
        files.map_or(true, |files| {
            let mut names = files.iter().filter_map(ParsedFile::package_name);
            names.any(|name| package.is_none_or(|wanted| wanted == name))
        })
    }

    /// One package of a directory, as cue finds it.
    pub fn directory(
        &mut self,
        directory: &Path,
        package: Option<&str>,
    ) -> Result<PackageFiles, Diagnostics> {
        let shown = directory.display();
        let directory = canonical(directory)?;
        let declaring = self.declaring_files(&directory)?;
        let name = match package {
            Some(name) => name.to_owned(),
            None => named_package(&declaring)?,
        };
        let mut own = of_package(declaring, &name);
        let mut files = match own.is_empty() {
            true => Vec::new(),
            false => self.files_above(&directory, &name)?,
        };
        own.retain(|file| !is_auxiliary(file.source.name()));
        files.extend(own);
        if files.is_empty() {
            let wanted = package.unwrap_or("a package");
            return Err(
                load_error(format!("{shown} has no .cue files that declare {wanted}")).into(),
            );
        }
        self.main_package(Some(&directory), name, files)
    }

    /// The package that an import path leads to, as a main package: its `@tag` fields are filled.
    pub fn imported(&mut self, import_path: &str) -> Result<PackageFiles, Diagnostics> {
        let mut package = self.import(import_path)?;
        self.apply_tags(&mut package.files)?;
        Ok(package)
    }

    /// The package of files that were named one by one. A file without a package clause joins the
    /// package of the others. As in cue, tests, tool scripts and files whose condition is false are
    /// left out, although they were named.
    pub fn files(&mut self, mut sources: Vec<Arc<Source>>) -> Result<PackageFiles, Diagnostics> {
        let names = Vec::from_iter(sources.iter().map(|source| source.name())).join(", ");
        sources.sort_by_cached_key(|it| file_order(it));
        let files = gather(sources.into_iter().map(self.parser))?;
        let mut files = self.included(files)?;
        let name = named_package(&files)?;
        files.retain(|file| !is_auxiliary(file.source.name()));
        if files.is_empty() && !names.is_empty() {
            let error = load_error(format!("build constraints exclude all of {names}"));
            let hint = "a file is left out by @if or @ignore, or as a _test.cue or _tool.cue";
            return Err(error.with_hint(hint).into());
        }
        self.main_package(None, name, files)
    }

    /// Files that stand on their own, each with the path that it was read from. All are loaded,
    /// whatever their names and conditions, and they may embed with no package clause or module.
    pub fn scripts(
        &mut self,
        scripts: Vec<(PathBuf, Arc<Source>)>,
    ) -> Result<PackageFiles, Diagnostics> {
        let files = gather(
            scripts
                .iter()
                .map(|(_, source)| (self.parser)(source.clone())),
        )?;
        self.scripts.extend(scripts);
        for file in &files {
            self.bare_tags.include(file)?;
        }
        self.main_package(None, named_package(&files)?, files)
    }

    fn main_package(
        &mut self,
        directory: Option<&Path>,
        name: String,
        mut files: Vec<ParsedFile>,
    ) -> Result<PackageFiles, Diagnostics> {
        self.apply_tags(&mut files)?;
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
        let files = gather(files.into_iter().map(|file| self.with_embedded(file)))?;
        Ok(PackageFiles {
            import_path,
            name,
            files,
        })
    }

    /// Where a file was read from.
    pub fn path_of(&self, file: &ParsedFile) -> Option<&Path> {
        let mut read = self.read.iter();
        let (path, _) = read.find(|(_, source)| Arc::ptr_eq(source, &file.source))?;
        Some(path)
    }

    /// The files of a directory that have a package clause. Tests and tool scripts are included,
    /// since their clauses help to name the package. They are not loaded with it, so one that does
    /// not parse is skipped.
    fn declaring_files(&mut self, directory: &Path) -> Result<Vec<ParsedFile>, Diagnostics> {
        let mut files = self.library_files(directory)?;
        let mut others = self.listing(directory)?;
        others.retain(|path| is_auxiliary(&path.to_string_lossy()));
        files.extend(others.iter().filter_map(|path| self.parse(path).ok()));
        files.retain(|file| file.package_name().is_some());
        Ok(self.included(files)?)
    }

    /// The files of a package: those in its directory, and those with the same package name in the
    /// directories above, up to the module's.
    pub(super) fn package_with_parents(
        &mut self,
        directory: &Path,
        name: &str,
    ) -> Result<Vec<ParsedFile>, Diagnostics> {
        let own = self.library_files(directory)?;
        let own = self.included(of_package(own, name))?;
        if own.is_empty() {
            return Ok(own);
        }
        let mut files = self.files_above(directory, name)?;
        files.extend(own);
        Ok(files)
    }

    fn files_above(
        &mut self,
        directory: &Path,
        name: &str,
    ) -> Result<Vec<ParsedFile>, Diagnostics> {
        let Some(top) = self.module.as_ref().map(|module| module.top_of(directory)) else {
            return Ok(Vec::new());
        };
        let parents = directory.ancestors().skip(1);
        let parents: Vec<_> = parents.take_while(|up| up.starts_with(&top)).collect();
        let mut files = Vec::new();
        for parent in parents.into_iter().rev() {
            // Most files in a parent directory belong to another package, so their text is searched
            // before they are parsed.
            for path in self.library_listing(parent)? {
                let source = read_source(&path, &self.name_of(&path))?;
                if declares_package(source.text(), name) {
                    files.push(self.parse(&path)?);
                }
            }
        }
        Ok(self.included(of_package(files, name))?)
    }

    pub(super) fn library_files(
        &mut self,
        directory: &Path,
    ) -> Result<Vec<ParsedFile>, Diagnostics> {
        let paths = self.library_listing(directory)?;
        self.parse_all(&paths)
    }

    fn parse_all(&mut self, paths: &[PathBuf]) -> Result<Vec<ParsedFile>, Diagnostics> {
        gather(paths.iter().map(|path| self.parse(path)))
    }

    /// Reads any text file, which counts among the sources from then on. The path is canonical.
    pub fn read(&mut self, path: &Path) -> Result<Arc<Source>, Diagnostic> {
        if !self.read.contains_key(path) {
            let source = read_source(path, &self.name_of(path))?;
            self.read.insert(path.to_owned(), source);
        }
        Ok(self.read[path].clone())
    }

    /// Records that the result of loading depends on what `directory` contains.
    pub fn consult(&mut self, directory: &Path) {
        self.listed.insert(directory.to_owned());
    }

    pub(super) fn parse(&mut self, path: &Path) -> Result<ParsedFile, Diagnostics> {
        let source = self.read(path)?;
        if (self.is_generated)(&source) {
            generated::parse(source)
        } else {
            (self.parser)(source)
        }
    }

    fn name_of(&self, path: &Path) -> String {
        let in_dependency = (self.module.as_ref()).and_then(|it| it.name_in_dependency(path));
        in_dependency.unwrap_or_else(|| name_from(&self.base, path))
    }

    fn listing(&mut self, directory: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        self.consult(directory);
        let mut paths = cue_files(directory).map_err(|error| load_error(error.to_string()))?;
        paths.retain(|path| !self.excluded.iter().any(|name| path.ends_with(name)));
        Ok(paths)
    }

    /// The CUE files of a directory, without tests and tool scripts.
    fn library_listing(&mut self, directory: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let mut paths = self.listing(directory)?;
        paths.retain(|path| !is_auxiliary(&path.to_string_lossy()));
        Ok(paths)
    }
}

fn canonical(directory: &Path) -> Result<PathBuf, Diagnostic> {
    fs_err::canonicalize(directory).map_err(|error| load_error(error.to_string()))
}

/// Whether a file is a test or a tool script, which cue leaves out of a package.
fn is_auxiliary(name: &str) -> bool {
    name.ends_with("_test.cue") || name.ends_with("_tool.cue")
}

/// The package of those files that have a package clause.
fn named_package(files: &[ParsedFile]) -> Result<String, Diagnostics> {
    let named = files.iter().filter(|file| file.package_name().is_some());
    common_package(&named.collect::<Vec<_>>())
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
