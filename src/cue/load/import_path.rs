//! Import paths, like `example.com/lib/sizes@v1:sizes`.

use super::Requirements;
use super::version::{split_major, with_major};

/// An import path taken apart.
pub struct Import<'a> {
    /// Without a major version or a package name.
    pub path: &'a str,
    /// The number after `@v`.
    pub major: Option<u64>,
    /// The name after `:`, or else the last step of the path.
    pub package: &'a str,
}

impl<'a> Import<'a> {
    /// `None` for a path that could lead out of the module, or has more than a major version.
    pub fn parse(written: &'a str) -> Option<Import<'a>> {
        let (path, package) = match written.split_once(':') {
            Some((path, package)) => (path, Some(package)),
            None => (written, None),
        };
        let (path, major) = split_major(path)?;
        let is_name = |step: &str| !matches!(step, "" | "." | "..") && !step.contains('\\');
        path.split('/').all(is_name).then(|| Import {
            path,
            major,
            package: package.unwrap_or(last_step(path)),
        })
    }

    /// The paths that a module with this package could have, longest first.
    pub fn prefixes(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        std::iter::successors(Some(self.path), |path| Some(path.rsplit_once('/')?.0))
    }

    /// Each module that the import could mean: its path, its major version, and the rest of the
    /// path.
    pub(super) fn modules(&self, requirements: &Requirements) -> Vec<(&'a str, u64, &'a str)> {
        let module = |prefix: &'a str| {
            let major = self.major.or_else(|| requirements.default_major(prefix))?;
            Some((prefix, major, &self.path[prefix.len()..]))
        };
        self.prefixes().filter_map(module).collect()
    }

    /// The shortest way to write it.
    pub fn canonical(&self) -> String {
        let path = (self.major).map_or(self.path.to_owned(), |it| with_major(self.path, it));
        if self.package.is_empty() || self.package == last_step(self.path) {
            path
        } else {
            format!("{path}:{}", self.package)
        }
    }
}

fn last_step(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, last)| last)
}
