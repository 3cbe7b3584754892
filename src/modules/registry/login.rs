//! The credentials for a registry: those of `cue login`, or else those of `docker login`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;
use pravo_cue::load::read_source;
use serde_json::{Map, Value};

use crate::modules::environment::Environment;
use crate::providers::hide_variables;

/// The credentials for one host. It does not implement `Debug`, so that they cannot be printed.
pub struct Login {
    pub auth: RegistryAuth,
    /// What to say if the registry then refuses.
    pub advice: String,
}

impl Login {
    /// Finds the credentials. Failing to is no error, since a public module needs none: the login
    /// is then anonymous, and `advice` has the cause.
    pub fn for_host(host: &str) -> Login {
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
    let logins: Value =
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
    let mut config: Map<String, Value> =
        serde_json::from_str(&text).map_err(|_| format!("{place} is not a JSON object"))?;
    // The crate would run a helper with all of pravo's environment, so it is not told of any.
    let (helpers, store) = (config.remove("credHelpers"), config.remove("credsStore"));
    let written = || {
        let text = Value::Object(config).to_string();
        match docker_credential::get_credential_from_reader(text.as_bytes(), host) {
            Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
            Err(other) => Err(format!("{place} gave no credentials: {other}")),
            Ok(found) => Ok(Some(found)),
        }
    };
    let ask = |helper: Option<&Value>| Some(of_helper(helper?.as_str()?, host));
    let found = ask(helpers.as_ref().and_then(|helpers| helpers.get(host)))
        .or_else(|| written().transpose())
        .or_else(|| ask(store.as_ref()));
    match found.transpose()? {
        Some(DockerCredential::UsernamePassword(user, password)) => Ok(Some(Login {
            auth: RegistryAuth::Basic(user, password),
            advice: format!("the credentials from {place} were not accepted"),
        })),
        Some(DockerCredential::IdentityToken(_)) => Err(format!(
            "{place} has an identity token, which pravo cannot use; log in with a name and a password"
        )),
        None => Ok(None),
    }
}

/// Runs a Docker credential helper. What it prints may hold a secret, so none of it is shown.
fn of_helper(name: &str, host: &str) -> Result<DockerCredential, String> {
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
    answer().ok_or_else(|| format!("{program} gave no credentials; run \"docker login {host}\""))
}

fn read(file: &Path) -> Result<String, String> {
    let source = read_source(file, &file.to_string_lossy()).map_err(|it| it.to_string())?;
    Ok(source.text().to_owned())
}
