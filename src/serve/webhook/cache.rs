//! The watched objects, and the admitted writes that no watch has reported yet.
//!
//! The API server stores an object after the webhook has admitted it, or never, and the watch says
//! so later still. Until then the cluster may be in either state, and a request is judged in both.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::cluster::{Event, Kind, Listing};
use crate::policy::{ObjectKey, Objects, Write, precedes};

/// An API server abandons a write after 34 seconds, its admission included.
const LONGEST_WRITE: Duration = Duration::from_secs(35);
/// Of one object. Each is one more state to judge every request in.
const MOST_PENDING: usize = 8;

pub struct Cache {
    pub kinds: Vec<Kind>,
    pub stale_after: Duration,
    contents: Mutex<Contents>,
}

struct Contents {
    objects: Objects,
    /// Oldest first, and never empty.
    pending: BTreeMap<ObjectKey, Vec<Pending>>,
    /// One for each kind.
    health: Vec<Health>,
}

struct Pending {
    write: Write,
    admitted: Instant,
}

#[derive(Clone, Default)]
pub struct Health {
    /// The latest moment up to which no change was missed. `None` until the kind is listed.
    current: Option<Instant>,
    /// The last since then.
    error: Option<String>,
    pub errors: u64,
}

pub struct Statistics<'a> {
    /// With how many objects each has.
    pub kinds: Vec<(&'a Kind, usize, Health)>,
    pub stale_after: Duration,
    pub pending: usize,
}

impl Health {
    pub fn age(&self) -> Option<Duration> {
        self.current.map(|moment| moment.elapsed())
    }

    pub fn is_stale(&self, bound: Duration) -> bool {
        self.age().is_none_or(|age| age > bound)
    }

    fn complaint(&self, kind: &Kind) -> String {
        let cause = self.error.iter().map(|error| format!(": {error}"));
        let state = match self.age() {
            None => "is not listed yet".to_owned(),
            Some(age) => format!("is stale, last confirmed {}s ago", age.as_secs()),
        };
        let cause = String::from_iter(cause);
        format!("the webhook's copy of {kind} {state}{cause}")
    }
}

