//! Chooses the one `aws-config` provider that a bucket's credentials come from, and the roles that
//! they then assume. A login that fails is an error: no second one is tried.
//!
//! The order is that of OpenTofu's s3 backend, which the SDK's default chain does not keep. That
//! chain passes over a missing profile, puts `[default]` before a web identity, and within a
//! profile puts a process or SSO before keys. It also ignores `mfa_serial` and `duration_seconds`,
//! and refuses a role whose base is in the same profile.

use std::time::Duration;

use aws_config::credential_process::CredentialProcessProvider;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::profile::{Profile, ProfileFileCredentialsProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::sso::SsoCredentialsProvider;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use secrecy::ExposeSecret;

use super::AwsError;
use super::config::Config;
use super::http::{Route, parse_url};
use crate::state::{AssumeRole, S3Location};

const KEY_VARIABLES: [&str; 3] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];
const TOKEN_FILE: &str = "AWS_WEB_IDENTITY_TOKEN_FILE";
const RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
/// The keys of a profile that say whom to assume a role as.
const ROLE_SOURCES: [&str; 3] = [
    "source_profile",
    "credential_source",
    "web_identity_token_file",
];

pub struct Login {
    pub source: Source,
    /// Each is assumed with the credentials of the one before.
    pub roles: Vec<AssumeRole>,
    /// Without credentials.
    pub sts: aws_sdk_sts::Config,
}

pub struct Source {
    pub origin: Origin,
    pub provider: Box<dyn ProvideCredentials>,
}

/// What the failure of a source is blamed on.
pub enum Origin {
    Named(String),
    Sso { profile: String },
    Instance,
}

impl Login {
    pub fn choose(config: &Config, location: &S3Location) -> Result<Login, AwsError> {
        let mut roles = Vec::new();
        let source = config.source(location, &mut roles)?;
        roles.extend(location.assume_role.as_deref().cloned());
        let mut sts = aws_sdk_sts::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(config.region.clone()))
            .retry_config(RetryConfig::standard())
            .http_client(config.trust.sdk_client(Route::Internet));
        sts.set_endpoint_url(config.endpoint_of("STS"));
        let sts = sts.build();
        Ok(Login { source, roles, sts })
    }
}

impl Source {
    fn new(origin: Origin, provider: impl ProvideCredentials + 'static) -> Source {
        let provider = Box::new(provider);
        Source { origin, provider }
    }

    fn of_keys(place: String, keys: [Option<&str>; 3]) -> Result<Option<Source>, AwsError> {
        match keys {
            [None, None, _] => Ok(None),
            [Some(id), Some(secret), token] => {
                let keys = Credentials::new(id, secret, token.map(Into::into), None, "keys");
                Ok(Some(Source::new(Origin::Named(place), keys)))
            }
            _ => Err(AwsError::HalfKey(place)),
        }
    }
}

