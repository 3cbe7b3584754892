//! Notes when each change begins and ends, and holds back the changes that the test lists.
//!
//! A client that fails to wait for a change gets away with it if the change is quick. So a held
//! change ends only once the client seems to have begun all that it is willing to.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use crate::messages::{ApplyRequest, ApplyResponse};
use crate::provider::wait_until;
use crate::value::{decode, text};
use crate::{cloud, object};

/// If a client is slower than this, a missing wait can go unseen. A right client never looks wrong.
const QUIET: Duration = Duration::from_millis(40);

struct Activity {
    /// The places in `cloud/held` of the changes that are waiting.
    waiting: BTreeSet<usize>,
    last: Instant,
}

static ACTIVITY: LazyLock<Mutex<Activity>> = LazyLock::new(|| {
    Mutex::new(Activity {
        waiting: BTreeSet::new(),
        last: Instant::now(),
    })
});

pub fn apply(request: ApplyRequest) -> ApplyResponse {
    if cloud::setting("journal").is_none() {
        return object::apply(request);
    }
    let (prior, planned) = (decode(&request.prior), decode(&request.planned));
    let change = match (prior.is_null(), planned.is_null()) {
        (true, _) => format!("create {}", cloud::free_id(text(&planned["name"]))),
        (_, true) => format!("delete {}", text(&prior["id"])),
        _ => format!("update {}", text(&prior["id"])),
    };
    note("start", &change);
    hold(&change);
    let response = object::apply(request);
    note("end", &change);
    response
}

fn note(event: &str, change: &str) {
    let mut activity = ACTIVITY.lock().unwrap();
    cloud::append("journal", format!("{event} {change}"));
    activity.last = Instant::now();
}

fn hold(change: &str) {
    let held = cloud::setting("held").unwrap_or_default();
    let Some(place) = held.lines().position(|line| line == change) else {
        return;
    };
    ACTIVITY.lock().unwrap().waiting.insert(place);
    wait_until(|| {
        let mut activity = ACTIVITY.lock().unwrap();
        let is_due = activity.waiting.first() == Some(&place) && activity.last.elapsed() >= QUIET;
        if is_due {
            activity.waiting.remove(&place);
            activity.last = Instant::now();
        }
        is_due
    });
}
