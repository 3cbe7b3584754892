//! Plans that the state keeps, so that one person can make a plan and others approve and apply it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pravo_cue::load::Tags;

use super::{LoadedPlan, PlanStatus, Progress, RootFingerprint, SavedPlan};
use crate::engine::root::Variables;
use crate::engine::run::{Result, RunError};
use crate::state::{self, Approval, Digest, LogEntry, PlanId, State, StoredPlan};

const KEEP_STALE: SignedDuration = SignedDuration::from_hours(1);
const KEEP_APPLIED: SignedDuration = SignedDuration::from_hours(24);

/// A stored plan with its status. The status comes from the state alone, so listing needs neither
/// the root nor the state's key.
pub struct ListedPlan {
    pub plan: StoredPlan,
    pub status: PlanStatus,
    /// The log entries of its applies.
    runs: Vec<LogEntry>,
}

/// Stores a plan. Returns it with the open plans that change any of the same addresses.
pub(super) async fn store(
    state: &State,
    plan: &SavedPlan,
    lifetime: Duration,
) -> Result<(StoredPlan, Vec<PlanId>)> {
    let ours: BTreeSet<_> = plan.actions().into_keys().collect();
    let overlapping = list(state).await?.into_iter().filter(|other| {
        let mut theirs = other.plan.outline.actions.iter();
        other.status.is_open() && theirs.any(|(address, _)| ours.contains(address))
    });
    let overlapping = overlapping.map(|other| other.plan.id).collect();
    let body = plan.encode()?;
    let stored = state.plans().put(body.as_bytes(), plan.outline(), lifetime);
    Ok((stored.await?, overlapping))
}

/// The stored plans, newest first.
pub async fn list(state: &State) -> Result<Vec<ListedPlan>> {
    let mut listed = Vec::new();
    for plan in state.plans().list().await? {
        listed.push(ListedPlan::of(state, plan).await?);
    }
    Ok(listed)
}

/// Updates the status of the open plans by comparing them with the root's files too, which needs
/// the state's key. `load` loads the root with the given tags. Returns whether all could be
/// compared.
pub async fn compare_with_checkout(
    plans: &mut [ListedPlan],
    state: &State,
    environment: &Variables,
    load: impl Fn(&Tags) -> Option<RootFingerprint>,
) -> Result<bool> {
    let mut known: Vec<(Tags, Option<RootFingerprint>)> = Vec::new();
    for listed in plans.iter_mut().filter(|it| it.status.is_open()) {
        if !state.has_values() {
            return Ok(false);
        }
        let (_, loaded) = open(state, listed.plan.id.as_str()).await?;
        let tags = loaded.tags_to_load();
        let place = known.iter().position(|it| it.0 == tags).unwrap_or_else(|| {
            known.push((tags.clone(), load(&tags)));
            known.len() - 1
        });
        let applicability =
            loaded.applicability(&state.snapshot(), known[place].1.as_ref(), environment);
        listed.status = applicability.status;
    }
    Ok(known.iter().all(|(_, fingerprint)| fingerprint.is_some()))
}

/// Opens the stored plan whose id is `id` or begins with it.
pub async fn open(state: &State, id: &str) -> Result<(ListedPlan, LoadedPlan)> {
    let (stored, body) = state.plans().get(id).await?;
    let plan = SavedPlan::decode(&body).map_err(|cause| RunError::NotAPlan {
        file: stored.id.as_str().into(),
        cause,
    })?;
    let listed = ListedPlan::of(state, stored).await?;
    let loaded = LoadedPlan {
        progress: Progress::after(plan.outline(), &listed.runs, &state.snapshot()),
        plan,
        digest: Digest::of(&body),
        id: Some(listed.plan.id.clone()),
        unsealed_file: None,
        expires: Some(listed.plan.expires),
    };
    Ok((listed, loaded))
}

/// Signs a plan as approved, unless nothing is left of it to apply.
pub async fn approve(state: &State, id: &str) -> Result<(PlanId, Approval)> {
    let (ListedPlan { plan, status, .. }, _) = open(state, id).await?;
    if !status.is_open() {
        return Err(RunError::NotOpen(plan.id, status));
    }
    let approval = state.plans().approve(&plan).await?;
    Ok((plan.id, approval))
}

/// Copies a stored plan to a file, byte for byte and with what has been applied of it.
pub async fn pull(state: &State, id: &str, path: &Path) -> Result<PlanId> {
    let (stored, body) = state.plans().get(id).await?;
    let (listed, loaded) = open(state, stored.id.as_str()).await?;
    let applied = listed.runs.iter().map(|run| {
        let addresses = run.changes.iter().map(|change| &change.addr);
        let finished = addresses.filter(|at| loaded.progress.finished_in(at) == Some(&run.id));
        (run.id.clone(), finished.cloned().collect())
    });
    let body = String::from_utf8_lossy(&body).into_owned();
    super::PlanFile::create(path, body, &loaded.plan, applied.collect(), state)?;
    Ok(stored.id)
}

/// Removes the plans that are of no more use, or with `dry_run` only finds them. `older_than`
/// replaces the time for which stale and applied plans are kept.
pub async fn collect_garbage(
    state: &State,
    older_than: Option<Duration>,
    dry_run: bool,
) -> Result<Vec<ListedPlan>> {
    let now = Timestamp::now();
    let older_than = older_than.map(|age| age.try_into().unwrap_or(SignedDuration::MAX));
    let mut removed = Vec::new();
    for listed in list(state).await? {
        // Keep a plan that is being applied, or that a policy judged, since `state verify` needs
        // it.
        let needed =
            |run: &LogEntry| run.status == state::TxnStatus::Running || !run.policies.is_empty();
        if listed.runs.iter().any(needed) {
            continue;
        }
        let (since, keep) = match listed.status {
            _ if listed.plan.expires <= now => (listed.plan.expires, SignedDuration::ZERO),
            PlanStatus::Stale => {
                let marked = match dry_run {
                    true => state
                        .plans()
                        .stale_since(&listed.plan.id)
                        .await?
                        .unwrap_or(now),
                    false => state.plans().mark_stale(&listed.plan.id).await?,
                };
                (marked, older_than.unwrap_or(KEEP_STALE))
            }
            PlanStatus::Applied => {
                let finished = listed.runs.iter().filter_map(|run| run.finished).max();
                (finished.unwrap_or(now), older_than.unwrap_or(KEEP_APPLIED))
            }
            _ => continue,
        };
        if Timestamp::now().duration_since(since) >= keep {
            if !dry_run {
                state.plans().remove(&listed.plan.id).await?;
            }
            removed.push(listed);
        }
    }
    Ok(removed)
}

impl ListedPlan {
    async fn of(state: &State, plan: StoredPlan) -> Result<ListedPlan> {
        let runs = state.log().runs_of_plan(plan.digest, plan.created).await?;
        let snapshot = state.snapshot();
        let status = match Progress::after(plan.outline.clone(), &runs, &snapshot).status(&snapshot)
        {
            PlanStatus::Applied => PlanStatus::Applied,
            _ if plan.expires <= Timestamp::now() => PlanStatus::Expired,
            status => status,
        };
        Ok(ListedPlan { plan, status, runs })
    }
}