impl Config<'_> {
    /// Adds to `roles` those that the profiles on the way name.
    fn source(
        &self,
        location: &S3Location,
        roles: &mut Vec<AssumeRole>,
    ) -> Result<Source, AwsError> {
        let secret = location.secret_key.as_ref().map(|key| key.expose_secret());
        let in_settings = [location.access_key.as_deref(), secret, None];
        if let Some(keys) = Source::of_keys("$settings.state".into(), in_settings)? {
            return Ok(keys);
        }
        if location.profile.is_none() {
            if let Some(keys) = self.environment_keys()? {
                return Ok(keys);
            }
            if let Some(web_identity) = self.web_identity()? {
                return Ok(web_identity);
            }
        }
        if let Some(profile) = self.profiles.get_profile(self.profiles.selected_profile())
            && let Some(source) = self.follow(profile, &[], roles)?
        {
            return Ok(source);
        }
        match self.web_identity()? {
            Some(web_identity) => Ok(web_identity),
            None => Ok(self.container()?.unwrap_or_else(|| self.instance())),
        }
    }

    /// `referrers` led here by `source_profile`. A profile that is met again stands for its own
    /// credentials, without its role.
    fn follow(
        &self,
        profile: &Profile,
        referrers: &[&str],
        roles: &mut Vec<AssumeRole>,
    ) -> Result<Option<Source>, AwsError> {
        let name = profile.name();
        let keys = KEY_VARIABLES.map(|key| value(profile, &key.to_ascii_lowercase()));
        let keys = Source::of_keys(format!("the AWS profile {name}"), keys)?;
        let has = |key| value(profile, key).is_some();
        if keys.is_none() && has("role_arn") && has("web_identity_token_file") {
            return Ok(Some(self.web_identity_in(profile)));
        }
        let role = role_in(profile)?.filter(|_| !referrers.contains(&name));
        let stops_here = role.is_none() || (keys.is_some() && !referrers.is_empty());
        let source = match (value(profile, "source_profile"), keys) {
            (Some(next), _) if !stops_here => {
                let next = (self.profiles.get_profile(next))
                    .ok_or_else(|| AwsError::NoProfile(next.into()))?;
                self.follow(next, &[referrers, &[name]].concat(), roles)?
            }
            (_, Some(keys)) => Some(keys),
            (_, None) => self.provider_in(profile)?,
        };
        if source.is_none() && !referrers.is_empty() {
            return Err(fault(profile, "is a source_profile without credentials"));
        }
        roles.extend(role);
        Ok(source)
    }

    fn provider_in(&self, profile: &Profile) -> Result<Option<Source>, AwsError> {
        let has = |key| value(profile, key).is_some();
        if let Some(kind) = value(profile, "credential_source").filter(|_| has("role_arn")) {
            let source = match kind {
                "Environment" => self.environment_keys()?,
                "EcsContainer" => self.container()?,
                "Ec2InstanceMetadata" => Some(self.instance()),
                _ => return Err(fault(profile, "has an unknown credential_source")),
            };
            let absent = format!("has the credential_source {kind}, which has no credentials");
            return source.map(Some).ok_or_else(|| fault(profile, &absent));
        }
        if ["sso_session", "sso_start_url", "sso_account_id"]
            .into_iter()
            .any(has)
        {
            return self.sso_in(profile).map(Some);
        }
        if let Some(command) = value(profile, "credential_process") {
            let origin = format!("the credential_process of the profile {}", profile.name());
            let process = CredentialProcessProvider::new(command.into());
            return Ok(Some(Source::new(Origin::Named(origin), process)));
        }
        if has("login_session") {
            let advice = "uses \"aws login\"; name a profile whose credential_process is \
                          \"aws configure export-credentials\" for it";
            return Err(fault(profile, advice));
        }
        match ROLE_SOURCES
            .into_iter()
            .find(|key| has(key) && !has("role_arn"))
        {
            Some(key) => Err(fault(profile, &format!("has {key} but no role_arn"))),
            None => Ok(None),
        }
    }

    fn sso_in(&self, profile: &Profile) -> Result<Source, AwsError> {
        let session_name = value(profile, "sso_session");
        let session = session_name.map(|name| {
            let absent = format!("names the sso-session {name}, which does not exist");
            (self.profiles.sso_session(name)).ok_or_else(|| fault(profile, &absent))
        });
        let session = session.transpose()?;
        let required = |key| {
            (session.and_then(|it| it.get(key)).or(value(profile, key)))
                .ok_or_else(|| fault(profile, &format!("uses SSO but has no {key}")))
        };
        let mut sso = SsoCredentialsProvider::builder()
            .configure(&self.provider_config(Route::Internet))
            .start_url(required("sso_start_url")?)
            .region(Region::new(required("sso_region")?.to_owned()))
            .account_id(required("sso_account_id")?)
            .role_name(required("sso_role_name")?);
        sso.set_session_name(session_name.map(Into::into));
        let profile = profile.name().into();
        Ok(Source::new(Origin::Sso { profile }, sso.build()))
    }

    fn web_identity_in(&self, profile: &Profile) -> Source {
        let provider = ProfileFileCredentialsProvider::builder()
            .configure(&self.provider_config(Route::Internet))
            .profile_files(self.files.clone())
            .profile_name(profile.name());
        let origin = format!("the web identity of the profile {}", profile.name());
        Source::new(Origin::Named(origin), provider.build())
    }

    fn environment_keys(&self) -> Result<Option<Source>, AwsError> {
        let keys = KEY_VARIABLES.map(|name| self.environment.variable(name));
        Source::of_keys("the environment".into(), keys)
    }

    fn web_identity(&self) -> Result<Option<Source>, AwsError> {
        let Some(file) = self.environment.variable(TOKEN_FILE) else {
            return Ok(None);
        };
        if self.environment.variable("AWS_ROLE_ARN").is_none() {
            let (variable, fault) = (TOKEN_FILE, "is set, but AWS_ROLE_ARN is not");
            return Err(AwsError::Variable { variable, fault });
        }
        let provider = WebIdentityTokenCredentialsProvider::builder()
            .configure(&self.provider_config(Route::Internet));
        let origin = Origin::Named(format!("the web identity in {file}"));
        Ok(Some(Source::new(origin, provider.build())))
    }

    fn container(&self) -> Result<Option<Source>, AwsError> {
        // The SDK panics on some that are malformed.
        let (variable, fault) =
            match [RELATIVE_URI, FULL_URI].map(|it| self.environment.variable(it)) {
                [None, None] => return Ok(None),
                [Some(path), _] if !path.starts_with('/') => (RELATIVE_URI, "must start with /"),
                [None, Some(url)] if parse_url(url).is_none() => (FULL_URI, "is not a URL"),
                _ => {
                    let provider = EcsCredentialsProvider::builder()
                        .configure(&self.provider_config(Route::Direct));
                    let origin = Origin::Named("the container's agent".into());
                    return Ok(Some(Source::new(origin, provider.build())));
                }
            };
        Err(AwsError::Variable { variable, fault })
    }

    fn instance(&self) -> Source {
        let provider =
            ImdsCredentialsProvider::builder().configure(&self.provider_config(Route::Direct));
        Source::new(Origin::Instance, provider.build())
    }

    fn provider_config(&self, route: Route) -> ProviderConfig {
        ProviderConfig::without_region()
            .with_region(Some(Region::new(self.region.clone())))
            .with_http_client(self.trust.sdk_client(route))
    }
}

fn role_in(profile: &Profile) -> Result<Option<AssumeRole>, AwsError> {
    let Some(role_arn) = value(profile, "role_arn") else {
        return Ok(None);
    };
    if value(profile, "mfa_serial").is_some() {
        let advice = "has mfa_serial, and pravo asks for no codes; put its keys in the environment \
                      with \"aws configure export-credentials --format env\"";
        return Err(fault(profile, advice));
    }
    let seconds = (value(profile, "duration_seconds")
        .map(str::parse)
        .transpose())
    .map_err(|_| fault(profile, "has a duration_seconds that is no whole number"))?;
    Ok(Some(AssumeRole {
        role_arn: role_arn.into(),
        session_name: value(profile, "role_session_name").map(Into::into),
        external_id: value(profile, "external_id").map(Into::into),
        duration: seconds.map(Duration::from_secs),
        ..AssumeRole::default()
    }))
}

fn value<'a>(profile: &'a Profile, key: &str) -> Option<&'a str> {
    profile.get(key).filter(|value| !value.is_empty())
}

fn fault(profile: &Profile, fault: &str) -> AwsError {
    AwsError::Profile {
        profile: profile.name().into(),
        fault: fault.into(),
    }
}
