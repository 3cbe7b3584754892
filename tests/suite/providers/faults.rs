//! Providers that fail, die, or break the protocol's rules.

use super::fixture::{Fixture, TEST_PROVIDER};

const APPLY: &str = "apply --auto-approve";
/// `a` waits for `first`, so that there is always finished work to keep.
const TWO: &str = r#"first: #Object & {name: "first"}
a: #Object & {name: "a", value: first.id, secret: "hunter2", password: "w0rd-only"}"#;

fn faulty(fault: &str) -> Fixture {
    let fixture = Fixture::new(TWO);
    fixture.fault("a", fault);
    fixture
}

fn recorded(fixture: &Fixture) -> Vec<String> {
    let listed = fixture.run("state list").succeeds().stdout;
    listed
        .lines()
        .flat_map(|line| line.split_whitespace().next())
        .map(Into::into)
        .collect()
}

fn next_action(fixture: &Fixture) -> serde_json::Value {
    let plan = fixture
        .fault("a", "")
        .run("plan --full --json")
        .succeeds()
        .json();
    let mut changes = plan["changes"].as_array().unwrap().iter();
    changes.find(|change| change["addr"] == "a").unwrap()["action"].clone()
}

#[test]
fn a_crash_is_reported_without_secrets_or_routine_logs() {
    for (fault, command, kept) in [
        ("crash-plan", "plan", &[][..]),
        ("crash", APPLY, &["first"]),
    ] {
        let fixture = faulty(fault);
        (fixture.run(command).exits(1))
            .says("a: provider acme/test crashed (exit status: 2)")
            .says("panic: cannot handle")
            .never_says("hunter2")
            .never_says("routine log line");
        assert_eq!(recorded(&fixture), kept);
        fixture.assert_no_process_left();
    }
}

#[test]
fn a_failed_create_records_only_what_exists() {
    let fixture = faulty("error");
    fixture
        .run(APPLY)
        .exits(1)
        .says("a: Request failed")
        .says("The server did not create a.");
    assert_eq!(recorded(&fixture), ["first"]);
    assert_eq!(next_action(&fixture), "create");
}

#[test]
fn an_object_made_by_a_failed_create_is_kept_and_replaced() {
    for (fault, cause) in [
        ("partial", "a: Half done"),
        (
            "contradict",
            "value: provider acme/test is at fault: the result contradicts its plan",
        ),
        (
            "unknown",
            "revision: provider acme/test is at fault: it left a value unknown",
        ),
    ] {
        let fixture = faulty(fault);
        fixture.run(APPLY).exits(1).says(cause);
        assert_eq!(recorded(&fixture), ["a", "first"]);
        assert_eq!(next_action(&fixture), "replace");
        fixture.assert_no_process_left();
    }
}

#[test]
fn a_failed_update_or_delete_does_not_taint() {
    let fixture = faulty("");
    fixture.run(APPLY).succeeds();
    fixture
        .fault("a", "partial")
        .declare(&TWO.replace("first.id", "first.name + \"!\""));
    fixture.run(APPLY).exits(1).says("Half done");
    assert_eq!(next_action(&fixture), "no-op");
    fixture
        .fault("a", "delete-error")
        .run("destroy --auto-approve")
        .exits(1);
    assert_eq!(recorded(&fixture), ["a", "first"]);
    assert_eq!(next_action(&fixture), "no-op");
}

#[test]
fn the_old_sdk_may_contradict_its_plan() {
    faulty("legacy-contradict")
        .run(APPLY)
        .succeeds()
        .says("2 added");
}

#[test]
fn a_plan_that_breaks_the_rules_is_refused() {
    for (fault, cause) in [
        (
            "invalid-plan",
            "value: provider acme/test is at fault: it planned a value that is not the configured one",
        ),
        (
            "leak-password",
            "password: provider acme/test is at fault: it returned a write-only value",
        ),
    ] {
        faulty(fault)
            .run("plan")
            .exits(1)
            .says(cause)
            .never_says("w0rd-only");
    }
}

