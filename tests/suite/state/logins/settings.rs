//! `assume_role` and `kms_key_id`.

use std::collections::BTreeMap;

use super::aws::Service;
use super::{Account, expand};
use crate::state::estate::APPLY;
use crate::support::need;

const FROM_VARIABLES: &str = r#"package main
import "pravo.dev/pravo"
role: pravo.#Env & {name: "ROLE"}
key: pravo.#Env & {name: "KEY", default: "k"}
"#;
const LOGIN: &str = r#"assume_role: role_arn: "ROLES/\(role.value)", kms_key_id: key.value"#;

fn assert_sts_got(account: &Account, expected: &[(&str, &str)]) {
    let always = [("Action", "AssumeRole"), ("Version", "2011-06-15")];
    let expected =
        (expected.iter().chain(&always)).map(|&(key, value)| (key.into(), expand(value)));
    assert_eq!(
        account.aws.requests()[0].form,
        BTreeMap::from_iter(expected)
    );
}

/// A root whose role and key come from `ROLE` and `KEY`.
fn with_login(login: &str) -> Option<Account> {
    let account = Account::with_files(&["a"])?;
    account.write("variables.cue", FROM_VARIABLES);
    account.settle(login);
    Some(account)
}

#[test]
fn all_of_a_role_reaches_sts() {
    let account = need!(Account::new());
    account.settle(
        r#"assume_role: {
            role_arn: "ROLES/a", session_name: "ci", external_id: "x", source_identity: "me"
            duration: "1h30m", policy: "{}", policy_arns: ["p", "q"]
            tags: team: "edge", transitive_tag_keys: ["team"]
        }"#,
    );
    account.run_with("keys", "state list").succeeds();
    let parameters = [
        ("RoleArn", "ROLES/a"),
        ("RoleSessionName", "ci"),
        ("ExternalId", "x"),
        ("SourceIdentity", "me"),
        ("DurationSeconds", "5400"),
        ("Policy", "{}"),
        ("PolicyArns.member.1.arn", "p"),
        ("PolicyArns.member.2.arn", "q"),
        ("Tags.member.1.Key", "team"),
        ("Tags.member.1.Value", "edge"),
        ("TransitiveTagKeys.member.1", "team"),
    ];
    assert_sts_got(&account, &parameters);
    assert_eq!(account.aws.signers(), ["a~env"]);
}

#[test]
fn all_of_a_profiles_role_reaches_sts() {
    let account = need!(Account::new());
    account.configure(
        "[default]; keys own; role_arn = ROLES/r; role_session_name = ci; external_id = x; \
         duration_seconds = 7200",
    );
    account.run_with("", "state list").succeeds();
    let parameters = [
        ("RoleArn", "ROLES/r"),
        ("RoleSessionName", "ci"),
        ("ExternalId", "x"),
        ("DurationSeconds", "7200"),
    ];
    assert_sts_got(&account, &parameters);
}

#[test]
fn the_role_signs_and_the_key_encrypts_all_that_is_written() {
    let account = need!(with_login(LOGIN));
    let run = |arguments| account.run_with("keys ROLE=a", arguments).succeeds();
    run("plan --store");
    run(APPLY);
    run("state pull copy");
    run("state mv a b");
    run("state push copy --force");
    run("state probe");
    let requests = account.aws.requests();
    for request in requests.iter().filter(|it| it.service == Service::S3) {
        let sent = ["", "-aws-kms-key-id"]
            .map(|ending| request.header(&format!("x-amz-server-side-encryption{ending}")));
        // S3 refuses a read that names a key.
        let expected = ["aws:kms", "k"].map(|it| Some(it).filter(|_| request.method == "PUT"));
        assert_eq!(sent, expected, "{request:?}");
    }
    for key in ["/probe/", "/plans/", "/meta.json"] {
        let mut written = requests.iter().filter(|it| it.method == "PUT");
        assert!(written.any(|it| it.path.contains(key)), "{key}");
    }
    drop(requests);
    assert_eq!(account.aws.signers(), ["a~env"]);
}

