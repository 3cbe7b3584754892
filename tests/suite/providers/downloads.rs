//! Getting providers from a registry or a mirror, and refusing the wrong ones.

use std::fs;

use serde_json::json;

use super::registry::{
    PLATFORMS, Registry, declare, package, sha256, signature, this_platform, zip_name, zip_path,
};
use crate::support::Scratch;

fn with_release() -> (Registry, Scratch) {
    let registry = Registry::new();
    registry.publish("1.0.0");
    let scratch = registry.root(">= 1");
    (registry, scratch)
}

fn forget_downloads(scratch: &Scratch) {
    fs::remove_dir_all(scratch.home().join(".pravo")).unwrap();
}

#[track_caller]
fn assert_refused(scratch: &Scratch, cause: &str) {
    let lock = fs::read(scratch.path("pravo.lock.cue")).ok();
    scratch
        .run("init")
        .exits(1)
        .says("provider acme/test: ")
        .says(cause);
    let home = walkdir::WalkDir::new(scratch.home()).into_iter().flatten();
    let files: Vec<_> = home.filter(|entry| entry.file_type().is_file()).collect();
    assert!(files.is_empty(), "left behind: {files:?}");
    assert_eq!(fs::read(scratch.path("pravo.lock.cue")).ok(), lock);
}

#[test]
fn a_download_is_locked_and_then_needs_no_network() {
    let (registry, scratch) = with_release();
    scratch
        .run("init")
        .succeeds()
        .says("  test = acme/test v1.0.0\n");
    let lock = scratch.read("pravo.lock.cue");
    for platform in PLATFORMS {
        let zip = registry.get(&format!("/files/{}", zip_name("1.0.0", platform)));
        assert!(
            lock.contains(&format!("\"zh:{}\"]", sha256(&zip))),
            "{lock}"
        );
    }
    assert_eq!(lock.matches("h1:").count(), 1, "{lock}");

    registry.requests();
    scratch.run("init").succeeds().says("Up to date ");
    scratch
        .run("apply --auto-approve")
        .succeeds()
        .says("1 added");
    assert_eq!(registry.requests(), [""; 0]);
    assert_eq!(scratch.read("pravo.lock.cue"), lock);
}

