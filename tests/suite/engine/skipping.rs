//! When a resource whose configuration is unchanged may be skipped, and when it may not.

use super::{actions, applied, apply, plan, tamper};
use crate::providers::fixture::Fixture;
use crate::providers::registry;

fn holding(value: &str) -> String {
    format!(r#"a: #Object & {{name: "a", tags: it: {value:?}}}"#)
}

/// A plain plan reads and plans `a` for this reason.
#[track_caller]
fn assert_doubted(root: &Fixture, reason: &str) {
    let planned = plan(root, "");
    assert_eq!(actions(&planned), "no-op a");
    assert_eq!(planned["changes"][0]["refreshed"], true);
    let reasons = planned["changes"][0]["reasons"].to_string();
    assert!(reasons.contains(reason), "{reasons}");
}

#[track_caller]
fn assert_skipped(root: &Fixture) {
    root.run("plan")
        .says("planned 0 · skipped 1")
        .never_says("infrastructure matches");
}

#[test]
fn a_new_provider_setting_is_doubted_until_an_apply_or_a_drift_confirms_it() {
    let body = |host, token| {
        let settings =
            format!(r#"$settings: refresh: "never", $t: {{host: "{host}", token: "{token}"}}"#);
        settings + ", " + &holding("x")
    };
    let root = applied(&body("east", "one"));
    assert_skipped(root.declare(&body("east", "two")));
    for (host, confirming) in [("west", "drift"), ("north", "apply --auto-approve")] {
        root.declare(&body(host, "two"));
        root.run("apply --auto-approve --refresh=false").succeeds();
        assert_doubted(&root, "its provider's configuration changed");
        root.run("plan --detailed-exitcode").succeeds();
        root.run(confirming).succeeds();
        assert_skipped(&root);
    }
}

#[test]
fn a_time_is_doubted_if_it_was_still_to_come() {
    assert_skipped(&applied(&holding("2001-02-03T04:05:06Z")));
    let root = applied(&holding("2901-02-03T04:05:06Z"));
    root.run("drift").succeeds();
    assert_doubted(&root, "tags holds a time that was still to come");
}

#[test]
fn a_named_file_is_doubted_once_it_has_changed_gone_or_appeared() {
    let root = Fixture::new("");
    let absolute = root.path("data/input").display().to_string();
    for name in [
        "data/input",
        "./data/../data/input",
        &absolute,
        "file://data/input",
    ] {
        root.write("data/input", "one");
        apply(root.declare(&holding(name)));
        assert_skipped(&root);
        let edits: [&dyn Fn(); 3] = [
            &|| _ = root.write("data/input", "two"),
            &|| std::fs::remove_file(root.path("data/input")).unwrap(),
            &|| _ = root.write("data/input", ""),
        ];
        for edit in edits {
            edit();
            assert_doubted(&root, "a file that tags names has changed or gone");
            apply(&root);
            assert_skipped(&root);
        }
    }
}

#[test]
fn a_named_directory_is_always_doubted_if_it_belongs_to_the_repository() {
    let root = Fixture::new("");
    root.write("chart/Chart.yaml", "")
        .write("../beside/Chart.yaml", "");
    let beside = root.path("../beside").display().to_string();
    for name in ["/", "", &beside] {
        apply(root.declare(&holding(name)));
        assert_skipped(&root);
    }
    root.write("../.git/HEAD", "");
    for name in ["chart", ".", "../beside", &beside] {
        apply(root.declare(&holding(name)));
        assert_doubted(&root, "tags names a directory");
    }
}

#[test]
fn a_confirmation_lapses_after_the_time_that_the_settings_give() {
    let body = |verify| format!(r#"$settings: verify: "{verify}", {}"#, holding("x"));
    let root = applied(&body("1h"));
    assert_skipped(&root);
    assert_doubted(root.declare(&body("1ms")), "past $settings.verify");
    tamper(&root, "a", "edited");
    assert_eq!(actions(&plan(&root, "")), "update a");
    assert_skipped(root.declare(&body("never")));
    root.declare(&body("soon"))
        .run("plan")
        .exits(6)
        .says("$settings.verify: an age is");
}

#[test]
fn an_apply_confirms_only_what_its_provider_confirmed() {
    let root = applied(r#"a: #Object & {name: "a"}, b: #Object & {name: "b"}"#);
    let verified = |at| root.run(&format!("state show {at} --json")).json()["verified"].take();
    let before = ["a", "b"].map(verified);
    root.run("apply --auto-approve --refresh --only a")
        .succeeds();
    assert!(verified("a") != before[0] && verified("b") == before[1]);
}

#[test]
fn an_object_that_cannot_be_read_back_is_not_confirmed() {
    let root = Fixture::new(&holding("x"));
    apply(root.fault("a", "read-error"));
    assert_doubted(
        root.fault("a", ""),
        "its provider has not confirmed the record",
    );
}

#[test]
fn what_depends_on_a_replaced_object_is_doubted_afterwards() {
    let root =
        applied(r#"base: #Object & {name: "base"}, a: #Object & {name: "a", value: base.name}"#);
    root.run("apply --auto-approve --replace base").succeeds();
    assert_doubted(&root, "base, which it depends on, is a new object");
    apply(&root);
    assert_eq!(actions(&plan(&root, "")), "");
}

#[test]
fn a_new_provider_version_is_doubted() {
    let root = Fixture::new("");
    let select = |version: &str| {
        let folder = root.plugins().join("registry.opentofu.org/acme/test");
        let folder = folder.join(version).join(registry::this_platform());
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::hard_link(
            root.path("provider"),
            folder.join("terraform-provider-test"),
        )
        .unwrap();
        let text = root.declare(&holding("x")).read("main.cue");
        let requirement = format!(r#"$version: "{version}""#);
        root.write(
            "main.cue",
            text.replace(r#"$path: "provider""#, &requirement),
        );
        root.run("init --upgrade --plugin-dir ../plugins")
            .succeeds();
    };
    select("1.0.0");
    apply(&root);
    assert_skipped(&root);
    select("1.1.0");
    assert_doubted(&root, "provider version changed (1.0.0 -> 1.1.0)");
    root.run("drift").succeeds();
    assert_skipped(&root);
}
