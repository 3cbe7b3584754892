//! Temporary credentials during a run.

use super::Account;
use super::aws::{Service, WEB_TOKEN};
use crate::state::estate::APPLY;
use crate::support::need;

/// An apply that lasts until credentials of two seconds have expired.
fn napping() -> Option<Account> {
    let account = Account::with_files(&["a"])?;
    account.declare_nap();
    account.write("nap.cue", account.read("nap.cue").replace("5m", "3s"));
    Some(account)
}

#[test]
fn one_login_serves_a_whole_apply() {
    let account = need!(Account::with_files(&["a", "b", "c"]));
    let process = "credential_process = echo ran >> runs && cat process.json";
    account.configure(&format!("[default]; {process}; role_arn = ROLES/r"));
    account.run_with("", APPLY).succeeds();
    assert!(account.aws.count(Service::S3) > 10);
    assert_eq!(account.aws.count(Service::Sts), 1);
    assert_eq!(account.read("runs"), "ran\n");
    assert_eq!(account.aws.signers(), ["r~process"]);
}

#[test]
fn credentials_are_renewed_during_an_apply() {
    let account = need!(napping());
    account.aws.grant(&[2, 3600]);
    account.run_with("web", APPLY).succeeds();
    assert_eq!(account.aws.count(Service::Sts), 2);
    let requests = account.aws.requests();
    let last = requests.last().unwrap();
    assert_eq!(last.header("x-amz-security-token"), Some("h1dden-3600"));
}

#[test]
fn a_change_outlives_a_login_that_cannot_be_renewed() {
    let account = need!(napping());
    // Creating `a` spoils the token.
    account.write(
        "main.cue",
        account.read("main.cue").replace("out/a", "web.token"),
    );
    account.aws.grant(&[2]);
    let failed = account.run_with("web instance", APPLY);
    let failed = failed.exits(1).says("web identity in web.token");
    assert_eq!(account.aws.signers(), ["ci~web"]);

    account.write("web.token", WEB_TOKEN);
    let (_, rest) = failed.stderr.split_once("pravo state restore ").unwrap();
    let restore = format!("state restore {}", rest.lines().next().unwrap());
    account
        .run_with("web", &restore)
        .succeeds()
        .says("Restored");
}
