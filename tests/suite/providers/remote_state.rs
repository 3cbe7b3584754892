//! `terraform_remote_state`, on states that OpenTofu wrote and on those they were migrated to.

use serde_json::{Value, json};

use super::built_in::{apply, declare, root, tofu};
use crate::state::bucket::{Bucket, Fate};
use crate::support::{Ran, Scratch, need};

const OUTPUTS: &str = r#"
output "name" { value = terraform.workspace }
output "vpc-id" { value = toset(["b", "a"]) }
output "none" { value = null }
output "password" {
  value     = "correct horse"
  sensitive = true
}
"#;

fn read(root: &Scratch, arguments: &Value) -> Ran {
    let all = "all: #Output & {value: other.outputs, sensitive: true}";
    declare(root, &format!("other: #State & {arguments}\n{all}"));
    root.run("apply --auto-approve")
}

#[track_caller]
fn outputs(root: &Scratch, arguments: &Value) -> Value {
    read(root, arguments).succeeds().never_says("correct horse");
    root.run("output --json all").succeeds().json()
}

fn local(path: &str) -> Value {
    json!({"backend": "local", "config": {"path": path}})
}

fn state_with_name(name: &str) -> String {
    let outputs = json!({"name": {"value": name, "type": "string"}});
    json!({"version": 4, "lineage": name, "serial": 1, "resources": [], "outputs": outputs})
        .to_string()
}

fn import(root: &Scratch, file: &str) {
    (root.run(&format!("--chdir net state import-tfstate {file}"))).succeeds();
}

/// Applies a pravo root in `directory`.
fn apply_in(root: &Scratch, directory: &str, body: &str) {
    let text = format!("package main\nimport \"pravo.dev/pravo\"\n#O: pravo.#Output\n{body}\n");
    root.write(&format!("{directory}/main.cue"), text);
    (root.run(&format!("--chdir {directory} apply --auto-approve"))).succeeds();
}

#[test]
fn it_reads_what_opentofu_reads() {
    let root = root("");
    root.write("net/main.tf", OUTPUTS);
    need!(tofu(&root, "net", "apply -auto-approve"));
    need!(tofu(&root, "net", "workspace new blue"));
    need!(tofu(&root, "net", "apply -auto-approve"));
    let mut with_defaults = local("net/terraform.tfstate");
    with_defaults["defaults"] = json!({"name": 1, "none": [2], "other": {"k": "v"}});
    let in_workspace = json!({
        "backend": "local",
        "workspace": "blue",
        "config": {"workspace_dir": "net/terraform.tfstate.d", "path": null},
    });
    for arguments in [local("net/terraform.tfstate"), with_defaults, in_workspace] {
        let all = json!({"value": "${data.terraform_remote_state.other.outputs}"});
        let data = json!({"terraform_remote_state": {"other": arguments}});
        root.write(
            "main.tf.json",
            json!({"data": data, "output": {"all": all}}).to_string(),
        );
        need!(tofu(&root, ".", "apply -auto-approve -state=reader.json"));
        let theirs = need!(tofu(&root, ".", "output -json -state=reader.json all")).json();
        assert_eq!(outputs(&root, &arguments), theirs);
    }
    let shown = root.run("state show other").succeeds();
    shown.says("blue").never_says("correct horse");
}

#[test]
fn after_a_migration_the_outputs_come_from_the_pravo_state() {
    let root = root("");
    root.write("net/main.tf", OUTPUTS);
    need!(tofu(&root, "net", "apply -auto-approve"));
    let wanted = local("net/terraform.tfstate");
    let before = outputs(&root, &wanted);
    import(&root, "terraform.tfstate");
    assert_eq!(outputs(&root, &wanted), before);

    let body = r#""vpc-id": #O & {value: ["a", "b"]}
        name: #O & {value: "fresh"}
        password: #O & {value: "correct horse", sensitive: true}
        newer: #O & {value: "battery staple", sensitive: true}"#;
    apply_in(&root, "net", body);
    let expected = json!({"name": "fresh", "vpc-id": ["a", "b"], "password": "correct horse"});
    assert_eq!(outputs(&root, &wanted), expected);

    let mut with_default = wanted.clone();
    with_default["defaults"] = json!({"newer": "guess"});
    read(&root, &with_default)
        .exits(1)
        .says("does not share it");

    apply_in(&root, "net", "");
    assert_eq!(outputs(&root, &wanted), json!({}));
}

#[test]
fn opentofu_s_state_counts_while_it_alone_has_changed() {
    let root = root("");
    let apply_with_tofu = |name: &str| {
        root.write(
            "net/main.tf",
            format!("output \"name\" {{ value = \"{name}\" }}"),
        );
        tofu(&root, "net", "apply -auto-approve")
    };
    let wanted = local("net/terraform.tfstate");
    need!(apply_with_tofu("first"));
    import(&root, "terraform.tfstate");
    need!(apply_with_tofu("second"));
    assert_eq!(outputs(&root, &wanted), json!({"name": "second"}));

    apply_in(&root, "net", "name: #O & {value: \"third\"}");
    read(&root, &wanted).exits(1).says("have different outputs");
    std::fs::remove_file(root.path("net/terraform.tfstate")).unwrap();
    assert_eq!(outputs(&root, &wanted), json!({"name": "third"}));
}