#[test]
fn a_plan_made_with_one_role_applies_with_another() {
    let conditional = format!("if role.value != \"\" {{{LOGIN}}}");
    for login in [LOGIN, &conditional] {
        let account = need!(with_login(login));
        account
            .run_with("keys ROLE=read", "plan --out p")
            .succeeds();
        assert_eq!(account.aws.signers(), ["read~env"]);
        account
            .run_with("keys ROLE=write KEY=new", "apply p")
            .succeeds();
        assert_eq!(account.aws.signers(), ["write~env"]);
        assert!(account.path("out/a").exists());
    }
}

#[test]
fn a_plan_is_stale_if_more_than_the_login_reads_the_role() {
    let account = need!(with_login(LOGIN));
    for reader in [
        "a: file_permission: \"0\\(len(role.value))00\"",
        "a: directory_permission: \"0\\(mod(len($settings.state.assume_role.role_arn), 7))00\"",
        "o: pravo.#Output & {value: role.value}",
        "if role.value == \"write\" {o: pravo.#Output & {value: 1}}",
        "same: pravo.#Env & {name: \"ROLE\"}, o: pravo.#Output & {value: same.value}",
        "$settings: state: region: role.value",
    ] {
        account.write(
            "variables.cue",
            format!("{FROM_VARIABLES}a: _\n$settings: _\n{reader}\n"),
        );
        account
            .run_with("keys ROLE=read", "plan --out p")
            .succeeds();
        let applied = account.run_with("keys ROLE=write", "apply p");
        applied.exits(3).says("ROLE changed");
    }
}

#[test]
fn a_rollback_is_noticed_under_another_role_and_key() {
    let account = need!(with_login(LOGIN));
    let run = |arguments| account.run_with("keys ROLE=write", arguments).succeeds();
    account.list(&["ada"]);
    run("protect init --encrypt --yes");
    let head = format!(
        "/{}/edge/meta.json HTTP/1.1\r\nhost: localhost\r\n",
        account.bucket().name
    );
    let signed = "authorization: AWS4-HMAC-SHA256 Credential=a/1/us-east-1/s3/aws4_request\r\n";
    let deleted = account
        .bucket()
        .forward(&format!("DELETE {head}{signed}"), b"");
    assert!(deleted.starts_with(b"HTTP/1.1 204"));
    let listed = account.run_with("keys ROLE=read KEY=new", "state list");
    listed.says("accept-rollback");
}

#[test]
fn remote_outputs_are_read_with_their_own_role() {
    let account = need!(Account::new());
    let output = "o: pravo.#Output & {value: \"far away\"}\n";
    account.write("main.cue", format!("{FROM_VARIABLES}{output}"));
    account.run_with("keys ROLE=none", APPLY).succeeds();
    account.aws.signers();

    let remote = format!(
        "far: pravo.#RemoteOutputs & {{state: {{{}, {}}}}}\n\
         near: pravo.#Output & {{value: far.outputs.o}}\n",
        account.place("edge"),
        expand(LOGIN)
    );
    account.remove("state.cue");
    account.write("main.cue", format!("{FROM_VARIABLES}{remote}"));
    account.run_with("keys ROLE=one", "plan --out p").succeeds();
    assert_eq!(account.aws.signers(), ["one~env"]);
    account.run_with("keys ROLE=two", "apply p").succeeds();
    assert_eq!(account.aws.signers(), ["two~env"]);
    account.run_with("ROLE=two", "output near").says("far away");

    let elsewhere = r#"far: state: {if role.value == "two" {region: "eu-west-1"}}"#;
    account.write(
        "main.cue",
        format!("{FROM_VARIABLES}{remote}{elsewhere}\nnew: pravo.#Output & {{value: 1}}"),
    );
    account.run_with("keys ROLE=one", "plan --out p").succeeds();
    let applied = account.run_with("keys ROLE=two", "apply p");
    applied.exits(3).says("ROLE changed");
}
