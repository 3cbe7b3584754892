//! Modules by version, against `cue mod registry` on loopback and beside cue itself.

mod gate;
mod imports;
mod locking;
mod publishing;
mod registries;
mod tidying;

use std::fs;
use std::path::PathBuf;

use crate::support::{Process, Ran, Scratch, eventually, program};

const MODULE_FILE: &str = "cue.mod/module.cue";

struct Registry {
    /// `127.0.0.1:PORT`
    host: String,
    cue: PathBuf,
    _server: (Process, Scratch),
}

impl Registry {
    /// Use it in `need!`.
    fn start() -> Option<Registry> {
        let (cue, scratch) = (program("cue")?, Scratch::new());
        let mut command = scratch.program(&cue);
        command.args(["mod", "registry", "127.0.0.1:0"]);
        let server = Process::start(&mut command, scratch.path("log"));
        let host = eventually(|| {
            let log = scratch.read("log");
            let host = log
                .strip_prefix("listening on ")
                .and_then(|it| it.strip_suffix('\n'));
            host.map(str::to_owned).ok_or(log.clone())
        });
        Some(Registry {
            host,
            cue,
            _server: (server, scratch),
        })
    }

    /// A module that uses this registry, with a cache of its own. `more` ends its module file.
    fn module(&self, path: &str, more: &str) -> Scratch {
        let mut scratch = Scratch::new();
        scratch.set("CUE_REGISTRY", &self.host);
        scratch.write(MODULE_FILE, module_file(path, more));
        scratch
    }

    fn cue(&self, scratch: &Scratch, arguments: &str) -> Ran {
        Ran::of(
            scratch
                .program(&self.cue)
                .args(arguments.split_whitespace()),
        )
    }

    /// cue publishes `PATH@VERSION` with these `deps` and files.
    fn publish(&self, version: &str, needs: &[&str], files: &[(&str, &str)]) {
        let (_, number) = version.split_once('@').unwrap();
        let module = self.module(major_of(version), &deps(needs));
        for (name, text) in files {
            module.write(name, text);
        }
        self.cue(&module, &format!("mod publish {number}"))
            .succeeds();
    }

    /// `x.test/lib`, whose field `version` says which it is.
    fn publish_lib(&self, versions: &[&str]) {
        for version in versions {
            let text = format!("package lib\nversion: {version:?}\n");
            self.publish(&format!("x.test/lib@{version}"), &[], &[("lib.cue", &text)]);
        }
    }

    /// A module whose `out` is the version of `x.test/lib` that it gets.
    fn user_of_lib(&self, needs: &[&str]) -> Scratch {
        let user = self.module("x.test/app", &deps(needs));
        user.write(
            "main.cue",
            "package main\nimport \"x.test/lib\"\nout: lib.version\n",
        );
        user
    }
}

fn module_file(path: &str, more: &str) -> String {
    format!("module: {path:?}\nlanguage: version: \"v0.14.0\"\nsource: kind: \"self\"\n{more}\n")
}

/// `x.test/lib@v1` for `x.test/lib@v1.2.3`.
fn major_of(version: &str) -> &str {
    let at = version.find('@').unwrap();
    &version[..at + version[at..].find('.').unwrap()]
}

fn deps(versions: &[&str]) -> String {
    let line = |it: &&str| {
        format!(
            "deps: {:?}: v: {:?}\n",
            major_of(it),
            it.split('@').nth(1).unwrap()
        )
    };
    versions.iter().map(line).collect()
}

#[track_caller]
fn out(scratch: &Scratch) -> serde_json::Value {
    scratch.run("cue export").succeeds().json()["out"].take()
}

/// cue makes its directories read-only.
fn empty_cache(scratch: &Scratch) {
    Ran::of(
        scratch
            .program("chmod")
            .args(["-R", "u+w"])
            .arg(scratch.cue_cache()),
    )
    .succeeds();
    fs::remove_dir_all(scratch.cue_cache()).unwrap();
}
