//! A root that uses the test provider, which `tests/provider/README.md` describes.

use std::fs;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{self, Ran, Scratch};

/// `cargo test` builds examples, but `cargo test --test suite` does not.
pub static TEST_PROVIDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let pravo = Path::new(env!("CARGO_BIN_EXE_pravo"));
    let binary = pravo.with_file_name("examples").join("test-provider");
    let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut sources = fs::read_dir(project.join("tests/provider"))
        .unwrap()
        .flatten();
    if sources.any(|source| modified(&source.path()) > modified(&binary)) {
        let mut build = Command::new(env!("CARGO"));
        build
            .current_dir(project)
            .args(["build", "--example", "test-provider"]);
        build.args((!cfg!(debug_assertions)).then_some("--release"));
        // Build scripts watch what Cargo tells a test of its package, and would all run again.
        for (name, _) in std::env::vars() {
            if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
                build.env_remove(name);
            }
        }
        Ran::of(&mut build).succeeds();
    }
    binary
});

const HEAD: &str = r#"package main

import (
	"pravo.dev/pravo"
	"pravo.dev/providers/acme/test"
)

#Output: pravo.#Output
$t: test.#Provider & {$path: "provider"}
#Object: $t.#Resource.test_object
"#;

/// A [`Scratch`] root, already initialised.
pub struct Fixture(Scratch);

impl Fixture {
    /// `body` may use the provider `$t`, and the packages `test` and `pravo`.
    /// `#Object` is short for `$t.#Resource.test_object`. The body begins on line 11.
    pub fn new(body: &str) -> Fixture {
        let fixture = Fixture(Scratch::new());
        fixture.install("");
        fixture.declare(body);
        fixture
    }

    /// Replaces the body of `main.cue`.
    pub fn declare(&self, body: &str) -> &Fixture {
        self.write("main.cue", format!("{HEAD}{body}\n"));
        self
    }

    /// Switches to the provider as started with these arguments, and runs `init`.
    pub fn install(&self, arguments: &str) {
        self.write_provider(&format!("exec '{}' {arguments}", TEST_PROVIDER.display()));
        if !self.path("main.cue").exists() {
            self.declare("");
        }
        self.run("init").succeeds();
    }

    /// Makes the provider this shell script.
    pub fn write_provider(&self, script: &str) {
        // A file that this process wrote could still be open in a child of a concurrent test,
        // and then could not be run.
        let mut tee = self.program("tee");
        Ran::with_input(tee.arg("provider"), &format!("#!/bin/sh\n{script}\n")).succeeds();
        fs::set_permissions(self.path("provider"), PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Orders a fault for the object of this name. An empty one ends it.
    pub fn fault(&self, name: &str, fault: &str) -> &Fixture {
        self.write(&format!("cloud/{name}.fault"), fault);
        self
    }

    /// The real object with this id.
    pub fn object(&self, id: &str) -> Option<serde_json::Value> {
        let stored = fs::read(self.path(format!("cloud/{id}.json"))).ok()?;
        Some(serde_json::from_slice(&stored).unwrap())
    }

    /// The calls so far that begin with `prefix`, such as `create a`.
    pub fn calls(&self, prefix: &str) -> Vec<String> {
        let log = fs::read_to_string(self.path("cloud/calls.log")).unwrap_or_default();
        log.lines()
            .filter(|line| line.starts_with(prefix))
            .map(Into::into)
            .collect()
    }

    /// Returns once the provider has received such a call.
    #[track_caller]
    pub fn await_call(&self, prefix: &str) {
        eventually(prefix, || !self.calls(prefix).is_empty());
    }

    /// Every provider process that was configured has ended.
    #[track_caller]
    pub fn assert_no_process_left(&self) {
        for call in self.calls("configure pid=") {
            let pid = call.split([' ', '=']).nth(2).unwrap();
            // An orphan that was killed stays a zombie where nothing reaps it.
            let is_gone = || {
                let state = Ran::of(Command::new("ps").args(["-o", "state=", "-p", pid])).stdout;
                state.trim().is_empty() || state.starts_with('Z')
            };
            eventually(&format!("the end of provider process {pid}"), is_gone);
        }
    }
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    support::eventually(|| {
        holds()
            .then_some(())
            .ok_or_else(|| format!("still waiting for {what}"))
    });
}

impl Deref for Fixture {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl DerefMut for Fixture {
    fn deref_mut(&mut self) -> &mut Scratch {
        &mut self.0
    }
}
