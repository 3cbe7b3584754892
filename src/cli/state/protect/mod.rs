//! `pravo protect`, which seals a state and manages its readers, roles and keys.

mod seal;
mod status;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::{OpenMode, StateFlags, opener};
use crate::cli::{CommandResult, Context, Exit, Failure, counted};
use crate::model::duration;
use crate::state::{AccessSearch, Location, Opener, PinOutcome, ReadersFile, ShareSplit, State};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The directory that holds readers.txt
    #[arg(long, global = true, value_name = "DIR")]
    access_dir: Option<PathBuf>,
    /// Do not ask before proceeding
    #[arg(long, global = true)]
    yes: bool,
    /// Where the state must be idle, wait this long for other runs to end
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration::parse)]
    lock_timeout: Option<Duration>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Test the store and the readers file
    Check {
        /// Accept a state in a directory
        #[arg(long)]
        allow_local: bool,
        #[command(flatten)]
        target: StateFlags,
    },
    /// Encrypt the state to the readers, and sign it from now on
    Init(seal::Init),
    /// Verify the whole state, and say how it is protected
    Status(StateFlags),
    /// Follow a change of the readers file
    Rewrap(seal::Rewrap),
    /// Sign the roles of the readers file, which makes them count
    Roles(StateFlags),
    /// Open the state with recovery shares, and seal it to the readers file
    Recover(seal::Recover),
    /// Decrypt the state in place
    Unseal(seal::Unseal),
    /// Trust what the store holds now, after a deliberate restore or a fresh start
    AcceptRollback(StateFlags),
    /// Delete the objects and data keys that the state no longer uses
    Gc {
        /// Keep objects that are younger
        #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration::parse)]
        older_than: Duration,
        /// Only count
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        target: StateFlags,
    },
}

#[derive(clap::Args)]
struct RecoveryFlag {
    /// Make a recovery key in N shares, of which any K open the state
    #[arg(long, value_name = "K/N")]
    recovery: Option<ShareSplit>,
}

/// The flags and the state opener that the subcommands of `protect` share.
struct Protector<'a> {
    context: &'a Context,
    opener: Opener,
    /// Set by `--yes`.
    skips_confirmation: bool,
    lock_timeout: Duration,
}

pub async fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let mut opener = opener(context)?;
    if let Some(folder) = arguments.access_dir {
        opener.access = AccessSearch::In(folder);
    }
    let protector = Protector {
        context,
        opener,
        skips_confirmation: arguments.yes,
        lock_timeout: arguments.lock_timeout.unwrap_or_default(),
    };
    match arguments.command {
        Command::Check {
            allow_local,
            target,
        } => protector.check(allow_local, &target).await,
        Command::Init(arguments) => protector.init(arguments).await,
        Command::Status(target) => protector.status(&target).await,
        Command::Rewrap(arguments) => protector.rewrap(arguments).await,
        Command::Roles(target) => protector.roles(&target).await,
        Command::Recover(arguments) => protector.recover(arguments).await,
        Command::Unseal(arguments) => protector.unseal(arguments).await,
        Command::AcceptRollback(target) => protector.accept_rollback(&target).await,
        Command::Gc {
            older_than,
            dry_run,
            target,
        } => protector.gc(older_than, dry_run, &target).await,
    }?;
    Ok(Exit::Success)
}

type ProtectResult = Result<(), Failure>;

