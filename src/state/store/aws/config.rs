//! Loads the AWS settings from the environment and the files in `~/.aws`, for the chosen profile.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use aws_config::profile::{self, ProfileSet};
use aws_runtime::env_config::EnvConfigValue;
use aws_runtime::env_config::file::{EnvConfigFileKind as Kind, EnvConfigFiles};
use aws_types::os_shim_internal::{Env, Fs};

use super::error::root_cause;
use super::files::{encoded, normalized};
use super::http::{CaBundle, require_printable};
use super::{AwsEnvironment, AwsError};
use crate::state::S3Location;
use crate::state::store::unless_absent;

const FILES: [(Kind, &str, &str); 2] = [
    (Kind::Config, "AWS_CONFIG_FILE", "config"),
    (
        Kind::Credentials,
        "AWS_SHARED_CREDENTIALS_FILE",
        "credentials",
    ),
];

pub struct AwsConfig<'a> {
    pub environment: &'a AwsEnvironment,
    /// The contents of the two files, which the SDK need not read again.
    pub files: EnvConfigFiles,
    pub profiles: ProfileSet,
    pub region: String,
    pub ca_bundle: CaBundle,
    pub uses_fips: bool,
    pub uses_dual_stack: bool,
}

impl<'a> AwsConfig<'a> {
    pub async fn load(
        environment: &'a AwsEnvironment,
        location: &S3Location,
    ) -> Result<AwsConfig<'a>, AwsError> {
        let variable = |name| environment.variable(name);
        let named = (location.profile.as_deref())
            .or(variable("AWS_PROFILE"))
            .or(variable("AWS_DEFAULT_PROFILE"));
        let (files, profiles) = load_profiles(environment, named.unwrap_or("default")).await?;
        if let Some(name) = named.filter(|name| profiles.get_profile(&encoded(name)).is_none()) {
            return Err(AwsError::NoProfile(name.into()));
        }
        let in_profile = |key| profiles.get(key).filter(|value| !value.is_empty());
        let region = (location.region.as_deref())
            .or(variable("AWS_REGION"))
            .or(variable("AWS_DEFAULT_REGION"))
            .or(in_profile("region"))
            .unwrap_or("us-east-1");
        require_printable(region, || "the region".into())?;
        let bundle = variable("AWS_CA_BUNDLE").or(in_profile("ca_bundle"));
        let is_on = |name, key| {
            let setting = variable(name).or(in_profile(key));
            setting.is_some_and(|it| it.eq_ignore_ascii_case("true"))
        };
        Ok(AwsConfig {
            uses_fips: is_on("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint"),
            uses_dual_stack: is_on("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint"),
            environment,
            files,
            region: region.into(),
            ca_bundle: CaBundle::read(bundle.map(Path::new))?,
            profiles,
        })
    }

    /// From `AWS_ENDPOINT_URL_<SERVICE>`, `AWS_ENDPOINT_URL`, or the profile.
    pub fn endpoint_of(&self, service: &str) -> Option<String> {
        let variables = Env::from(HashMap::from_iter(self.environment.variables.clone()));
        let setting = (EnvConfigValue::new().service_id(service))
            .env("AWS_ENDPOINT_URL")
            .profile("endpoint_url");
        let (endpoint, _) = setting.load(&variables, Some(&self.profiles))?;
        Some(endpoint.into())
    }
}

/// The SDK treats an unreadable file as empty, and could then sign with other credentials. So the
/// files are read here and given to it one more at a time, which lets an error name its file.
async fn load_profiles(
    environment: &AwsEnvironment,
    selected: &str,
) -> Result<(EnvConfigFiles, ProfileSet), AwsError> {
    let mut files = EnvConfigFiles::builder().with_contents(Kind::Config, "");
    let mut profiles = ProfileSet::default();
    for (kind, variable, name) in FILES {
        let usual = || Some(environment.user_home.as_ref()?.join(".aws").join(name));
        let Some(path) = (environment.variable(variable).map(PathBuf::from)).or_else(usual) else {
            continue;
        };
        let Some(bytes) = unless_absent(fs_err::read(&path))? else {
            continue;
        };
        files = files.with_contents(kind, normalized(&encoding_rs::UTF_8.decode(&bytes).0, kind));
        let (so_far, selected) = (files.clone().build(), Some(encoded(selected).into()));
        let loaded = profile::load(&Fs::real(), &Env::from_slice(&[]), &so_far, selected).await;
        profiles = loaded.map_err(|error| AwsError::MalformedFile {
            path,
            cause: Vec::from_iter(root_cause(&error).split_whitespace()).join(" "),
        })?;
    }
    Ok((files.build(), profiles))
}
