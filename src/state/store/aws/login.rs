//! Chooses the one `aws-config` provider that a bucket's credentials come from, and the roles that
//! they then assume. A login that fails is an error: no second one is tried.
//!
//! The order is that of OpenTofu's s3 backend, which the SDK's default chain does not keep. That
//! chain passes over a missing profile, puts `[default]` before a web identity, and within a
//! profile puts a process or SSO before keys. It also ignores `mfa_serial` and `duration_seconds`,
//! and refuses a role whose base is in the same profile.

use aws_config::retry::RetryConfig;
use aws_config::{BehaviorVersion, Region};
use secrecy::ExposeSecret;

use super::AwsError;
use super::config::AwsConfig;
use super::http::ProxyMode;
use super::source::CredentialSource;
use crate::state::{AssumeRole, S3Location};

pub struct Login {
    pub source: CredentialSource,
    /// Each is assumed with the credentials of the one before.
    pub roles: Vec<AssumeRole>,
    /// The STS client's configuration. Credentials are added for each call.
    pub sts: aws_sdk_sts::Config,
}

impl Login {
    pub fn choose(config: &AwsConfig, location: &S3Location) -> Result<Login, AwsError> {
        let mut roles = Vec::new();
        let source = config.source(location, &mut roles)?;
        roles.extend(location.assume_role.as_deref().cloned());
        let mut sts = aws_sdk_sts::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new(config.region.clone()))
            .retry_config(RetryConfig::standard())
            .http_client(config.ca_bundle.sdk_client(ProxyMode::Internet));
        sts = match config.endpoint_of("STS") {
            Some(endpoint) => sts.endpoint_url(endpoint),
            None => (sts.use_fips(config.uses_fips)).use_dual_stack(config.uses_dual_stack),
        };
        let sts = sts.build();
        Ok(Login { source, roles, sts })
    }
}

impl AwsConfig<'_> {
    /// Chooses the source of credentials, and appends to `roles` those that its profiles name.
    fn source(
        &self,
        location: &S3Location,
        roles: &mut Vec<AssumeRole>,
    ) -> Result<CredentialSource, AwsError> {
        let secret = location.secret_key.as_ref().map(|key| key.expose_secret());
        let in_settings = [location.access_key.as_deref(), secret, None];
        if let Some(keys) = CredentialSource::of_keys("$settings.state".into(), in_settings)? {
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
            && let Some(source) = self.resolve_profile(profile, &[], roles)?
        {
            return Ok(source);
        }
        match self.web_identity()? {
            Some(web_identity) => Ok(web_identity),
            None => Ok(self.container()?.unwrap_or_else(|| self.instance())),
        }
    }
}
