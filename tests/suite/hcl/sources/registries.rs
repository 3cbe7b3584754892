use serde_json::json;

use super::*;
use crate::providers::registry::status;

const NET: &str = "acme/net/aws";

#[test]
fn the_newest_allowed_version_is_locked_until_an_upgrade() {
    let (registry, root) = registry(&["1.9.0", "1.10.0", "1.11.0-rc1", "2.0.0", "junk"]);
    assert_eq!(fetched(&root, NET, Some("~> 1.0")), "1.10.0");
    let lock = root.read("pravo.lock.cue");
    assert!(
        lock.contains("version:     \"1.10.0\"") && lock.contains("\"h1:"),
        "{lock}"
    );
    root.run("fmt --check pravo.lock.cue").succeeds();

    release(&registry, &["1.10.0", "v1.12.0", "2.0.0"]);
    registry.requests();
    assert_eq!(fetched(&root, NET, Some("~> 1.0")), "1.10.0");
    assert_eq!(registry.requests(), [""; 0]);
    forget_packages(&root);
    assert_eq!(fetched(&root, NET, Some("~> 1.0")), "1.10.0");
    assert_eq!(root.read("pravo.lock.cue"), lock);
    assert_eq!(fetched(&root, NET, Some("< 2")), "1.10.0");

    root.run("init --upgrade").succeeds();
    assert_eq!(says(&root), "v1.12.0");
    assert_eq!(fetched(&root, NET, Some("2.0.0")), "2.0.0");
    // The path of the module has stayed, and the older versions have gone.
    assert!(root.read(".pravo/sources/net/main.tf").contains("2.0.0"));
    assert_eq!(root.read("pravo.lock.cue").matches("sources:").count(), 1);

    root.write("main.cue", "package main\n");
    root.run("init").succeeds();
    assert!(root.read("pravo.lock.cue").contains("2.0.0"));
    root.run("init --upgrade").succeeds();
    assert!(!root.read("pravo.lock.cue").contains("sources:"));
    assert!(!root.path(".pravo/sources/net").exists());
}

#[test]
fn a_version_whose_files_have_changed_is_refused() {
    let (registry, root) = registry(&["1.0.0"]);
    fetched(&root, NET, None);
    let lock = root.read("pravo.lock.cue");
    forget_packages(&root);
    registry.put("/files/1.0.0.zip", zip(&[("main.tf", &module("swapped"))]));
    refused(&root, NET, None).says("does not match the checksum");
    assert_eq!(root.read("pravo.lock.cue"), lock);
    assert!(!root.path(".pravo/sources/net").exists());
    root.run("init --upgrade").succeeds();
    assert_eq!(says(&root), "swapped");
}

#[test]
fn a_location_may_be_a_header_that_names_a_directory_of_a_repository() {
    let (registry, root) = registry(&["1.0.0"]);
    let repository = Repository::new(&root, "all");
    repository.commit("net/main.tf", &module("top"));
    repository.commit("net/modules/part/main.tf", &module("below"));
    let header = format!(
        "204 No Content\r\nx-terraform-get: {}",
        repository.source("//net?ref=main")
    );
    registry.fail(&format!("{MODULE}/1.0.0/download"), [status(header)]);
    assert_eq!(fetched(&root, NET, None), "top");
    assert_eq!(fetched(&root, "acme/net/aws//modules/part", None), "below");
    refused(&root, "acme/net/aws//modules/prat", None).says("has no directory");
}

#[test]
fn the_token_goes_to_the_registry_and_to_a_download_only_if_it_asks() {
    let (registry, mut root) = registry(&["1.0.0", "2.0.0"]);
    let configuration = format!(
        "host \"modules.example.com\" {{\n services = {{\"modules.v1\" = \"{}/v1/modules/\"}}\n}}\n\
         credentials \"modules.example.com\" {{\n token = \"t0ken\"\n}}\n",
        registry.url
    );
    std::fs::write(root.home().join("tofurc"), configuration).unwrap();
    root.set("TF_CLI_CONFIG_FILE", root.home().join("tofurc"));
    let direct = json!({"location": "/files/2.0.0.zip", "use_registry_credentials": true});
    registry.put(&format!("{MODULE}/2.0.0/download"), direct.to_string());
    for (version, has_token) in [("1.0.0", [true, true, false]), ("2.0.0", [true; 3])] {
        assert_eq!(
            fetched(&root, "modules.example.com/acme/net/aws", Some(version)),
            version
        );
        let requests = registry.requests().into_iter();
        assert_eq!(
            Vec::from_iter(requests.map(|it| it.contains("Bearer t0ken"))),
            has_token
        );
    }
    assert_nowhere(&root, "t0ken");
}

#[test]
fn what_a_registry_lacks_is_named_and_a_passing_failure_is_retried() {
    let (registry, root) = registry(&["1.0.0", "2.0.0", "3.0.0", "4.0.0"]);
    refused(&root, "acme/nte/aws", None).says("does not have that module");
    refused(&root, NET, Some("> 4")).says("the newest is 4.0.0");
    registry.put(&format!("{MODULE}/2.0.0/download"), "{}");
    refused(&root, NET, Some("2.0.0")).says("does not say where");
    let download = json!({"location": "s3::https://127.0.0.1/a.zip?token=hunter2"});
    registry.put(&format!("{MODULE}/3.0.0/download"), download.to_string());
    (refused(&root, NET, Some("3.0.0")).says("its registry says")).never_says("hunter2");
    registry.fail(&format!("{MODULE}/versions"), [status("401 Unauthorized")]);
    refused(&root, NET, None).says("TF_TOKEN_");

    registry.fail("/files/1.0.0.zip", [status("503 Service Unavailable")]);
    assert_eq!(fetched(&root, NET, Some("1.0.0")), "1.0.0");
}
