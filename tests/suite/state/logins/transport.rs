//! Certificates, proxies and endpoints.

use super::Account;
use super::aws::Service;
use crate::state::estate::{Estate, Store};
use crate::support::need;

const ROLE_OVER_SSO: &str = "[default]; role_arn = ROLES/r; sso_start_url = START_URL; \
                             sso_region = us-east-1; sso_account_id = 1; sso_role_name = r";

/// All of its servers have the certificate in `ca.pem`, and none that in `other.pem`.
fn behind_tls() -> Option<Account> {
    let estate = Estate::bare(Store::S3)?;
    let [ours, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    estate.write("other.pem", other.cert.pem());
    estate.write("ca.pem", other.cert.pem() + &ours.cert.pem());
    let key = ours.signing_key.serialize_der().try_into().unwrap();
    #[expect(deprecated, reason = "the product uses ring too")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth();
    let tls = tls.with_single_cert(vec![ours.cert.der().clone()], key);
    Some(Account::around(estate, Some(tls.unwrap().into())))
}

#[test]
fn a_ca_bundle_counts_for_the_bucket_and_the_login() {
    let account = need!(behind_tls());
    let list = |variables| account.run_with(variables, "state list");
    account.configure(ROLE_OVER_SSO);
    list("").exits(1).says("certificate");
    list("AWS_CA_BUNDLE=gone.pem").exits(1).says("gone.pem");
    list("AWS_CA_BUNDLE=web.token").exits(1).says("in PEM");
    assert!(account.aws.requests().is_empty());
    list("AWS_CA_BUNDLE=ca.pem").succeeds();
    assert_eq!(account.aws.signers(), ["r~sso"]);
    list("AWS_CA_BUNDLE=ca.pem web").succeeds();
    assert_eq!(account.aws.signers(), ["ci~web"]);

    account.configure(&format!("{ROLE_OVER_SSO}; ca_bundle = ca.pem"));
    list("").succeeds();
    assert_eq!(account.aws.signers(), ["r~sso"]);
    // The variable comes before the profile, and before the system's certificates.
    for login in ["", "keys"] {
        let variables = format!("{login} AWS_CA_BUNDLE=other.pem SSL_CERT_FILE=ca.pem");
        let listed = account.run_with(&variables, "state list");
        listed.exits(1).says("certificate");
    }
}

#[test]
fn a_proxy_carries_all_but_the_requests_to_this_machines_agents() {
    let account = need!(Account::new());
    account.settle(r#"assume_role: role_arn: "ROLES/a""#);
    for agent in ["container", "instance"] {
        let variables = format!("{agent} NO_PROXY= HTTP_PROXY={}", account.aws.url);
        account.run_with(&variables, "state list").succeeds();
        for request in account.aws.requests().iter() {
            let is_remote = matches!(request.service, Service::S3 | Service::Sts);
            assert_eq!(request.is_proxied, is_remote, "{request:?}");
        }
        assert_eq!(account.aws.signers(), [format!("a~{agent}")]);
    }
}

#[test]
fn endpoints_come_from_the_environment_or_the_profile() {
    let account = need!(Account::new());
    let (bucket, url) = (&account.bucket().name, &account.aws.url);
    let settings = format!("package main\n$settings: state: bucket: \"{bucket}\"\n");
    account.write("state.cue", settings);
    let services = format!(
        "services = s; [services s]; s3 =;   endpoint_url = {url}; sts =;   endpoint_url = {url}"
    );
    for (variables, keys) in [
        (format!("AWS_ENDPOINT_URL={url}"), String::new()),
        (String::new(), format!("endpoint_url = {url}")),
        (String::new(), services),
    ] {
        for (login, signer) in [
            ("keys own", "r~own"),
            ("web_identity_token_file = web.token", "r~web"),
        ] {
            account.configure(&format!("[default]; {login}; role_arn = ROLES/r; {keys}"));
            let variables = format!("AWS_ENDPOINT_URL_STS= {variables}");
            account.run_with(&variables, "state list").succeeds();
            assert_eq!(account.aws.signers(), [signer], "{variables} {keys}");
        }
    }
}

#[test]
fn a_busy_agent_is_asked_again() {
    let account = need!(Account::new());
    account.aws.throttle();
    account.run_with("container", "state list").succeeds();
    assert_eq!(account.aws.count(Service::Container), 2);
}

/// The mock is the proxy too, and so hears which host is wanted.
#[test]
fn the_variables_choose_the_hosts() {
    let account = need!(Account::new());
    let settle = |keys: &str| {
        let state = format!(
            r#"bucket: "{}", region: "us-east-2", {keys}"#,
            account.bucket().name
        );
        account.write(
            "state.cue",
            format!("package main\n$settings: state: {{{state}}}"),
        );
    };
    let role = r#"assume_role: role_arn: "arn:aws:iam::123456789012:role/a""#;
    let fips = "keys AWS_USE_FIPS_ENDPOINT=true AWS_ENDPOINT_URL_STS= AWS_ENDPOINT_URL= AWS_ENDPOINT_URL_S3=";
    for (keys, host) in [("", ".s3-fips.us-east-2."), (role, "sts-fips.us-east-2.")] {
        settle(keys);
        account.run_with(fips, "state list").exits(1);
        let asked = std::mem::take(&mut *account.aws.requests());
        assert!(
            !asked.is_empty() && asked.iter().all(|it| it.path.contains(host)),
            "{asked:?}"
        );
    }
    settle("");
    let variables = format!(
        "keys AWS_ENDPOINT_URL_S3= AWS_S3_ENDPOINT={}",
        account.aws.url
    );
    account.run_with(&variables, "state list").succeeds();
    assert_eq!(account.aws.signers(), ["env"]);
}