#[test]
fn any_command_installs_the_locked_version() {
    let (registry, scratch) = with_release();
    scratch.run("init").succeeds();
    registry.publish("1.1.0");
    forget_downloads(&scratch);
    assert_eq!(
        scratch.run("plan --json").succeeds().json()["providers"],
        json!({"test": "1.0.0"})
    );
    scratch.run("init").succeeds().says("v1.0.0");
    scratch.run("init --upgrade").succeeds().says("v1.1.0");
    declare(&scratch, "< 1.1");
    scratch
        .run("plan")
        .exits(1)
        .says(r#"has v1.1.0, which does not meet $version "< 1.1""#);
}

#[test]
fn the_newest_usable_match_is_chosen() {
    let registry = Registry::new();
    for version in [
        "0.9.0",
        "1.2.3",
        "1.2.10",
        "1.10.0",
        "2.0.0",
        "2.1.0-beta.1",
    ] {
        registry.publish(version);
    }
    registry.list(json!({"version": "3.0.0", "protocols": ["4.0", "7.0"]}));
    registry.list(json!({"version": "4.0.0", "platforms": [{"os": "plan9", "arch": "386"}]}));
    let scratch = registry.root("");
    for (constraint, chosen) in [
        ("", "2.0.0"),
        ("~> 1.2", "1.10.0"),
        ("~>1.2.3", "1.2.10"),
        ("~> 1", "1.10.0"),
        ("1.2.3", "1.2.3"),
        ("= v2", "2.0.0"),
        ("> 0.9, <= 1.10, != 1.10.0", "1.2.10"),
        ("<1", "0.9.0"),
        ("2.1.0-beta.1", "2.1.0-beta.1"),
    ] {
        declare(&scratch, constraint);
        scratch
            .run("init --upgrade")
            .succeeds()
            .says(&format!("acme/test v{chosen}\n"));
    }
    declare(&scratch, "> 2.0");
    scratch
        .run("init")
        .exits(1)
        .says(r#"no version that meets "> 2.0" is built for"#);
    for nonsense in ["^1.2", "1.x", ">= 1,", "1.2.3.4", "latest"] {
        declare(&scratch, nonsense);
        scratch
            .run("init")
            .exits(1)
            .says("is not a version constraint");
    }
}

#[test]
fn a_zip_unlike_its_checksum_is_refused() {
    let (registry, scratch) = with_release();
    let forged = package("BUILD", "forged");
    registry.put(&zip_path("1.0.0"), forged.clone());
    assert_refused(&scratch, "its checksum is not the published one");
    registry.edit_build("1.0.0", |build| build["shasum"] = json!(sha256(&forged)));
    assert_refused(&scratch, "its checksum is not the one on the signed list");
}

#[test]
fn checksums_without_the_providers_signature_are_refused() {
    let (registry, scratch) = with_release();
    let sums = registry.get("/files/1.0.0.sums");
    for wrong in [
        signature(1, &sums),
        signature(0, b"other sums"),
        b"junk".to_vec(),
        Vec::new(),
    ] {
        registry.put("/files/1.0.0.sig", wrong);
        assert_refused(&scratch, "the signature of its checksums does not verify");
    }
    registry.edit_build("1.0.0", |build| {
        build["shasums_signature_url"] = json!(null)
    });
    assert_refused(&scratch, "no signature or no signing key");
}

#[test]
fn only_the_default_registry_may_lack_a_key() {
    let (registry, mut scratch) = with_release();
    registry.edit_build("1.0.0", |build| {
        build["signing_keys"] = json!({"gpg_public_keys": null})
    });
    let main = scratch.read("main.cue");
    scratch.set(
        "PRAVO_REGISTRIES",
        format!("registry.opentofu.org={0},own.test={0}", registry.url),
    );
    scratch.write("main.cue", main.replace("acme/test", "own.test/acme/test"));
    scratch
        .run("init")
        .exits(1)
        .says("no signature or no signing key");
    scratch.write("main.cue", main);
    scratch
        .run("init")
        .succeeds()
        .says("Warning: provider acme/test: the registry has no signing key");
}

#[test]
fn a_zip_cannot_write_outside_its_folder() {
    let (registry, scratch) = with_release();
    let absolute = scratch.home().join("escaped").display().to_string();
    for name in ["../../../../escaped", "a/../../escaped", &absolute] {
        registry.publish_with("1.0.0", |_| package(name, "x"));
        assert_refused(&scratch, "leads out of the package's folder");
    }
    registry.publish_with("1.0.0", |_| b"not a zip".to_vec());
    assert_refused(&scratch, "cannot unpack its archive");
}

#[test]
fn a_release_that_changed_since_it_was_locked_is_refused() {
    let (registry, scratch) = with_release();
    scratch.run("init").succeeds();
    registry.publish_with("1.0.0", |_| package("BUILD", "signed, but different"));
    forget_downloads(&scratch);
    assert_refused(
        &scratch,
        "does not match the checksums that pravo.lock.cue has for v1.0.0",
    );
    scratch
        .run("plan")
        .exits(1)
        .says("does not match the checksums");
    scratch.run("init --upgrade").succeeds();
}

#[test]
fn a_lock_made_on_another_platform_gains_this_ones_files_hash() {
    let (_registry, scratch) = with_release();
    scratch.run("init").succeeds();
    let lock = scratch.read("pravo.lock.cue");
    let files_hash = regex::Regex::new(r#""h1:[^"]*", "#).unwrap();
    scratch.write("pravo.lock.cue", &*files_hash.replace(&lock, ""));
    scratch.run("providers").succeeds();
    assert_eq!(scratch.read("pravo.lock.cue"), lock);

    scratch
        .run("providers lock")
        .succeeds()
        .says("Locked acme/test v1.0.0 for linux_amd64, ");
    assert_eq!(scratch.read("pravo.lock.cue").matches("h1:").count(), 4);
    scratch
        .run("providers lock --platforms plan9_386")
        .exits(1)
        .says("does not have v1.0.0 for plan9_386");
}

#[test]
fn a_token_goes_to_the_api_and_never_to_downloads() {
    let (registry, mut scratch) = with_release();
    scratch.set("TF_TOKEN_registry_opentofu_org", "open-sesame");
    scratch.run("init").succeeds().never_says("open-sesame");
    let requests = registry.requests();
    let downloads = requests
        .iter()
        .filter(|request| request.starts_with("/files/"));
    assert_eq!((downloads.count(), requests.len()), (3, 7));
    for request in requests {
        assert_eq!(
            request.contains("Bearer open-sesame"),
            !request.starts_with("/files/"),
            "{request}"
        );
    }
}

#[test]
fn a_link_must_be_secure_and_its_query_is_never_shown() {
    let (registry, scratch) = with_release();
    registry.edit_build("1.0.0", |build| {
        build["download_url"] = json!("ftp://127.0.0.1/a.zip?key=k3y")
    });
    scratch
        .run("init")
        .exits(1)
        .says("only https is allowed")
        .never_says("k3y");
}

#[test]
fn an_unknown_provider_is_named() {
    let (_registry, scratch) = with_release();
    scratch.write(
        "main.cue",
        scratch.read("main.cue").replace("acme/", "acne/"),
    );
    scratch
        .run("init")
        .exits(1)
        .says("provider acne/test: registry.opentofu.org does not have that provider");
}

#[test]
fn a_network_mirror_stands_in_for_the_registry() {
    let (mirror, mut scratch) = (Registry::new(), Scratch::new());
    scratch.set("PRAVO_PROVIDER_MIRROR", format!("{}/mirror", mirror.url));
    declare(&scratch, "~> 1.0");
    let (folder, zip) = (
        "/mirror/registry.opentofu.org/acme/test",
        package("BUILD", "mirrored"),
    );
    let offer = |hash: String| {
        let archives = json!({"archives": {this_platform(): {"url": "a.zip", "hashes": [hash]}}});
        mirror.put(&format!("{folder}/1.4.0.json"), archives.to_string());
    };
    mirror.put(
        &format!("{folder}/index.json"),
        r#"{"versions": {"1.4.0": {}, "2.0.0": {}}}"#,
    );
    mirror.put(&format!("{folder}/a.zip"), zip.clone());
    offer("h1:vj9w/5XUi6oY/O7ke+UeD9+HeaUH28AYPxN7X64H8+k=".into());
    assert_refused(&scratch, "its checksum is not the published one");
    offer(format!("zh:{}", sha256(&zip)));
    scratch.run("init").succeeds().says("acme/test v1.4.0");
}

#[cfg(target_os = "linux")]
#[test]
fn a_registrys_certificate_must_be_trusted_and_is_not_tried_twice() {
    let mut issuer = Scratch::new();
    let registry = Registry::trusted_by(&mut issuer);
    registry.publish("1.0.0");
    let mut scratch = registry.root("");
    crate::support::issue_certificate(&scratch);
    scratch.set("SSL_CERT_FILE", scratch.path("tls.crt"));
    assert_refused(&scratch, "certificate");
    assert_eq!(registry.requests().len(), 1);
    scratch.set("SSL_CERT_FILE", issuer.path("tls.crt"));
    scratch.run("init").succeeds().says("acme/test v1.0.0");
}

#[test]
fn a_package_for_another_protocol_or_platform_is_not_downloaded() {
    for (key, other) in [
        ("protocols", json!(["4.0"])),
        ("os", json!("plan9")),
        ("arch", json!("mips")),
    ] {
        let (registry, scratch) = with_release();
        registry.edit_build("1.0.0", |build| build[key] = other);
        assert_refused(&scratch, "with plugin protocol 5 or 6");
        assert!(!registry.requests().concat().contains("/files/"));
    }
}

#[test]
fn a_registry_need_not_repeat_a_packages_platform() {
    let (registry, scratch) = with_release();
    registry.edit_build("1.0.0", |build| {
        let fields = build.as_object_mut().unwrap();
        fields.retain(|key, _| key != "os" && key != "arch");
    });
    scratch.run("init").succeeds();
}

#[test]
fn what_a_killed_download_left_goes_unless_another_is_under_way() {
    let (_registry, scratch) = with_release();
    let packages = scratch.home().join(".pravo/providers");
    let leftover = packages.join(".staging-killed");
    fs::create_dir_all(leftover.join("package")).unwrap();
    let under_way = fs::File::open(&packages).unwrap();
    under_way.lock_shared().unwrap();
    scratch.run("init").succeeds();
    assert!(leftover.exists());

    under_way.unlock().unwrap();
    fs::remove_dir_all(packages.join("registry.opentofu.org")).unwrap();
    scratch.run("init").succeeds();
    assert!(!leftover.exists());
}

#[test]
fn a_mirror_gets_the_token_of_its_port_or_else_of_its_host() {
    let (mirror, mut scratch) = (Registry::new(), Scratch::new());
    scratch.set("PRAVO_PROVIDER_MIRROR", &mirror.url);
    declare(&scratch, "");
    let port = mirror.url.rsplit(':').next().unwrap();
    for (suffix, token) in [(String::new(), "of-host"), (format!(":{port}"), "of-port")] {
        scratch.set(&format!("TF_TOKEN_127_0_0_1{suffix}"), token);
        scratch.run("init").exits(1);
        assert!(mirror.requests()[0].contains(&format!("Bearer {token}")));
    }
}
