//! Fetches the credentials of a login, and renews them before they expire.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_credential_types::Credentials;
use aws_sdk_sts::types::{PolicyDescriptorType, Tag};
use aws_smithy_runtime_api::box_error::BoxError;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::AwsError;
use super::error::root_cause;
use super::http::require_printable;
use super::login::Login;
use crate::state::AssumeRole;

/// How long before they expire credentials are renewed, unless half of their life is less.
const MARGIN: Duration = Duration::from_mins(5);
/// Credentials that look expired on arrival, as a wrong clock makes them, are kept this long.
const SHORTEST_KEEPING: Duration = Duration::from_secs(1);
const SESSION_NAME: &str = "pravo";

pub struct CredentialsCache {
    login: Login,
    /// Locked during a login, so that concurrent requests share it.
    cached: Mutex<Option<Cached>>,
}

struct Cached {
    credentials: Credentials,
    /// By the wall clock, which goes on while a laptop sleeps.
    renewal: Option<SystemTime>,
}

impl CredentialsCache {
    pub fn new(login: Login) -> CredentialsCache {
        let cached = Mutex::default();
        CredentialsCache { login, cached }
    }

    async fn current(&self) -> Result<Credentials, AwsError> {
        let is_ahead = |time: Option<SystemTime>| time.is_none_or(|it| SystemTime::now() < it);
        let mut cached = self.cached.lock().await;
        if let Some(fresh) = cached.as_ref().filter(|it| is_ahead(it.renewal)) {
            return Ok(fresh.credentials.clone());
        }
        let credentials = match (self.login.fetch().await, &*cached) {
            (Ok(new), _) => new,
            // An early renewal may fail. It is tried again when half of the rest has passed.
            (Err(_), Some(old)) if is_ahead(old.credentials.expiry()) => old.credentials.clone(),
            (Err(error), _) => return Err(error),
        };
        *cached = Some(Cached {
            renewal: credentials.expiry().map(renewal),
            credentials: credentials.clone(),
        });
        Ok(credentials)
    }
}

fn renewal(expiry: SystemTime) -> SystemTime {
    let now = SystemTime::now();
    match expiry.duration_since(now) {
        Ok(life) => expiry - MARGIN.min(life / 2),
        Err(_) => now + SHORTEST_KEEPING,
    }
}

#[async_trait]
impl CredentialProvider for CredentialsCache {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let credentials = (self.current().await).map_err(|error| object_store::Error::Generic {
            store: "S3",
            source: error.into(),
        })?;
        Ok(Arc::new(AwsCredential {
            key_id: credentials.access_key_id().into(),
            secret_key: credentials.secret_access_key().into(),
            token: credentials.session_token().map(Into::into),
        }))
    }
}

impl fmt::Debug for CredentialsCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CredentialsCache").finish_non_exhaustive()
    }
}

impl Login {
    async fn fetch(&self) -> Result<Credentials, AwsError> {
        let mut credentials = printable(self.source.fetch().await?, &self.source.origin)?;
        for role in &self.roles {
            let assumed = self.assume(role, credentials).await;
            let assumed = assumed.map_err(|error| AwsError::AssumeRole {
                role: role.role_arn.clone(),
                cause: root_cause(&*error),
            })?;
            credentials = printable(assumed, &role.role_arn)?;
        }
        Ok(credentials)
    }

    async fn assume(
        &self,
        role: &AssumeRole,
        caller: Credentials,
    ) -> Result<Credentials, BoxError> {
        let sts = self.sts.to_builder().credentials_provider(caller).build();
        let seconds = role.duration.map(|it| it.as_secs().try_into());
        let mut request = (aws_sdk_sts::Client::from_conf(sts).assume_role())
            .role_arn(&role.role_arn)
            .role_session_name(role.session_name.as_deref().unwrap_or(SESSION_NAME))
            .set_external_id((role.external_id.as_ref()).map(|id| id.expose_secret().into()))
            .set_source_identity(role.source_identity.clone())
            .set_duration_seconds(seconds.transpose()?)
            .set_policy(role.policy.clone());
        for arn in &role.policy_arns {
            request = request.policy_arns(PolicyDescriptorType::builder().arn(arn).build());
        }
        for (key, value) in &role.tags {
            request = request.tags(Tag::builder().key(key).value(value).build()?);
        }
        for key in &role.transitive_tag_keys {
            request = request.transitive_tag_keys(key);
        }
        let granted = (request.send().await?.credentials).ok_or("STS sent no credentials")?;
        Ok(Credentials::new(
            granted.access_key_id,
            granted.secret_access_key,
            Some(granted.session_token),
            Some(granted.expiration.try_into()?),
            "STS",
        ))
    }
}

fn printable(credentials: Credentials, origin: impl fmt::Display) -> Result<Credentials, AwsError> {
    let token = credentials.session_token().unwrap_or_default();
    for text in [credentials.access_key_id(), token] {
        require_printable(text, || format!("the access key from {origin}"))?;
    }
    Ok(credentials)
}

#[cfg(test)]
mod tests {
    use aws_credential_types::credential_fn::provide_credentials_fn;
    use aws_credential_types::provider::error::CredentialsError;

    use super::super::source::{Origin, Source};
    use super::*;

    #[tokio::test]
    async fn a_renewal_may_fail_until_the_credentials_expire() {
        let (now, minute) = (SystemTime::now(), Duration::from_mins(1));
        for (expiry, is_usable) in [(now + minute * 4, true), (now - minute, false)] {
            let down = || async { Err(CredentialsError::provider_error("down")) };
            let cache = CredentialsCache::new(Login {
                source: Source::new(Origin::Instance, provide_credentials_fn(down)),
                roles: Vec::new(),
                sts: aws_sdk_sts::Config::builder().build(),
            });
            *cache.cached.lock().await = Some(Cached {
                credentials: Credentials::new("id", "secret", None, Some(expiry), "test"),
                renewal: Some(expiry - MARGIN),
            });
            assert_eq!(cache.current().await.is_ok(), is_usable);
        }
    }
}
