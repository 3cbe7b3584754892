//! Modules from registries, git and archives: fetched by `init`, locked, and checked at every load.

mod archives;
mod git;
mod registries;
mod tofu_roots;

use std::io::{Cursor, Write};
use std::path::PathBuf;

use serde_json::json;

use crate::providers::registry::Registry;
use crate::support::{Ran, Scratch};

const MODULE: &str = "/v1/modules/acme/net/aws";

/// A module whose output `says` is `text`.
fn module(text: &str) -> String {
    format!("output \"says\" {{\n  value = \"{text}\"\n}}\n")
}

/// Makes the root call one module.
fn call(root: &Scratch, source: &str, version: Option<&str>) {
    let mut entry = json!({"source": source});
    version.inspect(|version| entry["version"] = json!(version));
    let text = format!(
        "package main\nimport \"pravo.dev/modules/m\"\n$modules: m: {entry}\nmodule: a: m.#Module\n"
    );
    root.write("main.cue", text);
}

#[track_caller]
fn says(root: &Scratch) -> String {
    let shown = root.run("eval -e module.a.output.says").succeeds().stdout;
    shown.trim().trim_matches('"').to_owned()
}

/// Calls a module, and gives what it says after `init`.
#[track_caller]
fn fetched(root: &Scratch, source: &str, version: Option<&str>) -> String {
    call(root, source, version);
    root.run("init").succeeds();
    says(root)
}

#[track_caller]
fn refused(root: &Scratch, source: &str, version: Option<&str>) -> Ran {
    call(root, source, version);
    let ran = root.run("init");
    assert!(matches!(ran.code, Some(1 | 6)), "{ran}");
    ran.never_says("panicked")
}

/// Leaves the root as a colleague would find it in a new clone.
fn forget_packages(root: &Scratch) {
    std::fs::remove_dir_all(root.path(".pravo/sources")).unwrap();
}

/// Every file below a folder of the root is searched for `text`.
#[track_caller]
fn assert_nowhere(root: &Scratch, text: &str) {
    for entry in walkdir::WalkDir::new(root.root()).into_iter().flatten() {
        let content = std::fs::read(entry.path()).unwrap_or_default();
        let all = format!(
            "{}{}",
            entry.path().display(),
            String::from_utf8_lossy(&content)
        );
        assert!(
            entry.file_name() == "main.cue" || !all.contains(text),
            "{entry:?}"
        );
    }
}

fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// A server that stands in for registry.opentofu.org, and a root that asks it.
fn registry(versions: &[&str]) -> (Registry, Scratch) {
    let (registry, mut root) = (Registry::new(), Scratch::new());
    registry.put(
        "/.well-known/terraform.json",
        r#"{"modules.v1": "/v1/modules"}"#,
    );
    root.set(
        "PRAVO_REGISTRIES",
        format!("registry.opentofu.org={}", registry.url),
    );
    release(&registry, versions);
    (registry, root)
}

/// Each version says its number, and its directory `modules/part` says "part".
fn release(registry: &Registry, versions: &[&str]) {
    let listed = Vec::from_iter(versions.iter().map(|it| json!({"version": it})));
    let listing = json!({"modules": [{"versions": listed}]});
    registry.put(&format!("{MODULE}/versions"), listing.to_string());
    for version in versions {
        let path = format!("/files/{version}.zip");
        let (main, part) = (module(version), module("part"));
        registry.put(
            &path,
            zip(&[("main.tf", &main), ("modules/part/main.tf", &part)]),
        );
        let download = json!({"location": path}).to_string();
        registry.put(&format!("{MODULE}/{version}/download"), download);
    }
}

/// A git repository outside the root.
struct Repository<'a> {
    root: &'a Scratch,
    folder: PathBuf,
}

