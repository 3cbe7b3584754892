//! Caches the watched objects, and the *pending* writes: those that were admitted and that no watch
//! has reported yet.
//!
//! The API server stores an object some time after the webhook has admitted it, or never, and the
//! watch reports it later still. Until then the cluster may be in either state, and a request is
//! judged in both.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::cluster::{FailedRequest, Kind, Listing, WatchEvent};
use crate::policy::{ClusterObjects, ObjectKey, ObjectWrite, is_older_revision};

/// An API server abandons a write after 34 seconds, its admission included.
const MAX_WRITE_TIME: Duration = Duration::from_secs(35);
/// The limit on pending writes of one object. Each is one more state to judge every request in.
const MAX_PENDING: usize = 8;

/// Why a request cannot be judged against the cache.
#[derive(Debug, thiserror::Error)]
pub enum CacheError {
    #[error("the webhook's copy of {kind} is not listed yet{}", because(.cause.as_deref()))]
    NotListed {
        kind: Kind,
        cause: Option<Box<FailedRequest>>,
    },
    #[error(
        "the webhook's copy of {kind} is stale, last confirmed {}s ago{}",
        .age.as_secs(),
        because(.cause.as_deref())
    )]
    Stale {
        kind: Kind,
        age: Duration,
        cause: Option<Box<FailedRequest>>,
    },
    #[error(
        "{MAX_PENDING} writes of {addr} were admitted and are not stored yet; try again in a minute"
    )]
    TooManyPending { addr: String },
}

fn because(cause: Option<&FailedRequest>) -> String {
    cause.map_or_else(String::new, |cause| format!(": {cause}"))
}

pub struct WatchCache {
    pub kinds: Vec<Kind>,
    pub stale_after: Duration,
    contents: Mutex<Contents>,
}

struct Contents {
    objects: ClusterObjects,
    /// The pending writes of each object, oldest first. No list is empty.
    pending: BTreeMap<ObjectKey, Vec<PendingWrite>>,
    /// One for each kind.
    health: Vec<WatchHealth>,
}

struct PendingWrite {
    write: ObjectWrite,
    admitted: Instant,
}

#[derive(Clone, Default)]
pub struct WatchHealth {
    /// The latest moment up to which no change was missed. `None` until the kind is listed.
    confirmed_at: Option<Instant>,
    /// The last error since that moment.
    error: Option<FailedRequest>,
    pub errors: u64,
}

pub struct Statistics<'a> {
    /// Each watched kind, with its number of objects and the health of its watch.
    pub kinds: Vec<(&'a Kind, usize, WatchHealth)>,
    pub stale_after: Duration,
    pub pending: usize,
}

impl WatchHealth {
    pub fn age(&self) -> Option<Duration> {
        self.confirmed_at.map(|moment| moment.elapsed())
    }

    pub fn is_stale(&self, max_age: Duration) -> bool {
        self.age().is_none_or(|age| age > max_age)
    }
}

impl WatchCache {
    pub fn new(kinds: Vec<Kind>, stale_after: Duration) -> WatchCache {
        let contents = Contents {
            objects: ClusterObjects::default(),
            pending: BTreeMap::new(),
            health: vec![WatchHealth::default(); kinds.len()],
        };
        WatchCache {
            kinds,
            stale_after,
            contents: contents.into(),
        }
    }

    pub fn is_watched(&self, key: &ObjectKey) -> bool {
        self.kinds.iter().any(|kind| kind.matches(key))
    }

    /// Applies an event of the kind at `index`. Returns a line to log for a listing, a new error or
    /// a recovery.
    pub fn record(&self, index: usize, event: WatchEvent) -> Option<String> {
        let (kind, contents) = (&self.kinds[index], &mut *self.contents.lock());
        match event {
            WatchEvent::Listed(listing) => {
                let count = listing.objects.len();
                contents.replace(kind, listing);
                return Some(format!("listed {count} of {kind}"));
            }
            WatchEvent::Stored(object) => {
                contents.objects.insert(object.clone());
                contents.resolve_pending(object.key(), object.revision());
            }
            WatchEvent::Removed(object) => {
                contents.objects.remove(object.key());
                contents.resolve_pending(object.key(), object.revision());
            }
            WatchEvent::Confirmed(moment) => {
                // A write that is still unreported this long after its admission was never stored.
                contents.pending.retain(|key, all| {
                    all.retain(|it| !kind.matches(key) || moment < it.admitted + MAX_WRITE_TIME);
                    !all.is_empty()
                });
                let health = &mut contents.health[index];
                health.confirmed_at = Some(moment);
                return health
                    .error
                    .take()
                    .map(|_| format!("watching {kind} again"));
            }
            WatchEvent::Failed(error) => {
                let health = &mut contents.health[index];
                health.errors += 1;
                let line = (health.error.as_ref() != Some(&error)).then(|| error.to_string());
                health.error = Some(error);
                return line;
            }
        }
        None
    }

