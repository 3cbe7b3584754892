//! Whole lifecycles on the providers that people use.

use serde_json::json;

use super::{actions, apply, plan, recorded};
use crate::support::{Scratch, need};

/// A root with a struct `$NAME` for each of these providers, and `#Output`.
fn root_with(providers: &[&str]) -> Option<Scratch> {
    let root = Scratch::with_providers(providers)?;
    let mut text = String::from("package main\n\nimport \"pravo.dev/pravo\"\n");
    for name in providers {
        let package = if *name == "null" { ":null_" } else { "" };
        text += &format!("import {name}p \"pravo.dev/providers/hashicorp/{name}{package}\"\n");
    }
    for name in providers {
        text += &format!("${name}: {name}p.#Provider\n");
    }
    root.write("providers.cue", text + "#Output: pravo.#Output\n");
    root.run("init").succeeds();
    Some(root)
}

fn declare(root: &Scratch, body: &str) {
    root.write("main.cue", format!("package main\n\n{body}\n"));
}

#[test]
fn a_random_value_feeds_a_file_from_creation_to_destruction() {
    let root = need!(root_with(&["local", "random"]));
    let with_length = |bytes: u8| {
        declare(
            &root,
            &format!(
                r#"
            banner: $local.#Resource.local_file & {{filename: "banner.txt", content: "shop-\(salt.hex)"}}
            salt:   $random.#Resource.random_id & {{byte_length: {bytes}}}
            name:   #Output & {{value: banner.content}}"#
            ),
        );
    };
    with_length(4);
    let first = plan(&root, "");
    assert_eq!(actions(&first), "create banner, create salt");
    assert_eq!(
        first["changes"][0]["after"]["content"],
        json!({"$unknown": true})
    );
    assert_eq!(first["changes"][0]["dependencies"], json!(["salt"]));
    assert_eq!(first["outputs"], json!({"name": {"$unknown": true}}));
    assert!(!root.path("pravo.state").exists());

    apply(&root)
        .says("2 added, 0 changed, 0 destroyed")
        .says("1 output, 1 changed (name).");
    let banner = root.read("banner.txt");
    assert_eq!(banner.len(), "shop-".len() + 8);
    assert_eq!(root.run("output --raw name").succeeds().stdout, banner);
    root.run("plan --detailed-exitcode")
        .succeeds()
        .says("2 records were not read")
        .says("Graph: planned 0 · skipped 2 · not read 2\nOutputs: 1 output unchanged.");
    root.run("plan --full --refresh=all")
        .says("No changes. Your infrastructure matches the configuration.")
        .says("Graph: planned 2 · refreshed 2\n");

    with_length(6);
    root.run("plan --detailed-exitcode")
        .exits(2)
        .says("byte_length: 4 -> 6 # forces replacement")
        .says("Plan: 2 to add, 0 to change, 2 to destroy.");
    apply(&root).says("2 added, 0 changed, 2 destroyed");
    assert_eq!(root.read("banner.txt").len(), "shop-".len() + 12);

    root.run("destroy --auto-approve")
        .succeeds()
        .says("Graph: 2 resources in state · refreshed 2\n")
        .says("Destroy complete! Resources: 0 added, 0 changed, 2 destroyed.");
    assert!(!root.path("banner.txt").exists());
    assert_eq!(recorded(&root), "");
    assert_eq!(root.run("output --json").json(), json!({}));
}

