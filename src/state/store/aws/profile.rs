//! Resolves an AWS profile to a source of credentials and a chain of roles to assume.

use std::time::Duration;

use aws_config::Region;
use aws_config::profile::{Profile, ProfileFileCredentialsProvider};
use aws_config::sso::SsoCredentialsProvider;

use super::config::AwsConfig;
use super::error::{AwsError, ProfileFault};
use super::files::decoded;
use super::http::ProxyMode;
use super::source::{CredentialSource, KEY_VARIABLES, SourceLabel};
use crate::state::AssumeRole;

/// The shortest session that STS grants.
const MIN_SESSION_DURATION: Duration = Duration::from_mins(15);
/// The keys of a profile that say which credentials assume its role.
const ROLE_SOURCES: [&str; 3] = [
    "source_profile",
    "credential_source",
    "web_identity_token_file",
];

impl AwsConfig<'_> {
    /// Finds the profile's source of credentials, if any, and appends the roles to assume to
    /// `roles`.
    ///
    /// `referrers` are the profiles that led here through `source_profile`. A profile that is
    /// reached again supplies its own credentials without its role, so every chain ends.
    pub fn resolve_profile(
        &self,
        profile: &Profile,
        referrers: &[&str],
        roles: &mut Vec<AssumeRole>,
    ) -> Result<Option<CredentialSource>, AwsError> {
        let name = profile.name();
        let keys = KEY_VARIABLES.map(|key| value(profile, &key.to_ascii_lowercase()));
        let keys = CredentialSource::of_keys(format!("the AWS profile {}", decoded(name)), keys)?;
        let has = |key| value(profile, key).is_some();
        if keys.is_none() && has("role_arn") && has("web_identity_token_file") {
            return Ok(Some(self.web_identity_in(profile)));
        }
        let role = role_in(profile)?.filter(|_| !referrers.contains(&name));
        // Static keys take precedence over `source_profile`, except in the first profile.
        let stops_here = role.is_none() || (keys.is_some() && !referrers.is_empty());
        let source = match (value(profile, "source_profile"), keys) {
            (Some(next), _) if !stops_here => {
                let next = (self.profiles.get_profile(next))
                    .ok_or_else(|| AwsError::NoProfile(decoded(next)))?;
                self.resolve_profile(next, &[referrers, &[name]].concat(), roles)?
            }
            (_, Some(keys)) => Some(keys),
            (_, None) => self.provider_in(profile)?,
        };
        if source.is_none() && !referrers.is_empty() {
            return Err(fault(profile, ProfileFault::EmptySourceProfile));
        }
        roles.extend(role);
        Ok(source)
    }

    fn provider_in(&self, profile: &Profile) -> Result<Option<CredentialSource>, AwsError> {
        let has = |key| value(profile, key).is_some();
        if let Some(kind) = value(profile, "credential_source").filter(|_| has("role_arn")) {
            let source = match kind {
                "Environment" => self.environment_keys()?,
                "EcsContainer" => self.container()?,
                "Ec2InstanceMetadata" => Some(self.instance()),
                _ => return Err(fault(profile, ProfileFault::UnknownCredentialSource)),
            };
            let absent = ProfileFault::EmptyCredentialSource { kind: kind.into() };
            return source.map(Some).ok_or_else(|| fault(profile, absent));
        }
        if ["sso_session", "sso_start_url", "sso_account_id"]
            .into_iter()
            .any(has)
        {
            return self.sso_in(profile).map(Some);
        }
        if let Some(command) = value(profile, "credential_process") {
            return Ok(Some(self.process(command, &decoded(profile.name()))));
        }
        if has("login_session") {
            return Err(fault(profile, ProfileFault::UsesLogin));
        }
        match ROLE_SOURCES
            .into_iter()
            .find(|key| has(key) && !has("role_arn"))
        {
            Some(key) => Err(fault(profile, ProfileFault::NoRoleArn { key })),
            None => Ok(None),
        }
    }

    fn sso_in(&self, profile: &Profile) -> Result<CredentialSource, AwsError> {
        let session_name = value(profile, "sso_session");
        let session = session_name.map(|name| {
            let absent = ProfileFault::NoSsoSession {
                name: decoded(name),
            };
            (self.profiles.sso_session(name)).ok_or_else(|| fault(profile, absent))
        });
        let session = session.transpose()?;
        let required = |key| {
            (session.and_then(|it| it.get(key)).or(value(profile, key)))
                .ok_or_else(|| fault(profile, ProfileFault::IncompleteSso { key }))
        };
        let mut sso = SsoCredentialsProvider::builder()
            .configure(&self.provider_config(ProxyMode::Internet))
            .start_url(required("sso_start_url")?)
            .region(Region::new(required("sso_region")?.to_owned()))
            .account_id(required("sso_account_id")?)
            .role_name(required("sso_role_name")?);
        sso.set_session_name(session_name.map(decoded));
        let profile = decoded(profile.name());
        Ok(CredentialSource::new(
            SourceLabel::Sso { profile },
            sso.build(),
        ))
    }

    fn web_identity_in(&self, profile: &Profile) -> CredentialSource {
        let provider = ProfileFileCredentialsProvider::builder()
            .configure(&self.provider_config(ProxyMode::Internet))
            .profile_files(self.files.clone())
            .profile_name(profile.name());
        let origin = format!(
            "the web identity of the profile {}",
            decoded(profile.name())
        );
        CredentialSource::new(SourceLabel::Named(origin), provider.build())
    }
}

fn role_in(profile: &Profile) -> Result<Option<AssumeRole>, AwsError> {
    let Some(role_arn) = value(profile, "role_arn") else {
        return Ok(None);
    };
    if value(profile, "mfa_serial").is_some() {
        return Err(fault(profile, ProfileFault::NeedsMfa));
    }
    let seconds = (value(profile, "duration_seconds")
        .map(str::parse)
        .transpose())
    .map_err(|_| fault(profile, ProfileFault::BadDuration))?;
    Ok(Some(AssumeRole {
        role_arn: role_arn.into(),
        session_name: value(profile, "role_session_name").map(Into::into),
        external_id: value(profile, "external_id").map(Into::into),
        duration: seconds.map(|it| Duration::from_secs(it).max(MIN_SESSION_DURATION)),
        ..AssumeRole::default()
    }))
}

fn value<'a>(profile: &'a Profile, key: &str) -> Option<&'a str> {
    profile.get(key).filter(|value| !value.is_empty())
}

fn fault(profile: &Profile, fault: ProfileFault) -> AwsError {
    AwsError::Profile {
        profile: decoded(profile.name()),
        fault,
    }
}
