//! `#RemoteOutputs` of an OpenTofu state.

use serde_json::json;

use super::{PASSWORD, SAMPLE, beside_tofu, tofu};
use crate::support::{Moto, Scratch, need, program};

const APPLY: &str = "apply --auto-approve";

fn read(root: &Scratch, state: &str, outputs: &[&str]) {
    let outputs = outputs.iter().enumerate().map(|(number, name)| {
        format!("o{number}: pravo.#Output & {{value: old.outputs[{name:?}]}}\n")
    });
    let head = "package main\nimport \"pravo.dev/pravo\"\nold: pravo.#RemoteOutputs";
    root.write(
        "main.cue",
        format!(
            "{head} & {{state: {{{state}}}}}\n{}",
            String::from_iter(outputs)
        ),
    );
}

#[test]
fn a_file_gives_its_outputs_and_keeps_its_secrets() {
    let root = Scratch::new();
    let mut state: serde_json::Value = serde_json::from_str(SAMPLE).unwrap();
    state["outputs"] = json!({
        "vpc-id": {"value": "vpc-1", "type": "string"},
        "login": {"value": {"password": PASSWORD}, "type": ["map", "string"], "sensitive": true},
    });
    read(
        &root,
        r#"path: "old/terraform.tfstate""#,
        &["vpc-id", "login"],
    );
    root.run("plan")
        .exits(1)
        .says("old/terraform.tfstate has no recorded outputs");
    root.write("old/terraform.tfstate", state.to_string());
    root.run("plan --out saved")
        .succeeds()
        .says("vpc-1")
        .never_says(PASSWORD);

    root.write(
        "old/terraform.tfstate",
        state.to_string().replace("vpc-1", "vpc-2"),
    );
    root.run("apply saved")
        .exits(3)
        .says("the output vpc-id of old changed");
    root.run(APPLY)
        .succeeds()
        .never_says(PASSWORD)
        .never_says("Warning");
    root.run("output")
        .succeeds()
        .says("vpc-2")
        .never_says(PASSWORD);
    root.run("output o1 --json").succeeds().says(PASSWORD);

    root.run("--chdir old state import-tfstate terraform.tfstate")
        .succeeds();
    root.run("plan")
        .succeeds()
        .says("which was migrated to old/pravo.state");
}

#[test]
fn what_is_no_readable_state_is_refused() {
    let root = Scratch::new();
    read(&root, r#"path: "old.tfstate""#, &["a"]);
    root.write("old.tfstate", r#"{"encrypted_data": "AAAA", "serial": 1}"#);
    root.run("plan")
        .exits(1)
        .says("old: cannot read the OpenTofu state old.tfstate: it is encrypted");
    read(&root, r#"key: "old.tfstate""#, &["a"]);
    root.run("plan")
        .exits(6)
        .says("old.state.key needs a bucket");
    root.write("main.cue", r#"$settings: state: {bucket: "b", key: "k"}"#);
    root.run("validate").exits(6).says("key is not a setting");
}

#[test]
#[ignore = "slow"]
fn a_bucket_gives_the_outputs_that_opentofu_wrote_there() {
    let mut root = need!(beside_tofu(&[]));
    let moto = Moto::start(&need!(program("moto_server")), &root);
    root.set("AWS_ENDPOINT_URL", &moto.url);
    root.set("AWS_ACCESS_KEY_ID", "test");
    root.set("AWS_SECRET_ACCESS_KEY", "test");
    moto.create_bucket("states");
    let configuration = json!({
        "terraform": {"backend": {"s3": {
            "bucket": "states", "key": "net/terraform.tfstate", "region": "us-east-1", "use_path_style": true,
        }}},
        "output": {"zones": {"value": ["a", "b"]}, "token": {"value": PASSWORD, "sensitive": true}},
    });
    root.write("main.tf.json", configuration.to_string());
    tofu(&root, "init").succeeds();
    tofu(&root, "apply -auto-approve").succeeds();

    let bucket = format!(
        r#"bucket: "states", region: "us-east-1", endpoint: {:?}"#,
        moto.url
    );
    read(&root, &format!(r#"{bucket}, key: "other""#), &["zones"]);
    root.run("plan")
        .exits(1)
        .says("s3://states/other has no recorded outputs");
    read(
        &root,
        &format!(r#"{bucket}, key: "net/terraform.tfstate""#),
        &["zones", "token"],
    );
    root.run(APPLY)
        .succeeds()
        .never_says(PASSWORD)
        .never_says("Warning");
    assert_eq!(
        root.run("output o0 --json").succeeds().json(),
        json!(["a", "b"])
    );
    assert_eq!(root.run("output o1 --raw").succeeds().stdout, PASSWORD);
}