impl Repository<'_> {
    fn new<'a>(root: &'a Scratch, name: &str) -> Repository<'a> {
        let folder = root.home().join(name);
        std::fs::create_dir_all(&folder).unwrap();
        let repository = Repository { root, folder };
        repository.git("init --initial-branch=main");
        repository
    }

    fn source(&self, rest: &str) -> String {
        format!("git::file://{}{rest}", self.folder.display())
    }

    #[track_caller]
    fn git(&self, arguments: &str) -> String {
        let mut git = self.root.program("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        let ran = Ran::of(
            git.args(arguments.split_whitespace())
                .current_dir(&self.folder),
        );
        ran.succeeds().stdout.trim().to_owned()
    }

    /// Returns the commit.
    fn commit(&self, file: &str, content: &str) -> String {
        let path = self.folder.join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self.git("add --all");
        self.git("commit --message=change");
        self.git("rev-parse HEAD")
    }
}

#[test]
fn a_source_that_cannot_be_followed_is_refused_without_its_credentials() {
    let mut root = Scratch::new();
    root.set("GIT_ALLOW_PROTOCOL", "file");
    for (source, version, cause) in [
        ("modules/net", None, "starts with ./ or ../"),
        ("/modules/net", None, "starts with ./ or ../"),
        (
            "s3::https://127.0.0.1/net.zip?key=hunter2",
            None,
            "pravo takes a module from",
        ),
        (
            "oci://me:hunter2@127.0.0.1/net",
            None,
            "pravo takes a module from",
        ),
        (
            "hg::https://me:hunter2@127.0.0.1/net",
            None,
            "pravo takes a module from",
        ),
        (
            "https://me:hunter2@127.0.0.1/net",
            None,
            "does not name a zip or a tar.gz",
        ),
        (
            "https://127.0.0.1/net.zip?checksum=md5:00",
            None,
            "takes no checksum",
        ),
        (
            "git::https://me:hun?ter2@127.0.0.1/net",
            None,
            "it is not a URL",
        ),
        ("git::ext::true", None, "not the address of a repository"),
        (
            "git::ssh://git@127.0.0.1/net?sshkey=hunter2",
            None,
            "takes no sshkey",
        ),
        (
            "git::file:///net?ref=--upload-pack=true",
            None,
            "its ref is not",
        ),
        (
            "git::file:///net?rev=1",
            None,
            "only the arguments ref and depth",
        ),
        ("git::file:///net//../up", None, "leads out of the package"),
        ("git::file:///net", Some("1.0.0"), "use ?ref="),
        ("./net", Some("1.0.0"), "only a module from a registry"),
        ("acme/net/aws", Some("newest"), "not a version constraint"),
    ] {
        refused(&root, source, version)
            .says(cause)
            .never_says("ter2");
    }
    assert!(!root.path("pravo.lock.cue").exists());
}

#[test]
fn a_package_that_has_changed_on_the_disk_is_not_run() {
    let (_registry, root) = registry(&["1.0.0"]);
    call(&root, "acme/net/aws", None);
    root.run("validate").exits(6).says("pravo init");
    root.run("init").succeeds();
    let file = |name: &str| format!(".pravo/sources/net/{name}");
    let changes: [&dyn Fn(); 4] = [
        &|| _ = root.write(&file("main.tf"), module("1.6.0")),
        &|| _ = root.write(&file("override.tf"), module("other")),
        &|| std::fs::remove_file(root.path(file("modules/part/main.tf"))).unwrap(),
        &|| forget_packages(&root),
    ];
    for change in changes {
        change();
        root.run("plan").exits(6).says("pravo init");
        root.run("init").succeeds();
        assert_eq!(says(&root), "1.0.0");
    }

    root.write(&file("built.zip"), "what the module made");
    assert_eq!(says(&root), "1.0.0");
    root.run("init --upgrade").succeeds();
    assert!(root.path(file("built.zip")).exists());
}

#[test]
fn the_lock_file_cannot_lead_out_of_the_root() {
    let (_registry, root) = registry(&["1.0.0"]);
    fetched(&root, "acme/net/aws", None);
    let lock = root.read("pravo.lock.cue");
    for (old, new) in [
        ("\"net\"", "\"../..\""),
        ("\thash", "\tdirectory: \"../..\"\n\thash"),
    ] {
        root.write("pravo.lock.cue", lock.replace(old, new));
        refused(&root, "acme/net/aws", None).says("pravo.lock.cue");
        root.run("init --upgrade").succeeds();
        assert_eq!(root.read("pravo.lock.cue"), lock);
    }
}
