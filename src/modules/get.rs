//! Adds a module to `deps`, or moves it to another version.

use pravo_cue::load::{ModuleVersion, Requirements, check_module_path};

use super::error::{ModuleError, Result};
use super::{MainModule, registry};

impl MainModule {
    /// The requirements after `pravo mod get`. Each query is a module's path, perhaps with
    /// `@latest`, `@v1`, `@v1.2` or `@v1.2.3`.
    pub fn requirements_with(&self, queries: &[String]) -> Result<Requirements> {
        let wanted = queries.iter().map(|query| self.resolve_query(query));
        let wanted = wanted.collect::<Result<Vec<_>>>()?;
        let before = self.requirements().selection(&self.store)?;
        let is_wanted = |it: &ModuleVersion| wanted.iter().any(|new| new.module() == it.module());
        let others = before.listed().filter(|it| !is_wanted(it));
        let after = before.with_only(others.chain(&wanted).cloned());
        let after = after.selection(&self.store)?;
        for version in wanted {
            match after.version_of(version.path(), version.major()) {
                None => return Err(ModuleError::IsMainModule(version)),
                Some(needed) if *needed != version => {
                    return Err(ModuleError::LaterVersionRequired {
                        wanted: version.to_string(),
                        needed: needed.version(),
                    });
                }
                Some(_) => {}
            }
        }
        Ok(after)
    }

    /// The version that a query means. Only an inexact query asks the registry.
    fn resolve_query(&self, query: &str) -> Result<ModuleVersion> {
        if let Ok(exact) = query.parse() {
            return Ok(exact);
        }
        let (path, requested) = query.split_once('@').unwrap_or((query, ""));
        check_module_path(path)?;
        let default = self.requirements().defaults.get(path);
        let start = match (requested, default) {
            ("", Some(major)) => format!("v{major}."),
            ("" | "latest", _) => String::new(),
            _ => {
                let numbers = requested.strip_suffix(".latest").unwrap_or(requested);
                let is_start = |rest| ModuleVersion::new(path, &format!("{numbers}{rest}")).is_ok();
                if !is_start(".0") && !is_start(".0.0") {
                    return Err(ModuleError::BadQuery(requested.to_owned()));
                }
                format!("{numbers}.")
            }
        };
        let versions = registry::versions(path)?.into_iter();
        latest(versions.filter(|it| it.version().starts_with(&start)))
            .ok_or_else(|| ModuleError::NoVersion(query.to_owned()))
    }
}

/// The highest version. A prerelease is taken only if there is no release.
pub fn latest(versions: impl Iterator<Item = ModuleVersion>) -> Option<ModuleVersion> {
    versions.max_by_key(|it| (!it.is_prerelease(), it.clone()))
}