#[test]
fn files_that_swap_places_in_a_list_or_are_renamed_still_exist_afterwards() {
    let root = need!(root_with(&["local"]));
    let files = |field: &str, names: &str| {
        let file = "$local.#Resource.local_file & {filename: n, content: n}";
        declare(&root, &format!("{field}: [for n in {names} {{{file}}}]"));
        apply(&root);
        assert_eq!(["a", "b", "c"].map(|name| root.read(name)), ["a", "b", "c"]);
    };
    files("files", r#"["a", "b", "c"]"#);
    files("files", r#"["c", "a", "b"]"#);
    files("renamed", r#"["c", "a", "b"]"#);
}

#[test]
fn a_password_is_masked_wherever_it_flows() {
    let root = need!(root_with(&["local", "random", "null"]));
    let with_prefix = |prefix: &str| {
        declare(
            &root,
            &format!(
                r#"
            password: $random.#Resource.random_password & {{length: 24, special: false}}
            hook: $null.#Resource.null_resource & {{triggers: {{url: "{prefix}:\(password.result)@db", tier: "open"}}}}
            file: $local.#Resource.local_file & {{filename: "dsn", content: hook.triggers.url}}
            dsn:  #Output & {{value: file.content}}"#
            ),
        );
    };
    with_prefix("app");
    let first = apply(&root);
    let secret = root.read("dsn")[4..28].to_owned();
    first.never_says(&secret);
    with_prefix("web");
    root.run("plan -v")
        .succeeds()
        .says("(sensitive)")
        .says(r#""open""#)
        .never_says(&secret);
    root.run("plan --json")
        .says(r#""$sensitive": true"#)
        .never_says(&secret);
    root.run("plan --json --withhold-sensitive=false")
        .says(&secret);
    apply(&root).never_says(&secret);
    root.run("output")
        .says("dsn: (sensitive)")
        .never_says(&secret);
    root.run("output dsn").says(&secret);
    root.run("state log --json").succeeds().never_says(&secret);
    root.run("destroy --auto-approve")
        .succeeds()
        .never_says(&secret);
}

#[test]
fn keys_times_functions_and_data_sources_work_together() {
    let root = need!(root_with(&["local", "tls", "time"]));
    declare(
        &root,
        r#"
        key: $tls.#Resource.tls_private_key & {algorithm: "ED25519"}
        public: $tls.#Data.tls_public_key & {private_key_pem: key.private_key_pem}
        born: $time.#Resource.time_static & {rfc3339: "2021-05-06T07:08:09Z"}
        parts: $time.#Function.rfc3339_parse & {args: [born.rfc3339]}
        note: $local.#Resource.local_file & {
            filename: "note"
            content:  "\(parts.result.year) \(public.public_key_openssh)"
        }"#,
    );
    root.run("plan")
        .succeeds()
        .says("# public (tls_public_key) will be read");
    apply(&root).says("3 added");
    assert!(root.read("note").starts_with("2021 ssh-ed25519 "));
    assert_eq!(recorded(&root), "born, key, note, public");
    assert_eq!(actions(&plan(&root, "")), "read public, call parts");
    root.run("destroy --auto-approve")
        .succeeds()
        .says("3 destroyed");
}

#[test]
fn an_existing_value_is_imported_and_kept() {
    let root = need!(root_with(&["random"]));
    declare(
        &root,
        r#"
        port: $random.#Resource.random_integer & {min: 1, max: 9000}
        chosen: #Output & {value: port.result}"#,
    );
    root.run("import port 8443,1,9000")
        .succeeds()
        .says("Imported port.");
    root.run("import port 1,1,9000")
        .exits(1)
        .says("port has a record already");
    root.run("import other 1,1,9000")
        .exits(1)
        .says("other is not a resource of this root");
    apply(&root).says("0 added, 0 changed, 0 destroyed");
    assert_eq!(root.run("output chosen").stdout, "8443\n");
    assert_eq!(actions(&plan(&root, "")), "");
}

#[test]
fn a_password_that_is_its_own_import_id_is_not_printed() {
    let root = need!(root_with(&["random"]));
    declare(
        &root,
        r#"p: $random.#Resource.random_password & {length: 7, $import: "hunter2"}"#,
    );
    apply(&root).says("1 to import").never_says("hunter2");
}

#[test]
fn a_deferred_read_is_validated_by_the_plan() {
    let root = need!(root_with(&["tls"]));
    declare(
        &root,
        r#"
        key: $tls.#Resource.tls_private_key & {algorithm: "ED25519"}
        site: $tls.#Data.tls_certificate & {$depends_on: [key], content: "x", url: "https://127.0.0.1"}"#,
    );
    root.run("plan").exits(1).says("Error: site");
}

#[test]
fn an_id_that_quotes_a_secret_is_a_secret() {
    let root = need!(root_with(&["random", "null"]));
    declare(
        &root,
        r#"
        password: $random.#Resource.random_password & {length: 24, special: false}
        pet: $random.#Resource.random_pet & {prefix: password.result}
        hook: $null.#Resource.null_resource & {triggers: name: pet.id}
        plain: #Output & {value: password.result}"#,
    );
    let first = apply(&root);
    let secret = root.run("output --raw plain").succeeds().stdout;
    first.never_says(&secret);
    apply(&root).says("No changes.");
    root.run("state show pet").says("revision 1");
    for command in [
        "state show pet",
        "state show hook",
        "plan --replace pet",
        "destroy --auto-approve",
        "state log --json",
    ] {
        root.run(command).succeeds().never_says(&secret);
    }
}

#[test]
fn a_chart_is_rendered_into_a_file() {
    let root = need!(root_with(&["local", "helm"]));
    root.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
    );
    root.write(
        "chart/templates/map.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Values.name }}}\n",
    );
    declare(
        &root,
        r#"
        chart: $helm.#Data.helm_template & {name: "shop", chart: "./chart", set: [{name: "name", value: "till"}]}
        manifest: $local.#Resource.local_file & {filename: "shop.yaml", content: chart.manifest}"#,
    );
    apply(&root);
    assert!(root.read("shop.yaml").contains("metadata: {name: till}"));
    root.run("plan --detailed-exitcode").succeeds();

    declare(
        &root,
        r#"
        chart: $helm.#Data.helm_template & {name: "shop", chart: "./chart", set_sensitive: [{name: "name", value: "hunter22"}]}
        manifest: #Output & {value: chart.manifest}"#,
    );
    apply(&root).never_says("hunter22");
    root.run("output manifest").says("hunter22");
}

#[test]
fn a_provider_error_that_quotes_part_of_a_secret_value_is_masked() {
    let root = need!(root_with(&["local", "random"]));
    let password = r#"
        password: $random.#Resource.random_password & {length: 24, special: false}
        plain: #Output & {value: password.result}"#;
    declare(&root, password);
    apply(&root);
    let secret = root.run("output --raw plain").succeeds().stdout;
    // No folder can be made there, and the provider names the folder without the file.
    let file = r#"
        file: $local.#Resource.local_file & {filename: "/proc/\(password.result)/x", content: "x"}"#;
    declare(&root, &format!("{password}{file}"));
    root.run("apply --auto-approve")
        .exits(1)
        .says("(sensitive)")
        .never_says(&secret);
}

#[test]
fn a_certificate_that_is_due_is_renewed_with_no_edit() {
    let root = need!(root_with(&["tls"]));
    declare(
        &root,
        r#"
        key: $tls.#Resource.tls_private_key & {algorithm: "ED25519"}
        cert: $tls.#Resource.tls_self_signed_cert & {
            private_key_pem: key.private_key_pem, allowed_uses: ["server_auth"]
            validity_period_hours: 1, early_renewal_hours: 2
        }"#,
    );
    apply(&root);
    assert_eq!(actions(&plan(&root, "")), "replace cert");
    root.run("drift")
        .exits(2)
        .says("cert (tls_self_signed_cert)");
}

#[test]
fn an_old_object_that_goes_last_leaves_the_file_that_was_just_written() {
    let root = need!(root_with(&["local"]));
    let file = |content, permission| {
        format!(
            r#"a: $local.#Resource.local_file & {{
                filename: "keep", content: "{content}", file_permission: "{permission}"
                $lifecycle: create_before_destroy: true
            }}"#
        )
    };
    for (content, permission) in [("x", "0600"), ("y", "0600"), ("y", "0644")] {
        declare(&root, &file(content, permission));
        apply(&root);
        assert_eq!(
            (root.read("keep"), recorded(&root)),
            (content.into(), "a".into())
        );
        root.run("plan --refresh --detailed-exitcode").succeeds();
    }
}

#[test]
fn a_file_that_changes_hands_is_freed_first_or_the_plan_is_refused() {
    let root = need!(root_with(&["local"]));
    let body = |name: &str, kind: &str, user: &str| {
        format!(
            r#"
            {name}: $local.#Resource.{kind} & {{filename: "keep", content: "x"}}
            user: $local.#Resource.local_file & {{
                filename: "user-{name}", content: {user}
                $lifecycle: create_before_destroy: true
            }}"#
        )
    };
    declare(&root, &body("old", "local_file", "old.filename"));
    apply(&root);
    declare(&root, &body("new", "local_sensitive_file", "new.filename"));
    root.run("plan")
        .exits(1)
        .says("old must be destroyed before new is created");
    declare(&root, &body("new", "local_sensitive_file", r#""free""#));
    apply(&root);
    assert_eq!(root.read("keep"), "x");
}

#[test]
fn passwords_are_not_taken_for_one_object_although_they_have_one_id() {
    let root = need!(root_with(&["random"]));
    let password = |name| format!("{name}: $random.#Resource.random_password & {{length: 8}}\n");
    declare(&root, &(password("a") + &password("b")));
    apply(&root);
    declare(&root, &password("a"));
    apply(&root).says("b: Destroying").never_says("stays");
}
