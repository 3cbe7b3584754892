//! The client for a bucket: where the bucket is, and who signs the requests to it.

mod cache;
mod config;
mod credentials;
mod environment;
mod error;
mod files;
mod http;
mod login;
mod profile;
mod source;

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientOptions, RetryConfig};

use crate::state::S3Location;
use config::AwsConfig;
use credentials::CachedLogin;
pub use environment::AwsEnvironment;
pub(super) use error::{AwsError, causes};
use login::Login;

/// Some servers take half a minute to answer the loser of a race.
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_TIMEOUT: Duration = Duration::from_secs(20);
const RETRIES: usize = 5;

impl AwsEnvironment {
    /// Reads local files only. The client logs in when it first signs a request.
    pub(super) async fn client(&self, location: &S3Location) -> Result<AmazonS3, AwsError> {
        let config = AwsConfig::load(self, location).await?;
        let credentials = CachedLogin::new(Login::choose(&config, location)?);
        let builder = builder(&config, location)?.with_credentials(Arc::new(credentials));
        Ok(builder.build()?)
    }
}

fn builder(config: &AwsConfig, location: &S3Location) -> Result<AmazonS3Builder, AwsError> {
    let options = (ClientOptions::new().with_timeout_disabled()).with_read_timeout(READ_TIMEOUT);
    let mut builder = AmazonS3Builder::new()
        .with_client_options(config.ca_bundle.apply_to(options)?)
        .with_disable_bulk_delete(true)
        .with_retry(RetryConfig {
            max_retries: RETRIES,
            retry_timeout: RETRY_TIMEOUT,
            ..RetryConfig::default()
        });
    for (name, value) in &config.environment.variables {
        if let Ok(key) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(key, value);
        }
    }
    if let Some(key) = &location.kms_key_id {
        builder = builder.with_sse_kms_encryption(key);
    }

    let region = &config.region;
    let endpoint = (config.environment.endpoint(location).map(Into::into))
        .or_else(|| config.endpoint_of("S3"));
    // AWS's certificates cover one label of a host name, and a dot would make the bucket two.
    let needs_path = endpoint.is_some() || location.bucket.contains('.');
    let path_style = location.path_style.unwrap_or(needs_path);
    builder = builder
        .with_bucket_name(&location.bucket)
        .with_region(region)
        .with_virtual_hosted_style_request(!path_style);
    if let Some(endpoint) = endpoint.or_else(|| special_endpoint(config)) {
        let url = bucket_url(&endpoint, (!path_style).then_some(&location.bucket))?;
        builder = (builder.with_allow_http(url.scheme() == "http"))
            .with_config(Key::S3Endpoint, url.as_str().trim_end_matches('/'));
    }
    Ok(builder)
}

/// The AWS endpoint for FIPS, dual-stack or China, which the S3 client does not choose by itself.
fn special_endpoint(config: &AwsConfig) -> Option<String> {
    let region = &config.region;
    let part = |text, applies| if applies { text } else { "" };
    let fips = part("-fips", config.uses_fips);
    let stack = part(".dualstack", config.uses_dual_stack);
    let china = part(".cn", region.starts_with("cn-"));
    ([fips, stack, china] != [""; 3])
        .then(|| format!("https://s3{fips}{stack}.{region}.amazonaws.com{china}"))
}

fn bucket_url(endpoint: &str, subdomain: Option<&String>) -> Result<url::Url, AwsError> {
    let mut url = http::parse_url(endpoint).ok_or(AwsError::MalformedEndpoint)?;
    if let Some(bucket) = subdomain {
        let host = format!("{bucket}.{}", url.host_str().unwrap_or_default());
        (url.set_host(Some(&host))).map_err(|_| AwsError::NeedsPathStyle)?;
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_bucket_is_addressed_where_aws_has_a_host_and_a_certificate_for_it() {
        let china = "https://s3.cn-north-1.amazonaws.com.cn";
        let own_host = "https://plain.s3.cn-north-1.amazonaws.com.cn";
        let environment = AwsEnvironment::default();
        for (bucket, region, endpoint, in_host) in [
            ("plain", "eu-north-1", None, "true"),
            ("with.dot", "eu-north-1", None, "false"),
            ("plain", "cn-north-1", Some(own_host), "true"),
            ("with.dot", "cn-north-1", Some(china), "false"),
        ] {
            let location = S3Location {
                bucket: bucket.into(),
                region: Some(region.into()),
                ..S3Location::default()
            };
            let config = AwsConfig::load(&environment, &location).await.unwrap();
            let builder = builder(&config, &location).unwrap();
            let chosen = [Key::S3Endpoint, Key::VirtualHostedStyleRequest]
                .map(|key| builder.get_config_value(&key));
            assert_eq!(chosen[0].as_deref(), endpoint, "{bucket} in {region}");
            assert_eq!(chosen[1].as_deref(), Some(in_host), "{bucket} in {region}");
        }
    }
}
