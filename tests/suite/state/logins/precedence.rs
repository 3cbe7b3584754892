//! Which of several logins counts. OpenTofu's s3 backend is given the same cases.

use super::Account;
use crate::support::{Ran, need, program};

const PROFILES: &str = "\
    [default]; keys default; \
    [profile base]; keys base; \
    [profile bare]; region = us-east-1; \
    [profile role]; role_arn = ROLES/r; source_profile = base; \
    [profile chained]; role_arn = ROLES/c; source_profile = role; \
    [profile keys-role]; keys own; role_arn = ROLES/r; \
    [profile keys-role-self]; keys own; role_arn = ROLES/r; source_profile = keys-role-self; \
    [profile keys-role-base]; keys own; role_arn = ROLES/r; source_profile = base; \
    [profile over-keys-role]; role_arn = ROLES/c; source_profile = keys-role-base; \
    [profile role-alone]; role_arn = ROLES/r; \
    [profile role-env]; role_arn = ROLES/r; credential_source = Environment; \
    [profile role-instance]; role_arn = ROLES/r; credential_source = Ec2InstanceMetadata; \
    [profile process]; credential_process = cat process.json; \
    [profile keys-process]; keys own; credential_process = cat process.json; \
    [profile role-process]; role_arn = ROLES/r; credential_process = cat process.json; \
    [profile web]; role_arn = ROLES/w; web_identity_token_file = web.token; \
    [profile over-web]; role_arn = ROLES/r; source_profile = web; \
    [profile keys-mfa]; keys own; mfa_serial = device; \
    [profile indented];   aws_access_key_id = own;   aws_secret_access_key: secret; \
    [profile prod(eu)=é]; keys odd; \
    [profile over-odd]; role_arn = \"ROLES/r\"; source_profile = 'prod(eu)=é' # the base; \
    [profile quoted]; aws_access_key_id = \"own\"; aws_secret_access_key = \"secret\"; \
    [profile quoted-process]; credential_process = \"cat process.json\"; \
    [sso-session acme]; sso_start_url = START_URL; sso_region = us-east-1; \
    [profile sso]; sso_session = acme; sso_account_id = 1; sso_role_name = r; \
    [profile over-sso]; role_arn = ROLES/r; source_profile = sso; \
    [profile keys-sso]; keys own; sso_session = acme; sso_account_id = 1; sso_role_name = r; \
    [profile old-sso]; sso_start_url = START_URL; sso_region = us-east-1; \
        sso_account_id = 1; sso_role_name = r; \
    [profile both-sso]; sso_session = acme; sso_start_url = START_URL; sso_region = us-east-1; \
        sso_account_id = 1; sso_role_name = r";

