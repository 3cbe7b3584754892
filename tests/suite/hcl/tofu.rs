//! A root in HCL that both OpenTofu and pravo can run, with the test provider and the real ones.

use std::collections::BTreeMap;
use std::fs;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::providers::fixture::TEST_PROVIDER;
use crate::support::{Ran, Scratch, program};

pub const REQUIRED: &str =
    "terraform {\n  required_providers {\n    test = { source = \"acme/test\" }\n  }\n}\n";

pub struct Estate {
    scratch: Scratch,
    tofu: PathBuf,
}

impl Estate {
    /// Use it in `need!`.
    pub fn with_providers(names: &[&str]) -> Option<Estate> {
        let mut scratch = Scratch::with_providers(names)?;
        scratch.set("TF_DISABLE_PLUGIN_TLS", "1");
        scratch.set("PLUGIN_UNIX_SOCKET_DIR", scratch.home());
        let namespace = scratch.plugins().join("registry.terraform.io/hashicorp");
        let platform = format!(
            "linux_{}",
            std::env::consts::ARCH.replace("x86_64", "amd64")
        );
        let host = scratch.plugins().join("registry.opentofu.org");
        let package = host.join("acme/test/1.0.0").join(platform);
        fs::create_dir_all(&package).unwrap();
        std::os::unix::fs::symlink(namespace, host.join("hashicorp")).unwrap();
        // A file that this process wrote could still be open in a child of a concurrent test.
        let mut shell = scratch.program("sh");
        shell.args([
            "-c",
            r#"printf '#!/bin/sh\nexec "%s"\n' "$0" >"$1" && chmod +x "$1""#,
        ]);
        let binary = package.join("terraform-provider-test_v1.0.0");
        Ran::of(shell.arg(&*TEST_PROVIDER).arg(binary)).succeeds();
        Some(Estate {
            scratch,
            tofu: program("tofu")?,
        })
    }

    /// Use it in `need!`.
    pub fn new(main: &str) -> Option<Estate> {
        let estate = Estate::with_providers(&[])?;
        estate.write("versions.tf", REQUIRED).write("main.tf", main);
        Some(estate)
    }

    /// Copies one of the folders in `roots`.
    pub fn copy(&self, name: &str) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/suite/hcl/roots")
            .join(name);
        for entry in walkdir::WalkDir::new(&source) {
            let file = entry.unwrap().into_path();
            if file.is_file() {
                let name = file.strip_prefix(&source).unwrap().to_str().unwrap();
                self.write(name, fs::read(&file).unwrap());
            }
        }
    }

    pub fn tofu(&self, arguments: &str) -> Ran {
        let mut tofu = self.program(&self.tofu);
        Ran::of(
            tofu.env_remove("TF_PLUGIN_CACHE_DIR")
                .args(arguments.split_whitespace()),
        )
    }

    #[track_caller]
    pub fn tofu_init(&self, flags: &str) {
        self.tofu(&format!(
            "init -plugin-dir={} {flags}",
            self.plugins().display()
        ))
        .succeeds();
    }

    #[track_caller]
    pub fn tofu_apply(&self, flags: &str) {
        self.tofu_init("");
        self.tofu(&format!("apply -auto-approve {flags}"))
            .succeeds();
    }

    pub fn tofu_outputs(&self) -> Value {
        let outputs = self.tofu("output -json").succeeds().json();
        let outputs = outputs.as_object().unwrap().iter();
        outputs
            .map(|(name, it)| (name.clone(), it["value"].clone()))
            .collect()
    }

    pub fn outputs(&self) -> Value {
        self.run("output --json --withhold-sensitive=false")
            .succeeds()
            .json()
    }

    /// What the test provider has made.
    pub fn objects(&self) -> BTreeMap<String, Value> {
        let files = fs::read_dir(self.path("cloud")).into_iter().flatten();
        let names = files.map(|file| file.unwrap().file_name().into_string().unwrap());
        let object = |name: &str| {
            let mut object: Value =
                serde_json::from_str(&self.read(&format!("cloud/{name}"))).unwrap();
            // The rules are a set.
            if let Some(Value::Array(rules)) = object.get_mut("rule") {
                rules.sort_by_key(Value::to_string);
            }
            object
        };
        names
            .filter(|name| name.ends_with(".json"))
            .map(|name| (name.clone(), object(&name)))
            .collect()
    }
}

impl Deref for Estate {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl DerefMut for Estate {
    fn deref_mut(&mut self) -> &mut Scratch {
        &mut self.scratch
    }
}
