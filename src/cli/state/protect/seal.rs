//! `pravo protect init`, `rewrap`, `recover` and `unseal`, which change how the state is encrypted.
//! Each lists its steps and asks before it acts.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;

use super::{ProtectResult, Protector, RecoveryFlag};
use crate::cli::state::StateFlags;
use crate::cli::state::id::new_passphrase;
use crate::cli::{Failure, counted};
use crate::state::{ReadersFile, RecoveryChange, ResealPlan, ResealRequest, ShareSplit, State};

/// The directory to which recovery shares are written.
const SHARES: &str = "recovery-shares";

#[derive(clap::Args)]
pub struct Init {
    /// Encrypt the values
    #[arg(long, required = true)]
    encrypt: bool,
    /// Write a readers file that lists only you, and make your identity if you have none
    #[arg(long)]
    me: bool,
    /// Accept a state in a directory
    #[arg(long)]
    allow_local: bool,
    #[command(flatten)]
    recovery: RecoveryFlag,
    #[command(flatten)]
    target: StateFlags,
}

#[derive(clap::Args)]
pub struct Rewrap {
    /// Encrypt everything again now, to a new data key
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    recovery: RecoveryFlag,
    /// Drop the recovery key
    #[arg(long, conflicts_with = "recovery")]
    remove_recovery: bool,
    #[command(flatten)]
    target: StateFlags,
}

#[derive(clap::Args)]
pub struct Recover {
    /// The files of the shares
    #[arg(long = "share", value_name = "FILE", required = true, num_args = 1..)]
    shares: Vec<PathBuf>,
    /// Encrypt everything again now, to a new data key
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    recovery: RecoveryFlag,
    #[command(flatten)]
    target: StateFlags,
}

#[derive(clap::Args)]
pub struct Unseal {
    /// Open the state with these recovery shares, instead of an identity
    #[arg(long = "share", value_name = "FILE", num_args = 1..)]
    shares: Vec<PathBuf>,
    /// Delete readers.txt and recovery.txt
    #[arg(long)]
    remove_files: bool,
    #[command(flatten)]
    target: StateFlags,
}

impl RecoveryFlag {
    fn change(&self) -> RecoveryChange {
        (self.recovery).map_or(RecoveryChange::FollowFile, RecoveryChange::New)
    }
}

pub fn names(file: &ReadersFile) -> Vec<&str> {
    file.members.iter().map(|it| it.name.as_str()).collect()
}

pub fn readers_line(file: &ReadersFile) -> String {
    format!(
        "Readers  {}  ({})",
        file.path.display(),
        names(file).join(", ")
    )
}

fn roles(file: &ReadersFile) -> String {
    let roles = (file.members.iter()).map(|it| format!("{} ({})", it.name, it.role));
    Vec::from_iter(roles).join(", ")
}

fn recovery_step(split: ShareSplit) -> String {
    let ShareSplit { needed, shares } = split;
    format!("give a recovery key access, which any {needed} of {shares} shares make")
}

