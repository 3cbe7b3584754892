//! A login that fails says why, and nobody else signs in its place.

use serde_json::json;

use super::aws::{HIDDEN, SSO_TOKEN, Service};
use super::{Account, LATER};
use crate::support::need;

const SSO: &str = "sso_session = acme; sso_account_id = 1; sso_role_name = r; \
                   [sso-session acme]; sso_start_url = START_URL; sso_region = us-east-1";
const OLD_SSO: &str =
    "sso_start_url = START_URL; sso_region = us-east-1; sso_account_id = 1; sso_role_name = r";
const PAST: &str = "2020-01-01T00:00:00Z";

/// With `[default]`, a container and an instance all at hand.
#[track_caller]
fn refuses(account: &Account, profile: &str, variables: &str, message: &str) {
    account.configure(&format!("[default]; keys default; [profile p]; {profile}"));
    let variables = format!("container instance AWS_PROFILE=p {variables}");
    let ran = account.run_with(&variables, "state list");
    ran.exits(1).says("cannot use s3://").says(message);
    assert_eq!(account.aws.signers(), [""; 0], "{profile} {variables}");
}

#[test]
fn a_faulty_profile_is_named() {
    let account = need!(Account::new());
    let role = "role_arn = ROLES/r";
    for (profile, message) in [
        ("aws_access_key_id = half", "profile p has only half of"),
        ("keys sp ace", "from the AWS profile p has a stray"),
        ("region = no where", "the region has a stray"),
        ("source_profile = default", "source_profile but no role_arn"),
        ("sso_session = gone", "sso-session gone, which does not"),
        ("sso_start_url = START_URL", "has no sso_region"),
        ("login_session = arn", "uses \"aws login\""),
        ("h1dden", ".aws/config: error parsing"),
        ("credential_process = echo locked >&2 && false", "locked"),
        ("credential_process = echo h1dden", "credential_process of"),
        (
            &format!("{role}; source_profile = gone"),
            "no AWS profile gone",
        ),
        (
            &format!("{role}; source_profile = p"),
            "without credentials",
        ),
        (&format!("{role}; credential_source = Luck"), "an unknown"),
        (
            &format!("{role}; credential_source = Environment"),
            "has no credentials",
        ),
        (
            &format!("{role}; keys own; mfa_serial = m"),
            "has mfa_serial",
        ),
        (
            &format!("{role}; keys own; duration_seconds = 1h"),
            "no whole number",
        ),
        (
            &format!("{role}; web_identity_token_file = gone"),
            "web identity of the profile p",
        ),
        (
            "keys own; aws_session_token = h1dden; role_arn = ROLES/forbidden",
            "role/forbidden: AccessDenied: Not with (sensitive)",
        ),
    ] {
        refuses(&account, profile, "", message);
    }
}

#[test]
fn a_faulty_environment_is_named() {
    let account = need!(Account::new());
    account.write("wrong.token", HIDDEN);
    for (variables, message) in [
        ("AWS_PROFILE=gone", "there is no AWS profile gone"),
        ("AWS_ACCESS_KEY_ID=half", "environment has only half of"),
        ("AWS_SHARED_CREDENTIALS_FILE=.", "directory"),
        ("web AWS_ROLE_ARN=", "AWS_ROLE_ARN is not"),
        (
            "web AWS_WEB_IDENTITY_TOKEN_FILE=gone",
            "identity in gone: No such",
        ),
        (
            "web AWS_WEB_IDENTITY_TOKEN_FILE=wrong.token",
            "AccessDenied: Not with",
        ),
        (
            "AWS_CONTAINER_AUTHORIZATION_TOKEN=h1dden",
            "container's agent",
        ),
        (
            "AWS_CONTAINER_CREDENTIALS_FULL_URI=127.0.0.1",
            "is not a URL",
        ),
    ] {
        refuses(&account, "region = us-east-1", variables, message);
    }
    account.settle(r#"assume_role: role_arn: "ROLES/forbidden""#);
    refuses(&account, "keys own", "", "cannot assume the role");
}

#[test]
fn an_sso_session_that_has_ended_asks_for_a_login() {
    let account = need!(Account::new());
    let advice = "run \"aws sso login --profile p\"";
    for profile in [SSO, OLD_SSO] {
        for (token, expiry) in [(SSO_TOKEN, PAST), ("h1dden-revoked", LATER)] {
            account.cache_sso(&json!({"accessToken": token, "expiresAt": expiry}));
            refuses(&account, profile, "", advice);
        }
        account.remove("../home/.aws/sso");
        refuses(&account, profile, "", advice);
    }
}

#[test]
fn an_sso_token_is_refreshed_if_it_can_be() {
    let account = need!(Account::new());
    account.configure(&format!("[default]; {SSO}"));
    account.cache_sso(&json!({
        "accessToken": "h1dden-old", "expiresAt": PAST, "refreshToken": HIDDEN,
        "clientId": "id", "clientSecret": HIDDEN, "registrationExpiresAt": LATER,
    }));
    account.run_with("", "state list").succeeds();
    assert_eq!(account.aws.count(Service::Oidc), 1);
    assert_eq!(account.aws.signers(), ["sso"]);
}
