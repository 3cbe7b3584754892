//! A root of modules on moto, with its state in a bucket: there, and back again.

use std::collections::BTreeSet;

use super::tofu::Estate;
use crate::support::{Moto, need, program};

/// The last step of each changed address, with its type.
fn tofu_changes(root: &Estate, flags: &str) -> BTreeSet<String> {
    root.tofu(&format!("plan -out=next.plan {flags}"))
        .succeeds();
    let plan = root.tofu("show -json next.plan").succeeds().json();
    let changes = plan["resource_changes"].as_array().unwrap().iter();
    let changes = changes.filter(|it| it["change"]["actions"][0] != "no-op");
    changes
        .map(|it| format!("{} {}", it["change"]["actions"][0], it["address"]))
        .collect()
}

#[test]
#[ignore = "it starts the AWS provider many times"]
fn a_network_is_migrated_from_its_bucket_grows_and_goes_back() {
    let mut root = need!(Estate::with_providers(&["aws"]));
    let moto = Moto::start(&need!(program("moto_server")), &root);
    moto.create_bucket("states");
    root.set("AWS_ENDPOINT_URL", &moto.url);
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        root.set(name, "test");
    }
    root.copy("network");
    root.tofu_init("-backend-config=key=live/network.tfstate -backend-config=secret_key=not-for-the-root -backend-config=access_key=test");
    root.tofu("apply -auto-approve").succeeds();

    root.run("migrate").succeeds().says("No changes.");
    let settings = root.read("providers.cue");
    assert!(
        settings.contains("\"live/network.tfstate.pravo\"")
            && !settings.contains("not-for-the-root"),
        "{settings}"
    );

    root.write("terraform.tfvars", "zones = [\"a\", \"b\", \"c\"]\n");
    let plan = root.run("plan --json").succeeds().json();
    let changes = plan["changes"].as_array().unwrap().iter();
    let changes = changes.filter(|it| it["mode"] == "managed" && it["action"] != "no-op");
    let ours = BTreeSet::from_iter(changes.map(|it| format!("{} {}", it["action"], it["addr"])));
    assert_eq!(ours, tofu_changes(&root, ""));
    assert_eq!(ours.len(), 2);

    root.run("apply --auto-approve").succeeds();
    root.run("state export-tfstate back.tfstate").succeeds();
    root.tofu("state push back.tfstate").succeeds();
    root.tofu("plan -detailed-exitcode").succeeds();
}