#[test]
fn a_pravo_state_stands_only_for_the_file_that_it_came_from() {
    let root = root("");
    root.write("net/prod.tfstate", state_with_name("prod"));
    root.write("net/dev.tfstate", state_with_name("dev"));
    import(&root, "dev.tfstate");
    apply_in(&root, "net", "name: #O & {value: \"fresh\"}");
    for (file, name) in [("net/prod.tfstate", "prod"), ("net/dev.tfstate", "fresh")] {
        assert_eq!(outputs(&root, &local(file)), json!({"name": name}));
    }
    read(&root, &local("net/test.tfstate"))
        .exits(1)
        .says("there is no state");

    let file = "net/terraform.tfstate.d/blue/terraform.tfstate";
    root.write(file, state_with_name("blue"));
    assert_eq!(outputs(&root, &local(file)), json!({"name": "blue"}));
    let settings = "$settings: state: path: \"pravo.workspaces/blue\"";
    root.write("net/main.cue", format!("package main\n{settings}\n"));
    import(&root, file.trim_start_matches("net/"));
    apply_in(
        &root,
        "net",
        &format!("{settings}\nname: #O & {{value: \"bluer\"}}"),
    );
    assert_eq!(outputs(&root, &local(file)), json!({"name": "bluer"}));

    // The reader's own state is beside a copy that it keeps.
    root.write("copy.tfstate", state_with_name("copied"));
    for _ in 0..2 {
        assert_eq!(
            outputs(&root, &local("copy.tfstate")),
            json!({"name": "copied"})
        );
    }
}

#[test]
fn it_reads_a_bucket_and_follows_a_migration_there() {
    let (root, bucket) = (root(""), need!(Bucket::new()));
    for (key, name) in [("net.tfstate", "main"), ("env:/blue/net.tfstate", "blue")] {
        let (body, path) = (state_with_name(name), format!("/{}/{key}", bucket.name));
        let head = format!(
            "PUT {path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-length: {}\r\n",
            body.len()
        );
        assert!(
            bucket
                .forward(&head, body.as_bytes())
                .starts_with(b"HTTP/1.1 200")
        );
    }
    let login =
        json!({"bucket": bucket.name, "region": "us-east-1", "access_key": "a", "secret_key": "b"});
    let mut wanted = json!({"backend": "s3", "config": login});
    wanted["config"]["key"] = json!("net.tfstate");
    wanted["config"]["endpoints"] = json!({"s3": bucket.endpoint});
    wanted["config"]["use_path_style"] = json!(true);
    wanted["config"]["skip_credentials_validation"] = json!(true);
    assert_eq!(outputs(&root, &wanted), json!({"name": "main"}));
    assert!(bucket.requests().iter().all(|it| it.starts_with("GET ")));

    let place =
        json!({"prefix": "net.tfstate.pravo", "endpoint": bucket.endpoint, "path_style": true});
    let settings = format!("$settings: state: {login} & {place}");
    root.write("net/main.cue", format!("package main\n{settings}\n"));
    root.write("net/pulled.json", state_with_name("main"));
    import(&root, "pulled.json");
    apply_in(
        &root,
        "net",
        &format!("{settings}\nname: #O & {{value: \"fresh\"}}"),
    );
    assert_eq!(outputs(&root, &wanted), json!({"name": "fresh"}));

    bucket.decide(|request| match request.contains(".pravo") {
        true => Fate::Status(403),
        false => Fate::Served,
    });
    read(&root, &wanted).exits(1).says("may have been migrated");
    bucket.heal();

    wanted["workspace"] = json!("blue");
    assert_eq!(outputs(&root, &wanted), json!({"name": "blue"}));
}

#[test]
fn a_saved_plan_keeps_what_it_read() {
    let root = root(&format!(
        "other: #State & {}\ncopy: #Data & {{input: other.outputs.name}}",
        local("a.tfstate")
    ));
    root.write("a.tfstate", state_with_name("first"));
    root.run("plan --out saved").succeeds();
    root.write("a.tfstate", state_with_name("second"));
    root.run("apply saved").succeeds();
    root.run("state show copy").says("first");
    apply(&root);
    root.run("state show copy").says("second");
}

#[test]
fn what_cannot_be_read_is_named() {
    let root = root("");
    root.write("broken.tfstate", "{\"version\": 3}");
    let s3 = |key: &str, value: Value| json!({"backend": "s3", "config": {"bucket": "b", "key": "k", key: value}});
    for (arguments, cause) in [
        (
            local("absent.tfstate"),
            "there is no state at absent.tfstate",
        ),
        (local("broken.tfstate"), "it has format 3"),
        (json!({"backend": "gcs"}), r#""local" and "s3", not "gcs""#),
        (
            json!({"backend": "local", "defaults": 1}),
            "defaults: expected a struct",
        ),
        (
            json!({"backend": "local", "config": {"pth": "x"}}),
            "config.pth is not a setting",
        ),
        (
            json!({"backend": "local", "workspace": "../x"}),
            "hold a slash",
        ),
        (s3("key", json!(null)), "config.key is required"),
        (
            s3("use_path_style", json!("yes")),
            "config.use_path_style must be a bool",
        ),
        (
            s3("sse_customer_key", json!("k")),
            "config.sse_customer_key is not a setting",
        ),
        (
            s3("assume_role", json!({"session_name": "s"})),
            "config.assume_role.role_arn is required",
        ),
    ] {
        read(&root, &arguments).exits(1).says(cause);
    }
}
