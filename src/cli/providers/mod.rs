//! Commands for installing providers and reading their schemas.

mod environment;
mod init;
mod list;
mod schema;

pub use self::environment::{functions, installer, launch};
pub use self::init::install;
use super::{CommandResult, Context, Exit, Failure, TagFlags};
use crate::engine::install::{Setup, SetupError};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install the modules and providers that the root imports, and generate the providers' CUE
    Init(init::Flags),
    /// Write cue.mod/gen again from the locked providers
    Gen(TagFlags),
    /// List the root's providers, show what one offers, or lock them for other platforms
    Providers(list::Flags),
    /// Show the attributes of a resource type, data source, ephemeral resource or function
    Schema(schema::Flags),
}

pub fn run(command: Command, context: &Context) -> CommandResult {
    let tags = match &command {
        Command::Init(init::Flags { tags, .. })
        | Command::Gen(tags)
        | Command::Providers(list::Flags { tags, .. })
        | Command::Schema(schema::Flags { tags, .. }) => tags.resolve()?,
    };
    let setup = Setup {
        directory: context.directory(),
        tags: &tags,
        installer: &installer(context)?,
        functions: &functions(context),
    };
    match &command {
        Command::Init(flags) => init::initialise(flags, &setup, context),
        Command::Gen(_) => init::regenerate(&setup, context),
        Command::Providers(flags) => list::run(flags, &setup, context),
        Command::Schema(flags) => schema::run(flags, &setup, context),
    }?;
    Ok(Exit::Success)
}

impl From<SetupError> for Failure {
    fn from(error: SetupError) -> Failure {
        match error {
            SetupError::Root(error) => error.into(),
            SetupError::Unknown(error) => Failure::new(Exit::Invalid, error),
            other => Failure::error(other),
        }
    }
}
