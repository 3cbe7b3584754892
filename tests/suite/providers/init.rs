//! `init` with providers that are on the disk, and the lock file.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::fixture::{Fixture, TEST_PROVIDER};
use super::registry::{declare, package, this_platform, zip_name};
use crate::support::{Ran, Scratch, need, program, provider};

const HEAD: &str = "package main\nimport \"pravo.dev/providers/acme/test\"\n";

/// Lays the test provider out below `base`, and returns the package's folder.
pub fn place(base: &Path, version: &str) -> PathBuf {
    let folder = base.join(format!(
        "registry.opentofu.org/acme/test/{version}/{}",
        this_platform()
    ));
    fs::create_dir_all(&folder).unwrap();
    symlink(&*TEST_PROVIDER, folder.join("terraform-provider-test")).unwrap();
    folder
}

fn with_versions(versions: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    for version in versions {
        place(&scratch.plugins(), version);
    }
    declare(&scratch, "");
    scratch
}

#[test]
fn init_prepares_a_root_and_is_then_up_to_date() {
    let scratch = with_versions(&["1.0.0", "1.2.0"]);
    let package = "cue.mod/gen/pravo.dev/providers/acme/test \
                   (3 resource types, 2 data sources, 1 ephemeral, 1 functions)";
    let providers = "Providers:\n  test = acme/test v1.2.0";
    let end = "pravo has been initialised. Run \"pravo plan\" to see what it would do.";
    let first = scratch.run("init").succeeds();
    assert_eq!(
        first.stdout + &first.stderr,
        format!(
            "Configuration does not load yet; generating schemas for the declared providers first.\n\
             Created cue.mod/module.cue\n{providers}\nGenerated {package}\n\n{end}\n"
        )
    );
    assert_eq!(
        scratch.run("init").succeeds().stdout,
        format!("{providers}\nUp to date {package}\n\n{end}\n")
    );
    assert!(
        scratch
            .read("cue.mod/module.cue")
            .starts_with("module: \"pravo.local/root\"\n")
    );
    assert!(
        scratch
            .read("cue.mod/gen/pravo.dev/pravo/settings_gen.cue")
            .contains("#Output")
    );

    fs::remove_dir_all(scratch.path("cue.mod/gen")).unwrap();
    assert_eq!(
        scratch.run("gen").succeeds().stdout,
        format!("Generated {package}\n")
    );
    scratch.run("validate").succeeds();
    let listed =
        json!([{"name": "test", "source": "registry.opentofu.org/acme/test", "version": "1.2.0"}]);
    assert_eq!(
        scratch.run("providers --json").succeeds().json()["providers"],
        listed
    );
}

#[test]
fn a_version_is_found_however_it_reaches_the_provider() {
    for body in [
        "#Base: test.#Provider\n$t: #Base\n$t: $version: \"1.0.0\"",
        "$t: {test.#Provider, $version: *\"1.0.0\" | string}",
        "_major: 1\n$t: test.#Provider & {$version: \"\\(_major).0.0\"}",
    ] {
        let scratch = with_versions(&["1.0.0", "2.0.0"]);
        scratch.write("main.cue", format!("{HEAD}{body}\n"));
        scratch
            .run("init")
            .succeeds()
            .says("acme/test v1.0.0\nGenerated ");
        scratch.run("validate").succeeds().never_says("Warning");
    }
}

#[test]
fn two_constraints_on_one_provider_conflict() {
    let scratch = with_versions(&["1.0.0"]);
    let body =
        "$a: test.#Provider & {$version: \"1.0.0\"}\n$b: test.#Provider & {$version: \">= 1\"}";
    scratch.write("main.cue", format!("{HEAD}{body}\n"));
    scratch.run("init").exits(6).says(
        "$b: $version \">= 1\" conflicts with \"1.0.0\" on another acme/test provider; \
         one version of a provider is used",
    );
}

