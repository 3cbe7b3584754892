//! A root in a temporary directory, cut off from the settings of whoever runs the tests.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::mirror::EMPTY_MIRROR;
use super::{Ran, provider};

pub struct Scratch {
    directory: TempDir,
    variables: Vec<(OsString, OsString)>,
}

impl Scratch {
    pub fn new() -> Scratch {
        let directory = tempfile::tempdir().unwrap();
        let variables = Vec::new();
        let mut scratch = Scratch {
            directory,
            variables,
        };
        for folder in [scratch.root(), scratch.home(), scratch.plugins()] {
            fs::create_dir(folder).unwrap();
        }
        scratch.set("PATH", std::env::var_os("PATH").unwrap_or_default());
        scratch.set("HOME", scratch.home());
        scratch.set("TF_PLUGIN_CACHE_DIR", scratch.plugins());
        scratch.set("PRAVO_PROVIDER_MIRROR", &*EMPTY_MIRROR);
        scratch.set("CUE_REGISTRY", "none");
        scratch.set("CUE_CACHE_DIR", scratch.cue_cache());
        scratch.set("PRAVO_PASSPHRASE", "a passphrase for tests");
        scratch.set("AWS_EC2_METADATA_DISABLED", "true");
        scratch.set("CHECKPOINT_DISABLE", "1");
        scratch.set("TF_CLI_CONFIG_FILE", "/dev/null");
        // Hides any providers that are installed system-wide, which are found through this
        // variable.
        scratch.set("XDG_DATA_DIRS", scratch.home().join("shared"));
        scratch
    }

    /// A root in which `init` finds these providers of hashicorp on disk. Use it in `need!`.
    pub fn with_providers(names: &[&str]) -> Option<Scratch> {
        let scratch = Scratch::new();
        let namespace = scratch.plugins().join("registry.terraform.io/hashicorp");
        fs::create_dir_all(&namespace).unwrap();
        for name in names {
            std::os::unix::fs::symlink(provider(name)?, namespace.join(name)).unwrap();
        }
        Some(scratch)
    }

    pub fn root(&self) -> PathBuf {
        self.directory.path().join("root")
    }

    pub fn home(&self) -> PathBuf {
        self.directory.path().join("home")
    }

    pub fn plugins(&self) -> PathBuf {
        self.directory.path().join("plugins")
    }

    pub fn cue_cache(&self) -> PathBuf {
        self.directory.path().join("cue-cache")
    }

    /// A path relative to the root.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Scratch {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Makes the root the module `example.test/m`.
    pub fn as_module(&self) -> &Scratch {
        let text = "module: \"example.test/m\"\nlanguage: version: \"v0.16.0\"\n";
        self.write("cue.mod/module.cue", text)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs_err::read_to_string(self.path(name)).unwrap()
    }

    /// Replaces the state with one that an earlier release wrote, from `state/fixtures`.
    pub fn restore_state(&self, name: &str) {
        let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/state/fixtures");
        let source = fixtures.join(name);
        fs::remove_dir_all(self.path("pravo.state")).ok();
        for entry in walkdir::WalkDir::new(&source) {
            let file = entry.unwrap().into_path();
            if file.is_file() {
                let name = file.strip_prefix(&source).unwrap().to_str().unwrap();
                self.write(name, fs::read(&file).unwrap());
            }
        }
    }

    /// Sets an environment variable for every later command.
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.push((name.into(), value.as_ref().into()));
    }

    /// A command for any program, to run in the root with the scratch environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.root()).stdin(Stdio::null());
        command.env_clear().envs(self.variables.iter().cloned());
        command
    }

    /// A pravo command that has not been started. The arguments are split at white space.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_pravo"));
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Like `run`, with at most 2 GiB of address space.
    pub fn run_capped(&self, arguments: &str) -> Ran {
        let mut shell = self.program("sh");
        shell.args(["-c", r#"ulimit -v 2097152 && exec "$0" "$@""#]);
        shell.arg(env!("CARGO_BIN_EXE_pravo"));
        Ran::of(shell.args(arguments.split_whitespace()))
    }

    /// Like `run`, for arguments that contain spaces.
    pub fn run_args(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command("").args(arguments))
    }
}
