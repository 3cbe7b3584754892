//! Programs and providers that are not part of the project. `scripts/tools` installs them.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Unwraps the result of looking for a program or provider. On `None` it returns from the test,
/// which skips it.
macro_rules! need {
    ($found:expr) => {
        match $found {
            Some(found) => found,
            None => return,
        }
    };
}
pub(crate) use need;

/// Finds a program among the installed tools, then on `PATH`.
pub fn program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let installed = prefixes().into_iter().map(|prefix| prefix.join("bin"));
    let candidates = installed.chain(env::split_paths(&path));
    first_or_skip(candidates.map(|directory| directory.join(name)), name)
}

/// Finds the folder that holds the versions of the provider `hashicorp/NAME`.
pub fn provider(name: &str) -> Option<PathBuf> {
    let candidates = prefixes().into_iter().flat_map(|prefix| {
        ["registry.terraform.io", "registry.opentofu.org"]
            .map(|host| prefix.join(format!("plugins/{host}/hashicorp/{name}")))
    });
    first_or_skip(candidates, &format!("the provider hashicorp/{name}"))
}

fn prefixes() -> Vec<PathBuf> {
    match env::var_os("PRAVO_TOOLS") {
        Some(prefixes) => env::split_paths(&prefixes).collect(),
        None => vec![Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools")],
    }
}

fn first_or_skip(mut candidates: impl Iterator<Item = PathBuf>, what: &str) -> Option<PathBuf> {
    let found = candidates.find(|candidate| candidate.exists());
    if found.is_none() {
        let in_ci = env::var_os("CI").is_some_and(|value| !value.is_empty());
        assert!(!in_ci, "{what} is missing, and CI may skip nothing");
        let thread = std::thread::current();
        let test = thread.name().unwrap_or("a test");
        // `eprintln!` would be captured, and hidden because the test passes.
        writeln!(std::io::stderr(), "skipped {test}: it needs {what}").ok();
    }
    found
}
