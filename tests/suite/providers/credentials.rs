//! Which token a host gets, and who must never see it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::beside_tofu::{Both, token_of};
use super::registry::{API, Registry, redirect, status};

const HELPER: &str = ".terraform.d/plugins/terraform-credentials-vault_v1.2.0";

fn block(token: &str) -> String {
    format!(r#"credentials "Registry.OpenTofu.org:443" {{ token = "{token}" }}"#)
}

fn install_helper(both: &Both, script: &str) {
    both.write_at_home(HELPER, format!("#!/bin/sh\n{script}\n"));
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(both.scratch.home().join(HELPER), executable).unwrap();
}

/// The API gets this token, and downloads get none.
#[track_caller]
fn assert_sent(both: &Both, token: Option<&str>) {
    both.each(|init| {
        init().succeeds();
        let requests = both.origin.requests();
        assert_eq!(requests.len(), 5);
        for request in requests {
            let expected = token.filter(|_| request.starts_with(API));
            assert_eq!(token_of(&request), expected, "{request}");
        }
    });
}

#[test]
fn each_source_of_a_token_overrides_the_one_before() {
    let mut both = Both::new();
    let helper = r#"credentials_helper "vault" { args = ["of-helper"] }"#;
    both.configure(&format!(
        "{helper}\n{}",
        block("x").replace(":443", ":8443")
    ));
    assert_sent(&both, None);
    install_helper(&both, r#"echo "{\"token\": \"$1 $2 $3\"}""#);
    assert_sent(&both, Some("of-helper get registry.opentofu.org"));
    both.configure(&format!("{helper}\n{}", block("of-tofurc")));
    assert_sent(&both, Some("of-tofurc"));
    both.write_at_home(".terraform.d/a.tfrc", block("of-a"));
    assert_sent(&both, Some("of-a"));
    let login = r#"{"credentials": {"Registry.OpenTofu.org:443": {"token": "of-login"}}}"#;
    both.write_at_home(".terraform.d/credentials.tfrc.json", login);
    both.write_at_home(".terraform.d/z.tfrc.bak", block("of-backup"));
    assert_sent(&both, Some("of-login"));
    (both.scratch).set("TF_TOKEN_registry_opentofu_org", "of-variable");
    assert_sent(&both, Some("of-variable"));
}

#[test]
fn a_denial_says_what_is_missing_and_shows_no_token() {
    let both = Both::new();
    for (config, cause) in [
        (
            "",
            "a token for registry.opentofu.org goes in TF_TOKEN_<host>",
        ),
        (
            &block("s3cret"),
            "for registry.opentofu.org was not accepted",
        ),
        (&block("s3cret\\n"), "holds a line break"),
        (
            "credentials_helper \"vault\" {}",
            ".tofurc:1 names, is not installed",
        ),
    ] {
        both.configure(config);
        (both.origin).fail(&format!("{API}/versions"), [status("401 Who")]);
        let ran = both.scratch.run("init -vvv");
        ran.exits(1).says(cause).never_says("s3cret");
    }
}

#[test]
fn a_helper_that_fails_stops_the_download_and_is_not_quoted() {
    let both = Both::new();
    both.configure(r#"credentials_helper "vault" {}"#);
    for (script, cause) in [
        ("echo s3cret; echo s3cret >&2; exit 3", "exit status: 3"),
        (r#"echo '"s3cret"'"#, "it did not print a JSON object"),
    ] {
        install_helper(&both, script);
        both.refuse(cause);
        both.pravo().never_says("s3cret");
    }
}

#[test]
fn a_helper_is_asked_once_and_cannot_unlock_the_state() {
    let both = Both::new();
    both.configure(r#"credentials_helper "vault" {}"#);
    install_helper(&both, r#"echo "asked$PRAVO_PASSPHRASE" >> calls; echo {}"#);
    both.pravo().succeeds();
    assert_eq!(both.scratch.read("calls"), "asked\n");
}

#[test]
fn a_token_follows_a_redirect_only_within_its_host() {
    let (both, other) = (Both::new(), Registry::new());
    both.configure(&block("s3cret"));
    let versions = format!("{API}/versions");
    both.origin.fail(&versions, [redirect("/moved")]);
    (both.origin).fail("/moved", [redirect(&format!("{}/first", other.url))]);
    other.fail("/first", [redirect("/second")]);
    other.put("/second", both.origin.get(&versions));
    both.pravo().succeeds();
    assert_eq!(token_of(&both.origin.requests()[1]), Some("s3cret"));
    let seen = other.requests();
    assert_eq!(seen.len(), 2);
    assert!(!seen.concat().contains("s3cret"), "{seen:?}");

    both.origin.fail(&versions, vec![redirect(&versions); 99]);
    both.pravo().exits(1).says("too many redirects");
    assert_eq!(both.origin.requests().len(), 11);
}

#[test]
fn a_redirected_discovery_does_not_hand_the_token_on() {
    let (front, other) = (Registry::new(), Registry::new());
    other.publish("1.0.0");
    let discovery = "/.well-known/terraform.json";
    let tokens_seen_by_other = || {
        let mut scratch = front.root("");
        scratch.set("TF_TOKEN_registry_opentofu_org", "s3cret");
        scratch.run("init").succeeds();
        other.requests().concat().matches("s3cret").count()
    };
    let elsewhere = redirect(&format!("{}{discovery}", other.url));
    front.fail(discovery, vec![elsewhere; 2]);
    assert_eq!(tokens_seen_by_other(), 0);
    front.put(
        discovery,
        format!(r#"{{"providers.v1": "{}/v1/"}}"#, other.url),
    );
    assert_eq!(tokens_seen_by_other(), 2);
}