#[test]
fn a_provider_that_changes_its_mind_does_not_get_to_apply() {
    let fixture = faulty("unsteady-plan");
    fixture.run("plan --out saved").succeeds();
    fixture
        .run("apply saved")
        .exits(3)
        .says("revision: the provider now plans another value");
    assert_eq!(fixture.calls("create"), ["create first"]);
}

#[test]
fn a_complaint_points_at_the_attribute() {
    let fixture = Fixture::new(
        "a: #Object & {\n\tname: \"a\"\n\ttags: {\n\t\tok: \"1\"\n\t\tbad: \"2\"\n\t}\n}",
    );
    fixture.fault("a", "reject tags.bad");
    (fixture.run("plan").exits(1))
        .says("a.tags.bad: Bad value")
        .says("The server dislikes \"2\".")
        .says("main.cue:15:");
    fixture
        .fault("a", "warn tags.bad")
        .run("plan")
        .succeeds()
        .says("Bad value");
}

#[test]
fn a_complaint_never_quotes_a_secret() {
    let fixture = Fixture::new(
        r#"source: #Object & {name: "source", secret: "s3cr3t \"one\"\nsecond-s3cr3t"}
        a: #Object & {name: "a", value: "is \(source.secret)", secret: "s3cr3t!", password: "s3cr3t?"}"#,
    );
    for attribute in ["value", "secret", "password"] {
        fixture.fault("a", &format!("reject {attribute}"));
        fixture
            .run("plan -vv")
            .exits(1)
            .says("dislikes \"(sensitive)\"")
            .never_says("s3cr3t");
    }
    fixture.declare("$t: token: \"bad-s3cr3t\"\na: #Object & {name: \"b\"}");
    fixture
        .run("plan")
        .exits(1)
        .says("token: Invalid token")
        .says("main.cue:11:")
        .never_says("s3cr3t");
}

#[test]
fn a_provider_gets_credentials_but_not_the_keys_to_the_state() {
    let mut fixture = faulty("");
    fixture.write_provider(&format!("env > seen; exec '{}'", TEST_PROVIDER.display()));
    fixture.set("CLOUD_KEY", "for-the-provider");
    fixture.set("PRAVO_PASSPHRASE", "for-pravo");
    fixture.set("PRAVO_IDENTITY_PASSPHRASE", "for-pravo");
    fixture.run("plan").succeeds();
    let seen = fixture.read("seen");
    assert!(
        seen.contains("for-the-provider") && !seen.contains("for-pravo"),
        "{seen}"
    );
}

#[test]
fn a_provider_is_asked_for_logs_only_if_they_are_shown() {
    let fixture = faulty("");
    fixture.write_provider(&format!("env > seen; exec '{}'", TEST_PROVIDER.display()));
    for (command, is_off) in [("plan", true), ("plan -vv", false)] {
        fixture.run(command).succeeds();
        for switch in ["TF_LOG_SDK=off", "TF_LOG_PROVIDER_TEST=off"] {
            assert_eq!(fixture.read("seen").contains(switch), is_off, "{command}");
        }
    }
}

#[test]
fn a_provider_that_floods_its_output_does_not_block() {
    let fixture = faulty("");
    let flood = "head -c 3000000 /dev/zero >&2";
    fixture.write_provider(&format!("{flood}; exec '{}'", TEST_PROVIDER.display()));
    fixture.run("plan").succeeds().says("2 to add");
}

#[test]
fn a_provider_dies_with_pravo_and_leaves_no_socket() {
    let mut fixture = faulty("deaf");
    let sockets = tempfile::tempdir_in("/tmp").unwrap();
    fixture.set("TMPDIR", sockets.path());
    let mut apply = fixture
        .command(APPLY)
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    fixture.await_call("create a");
    apply.kill().unwrap();
    apply.wait().unwrap();
    fixture.assert_no_process_left();
    assert_eq!(std::fs::read_dir(sockets.path()).unwrap().count(), 0);
}