#[test]
fn roots_of_one_module_keep_their_own_versions() {
    let scratch = with_versions(&["1.0.0", "2.0.0"]);
    fs::remove_file(scratch.path("main.cue")).unwrap();
    scratch.write(
        "cue.mod/module.cue",
        "module: \"shop.test/infra\"\nlanguage: version: \"v0.14.0\"\n",
    );
    scratch.write(
        "lib/lib.cue",
        format!("{}#Cloud: test.#Provider\n", HEAD.replace("main", "lib")),
    );
    scratch.write("broken/main.cue", format!("{HEAD}{{{{"));
    for (root, version) in [("old", "1.0.0"), ("new", "2.0.0")] {
        let provider = format!("$t: lib.#Cloud & {{$version: \"{version}\"}}");
        let text = format!("package main\nimport \"shop.test/infra/lib\"\n{provider}\n");
        scratch.write(&format!("{root}/main.cue"), text);
    }
    scratch
        .run("-C old init")
        .succeeds()
        .says("v1.0.0")
        .never_says("Created");
    scratch.run("-C new init").succeeds().says("v2.0.0");
    assert!(scratch.read("old/pravo.lock.cue").contains("\"1.0.0\""));
    assert!(
        scratch
            .path("cue.mod/gen/pravo.dev/providers/acme/test/test_gen.cue")
            .exists()
    );
}

#[test]
fn a_plugin_dir_comes_first_and_is_remembered() {
    let scratch = with_versions(&["2.0.0"]);
    place(&scratch.path("vendor"), "1.0.0");
    scratch
        .run("init --plugin-dir vendor")
        .succeeds()
        .says("v1.0.0");
    scratch.run("plan").succeeds().says("1 to add");
    scratch
        .run("init --plugin-dir nowhere")
        .exits(1)
        .says("nowhere");
}

#[test]
fn a_zip_in_a_cache_is_unpacked() {
    let scratch = with_versions(&[]);
    let folder = scratch.plugins().join("registry.terraform.io/acme/test");
    fs::create_dir_all(&folder).unwrap();
    fs::write(
        folder.join(zip_name("3.1.0", &this_platform())),
        package("BUILD", "packed"),
    )
    .unwrap();
    scratch.run("init").succeeds().says("v3.1.0");
    assert!(scratch.read("pravo.lock.cue").contains("\", \"zh:"));
}

#[test]
fn a_package_that_was_tampered_with_does_not_run() {
    let scratch = with_versions(&[]);
    let notice = place(&scratch.plugins(), "1.0.0").join("NOTICE");
    fs::write(&notice, "one").unwrap();
    scratch.run("init").succeeds();
    scratch.run("plan").succeeds();
    let modified = notice.metadata().unwrap().modified().unwrap();
    fs::write(&notice, "two").unwrap();
    fs::File::open(&notice)
        .unwrap()
        .set_modified(modified)
        .unwrap();
    scratch
        .run("plan")
        .exits(1)
        .says("does not match the checksums that pravo.lock.cue has");
}

#[test]
#[ignore = "slow"]
fn the_files_hash_is_the_one_that_opentofu_computes() {
    let scratch = need!(Scratch::with_providers(&["null"]));
    let tofu = need!(program("tofu"));
    scratch.write(
        "main.cue",
        "package main\nimport \"pravo.dev/providers/hashicorp/null:null_\"\n$n: null_.#Provider\n",
    );
    scratch.run("init").succeeds();
    let installed = need!(provider("null"));
    let plugins = installed.ancestors().nth(3).unwrap();
    let source = installed.strip_prefix(plugins).unwrap().display();
    scratch.write(
        "main.tf",
        format!(
            "terraform {{\n required_providers {{\n  null = {{ source = \"{source}\" }}\n }}\n}}\n"
        ),
    );
    let mut init = scratch.program(tofu);
    init.env_remove("TF_PLUGIN_CACHE_DIR")
        .args(["init", "-plugin-dir"]);
    Ran::of(init.arg(plugins)).succeeds();
    let theirs = scratch.read(".terraform.lock.hcl");
    let hash = theirs
        .split('"')
        .find(|text| text.starts_with("h1:"))
        .unwrap();
    assert!(scratch.read("pravo.lock.cue").contains(hash));
}