impl Protector<'_> {
    fn location(&self, target: &StateFlags) -> Result<Location, Failure> {
        target.location(self.context)
    }

    async fn open(&self, target: &StateFlags, shares: &[PathBuf]) -> Result<State, Failure> {
        let location = self.location(target)?;
        Ok(self.opener.open_to_protect(&location, shares).await?)
    }

    /// Lists the steps, and goes on only if the user agrees.
    fn confirm_steps(&self, steps: &[String]) -> ProtectResult {
        self.context.progress("This will:");
        for (number, step) in (1..).zip(steps) {
            self.context.progress(format!("  {number}  {step}"));
        }
        if self.skips_confirmation {
            return Ok(());
        }
        if !self.context.is_interactive() {
            return Err(Failure::error(
                "there is no terminal to ask on; pass --yes to proceed",
            ));
        }
        match self.context.ask("Proceed? [y/N] ")?.to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Failure::error("cancelled; nothing was changed")),
        }
    }

    fn report(&self, text: String, document: serde_json::Value) {
        match self.context.json() {
            true => self.context.out_json(&document),
            false => self.context.out(text),
        }
    }

    async fn check(&self, allow_local: bool, target: &StateFlags) -> ProtectResult {
        // This fails on a bad readers file, which a command that only reads would tolerate.
        self.opener.access.find()?;
        let location = self.location(target)?;
        let state = self.opener.open(&location, OpenMode::Structure).await?;
        state.locks().wait_until_idle(self.lock_timeout).await?;
        state.sealer().check_sealable(allow_local)?;
        state.storage().check().await?;
        let file = state.access().readers_file()?;
        self.report(
            format!(
                "{}\nStore    {location}\nstore check passed",
                seal::readers_line(file)
            ),
            json!({"store": location.to_string(), "readers": seal::names(file), "passed": true}),
        );
        Ok(())
    }

    async fn roles(&self, target: &StateFlags) -> ProtectResult {
        let state = self.open(target, &[]).await?;
        let stored = state.sealer().store_roles().await?;
        let (version, is_new) = (stored.version, stored.is_new);
        let file = state.access().readers_file()?;
        let mut text = String::new();
        for member in &file.members {
            text += &format!("  {:6}  {}\n", member.role, member.name);
        }
        text += &match is_new {
            true => format!("Stored the roles as version {version}."),
            false => format!("The roles are already stored, as version {version}."),
        };
        self.report(text, json!({"version": version, "changed": is_new}));
        self.report_pin(&stored.pin, file);
        Ok(())
    }

    /// Tells the user what to do about the readers file's `roles-genesis` line, which pins the
    /// roles.
    fn report_pin(&self, pin: &PinOutcome, file: &ReadersFile) {
        let path = file.path.display();
        match pin {
            PinOutcome::Unchanged => {}
            PinOutcome::Added => {
                (self.context).progress(format!("Commit {path}: it now pins the roles."))
            }
            PinOutcome::Missing { line, cause } => self.context.warn(format_args!(
                "the roles are stored, but not pinned ({cause}); add \"{line}\" to {path}"
            )),
        }
    }

    async fn accept_rollback(&self, target: &StateFlags) -> ProtectResult {
        let location = self.location(target)?;
        let snapshot = self.opener.accept_rollback(&location).await?;
        let holds = match (snapshot.lineage(), snapshot.is_sealed()) {
            (None, _) => "no state".into(),
            (_, true) => format!("a sealed state of {}", counted(snapshot.len(), "record")),
            (_, false) => format!("an unsealed state of {}", counted(snapshot.len(), "record")),
        };
        self.report(
            format!("This machine now trusts what {location} holds: {holds}."),
            json!({"store": location.to_string(), "lineage": snapshot.lineage(), "records": snapshot.len()}),
        );
        Ok(())
    }

    async fn gc(&self, older_than: Duration, dry_run: bool, target: &StateFlags) -> ProtectResult {
        let state = self
            .opener
            .open(&self.location(target)?, OpenMode::Write)
            .await?;
        let collected = state.garbage().collect(older_than, dry_run).await?;
        let mut text = format!(
            "{} {} and {}.",
            if dry_run { "Would delete" } else { "Deleted" },
            counted(collected.deleted, "unreferenced object"),
            counted(collected.data_keys, "unused data key")
        );
        if collected.marked > 0 {
            text += &format!(
                " {} more {} marked, for a run at least 15 minutes later.",
                collected.marked,
                if dry_run { "would be" } else { "are" }
            );
        }
        self.report(text, json!(collected));
        Ok(())
    }
}
