//! Fetches a login's credentials, assumes its roles, and supplies the result to the S3 client.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use aws_credential_types::Credentials;
use aws_sdk_sts::types::{PolicyDescriptorType, Tag};
use aws_smithy_runtime_api::box_error::BoxError;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use secrecy::ExposeSecret;

use super::AwsError;
use super::cache::CredentialsCache;
use super::error::root_cause;
use super::http::require_printable;
use super::login::Login;
use crate::state::AssumeRole;

const SESSION_NAME: &str = "pravo";

/// Gives the bucket's client the credentials to sign with.
pub struct CachedLogin {
    login: Login,
    cache: CredentialsCache,
}

impl CachedLogin {
    pub fn new(login: Login) -> CachedLogin {
        let cache = CredentialsCache::default();
        CachedLogin { login, cache }
    }
}

#[async_trait]
impl CredentialProvider for CachedLogin {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let credentials = self.cache.get_or(self.login.fetch()).await;
        let credentials = credentials.map_err(|error| object_store::Error::Generic {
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

impl fmt::Debug for CachedLogin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signer").finish_non_exhaustive()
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
