//! The sources of AWS credentials: static keys, web identity, a container, a process or an
//! instance.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use aws_config::Region;
use aws_config::credential_process::CredentialProcessProvider;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;

use super::config::AwsConfig;
use super::error::root_cause;
use super::error::{AwsError, VariableFault};
use super::http::{ProxyMode, parse_url};

pub const KEY_VARIABLES: [&str; 3] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];
const TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
/// A `credential_process` may be waiting for a person, but must not outlast a run's locks.
const FETCH_TIMEOUT: Duration = Duration::from_mins(2);

pub struct CredentialSource {
    pub origin: SourceLabel,
    provider: Box<dyn ProvideCredentials>,
}

/// Names a source of credentials in error messages.
pub enum SourceLabel {
    Named(String),
    Sso { profile: String },
    Instance,
}

impl CredentialSource {
    pub fn new(
        origin: SourceLabel,
        provider: impl ProvideCredentials + 'static,
    ) -> CredentialSource {
        let provider = Box::new(provider);
        CredentialSource { origin, provider }
    }

    pub fn of_keys(
        place: String,
        keys: [Option<&str>; 3],
    ) -> Result<Option<CredentialSource>, AwsError> {
        match keys {
            [None, None, _] => Ok(None),
            [Some(id), Some(secret), token] => {
                let keys = Credentials::new(id, secret, token.map(Into::into), None, "keys");
                Ok(Some(CredentialSource::new(SourceLabel::Named(place), keys)))
            }
            _ => Err(AwsError::HalfKey(place)),
        }
    }

    pub async fn fetch(&self) -> Result<Credentials, AwsError> {
        let fetched =
            tokio::time::timeout(FETCH_TIMEOUT, self.provider.provide_credentials()).await;
        let fetched = fetched.unwrap_or(Err(CredentialsError::provider_timed_out(FETCH_TIMEOUT)));
        fetched.map_err(|error| match (&self.origin, &error) {
            (SourceLabel::Instance, CredentialsError::CredentialsNotLoaded(_)) => {
                AwsError::NoCredentials
            }
            (SourceLabel::Sso { profile }, _) => AwsError::Sso {
                profile: profile.clone(),
                cause: root_cause(&error),
            },
            (origin, _) => AwsError::Login {
                origin: origin.to_string(),
                cause: root_cause(&error),
            },
        })
    }
}

impl fmt::Display for SourceLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SourceLabel::Named(name) => f.write_str(name),
            SourceLabel::Sso { .. } => f.write_str("SSO"),
            SourceLabel::Instance => f.write_str("the instance's metadata"),
        }
    }
}

impl AwsConfig<'_> {
    pub fn environment_keys(&self) -> Result<Option<CredentialSource>, AwsError> {
        let keys = KEY_VARIABLES.map(|name| self.environment.variable(name));
        CredentialSource::of_keys("the environment".into(), keys)
    }

    pub fn web_identity(&self) -> Result<Option<CredentialSource>, AwsError> {
        let Some(file) = self.environment.variable(TOKEN_FILE) else {
            return Ok(None);
        };
        if self.environment.variable("AWS_ROLE_ARN").is_none() {
            let (variable, fault) = (TOKEN_FILE, VariableFault::NoRoleArn);
            return Err(AwsError::Variable { variable, fault });
        }
        let provider = WebIdentityTokenCredentialsProvider::builder()
            .configure(&self.provider_config(ProxyMode::Internet));
        let origin = SourceLabel::Named(format!("the web identity in {file}"));
        Ok(Some(CredentialSource::new(origin, provider.build())))
    }

    pub fn container(&self) -> Result<Option<CredentialSource>, AwsError> {
        // The SDK panics on some malformed URIs, so they are checked here first.
        let (variable, fault) = match [RELATIVE_URI, FULL_URI]
            .map(|it| self.environment.variable(it))
        {
            [None, None] => return Ok(None),
            [Some(path), _] if !path.starts_with('/') => (RELATIVE_URI, VariableFault::NotAPath),
            [None, Some(url)] if parse_url(url).is_none() => (FULL_URI, VariableFault::NotAUrl),
            _ => {
                let provider = EcsCredentialsProvider::builder()
                    .configure(&self.provider_config(ProxyMode::Direct));
                let origin = SourceLabel::Named("the container's agent".into());
                return Ok(Some(CredentialSource::new(origin, provider.build())));
            }
        };
        Err(AwsError::Variable { variable, fault })
    }

    pub fn process(&self, command: &str, profile: &str) -> CredentialSource {
        // The SDK gives the command to `sh` with all of pravo's environment, and keeps its stderr.
        let mut script = format!("unset {}\n", self.environment.hidden_variables.join(" "));
        if self.environment.has_terminal {
            script += "command exec 2>/dev/tty\n";
        }
        let process = Arc::new(CredentialProcessProvider::new(script + command));
        let cache = self.environment.process_cache(command);
        let provider = provide_credentials_fn(move || {
            let (process, cache) = (process.clone(), cache.clone());
            async move { cache.get_or(process.provide_credentials()).await }
        });
        let origin = format!("the credential_process of the profile {profile}");
        CredentialSource::new(SourceLabel::Named(origin), provider)
    }

    pub fn instance(&self) -> CredentialSource {
        let provider =
            ImdsCredentialsProvider::builder().configure(&self.provider_config(ProxyMode::Direct));
        CredentialSource::new(SourceLabel::Instance, provider.build())
    }

    pub fn provider_config(&self, proxy_mode: ProxyMode) -> ProviderConfig {
        // The SDK refuses the FIPS and dual-stack settings together with a custom endpoint.
        let is_at_aws = self.endpoint_of("STS").is_none();
        ProviderConfig::without_region()
            .with_use_fips(Some(self.uses_fips && is_at_aws))
            .with_use_dual_stack(Some(self.uses_dual_stack && is_at_aws))
            .with_region(Some(Region::new(self.region.clone())))
            .with_http_client(self.ca_bundle.sdk_client(proxy_mode))
    }
}
