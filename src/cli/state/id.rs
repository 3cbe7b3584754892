//! `pravo id`, which creates and shows the identities that open and sign a sealed state.

use std::path::PathBuf;

use pravo_cue::load::read_source;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

use super::open::{ask_passphrase, given_passphrase, keychain, opener};
use crate::cli::{CommandResult, Context, Exit, Failure};
use crate::state::{IdentityFile, NewIdentity, SigningKey};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make an identity, and print its line for the readers file
    New(New),
    /// Print the public part of an identity
    Show {
        /// Which identity
        #[arg(long)]
        name: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct New {
    /// Its name [default: your user name]
    #[arg(long)]
    name: Option<String>,
    /// Sign through ssh-agent, with the Ed25519 public key in this file
    #[arg(long, value_name = "FILE", conflicts_with = "ci")]
    ssh: Option<PathBuf>,
    /// Make it for a job: without a passphrase
    #[arg(long, requires_all = ["name", "out"])]
    ci: bool,
    /// Write the job's identity to this file
    #[arg(long, value_name = "FILE", requires = "ci")]
    out: Option<PathBuf>,
}

pub fn run(command: Command, context: &Context) -> CommandResult {
    match command {
        Command::New(new) => print(&create(new, context)?, true, context),
        Command::Show { name } => {
            let opener = opener(context)?;
            let file = opener.access.find().ok().flatten();
            let readers = file.map(|file| file.members).unwrap_or_default();
            let identity = match name {
                Some(name) => opener.keychain.named(&name)?,
                None => opener.keychain.choose(&readers)?,
            };
            print(&identity, false, context);
        }
    }
    Ok(Exit::Success)
}

fn create(new: New, context: &Context) -> Result<IdentityFile, Failure> {
    let keychain = keychain(context)?;
    let name = new.name.unwrap_or(keychain.user);
    let path = new.out.unwrap_or_else(|| keychain.directory.join(&name));
    NewIdentity::check_name_and_path(&name, &path)?;
    let agent_key = new.ssh.map(read_public_key).transpose()?;
    let passphrase = (!new.ci).then(|| new_passphrase(context)).transpose()?;
    let identity = NewIdentity {
        name,
        agent_key,
        passphrase,
    };
    Ok(identity.create(&path)?)
}

fn read_public_key(path: PathBuf) -> Result<SigningKey, Failure> {
    let name = path.display().to_string();
    let source = read_source(&path, &name).map_err(Failure::error)?;
    let key = source.text().parse();
    key.map_err(|cause| Failure::error(format!("{name}: {cause}; give the .pub file of one")))
}

pub(super) fn new_passphrase(context: &Context) -> Result<SecretString, Failure> {
    if let Some(passphrase) = given_passphrase(context) {
        return Ok(passphrase);
    }
    let first = ask_passphrase(context, "New passphrase: ")?;
    let second = ask_passphrase(context, "The same again: ")?;
    if first.expose_secret() != second.expose_secret() {
        return Err(Failure::error("the two passphrases differ"));
    }
    Ok(first)
}

fn print(identity: &IdentityFile, is_new: bool, context: &Context) {
    let member = &identity.member;
    let fingerprint = member.signing.fingerprint();
    if context.json() {
        return context.out_json(&json!({
            "name": member.name,
            "path": identity.path.as_ref().map(|path| path.to_string_lossy()),
            "signing": {
                "alg": "ssh-ed25519",
                "fingerprint": fingerprint,
                "source": if identity.signs_with_agent { "ssh-agent" } else { "file" },
            },
            "reader": member.reader,
            "line": member.line(),
            "unlock": {"by": if identity.has_passphrase() { "passphrase" } else { "none" }},
        }));
    }
    let place = (identity.path.as_ref()).map_or("PRAVO_IDENTITY".into(), |it| it.to_string_lossy());
    let source = match (identity.signs_with_agent, is_new) {
        (true, _) => "signs through ssh-agent",
        (false, true) => "new key, kept in the identity file",
        (false, false) => "kept in the identity file",
    };
    let guard = match identity.has_passphrase() {
        true => "sealed with a passphrase",
        false => "with no passphrase",
    };
    let created = if is_new { " created" } else { "" };
    context.out(format!(
        "Identity {}{created}\n  signing  ssh-ed25519 {fingerprint}  {source}\n  reader   {}  \
         {guard} in {place}\n\nGive whoever keeps .pravo/access/readers.txt this line, and nothing \
         else:\n\n {}",
        member.name,
        member.reader,
        member.line()
    ));
}
