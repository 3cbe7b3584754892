//! Opens a state with the identity, credentials and log details from the global flags and the
//! environment. Every command goes through here.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;

use secrecy::SecretString;

use super::{command_line, git};
use crate::cli::{Context, Failure};
use crate::state::{AccessSearch, AwsEnvironment, Error, ErrorClass, Keychain, Location, OpenMode};
use crate::state::{Opener, RunInfo, State};

pub(super) const IDENTITY: &str = "PRAVO_IDENTITY";
pub(super) const PASSPHRASES: [&str; 2] = ["PRAVO_PASSPHRASE", "PRAVO_IDENTITY_PASSPHRASE"];

pub async fn open(
    context: &Context,
    location: &Location,
    mode: OpenMode,
) -> Result<State, Failure> {
    let mut opener = opener(context)?;
    if mode != OpenMode::Structure {
        opener.run.git_revision = git::revision(context.directory());
    }
    Ok(warn(context, opener.open(location, mode).await?))
}

/// Opens the state with its values if the user has a key, and otherwise only its structure, which
/// anyone may read.
pub async fn open_as_far_as_possible(opener: &Opener, location: &Location) -> Result<State, Error> {
    let lacks_key = |error: &Error| {
        error.class() == ErrorClass::Refused
            || matches!(
                error,
                Error::NoPassphrase { .. } | Error::SeveralIdentities(_)
            )
    };
    match opener.open(location, OpenMode::Values).await {
        Err(error) if lacks_key(&error) => opener.open(location, OpenMode::Structure).await,
        other => other,
    }
}

/// Prints the warnings from opening the state.
pub(super) fn warn(context: &Context, state: State) -> State {
    (state.heads().warnings().iter()).for_each(|warning| context.warn(warning));
    state
}

pub fn opener(context: &Context) -> Result<Opener, Failure> {
    let (root, home) = (context.directory(), context.home()?);
    Ok(Opener {
        access: match context.variable("PRAVO_ACCESS_DIR") {
            Some(folder) => AccessSearch::In(folder.into()),
            None => AccessSearch::From(root.into()),
        },
        keychain: Arc::new(keychain(context)?),
        aws: context.aws(|| aws_environment(context)).clone(),
        probes: context.variable("PRAVO_S3_PROBE") != Some("off"),
        run: RunInfo {
            command: command_line::words(std::env::args_os()),
            user: user(context),
            host: whoami::hostname().unwrap_or_default(),
            actor: context.actor().map(Into::into),
            reason: context.reason().map(Into::into),
            git_revision: None,
            secrets: context.secrets().clone(),
        },
        rescue_folders: vec![root.into(), home.clone(), std::env::temp_dir()],
        is_tracked: git::tracks_state,
        home,
    })
}

fn aws_environment(context: &Context) -> AwsEnvironment {
    let mut aws = AwsEnvironment::new(context.variables(), context.user_home());
    aws.hidden_variables = [&PASSPHRASES[..], &[IDENTITY]].concat();
    aws.has_terminal = io::stderr().is_terminal();
    aws
}

pub(super) fn keychain(context: &Context) -> Result<Keychain, Failure> {
    let prompter = context.clone();
    let ask = move |name: &str| match given_passphrase(&prompter) {
        Some(passphrase) => Ok(passphrase),
        None => ask_passphrase(&prompter, &format!("Passphrase for {name}: ")),
    };
    let mut keychain = Keychain::new(identity_folder(context)?, user(context), Arc::new(ask));
    keychain.name = context.identity().map(Into::into);
    keychain.given = context.variable(IDENTITY).map(Into::into);
    keychain.agent = context.variable("SSH_AUTH_SOCK").map(Into::into);
    Ok(keychain)
}

pub(super) fn given_passphrase(context: &Context) -> Option<SecretString> {
    let given = PASSPHRASES.iter().find_map(|name| context.variable(name));
    given.map(Into::into)
}

pub(super) fn ask_passphrase(context: &Context, prompt: &str) -> io::Result<SecretString> {
    (context.ask_secret(prompt))
        .map_err(|_| io::Error::other("there is no terminal to ask on; set PRAVO_PASSPHRASE"))
}

fn identity_folder(context: &Context) -> Result<PathBuf, Failure> {
    let configuration = || match context.variable("PRAVO_CONFIG_DIR") {
        Some(folder) => Some(PathBuf::from(folder)),
        None => Some(context.user_home()?.join(".config/pravo")),
    };
    (context.variable("PRAVO_IDENTITY_DIR").map(PathBuf::from))
        .or_else(|| Some(configuration()?.join("id")))
        .ok_or_else(|| Failure::error("there is no home directory; set PRAVO_CONFIG_DIR"))
}

fn user(context: &Context) -> String {
    let named = context.variable("USER").map(Into::into);
    (named.or_else(|| whoami::username().ok())).unwrap_or_else(|| "unknown".into())
}
