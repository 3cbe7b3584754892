//! Makes `deps` list exactly the modules that the imports need.

use pravo_cue::load::{Import, ModuleVersion, Requirements, check_module_path};

use super::error::{ModuleError, Result, TidyError};
use super::get::latest;
use super::import_scan::ImportScan;
use super::{MainModule, registry};

const MAX_MODULES: usize = 1000;

impl MainModule {
    /// The requirements after `pravo mod tidy`. A listed version is kept unless a module that is
    /// added needs a later one.
    pub fn tidied(&self) -> Result<Requirements> {
        let mut requirements = self.requirements().clone();
        loop {
            let scan = ImportScan::of(self, &requirements)?;
            let mut next = requirements.clone();
            for import_path in &scan.missing {
                add_candidates(import_path, &requirements, &mut next)?;
            }
            if next == requirements {
                return used_requirements(scan, &requirements, ModuleError::NoModuleForPackage);
            }
            for version in scan.used_versions {
                if next.version_of(version.path(), version.major()).is_none() {
                    next.add(version);
                }
            }
            if next.listed().count() > MAX_MODULES {
                return Err(ModuleError::TooMany(MAX_MODULES));
            }
            requirements = self.consistent(next)?;
        }
    }

    /// Fails if `deps` is not exactly what the imports need. It asks no registry for new versions.
    pub fn check_tidy(&self) -> Result<()> {
        let present = self.requirements();
        let missing = |path| TidyError::MissingPackage(path).into();
        let tidy = used_requirements(ImportScan::of(self, present)?, present, missing)?;
        let lacks = |one: &Requirements, version| one.listed().all(|it| it != version);
        let unlisted = tidy.listed().find(|it| lacks(present, *it));
        let unused = present.listed().find(|it| lacks(&tidy, *it));
        match (unlisted, unused) {
            (Some(version), _) => Err(TidyError::Unlisted(version.clone()).into()),
            (_, Some(version)) => Err(TidyError::Unused(version.clone()).into()),
            _ => Ok(()),
        }
    }

    /// Raises the listed versions until none of them asks for a later version of another.
    fn consistent(&self, mut requirements: Requirements) -> Result<Requirements> {
        loop {
            let selection = requirements.selection(&self.store)?;
            let raised = (requirements.listed())
                .filter_map(|it| selection.version_of(it.path(), it.major()).cloned());
            let raised = requirements.with_only(raised);
            if raised == requirements {
                return Ok(raised);
            }
            requirements = raised;
        }
    }
}

/// The modules that a scan found in use. Fails if the scan met an error or a missing package.
fn used_requirements(
    scan: ImportScan,
    requirements: &Requirements,
    missing: impl Fn(String) -> ModuleError,
) -> Result<Requirements> {
    if let Some(fault) = scan.errors.into_iter().next() {
        return Err(fault.into());
    }
    match scan.missing.into_iter().next() {
        Some(path) => Err(missing(path)),
        None => Ok(requirements.with_only(scan.used_versions)),
    }
}

/// Adds to `next` the latest version of each module that could hold the missing package
/// `import_path`. The next scan shows which of them does.
fn add_candidates(
    import_path: &str,
    present: &Requirements,
    next: &mut Requirements,
) -> Result<()> {
    let Some(import) = Import::parse(import_path) else {
        return Ok(());
    };
    for path in import.prefixes().filter(|it| check_module_path(it).is_ok()) {
        let major = import.major.or_else(|| present.default_major(path));
        let is_decided = match major {
            Some(major) => present.is_own(path, major) || present.version_of(path, major).is_some(),
            None => present.listed().any(|it| it.path() == path),
        };
        if is_decided {
            continue;
        }
        let fits = |it: &ModuleVersion| major.is_none_or(|major| it.major() == major);
        if let Some(version) = latest(registry::versions(path)?.into_iter().filter(fits)) {
            if import.major.is_none() {
                next.defaults.insert(path.to_owned(), version.major());
            }
            next.add(version);
        }
    }
    Ok(())
}
