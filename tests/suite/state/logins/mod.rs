//! Who signs the requests to a bucket.

mod aws;
mod failures;
mod precedence;
mod process;
mod renewal;
mod settings;
mod transport;

use std::ops::Deref;
use std::process::Command;
use std::sync::Arc;

use serde_json::json;
use sha1::{Digest, Sha1};

use super::estate::{Estate, Store};
use crate::support::Ran;
use aws::{Aws, CONTAINER_TOKEN, HIDDEN, SSO_TOKEN, WEB_TOKEN};

const ROLES: &str = "arn:aws:iam::123456789012:role";
const START_URL: &str = "https://acme.example/start";
const LATER: &str = "2999-01-01T00:00:00Z";

/// A root whose every AWS endpoint is the mock.
struct Account {
    estate: Estate,
    aws: Aws,
}

impl Deref for Account {
    type Target = Estate;

    fn deref(&self) -> &Estate {
        &self.estate
    }
}

impl Account {
    fn new() -> Option<Account> {
        Some(Account::around(Estate::bare(Store::S3)?, None))
    }

    fn with_files(files: &[&str]) -> Option<Account> {
        Some(Account::around(Estate::of(Store::S3, files)?, None))
    }

    fn around(estate: Estate, tls: Option<Arc<rustls::ServerConfig>>) -> Account {
        let aws = Aws::start(estate.bucket(), tls);
        let account = Account { estate, aws };
        let printed = json!({"Version": 1, "AccessKeyId": "process", "SecretAccessKey": HIDDEN});
        account.write("process.json", printed.to_string());
        account.write("web.token", WEB_TOKEN);
        account.write("container.token", CONTAINER_TOKEN);
        account.cache_sso(&json!({"accessToken": SSO_TOKEN, "expiresAt": LATER}));
        account.configure("");
        account.settle("");
        account
    }

    /// The keys of a `#StateSettings` for this prefix.
    fn place(&self, prefix: &str) -> String {
        let (bucket, url) = (&self.bucket().name, &self.aws.url);
        format!(r#"bucket: "{bucket}", prefix: "{prefix}", endpoint: "{url}""#)
    }

    /// Writes `$settings.state` with these keys besides its place.
    fn settle(&self, keys: &str) {
        let state = format!("{}\n{}", self.place("edge"), expand(keys));
        self.write(
            "state.cue",
            format!("package main\n$settings: state: {{{state}}}\n"),
        );
    }

    /// Writes `~/.aws/config`. A `;` ends a line, and `keys ID` stands for an access key.
    fn configure(&self, text: &str) {
        let lines = text
            .split("; ")
            .map(|line| match line.strip_prefix("keys ") {
                Some(id) => format!("aws_access_key_id = {id}\naws_secret_access_key = {HIDDEN}\n"),
                None => expand(line) + "\n",
            });
        self.write("../home/.aws/config", String::from_iter(lines));
    }

    /// Leaves what `aws sso login` does, for the session `acme` and for a profile without one.
    fn cache_sso(&self, token: &serde_json::Value) {
        for key in ["acme", START_URL] {
            let name = hex::encode(Sha1::digest(key));
            self.write(
                &format!("../home/.aws/sso/cache/{name}.json"),
                token.to_string(),
            );
        }
    }

    /// Each word of `variables` is `NAME=VALUE`, or stands for the variables of a login.
    fn surround(&self, command: &mut Command, variables: &str) {
        let url = &self.aws.url;
        command.env_remove("AWS_ACCESS_KEY_ID");
        command.env_remove("AWS_SECRET_ACCESS_KEY");
        for service in ["STS", "SSO", "SSO_OIDC"] {
            command.env(format!("AWS_ENDPOINT_URL_{service}"), url);
        }
        command.env("AWS_EC2_METADATA_SERVICE_ENDPOINT", url);
        // A request that misses its endpoint ends at the mock all the same.
        command.envs([("HTTPS_PROXY", &**url), ("NO_PROXY", "127.0.0.1")]);
        let words = variables.split_whitespace().map(|word| match word {
            "keys" => format!("AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY={HIDDEN} "),
            "web" => format!("AWS_WEB_IDENTITY_TOKEN_FILE=web.token AWS_ROLE_ARN={ROLES}/ci "),
            "instance" => "AWS_EC2_METADATA_DISABLED=false ".into(),
            "container" => format!(
                "AWS_CONTAINER_CREDENTIALS_FULL_URI={url}/container \
                 AWS_CONTAINER_AUTHORIZATION_TOKEN={CONTAINER_TOKEN} "
            ),
            _ => expand(word) + " ",
        });
        let words = String::from_iter(words);
        command.envs(
            words
                .split_whitespace()
                .map(|it| it.split_once('=').unwrap()),
        );
    }

    fn run_with(&self, variables: &str, arguments: &str) -> Ran {
        let mut command = self.command(arguments);
        self.surround(&mut command, variables);
        Ran::of(&mut command).never_says(HIDDEN)
    }
}

fn expand(text: &str) -> String {
    text.replace("ROLES", ROLES).replace("START_URL", START_URL)
}