/// The environment, the settings, and who signs.
const CASES: &[(&str, &str, &str)] = &[
    ("", "", "default"),
    ("keys", "", "env"),
    ("keys AWS_PROFILE=base", "", "env"),
    ("keys web", "", "env"),
    ("keys", r#"profile: "base""#, "base"),
    ("keys", "access_key: \"set\"\nsecret_key: \"x\"", "set"),
    ("AWS_PROFILE=role", r#"profile: "base""#, "base"),
    ("AWS_PROFILE= AWS_ACCESS_KEY_ID=", "", "default"),
    ("AWS_DEFAULT_PROFILE=base", "", "base"),
    ("web", "", "ci~web"),
    ("web AWS_PROFILE=base", "", "ci~web"),
    ("web", r#"profile: "base""#, "base"),
    ("AWS_ROLE_ARN=ROLES/ci", "", "default"),
    ("container instance", "", "default"),
    ("container instance AWS_PROFILE=bare", "", "container"),
    (
        "container AWS_PROFILE=bare AWS_CONTAINER_AUTHORIZATION_TOKEN=old \
         AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=container.token",
        "",
        "container",
    ),
    ("instance AWS_PROFILE=bare", "", "instance"),
    ("AWS_PROFILE=role", "", "r~base"),
    ("AWS_PROFILE=chained", "", "c~r~base"),
    ("AWS_PROFILE=keys-role", "", "r~own"),
    ("AWS_PROFILE=keys-role-self", "", "r~own"),
    ("AWS_PROFILE=keys-role-base", "", "r~base"),
    ("AWS_PROFILE=over-keys-role", "", "c~r~own"),
    ("instance AWS_PROFILE=role-alone", "", "r~instance"),
    ("instance AWS_PROFILE=role-instance", "", "r~instance"),
    ("keys", r#"profile: "role-env""#, "r~env"),
    ("AWS_PROFILE=process", "", "process"),
    ("AWS_PROFILE=keys-process", "", "own"),
    ("AWS_PROFILE=role-process", "", "r~process"),
    ("AWS_PROFILE=web", "", "w~web"),
    ("AWS_PROFILE=over-web", "", "r~w~web"),
    ("AWS_PROFILE=keys-mfa", "", "own"),
    ("AWS_PROFILE=indented", "", "own"),
    ("AWS_PROFILE=prod(eu)=é", "", "odd"),
    ("AWS_PROFILE=over-odd", "", "r~odd"),
    ("AWS_PROFILE=quoted", "", "own"),
    ("AWS_PROFILE=quoted-process", "", "process"),
    ("AWS_ACCESS_KEY=old AWS_SECRET_KEY=x", "", "old"),
    ("keys AWS_ACCESS_KEY=old", "", "env"),
    (
        "container AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=~/.aws/config",
        "",
        "default",
    ),
    (
        "container AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=$HOME/.aws/config",
        "",
        "default",
    ),
    ("AWS_PROFILE=sso", "", "sso"),
    ("AWS_PROFILE=over-sso", "", "r~sso"),
    ("AWS_PROFILE=keys-sso", "", "own"),
    ("AWS_PROFILE=old-sso", "", "sso"),
    ("AWS_PROFILE=both-sso", "", "sso"),
    ("keys", r#"assume_role: {role_arn: "ROLES/a"}"#, "a~env"),
    ("web", r#"assume_role: {role_arn: "ROLES/a"}"#, "a~ci~web"),
    (
        "AWS_PROFILE=role",
        r#"assume_role: {role_arn: "ROLES/a"}"#,
        "a~r~base",
    ),
];

#[test]
fn the_first_login_that_is_configured_signs() {
    let account = need!(Account::new());
    account.configure(PROFILES);
    for &(variables, settings, signer) in CASES {
        account.settle(settings);
        account.run_with(variables, "state list").succeeds();
        assert_eq!(account.aws.signers(), [signer], "{variables} {settings}");
    }
}

#[test]
#[ignore = "slow"]
fn opentofu_signs_as_the_same() {
    let (account, tofu) = (need!(Account::new()), need!(program("tofu")));
    account.configure(PROFILES);
    let (bucket, url) = (&account.bucket().name, &account.aws.url);
    for &(variables, settings, signer) in CASES {
        let keys = super::expand(&settings.replace(": ", " = "));
        let backend = format!(
            r#"terraform {{
              backend "s3" {{
                bucket = "{bucket}"
                key = "tofu"
                region = "us-east-1"
                endpoints = {{s3 = "{url}"}}
                use_path_style = true
                skip_credentials_validation = true
                skip_requesting_account_id = true
                {keys}
              }}
            }}"#
        );
        account.write("main.tf", backend);
        let mut init = account.program(&tofu);
        account.surround(init.args(["init", "-reconfigure"]), variables);
        Ran::of(&mut init).succeeds();
        assert_eq!(account.aws.signers(), [signer], "{variables} {settings}");
    }
}

#[test]
fn the_credentials_file_adds_to_the_config_file() {
    let account = need!(Account::new());
    account.configure("[profile p]; keys old; role_arn = ROLES/r; s3 =;   role_arn = ROLES/inner");
    let keys = "\u{feff}[p]\r\naws_access_key_id=new\r\naws_secret_access_key=x\r\n";
    account.write("../home/.aws/credentials", keys);
    account.run_with("AWS_PROFILE=p", "state list").succeeds();
    assert_eq!(account.aws.signers(), ["r~new"]);
}

#[test]
fn a_name_may_hold_spaces() {
    let account = need!(Account::new());
    account.configure("[profile \"my role\"]; role_arn = ROLES/r; source_profile = my keys");
    let keys = "[my keys]\naws_access_key_id=own\naws_secret_access_key=x\n";
    account.write("../home/.aws/credentials", keys);
    account.settle(r#"profile: "my role""#);
    account.run_with("", "state list").succeeds();
    assert_eq!(account.aws.signers(), ["r~own"]);
}