impl Protector<'_> {
    pub(super) async fn init(&self, arguments: Init) -> ProtectResult {
        let context = self.context;
        if context.json() {
            return Err(Failure::error(
                "protect init has no --json; protect status has",
            ));
        }
        let written = match arguments.me {
            true => self.list_only_the_user()?,
            false => None,
        };
        let prepared = self.prepare_sealing(&arguments).await;
        if let (Err(_), Some(file)) = (&prepared, written) {
            // While the file is there, every writer would refuse the unsealed state.
            fs_err::remove_file(file.path).map_err(Failure::error)?;
        }
        let (state, plan) = prepared?;
        let file = state.access().readers_file()?;
        let records = counted(state.snapshot().len(), "record");
        let readers = names(file).join(", ");

        let began = Instant::now();
        let shares = state.sealer().seal(&plan, Path::new(SHARES)).await?;
        let seconds = began.elapsed().as_secs_f64();
        context.out(format!(
            "{records} sealed in {seconds:.1} s\noutputs sealed · recipients written to meta.json\n\n\
             The state is sealed to {readers}.\n\n\
             Commit the readers file. Writers read the list from git:\n  {}",
            file.path.display()
        ));
        if plan.recovery.is_none() {
            context.out(
                "No recovery recipient. If every reader loses their key, the state cannot be read.\n\
                 Add one with: pravo protect rewrap --recovery 3/5",
            );
        }
        self.warn_of_versions(&state, "in the clear").await;
        self.report_shares(&shares, file);
        Ok(())
    }

    /// Returns the readers file if it had to be written.
    fn list_only_the_user(&self) -> Result<Option<ReadersFile>, Failure> {
        let keychain = &self.opener.keychain;
        if keychain.is_empty()? {
            keychain.create_own(new_passphrase(self.context)?)?;
            let (name, folder) = (&keychain.user, keychain.directory.display());
            (self.context).out(format!("Identity {name} created in {folder}"));
        }
        Ok((self.opener.access).list_only(&keychain.choose(&[])?.member)?)
    }

    /// Checks that the state can be sealed, and asks the user. It changes nothing.
    async fn prepare_sealing(&self, arguments: &Init) -> Result<(State, ResealPlan), Failure> {
        let context = self.context;
        let state = self.open(&arguments.target, &[]).await?;
        state.locks().wait_until_idle(self.lock_timeout).await?;
        let file = state.access().readers_file()?;
        let plan = state.sealer().plan_sealing(arguments.recovery.change())?;
        state.sealer().check_sealable(arguments.allow_local)?;
        let records = counted(state.snapshot().len(), "record");
        let readers = names(file).join(", ");
        context.out(readers_line(file));
        let mut steps = vec![
            format!("write {records} again as immutable objects  rec/<sha256>"),
            format!(
                "encrypt their attributes and private data to {} ({readers})",
                counted(file.members.len(), "reader")
            ),
            format!("sign their roles: {}", roles(file)),
            "encrypt the outputs, and the diffs, errors and flag values in the log".into(),
            "delete every earlier object and stored plan, which are in the clear".into(),
        ];
        steps.extend(plan.recovery.map(recovery_step));
        self.confirm_steps(&steps)?;
        state.storage().check().await?;
        context.out("store check passed");
        Ok((state, plan))
    }

    pub(super) async fn rewrap(&self, arguments: Rewrap) -> ProtectResult {
        let recovery = match arguments.remove_recovery {
            true => RecoveryChange::Remove,
            false => arguments.recovery.change(),
        };
        let state = self.open(&arguments.target, &[]).await?;
        self.reseal(&state, arguments.all, recovery).await
    }

    pub(super) async fn recover(&self, arguments: Recover) -> ProtectResult {
        let state = self.open(&arguments.target, &arguments.shares).await?;
        self.reseal(&state, arguments.all, arguments.recovery.change())
            .await
    }

    async fn reseal(&self, state: &State, all: bool, recovery: RecoveryChange) -> ProtectResult {
        if all {
            state.locks().wait_until_idle(self.lock_timeout).await?;
        }
        let plan = state
            .sealer()
            .plan_resealing(ResealRequest { all, recovery })?;
        let file = state.access().readers_file()?;
        self.context.progress(readers_line(file));
        if !plan.is_empty() {
            self.confirm_steps(&resealing_steps(&plan, file, all))?;
        }
        let (shares, pin) = state.sealer().reseal(&plan, Path::new(SHARES)).await?;
        self.report(
            format!("The state is sealed to {}.", names(file).join(", ")),
            json!({
                "readers": names(file),
                "added": plan.added,
                "removed": plan.removed,
                "new_data_key": plan.new_data_key,
                "recovery": plan.recovery,
                "shares": shares,
            }),
        );
        if !plan.removed.is_empty() {
            let old = match all {
                true => "",
                false => ", and open what is not yet encrypted again (see --all)",
            };
            self.context.progress(format!(
                "Removed readers keep the copies that they have{old}. Rotate the secrets that they \
                 could read."
            ));
        }
        if all {
            self.warn_of_versions(state, "under the old keys").await;
        }
        self.report_pin(&pin, file);
        self.report_shares(&shares, file);
        Ok(())
    }

    /// Warns if a versioned bucket keeps the deleted objects. `condition` says how they are
    /// exposed.
    async fn warn_of_versions(&self, state: &State, condition: &str) {
        if state.storage().keeps_old_versions().await {
            self.context.warn(format_args!(
                "the bucket has versioning, so it keeps what was deleted, {condition}; delete the \
                 noncurrent versions under {}",
                state.storage().location()
            ));
        }
    }

    fn report_shares(&self, shares: &[PathBuf], file: &ReadersFile) {
        if !shares.is_empty() {
            self.context.progress(format!(
                "Wrote {} recovery shares to {SHARES}/. Give each to a different person, delete \
                 them here, and commit {}.",
                shares.len(),
                file.recovery_path().display()
            ));
        }
    }

    pub(super) async fn unseal(&self, arguments: Unseal) -> ProtectResult {
        let state = self.open(&arguments.target, &arguments.shares).await?;
        state.locks().wait_until_idle(self.lock_timeout).await?;
        state.sealer().check_unsealing()?;
        let records = state.snapshot().len();
        let file = state.access().readers_file().ok();
        let removed = file.filter(|_| arguments.remove_files);
        let mut steps = vec![format!(
            "decrypt {}, the outputs, the log and the stored plans, for all who can read {}",
            counted(records, "record"),
            state.storage().location()
        )];
        steps
            .extend(removed.map(|file| format!("delete {} and recovery.txt", file.path.display())));
        self.confirm_steps(&steps)?;
        state.sealer().unseal().await?;
        removed.map(ReadersFile::remove).transpose()?;
        let mut text = "The state is unsealed.".to_owned();
        if let (Some(file), None) = (file, removed) {
            text += &format!(
                " Writers refuse it until {} is removed.",
                file.path.display()
            );
        }
        self.report(text, json!({"state": "off", "records": records}));
        Ok(())
    }
}

fn resealing_steps(plan: &ResealPlan, file: &ReadersFile, all: bool) -> Vec<String> {
    let removed = plan
        .removed
        .iter()
        .map(|name| format!("remove the reader {name}"));
    let added = (file.members.iter())
        .filter(|member| plan.added.contains(&member.name))
        .map(|it| format!("add the reader {}, as {}", it.name, it.role.with_article()));
    let mut steps: Vec<_> = removed.chain(added).collect();
    if plan.changes_recovery {
        steps.push((plan.recovery).map_or("drop the recovery key".into(), recovery_step));
    }
    steps.extend(plan.new_data_key.then(|| "start a new data key".into()));
    steps.extend(all.then(|| "encrypt everything again, and delete the old objects".into()));
    steps
}