impl Cache {
    pub fn new(kinds: Vec<Kind>, stale_after: Duration) -> Cache {
        let contents = Contents {
            objects: Objects::default(),
            pending: BTreeMap::new(),
            health: vec![Health::default(); kinds.len()],
        };
        Cache {
            kinds,
            stale_after,
            contents: contents.into(),
        }
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn holds(&self, key: &ObjectKey) -> bool {
        self.kinds.iter().any(|kind| kind.has(key))
    }

    /// Takes in an event of the kind at `index`. Returns a line for the log, if it is news.
    pub fn record(&self, index: usize, event: Event) -> Option<String> {
        let (kind, contents) = (&self.kinds[index], &mut *self.contents());
        match event {
            Event::Listed(listing) => {
                let count = listing.objects.len();
                contents.replace(kind, listing);
                return Some(format!("listed {count} of {kind}"));
            }
            Event::Stored(object) => {
                contents.objects.insert(object.clone());
                contents.settle(object.key(), object.revision());
            }
            Event::Removed(object) => {
                contents.objects.remove(object.key());
                contents.settle(object.key(), object.revision());
            }
            Event::Current(moment) => {
                // A write that could only have been stored before then never was.
                contents.pending.retain(|key, all| {
                    all.retain(|it| !kind.has(key) || moment < it.admitted + LONGEST_WRITE);
                    !all.is_empty()
                });
                let health = &mut contents.health[index];
                health.current = Some(moment);
                return health
                    .error
                    .take()
                    .map(|_| format!("watching {kind} again"));
            }
            Event::Failed(error) => {
                let (health, error) = (&mut contents.health[index], error.to_string());
                health.errors += 1;
                let previous = health.error.replace(error.clone());
                return (previous != health.error).then_some(error);
            }
        }
        None
    }

    /// Why not, if some kind has never been listed.
    pub fn require_listed(&self) -> Result<(), String> {
        self.require(&self.contents(), Duration::MAX)
    }

    fn require(&self, contents: &Contents, bound: Duration) -> Result<(), String> {
        let mut all = self.kinds.iter().zip(&contents.health);
        let stale = all.find(|(_, health)| health.is_stale(bound));
        stale.map_or(Ok(()), |(kind, health)| Err(health.complaint(kind)))
    }

    /// The objects as they were reported, and then as the pending writes would leave them. Where
    /// an object has several, each is in some state. Those of `own` are left out, since the
    /// request that is being judged takes their place.
    pub fn states(&self, own: Option<&ObjectKey>) -> Result<Vec<Objects>, String> {
        let contents = self.contents();
        self.require(&contents, self.stale_after)?;
        if let Some(key) = own
            && (contents.pending.get(key)).is_some_and(|all| all.len() >= MOST_PENDING)
        {
            let addr = key.addr();
            return Err(format!(
                "{MOST_PENDING} writes of {addr} were admitted and are not stored yet; try again in a minute"
            ));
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

    /// Only rules that warn let a write pass while the copy is stale or the object has too many,
    /// and nothing would bound those.
    pub fn expect(&self, write: &Write) {
        let contents = &mut *self.contents();
        if !write.has_effect || self.require(contents, self.stale_after).is_err() {
            return;
        }
        let all = contents.pending.entry(write.key.clone()).or_default();
        all.retain(|it| !it.write.repeats(write));
        if all.len() < MOST_PENDING {
            let (write, admitted) = (write.clone(), Instant::now());
            all.push(Pending { write, admitted });
        }
        let stored = contents.objects.get(&write.key).cloned();
        contents.settle(&write.key, stored.as_ref().map_or("", |it| it.revision()));
    }

    /// Whether a write is pending whose time of admission passes this test.
    pub fn awaits(&self, is_meant: impl Fn(Instant) -> bool) -> bool {
        let contents = self.contents();
        let mut all = contents.pending.values().flatten();
        all.any(|it| is_meant(it.admitted))
    }

    pub fn statistics(&self) -> Statistics<'_> {
        let contents = self.contents();
        let objects = contents.objects.as_slice();
        let count = |kind: &Kind| objects.iter().filter(|it| kind.has(it.key())).count();
        let kinds = self.kinds.iter().zip(contents.health.iter().cloned());
        Statistics {
            kinds: Vec::from_iter(kinds.map(|(kind, health)| (kind, count(kind), health))),
            stale_after: self.stale_after,
            pending: contents.pending.values().map(Vec::len).sum(),
        }
    }
}

impl Contents {
    fn replace(&mut self, kind: &Kind, listing: Listing) {
        let others = self.objects.as_slice().iter();
        let others = others.filter(|it| !kind.has(it.key())).cloned();
        self.objects = others.chain(listing.objects).collect();
        for key in Vec::from_iter(self.pending.keys().filter(|key| kind.has(key)).cloned()) {
            let stored = self.objects.get(&key).cloned();
            let revision = stored
                .as_ref()
                .map_or(&*listing.revision, |it| it.revision());
            self.settle(&key, revision);
        }
    }

    /// Forgets the writes that are either stored by `revision`, or can no longer be: those that
    /// replace an older one, and a creation whose name is taken.
    fn settle(&mut self, key: &ObjectKey, revision: &str) {
        let Some(all) = self.pending.get_mut(key) else {
            return;
        };
        all.retain(|it| !(it.write.base.as_ref()).is_some_and(|base| precedes(base, revision)));
        // Any other write may be the one that frees the name.
        let only_creates = all.iter().all(|it| it.write.base.is_none());
        if all.is_empty() || only_creates && self.objects.get(key).is_some() {
            self.pending.remove(key);
        }
    }
}
