//! The environment variables that cue and Docker read, and the folders that follow from them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

/// This is global because a process has one environment, and loads roots and rules from many
/// places.
static ENVIRONMENT: OnceLock<Environment> = OnceLock::new();

pub struct Environment {
    variables: BTreeMap<String, String>,
    user_home: Option<PathBuf>,
}

/// Sets the environment. Until this is called there is no cache, so no module is read or
/// downloaded.
pub fn configure(variables: BTreeMap<String, String>, user_home: Option<PathBuf>) {
    ENVIRONMENT.get_or_init(|| Environment {
        variables,
        user_home,
    });
}

impl Environment {
    pub fn current() -> &'static Environment {
        static EMPTY: Environment = Environment {
            variables: BTreeMap::new(),
            user_home: None,
        };
        ENVIRONMENT.get().unwrap_or(&EMPTY)
    }

    /// A variable, unless it is unset or empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(name).filter(|it| !it.is_empty());
        value.map(String::as_str)
    }

    pub fn cue_cache(&self) -> Option<PathBuf> {
        let usual = || self.user_directory("XDG_CACHE_HOME", ".cache", "Library/Caches");
        (self.path("CUE_CACHE_DIR")).or_else(|| Some(usual()?.join("cue")))
    }

    pub fn cue_logins(&self) -> Option<PathBuf> {
        let usual =
            || self.user_directory("XDG_CONFIG_HOME", ".config", "Library/Application Support");
        let folder = (self.path("CUE_CONFIG_DIR")).or_else(|| Some(usual()?.join("cue")));
        Some(folder?.join("logins.json"))
    }

    /// Docker's configuration, or else Podman's.
    pub fn docker_config(&self) -> Option<PathBuf> {
        let files = [
            self.path("DOCKER_CONFIG").map(|it| it.join("config.json")),
            (self.user_home.as_ref()).map(|it| it.join(".docker/config.json")),
            (self.path("XDG_RUNTIME_DIR")).map(|it| it.join("containers/auth.json")),
        ];
        files.into_iter().flatten().find(|file| file.exists())
    }

    fn path(&self, variable: &str) -> Option<PathBuf> {
        self.variable(variable).map(PathBuf::from)
    }

    /// One of the user's standard folders: `variable`, or else `fallback` below the home directory.
    /// macOS always uses `on_macos` below the home directory.
    fn user_directory(&self, variable: &str, fallback: &str, on_macos: &str) -> Option<PathBuf> {
        let at_home = |folder| Some(self.user_home.as_ref()?.join(folder));
        match cfg!(target_os = "macos") {
            true => at_home(on_macos),
            false => self.path(variable).or_else(|| at_home(fallback)),
        }
    }
}
