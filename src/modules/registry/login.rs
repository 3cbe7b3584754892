//! The credentials for a registry: those of `cue login`, or else those of `docker login`.

use std::path::Path;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;
use pravo_cue::load::read_source;

use crate::modules::environment::Environment;

/// Has no `Debug`. Credentials that cannot be had are no error, since a public module needs none.
pub struct Login {
    pub auth: RegistryAuth,
    /// What to say if the registry then refuses.
    pub advice: String,
}

impl Login {
    pub fn to(host: &str) -> Login {
        let environment = Environment::current();
        let logins = environment.cue_logins().filter(|file| file.exists());
        let found = logins.and_then(|file| of_cue(&file, host).transpose());
        let found = found.or_else(|| of_docker(environment, host).transpose());
        let none = || {
            Err(format!(
                "there are no credentials; run \"docker login {host}\""
            ))
        };
        found.unwrap_or_else(none).unwrap_or_else(|advice| Login {
            auth: RegistryAuth::Anonymous,
            advice,
        })
    }
}

fn of_cue(file: &Path, host: &str) -> Result<Option<Login>, String> {
    let (text, shown) = (read(file)?, file.display());
    let logins: serde_json::Value =
        serde_json::from_str(&text).map_err(|_| format!("{shown} is not valid JSON"))?;
    let token = logins["registries"][host]["access_token"].as_str();
    Ok(token.map(|token| Login {
        auth: RegistryAuth::Bearer(token.to_owned()),
        advice: format!("the token in {shown} was not accepted; run \"cue login\" again"),
    }))
}

fn of_docker(environment: &Environment, host: &str) -> Result<Option<Login>, String> {
    let (text, place) = match environment.variable("DOCKER_AUTH_CONFIG") {
        Some(text) => (text.to_owned(), "DOCKER_AUTH_CONFIG".to_owned()),
        None => match environment.docker_config() {
            Some(file) => (read(&file)?, file.display().to_string()),
            None => return Ok(None),
        },
    };
    match docker_credential::get_credential_from_reader(text.as_bytes(), host) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Some(Login {
            auth: RegistryAuth::Basic(user, password),
            advice: format!("the credentials from {place} were not accepted"),
        })),
        Ok(DockerCredential::IdentityToken(_)) => Err(format!(
            "{place} has an identity token, which pravo cannot use; log in with a name and a password"
        )),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
        // What a helper prints may hold a secret.
        Err(CredentialRetrievalError::HelperFailure { helper, .. }) => Err(format!(
            "{helper} gave no credentials; run \"docker login {host}\""
        )),
        Err(other) => Err(format!("{place} gave no credentials: {other}")),
    }
}

fn read(file: &Path) -> Result<String, String> {
    let source = read_source(file, &file.to_string_lossy()).map_err(|it| it.to_string())?;
    Ok(source.text().to_owned())
}
