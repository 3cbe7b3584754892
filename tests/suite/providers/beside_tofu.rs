//! One root for both pravo and OpenTofu, so that a test of `init` holds each to the same result.

use std::fs;
use std::path::PathBuf;

use super::registry::{Registry, declare};
use crate::support::{EMPTY_MIRROR, Ran, Scratch, program};

const MAIN_TF: &str = r#"terraform {
  required_providers {
    test = { source = "acme/test" }
  }
}
"#;

pub struct Both {
    pub scratch: Scratch,
    /// Stands in for registry.opentofu.org, and has version 1.0.0.
    pub origin: Registry,
    tofu: Option<PathBuf>,
}

impl Both {
    pub fn new() -> Both {
        let (mut scratch, origin) = (Scratch::new(), Registry::new());
        origin.publish("1.0.0");
        declare(&scratch, "");
        scratch.write("main.tf", MAIN_TF);
        for name in [
            "PRAVO_PROVIDER_MIRROR",
            "TF_CLI_CONFIG_FILE",
            "TF_PLUGIN_CACHE_DIR",
        ] {
            scratch.set(name, "");
        }
        // Whatever is not meant for loopback ends at a proxy that refuses it.
        scratch.set("HTTPS_PROXY", &*EMPTY_MIRROR);
        scratch.set("NO_PROXY", "127.0.0.1");
        let tofu = program("tofu");
        let both = Both {
            scratch,
            origin,
            tofu,
        };
        both.configure("");
        both
    }

    /// Sends the requests for the default registry to `origin`.
    pub fn host_block(&self) -> String {
        let services = format!(r#"{{ "providers.v1" = "{}/v1/" }}"#, self.origin.url);
        format!("host \"registry.opentofu.org\" {{\n  services = {services}\n}}\n")
    }

    /// Writes `~/.tofurc`.
    pub fn configure(&self, text: &str) {
        self.write_at_home(".tofurc", format!("{text}\n{}", self.host_block()));
    }

    pub fn write_at_home(&self, name: &str, content: impl AsRef<[u8]>) {
        self.scratch.write(&format!("../home/{name}"), content);
    }

    /// Gives `check` the means to run pravo's `init`, and then OpenTofu's.
    pub fn each(&self, check: impl Fn(&dyn Fn() -> Ran)) {
        check(&|| self.pravo());
        if self.tofu.is_some() {
            check(&|| self.tofu("init").unwrap());
        }
    }

    #[track_caller]
    pub fn install(&self, version: &str) {
        self.each(|init| drop(init().succeeds().says(&format!("acme/test v{version}"))));
    }

    /// Both fail, and neither has asked the origin.
    #[track_caller]
    pub fn refuse(&self, cause: &str) {
        self.each(|init| {
            init().exits(1);
            assert_eq!(self.origin.requests(), [""; 0]);
        });
        self.pravo().says(cause);
    }

    /// A first `init`.
    pub fn pravo(&self) -> Ran {
        self.forget("../home/.pravo", "pravo.lock.cue");
        self.scratch.run("init")
    }

    /// A command in a root that has never been initialised. `None` if there is no OpenTofu.
    pub fn tofu(&self, arguments: &str) -> Option<Ran> {
        self.forget(".terraform", ".terraform.lock.hcl");
        let mut tofu = self.scratch.program(self.tofu.as_ref()?);
        Some(Ran::of(tofu.args(arguments.split(' ')).arg("-no-color")))
    }

    fn forget(&self, downloads: &str, lock: &str) {
        fs::remove_dir_all(self.scratch.path(downloads)).ok();
        fs::remove_file(self.scratch.path(lock)).ok();
        self.origin.requests();
    }
}

/// The bearer token of a request.
pub fn token_of(request: &str) -> Option<&str> {
    request.split_once(": Bearer ")?.1.lines().next()
}