#[test]
fn the_lock_file_may_be_saved_by_any_editor_but_not_damaged() {
    let scratch = with_versions(&["1.0.0"]);
    scratch.run("init").succeeds();
    place(&scratch.plugins(), "2.0.0");
    let lock = scratch.read("pravo.lock.cue");
    let windows = format!("\u{feff}{}", lock.replace('\n', "\r\n"));
    scratch.write("pravo.lock.cue", &windows);
    scratch.run("init").succeeds().says("v1.0.0");
    assert_eq!(scratch.read("pravo.lock.cue"), windows);

    for (damaged, cause) in [
        (
            lock.replace("1.0.0", "one"),
            "expected a version like 1.2.3:\n    ./pravo.lock.cue:4:",
        ),
        (
            lock.replace("hashes", "hashs"),
            "expected version, constraints or hashes",
        ),
        (lock.repeat(2), "expected one entry for each provider"),
        (format!("<<<<<<< HEAD\n{lock}"), "./pravo.lock.cue:1:"),
    ] {
        scratch.write("pravo.lock.cue", damaged);
        scratch
            .run("plan")
            .exits(1)
            .says("pravo.lock.cue is damaged")
            .says(cause);
    }
    fs::remove_file(scratch.path("pravo.lock.cue")).unwrap();
    scratch
        .run("plan")
        .exits(1)
        .says("provider acme/test: it is not in pravo.lock.cue; run \"pravo init\"");
}

#[test]
fn a_provider_from_a_path_is_not_locked() {
    let fixture = Fixture::new("");
    fixture
        .run("providers")
        .succeeds()
        .says("  test = acme/test vdev");
    assert!(!fixture.path("pravo.lock.cue").exists());
}

#[test]
fn a_path_that_is_no_provider_says_why() {
    for (script, cause) in [
        (
            "echo hello; exec sleep 60",
            "it is not a provider plugin; its first line was \"hello\"",
        ),
        (
            "echo 'no licence' >&2; exit 3",
            "ended before its handshake (exit status: 3)\n  no licence",
        ),
        (
            "echo '1|4|unix|x|grpc|'; exec sleep 60",
            "it speaks plugin protocol 4",
        ),
        (
            "echo '1|6|unix|x|netrpc|'; exec sleep 60",
            "it offers netrpc on unix",
        ),
    ] {
        let fixture = Fixture::new("");
        fixture.write_provider(script);
        fixture
            .run("init")
            .exits(1)
            .says("provider acme/test did not start: ")
            .says(cause);
    }
    let fixture = Fixture::new("");
    fs::remove_file(fixture.path("provider")).unwrap();
    fixture.run("init").exits(1).says("provider does not exist");
}

#[test]
fn a_provider_that_fails_to_start_cannot_print_a_secret() {
    for failure in [
        "echo \"got $TOKEN\" >&2; exit 3",
        "echo \"got $TOKEN\"; exec sleep 60",
    ] {
        let mut fixture = Fixture::new(
            "token: pravo.#Env & {name: \"TOKEN\", value: string @pravo(sensitive)}\n\
             a: #Object & {name: token.value}",
        );
        let provider = TEST_PROVIDER.display();
        fixture.write_provider(&format!(
            "[ -z \"$TOKEN\" ] && exec '{provider}'\n{failure}"
        ));
        fixture.run("init").succeeds();
        fixture.set("TOKEN", "hunter2hunter2");
        let ran = fixture.run("plan").exits(1);
        ran.says("got (sensitive)").never_says("hunter2");
    }
}

#[test]
fn a_root_that_does_not_parse_or_names_no_provider_is_refused() {
    let scratch = Scratch::new();
    scratch.write("main.cue", "package main\na: {\n");
    scratch.run("init").exits(6).says("./main.cue:");
    scratch.write(
        "main.cue",
        "package main\nimport \"pravo.dev/providers/aws\"\n",
    );
    scratch
        .run("init")
        .exits(6)
        .says("\"aws\" is not a provider source")
        .says("./main.cue:2:");
    assert!(!scratch.path("cue.mod").exists());
}
