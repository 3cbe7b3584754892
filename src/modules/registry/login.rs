//! The credentials for a registry: those of `cue login`, or else those of `docker login`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;
use pravo_cue::load::read_source;
use serde_json::{Map, Value};

use super::error::LoginAdvice;
use crate::modules::environment::Environment;
use crate::providers::hide_variables;

/// The credentials for one host. It does not implement `Debug`, so that they cannot be printed.
pub struct Login {
    pub auth: RegistryAuth,
    /// What to say if the registry then refuses.
    pub advice: Arc<LoginAdvice>,
}

impl Login {
    /// Finds the credentials. Failing to is no error, since a public module needs none: the login
    /// is then anonymous, and `advice` has the cause.
    pub fn for_host(host: &str) -> Login {
        let environment = Environment::current();
        let logins = environment.cue_logins().filter(|file| file.exists());
        let found = logins.and_then(|file| of_cue(&file, host).transpose());
        let found = found.or_else(|| of_docker(environment, host).transpose());
        let none = || Err(LoginAdvice::NoCredentials { host: host.into() });
        let found = found.unwrap_or_else(none);
        found.unwrap_or_else(|advice| Login::new(RegistryAuth::Anonymous, advice))
    }

    fn new(auth: RegistryAuth, advice: LoginAdvice) -> Login {
        let advice = Arc::new(advice);
        Login { auth, advice }
    }
}

fn of_cue(file: &Path, host: &str) -> Result<Option<Login>, LoginAdvice> {
    let logins: Value = serde_json::from_str(&read(file)?)
        .map_err(|_| LoginAdvice::MalformedLogins(file.to_owned()))?;
    let token = logins["registries"][host]["access_token"].as_str();
    Ok(token.map(|token| {
        let auth = RegistryAuth::Bearer(token.to_owned());
        Login::new(auth, LoginAdvice::TokenRefused(file.to_owned()))
    }))
}

fn of_docker(environment: &Environment, host: &str) -> Result<Option<Login>, LoginAdvice> {
    let (text, place) = match environment.variable("DOCKER_AUTH_CONFIG") {
        Some(text) => (text.to_owned(), "DOCKER_AUTH_CONFIG".to_owned()),
        None => match environment.docker_config() {
            Some(file) => (read(&file)?, file.display().to_string()),
            None => return Ok(None),
        },
    };
    let mut config: Map<String, Value> =
        serde_json::from_str(&text).map_err(|_| LoginAdvice::MalformedConfig {
            place: place.clone(),
        })?;
    // The crate would run a helper with all of pravo's environment, so it is not told of any.
    let (helpers, store) = (config.remove("credHelpers"), config.remove("credsStore"));
    let written = || {
        let text = Value::Object(config).to_string();
        match docker_credential::get_credential_from_reader(text.as_bytes(), host) {
            Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
            Err(cause) => Err(LoginAdvice::UnusableEntry {
                place: place.clone(),
                cause,
            }),
            Ok(found) => Ok(Some(found)),
        }
    };
    let ask = |helper: Option<&Value>| Some(of_helper(helper?.as_str()?, host));
    let found = ask(helpers.as_ref().and_then(|helpers| helpers.get(host)))
        .or_else(|| written().transpose())
        .or_else(|| ask(store.as_ref()));
    match found.transpose()? {
        Some(DockerCredential::UsernamePassword(user, password)) => {
            let auth = RegistryAuth::Basic(user, password);
            Ok(Some(Login::new(
                auth,
                LoginAdvice::CredentialsRefused { place },
            )))
        }
        Some(DockerCredential::IdentityToken(_)) => Err(LoginAdvice::IdentityToken { place }),
        None => Ok(None),
    }
}

/// Runs a Docker credential helper. What it prints may hold a secret, so none of it is shown.
fn of_helper(name: &str, host: &str) -> Result<DockerCredential, LoginAdvice> {
    let program = format!("docker-credential-{name}");
    let mut command = Command::new(&program);
    command.arg("get");
    hide_variables(&mut command);
    (command.stdin(Stdio::piped()).stdout(Stdio::piped())).stderr(Stdio::null());
    let mut answer = || {
        let mut helper = command.spawn().ok()?;
        // A helper that does not read the host may have exited already, so a failed write is
        // ignored.
        helper.stdin.take()?.write_all(host.as_bytes()).ok();
        let output = helper.wait_with_output().ok()?;
        let answer: Value = serde_json::from_slice(&output.stdout).ok()?;
        let (user, secret) = (answer["Username"].as_str()?, answer["Secret"].as_str()?);
        output.status.success().then(|| match user {
            "<token>" => DockerCredential::IdentityToken(secret.into()),
            _ => DockerCredential::UsernamePassword(user.into(), secret.into()),
        })
    };
    answer().ok_or_else(|| LoginAdvice::HelperFailed {
        program,
        host: host.to_owned(),
    })
}

fn read(file: &Path) -> Result<String, LoginAdvice> {
    let source = read_source(file, &file.to_string_lossy())?;
    Ok(source.text().to_owned())
}
