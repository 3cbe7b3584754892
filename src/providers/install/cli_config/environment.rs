//! The places in which OpenTofu looks for its files, on this machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

/// The environment that pravo was started in.
pub struct Environment<'a> {
    pub variables: &'a BTreeMap<String, String>,
    pub user_home: Option<PathBuf>,
    /// The working directory before `--chdir`.
    pub started_in: &'a Path,
}

impl Environment<'_> {
    /// A variable, unless it is unset or empty.
    pub(super) fn variable(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(name)?;
        (!value.is_empty()).then_some(value)
    }

    /// Replaces `$NAME` and `${NAME}`, by nothing if the variable is unset.
    pub(super) fn expand(&self, text: &str) -> String {
        let reference = Regex::new(r"\$(?:\{([^}]*)\}|([A-Za-z0-9_]+))").expect("it is valid");
        let value = |found: &Captures<'_>| self.variable(found.extract::<1>().1[0]).unwrap_or("");
        reference.replace_all(text, value).into_owned()
    }

    /// The file that `TF_CLI_CONFIG_FILE` names. It must exist, and no other file is then read.
    pub(super) fn named_file(&self) -> Option<PathBuf> {
        let name = (self.variable("TF_CLI_CONFIG_FILE")).or(self.variable("TERRAFORM_CONFIG"))?;
        Some(self.started_in.join(name))
    }

    pub(super) fn main_file(&self) -> Option<PathBuf> {
        first_present([
            self.at_home(".tofurc"),
            self.at_home(".terraformrc"),
            self.below("XDG_CONFIG_HOME", "opentofu/tofurc"),
        ])
    }

    /// The folder that holds `credentials.tfrc.json` and other `*.tfrc` files.
    pub(super) fn config_folder(&self) -> Option<PathBuf> {
        first_present([
            self.at_home(".terraform.d"),
            self.below("XDG_CONFIG_HOME", "opentofu"),
        ])
    }

    /// The user's own folders of plugins, which hold credentials helpers as well as providers.
    pub(super) fn plugin_folders(&self) -> impl Iterator<Item = PathBuf> {
        let xdg = self.below("XDG_DATA_HOME", "opentofu/plugins");
        self.at_home(".terraform.d/plugins").into_iter().chain(xdg)
    }

    /// The folders that are filesystem mirrors if there is no `provider_installation` block.
    pub(super) fn implied_mirrors(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.started_in.join("terraform.d/plugins")];
        folders.extend(self.plugin_folders());
        if cfg!(target_os = "macos") {
            let support = "Library/Application Support/io.terraform/plugins";
            folders.extend(self.at_home(support));
            folders.push(Path::new("/").join(support));
        } else {
            let own = self.variable("XDG_DATA_HOME").map(PathBuf::from);
            let shared = (self.variable("XDG_DATA_DIRS")).unwrap_or("/usr/local/share:/usr/share");
            let bases = (own.or_else(|| self.at_home(".local/share")).into_iter())
                .chain(std::env::split_paths(shared))
                .filter(|base| base.is_absolute());
            folders.extend(bases.map(|base| base.join("terraform/plugins")));
        }
        folders
    }

    pub(super) fn at_home(&self, path: &str) -> Option<PathBuf> {
        Some(self.user_home.as_ref()?.join(path))
    }

    fn below(&self, variable: &str, path: &str) -> Option<PathBuf> {
        Some(self.started_in.join(self.variable(variable)?).join(path))
    }
}

fn first_present<const N: usize>(paths: [Option<PathBuf>; N]) -> Option<PathBuf> {
    paths.into_iter().flatten().find(|path| path.exists())
}