    /// Fails if some kind has never been listed.
    pub fn require_listed(&self) -> Result<(), CacheError> {
        self.require_fresh(&self.contents.lock(), Duration::MAX)
    }

    /// Fails if some kind was last confirmed more than `max_age` ago.
    fn require_fresh(&self, contents: &Contents, max_age: Duration) -> Result<(), CacheError> {
        let mut all = self.kinds.iter().zip(&contents.health);
        let Some((kind, health)) = all.find(|(_, health)| health.is_stale(max_age)) else {
            return Ok(());
        };
        let (kind, cause) = (kind.clone(), health.error.clone().map(Box::new));
        Err(match health.age() {
            None => CacheError::NotListed { kind, cause },
            Some(age) => CacheError::Stale { kind, age, cause },
        })
    }

    /// The states that the cluster may be in: the objects as reported, and then as the pending
    /// writes would leave them. State `n` has the first `n` pending writes of every object applied.
    /// Those of `own` are left out, since the request that is being judged takes their place.
    pub fn possible_states(
        &self,
        own: Option<&ObjectKey>,
    ) -> Result<Vec<ClusterObjects>, CacheError> {
        let contents = self.contents.lock();
        self.require_fresh(&contents, self.stale_after)?;
        if let Some(key) = own
            && (contents.pending.get(key)).is_some_and(|all| all.len() >= MAX_PENDING)
        {
            return Err(CacheError::TooManyPending { addr: key.addr() });
        }
        let others = contents.pending.iter().filter(|(key, _)| Some(*key) != own);
        let others = others.map(|(_, all)| Vec::from_iter(all.iter().map(|it| it.write.clone())));
        let (others, reported) = (Vec::from_iter(others), contents.objects.clone());
        drop(contents);
        let mut states = vec![reported];
        for depth in 0..others.iter().map(Vec::len).max().unwrap_or(0) {
            let mut objects = states[depth].clone();
            let writes = others.iter().filter_map(|all| all.get(depth));
            writes.for_each(|write| write.apply(&mut objects));
            states.push(objects);
        }
        Ok(states)
    }

    /// Notes an admitted write as pending. Nothing is noted while the cache is stale or the object
    /// has too many: only rules that merely warn admit a write then, and nothing would bound their
    /// number.
    pub fn add_pending(&self, write: &ObjectWrite) {
        let contents = &mut *self.contents.lock();
        if !write.has_effect || self.require_fresh(contents, self.stale_after).is_err() {
            return;
        }
        let all = contents.pending.entry(write.key.clone()).or_default();
        all.retain(|it| !it.write.is_retry_of(write));
        if all.len() < MAX_PENDING {
            let (write, admitted) = (write.clone(), Instant::now());
            all.push(PendingWrite { write, admitted });
        }
        let stored = contents.objects.get(&write.key).cloned();
        contents.resolve_pending(&write.key, stored.as_ref().map_or("", |it| it.revision()));
    }

    /// Whether a write is pending whose time of admission passes this test.
    pub fn has_pending(&self, is_meant: impl Fn(Instant) -> bool) -> bool {
        let contents = self.contents.lock();
        let mut all = contents.pending.values().flatten();
        all.any(|it| is_meant(it.admitted))
    }

    pub fn statistics(&self) -> Statistics<'_> {
        let contents = self.contents.lock();
        let objects = contents.objects.as_slice();
        let count = |kind: &Kind| objects.iter().filter(|it| kind.matches(it.key())).count();
        let kinds = self.kinds.iter().zip(contents.health.iter().cloned());
        Statistics {
            kinds: Vec::from_iter(kinds.map(|(kind, health)| (kind, count(kind), health))),
            stale_after: self.stale_after,
            pending: contents.pending.values().map(Vec::len).sum(),
        }
    }
}

impl Contents {
    /// Replaces all objects of a kind with a new listing.
    fn replace(&mut self, kind: &Kind, listing: Listing) {
        let others = self.objects.as_slice().iter();
        let others = others.filter(|it| !kind.matches(it.key())).cloned();
        self.objects = others.chain(listing.objects).collect();
        for key in Vec::from_iter(self.pending.keys().filter(|key| kind.matches(key)).cloned()) {
            let stored = self.objects.get(&key).cloned();
            let revision = stored
                .as_ref()
                .map_or(&*listing.revision, |it| it.revision());
            self.resolve_pending(&key, revision);
        }
    }

    /// Forgets an object's pending writes that are either stored by `revision` or can no longer be:
    /// those based on an older revision, and a creation whose name is taken.
    fn resolve_pending(&mut self, key: &ObjectKey, revision: &str) {
        let Some(all) = self.pending.get_mut(key) else {
            return;
        };
        all.retain(|it| {
            !(it.write.base_revision.as_ref()).is_some_and(|base| is_older_revision(base, revision))
        });
        // A pending write that is no creation may free the name, so creations are then kept.
        let only_creates = all.iter().all(|it| it.write.base_revision.is_none());
        if all.is_empty() || only_creates && self.objects.get(key).is_some() {
            self.pending.remove(key);
        }
    }
}
