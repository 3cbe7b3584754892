//! `$settings`.

use super::{declare, validate};
use crate::support::Scratch;

#[test]
fn faulty_settings_are_named() {
    let unknown_key =
        "\nError: $settings.policy is not a setting (the block takes state and refresh)\n";
    for (body, message) in [
        (r#"$settings: policy: "x""#, unknown_key),
        (r#"$settings: pravo.#Settings & {policy: "x"}"#, unknown_key),
        (
            r#"$settings: refresh: "soon""#,
            "$settings.refresh: an age is",
        ),
        (
            "$settings: state: path: string",
            "$settings.state.path is not concrete: ",
        ),
        (
            "$settings: state: path: 1",
            "$settings.state.path must be a string",
        ),
        (
            r#"$settings: state: {path: "s", bucket: "b"}"#,
            "path is a key of the local backend",
        ),
        (
            r#"$settings: state: region: "eu-west-1""#,
            "region is a key of the s3 backend",
        ),
        (r#"$settings: state: backend: "s3""#, "bucket is required"),
        (
            r#"$settings: state: kms_key_id: "k""#,
            "kms_key_id is a key of the s3 backend",
        ),
        (
            r#"$settings: state: {bucket: "b", kms_key_id: ""}"#,
            "kms_key_id must be a string that is not empty",
        ),
        (
            r#"$settings: state: buckit: "b""#,
            "$settings.state.buckit is not a setting",
        ),
        (
            r#"s: pravo.#SecretEnv & {name: "S"}, $settings: state: path: s.value"#,
            "settings may read only tags and #Env values",
        ),
    ] {
        validate(body).exits(6).says(message);
    }
}

#[test]
fn a_faulty_role_is_named() {
    for (role, message) in [
        (r#""arn""#, " must be a struct"),
        ("{}", ".role_arn is required"),
        (r#"role_arn: """#, ".role_arn must be a string that is not"),
        (r#"role_ar: "r""#, ".role_ar is not a setting"),
        (r#"{role_arn: "r", duration: "1m"}"#, ".duration must be a"),
        (r#"{role_arn: "r", duration: "-1h"}"#, ".duration must be a"),
        (
            r#"{role_arn: "r", tags: a: 1}"#,
            ".tags must be a struct of",
        ),
        (r#"{role_arn: "r", policy_arns: "p"}"#, ".policy_arns must"),
        (r#"{role_arn: "r", policy: {}}"#, ".policy must be a string"),
    ] {
        let body = format!(r#"$settings: state: {{bucket: "b", assume_role: {role}}}"#);
        let message = format!("$settings.state.assume_role{message}");
        validate(&body).exits(6).says(&message);
    }
}

#[test]
fn the_state_goes_where_tags_and_variables_say() {
    let mut scratch = Scratch::new();
    declare(
        &scratch,
        r#"stage: string @tag(stage)
        team: pravo.#Env & {name: "TEAM"}
        $settings: state: path: "states/\(team.value)-\(stage)"
        o: pravo.#Output & {value: team.value}"#,
    );
    scratch.run("validate -t stage=dev").succeeds();
    scratch
        .run("state list -t stage=dev")
        .exits(1)
        .says("team: the environment variable TEAM is not set");
    scratch.set("TEAM", "web");
    scratch.run("state list -t stage=dev").succeeds();
    assert!(!scratch.path("states").exists());
    scratch.run("apply --auto-approve -t stage=dev").succeeds();
    assert!(scratch.path("states/web-dev").is_dir());
}

#[test]
fn a_file_is_no_state() {
    let scratch = Scratch::new();
    declare(&scratch, r#"$settings: state: path: "main.cue""#);
    scratch.run("plan").exits(1).says("is a file");
}
