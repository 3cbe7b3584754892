//! Collects the webhook's metrics, and renders them in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::cache::{Statistics, WatchHealth};

/// The upper bounds of the latency histogram's buckets, in seconds.
const BUCKETS: [f64; 9] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0];

const RESULTS: [&str; 3] = ["allowed", "denied", "rejected"];

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    requests: BTreeMap<&'static str, u64>,
    /// By policy and consequence.
    findings: BTreeMap<(String, &'static str), u64>,
    /// By what was reloaded and the result.
    reloads: BTreeMap<(&'static str, &'static str), u64>,
    /// For each bucket, how many requests were answered within its bound.
    bucket_counts: [u64; BUCKETS.len()],
    total_time: Duration,
}

impl Metrics {
    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(|error| error.into_inner())
    }

    pub fn count_request(&self, result: &'static str, time: Duration) {
        let mut counts = self.counts();
        *counts.requests.entry(result).or_default() += 1;
        counts.total_time += time;
        for (bound, within) in BUCKETS.into_iter().zip(&mut counts.bucket_counts) {
            *within += u64::from(time.as_secs_f64() <= bound);
        }
    }

    pub fn count_finding(&self, policy: &str, consequence: &'static str) {
        let key = (policy.to_owned(), consequence);
        *self.counts().findings.entry(key).or_default() += 1;
    }

    pub fn count_reload(&self, what: &'static str, succeeded: bool) {
        let result = if succeeded { "ok" } else { "failed" };
        *self.counts().reloads.entry((what, result)).or_default() += 1;
    }

    pub fn render(&self, policies: usize) -> String {
        let counts = self.counts();
        let requests = RESULTS.map(|result| {
            let count = counts.requests.get(result).unwrap_or(&0);
            format!(r#"{{result="{result}"}} {count}"#)
        });
        let findings = counts.findings.iter().map(|((policy, effect), count)| {
            format!(
                r#"{{policy="{}",effect="{effect}"}} {count}"#,
                escape(policy)
            )
        });
        let reloads = (counts.reloads.iter()).map(|((what, result), count)| {
            format!(r#"{{what="{what}",result="{result}"}} {count}"#)
        });
        let total: u64 = counts.requests.values().sum();
        let buckets = BUCKETS.iter().zip(counts.bucket_counts);
        let buckets = buckets.map(|(bound, count)| format!(r#"_bucket{{le="{bound}"}} {count}"#));
        let durations = buckets.chain([
            format!(r#"_bucket{{le="+Inf"}} {total}"#),
            format!("_sum {}", counts.total_time.as_secs_f64()),
            format!("_count {total}"),
        ]);
        [
            family("requests_total", "counter", "Reviews answered.", requests),
            family(
                "findings_total",
                "counter",
                "Findings of each policy.",
                findings,
            ),
            family(
                "reloads_total",
                "counter",
                "Attempts to load changed files.",
                reloads,
            ),
            family(
                "policies",
                "gauge",
                "Policies loaded.",
                [format!(" {policies}")],
            ),
            family(
                "request_duration_seconds",
                "histogram",
                "Time to answer.",
                durations,
            ),
        ]
        .concat()
    }
}

pub fn render_cache(cache: &Statistics) -> String {
    let each = |sample: &dyn Fn(usize, &WatchHealth) -> Option<f64>| {
        Vec::from_iter(cache.kinds.iter().filter_map(|(kind, count, health)| {
            let (kind, value) = (escape(&kind.to_string()), sample(*count, health)?);
            Some(format!(r#"{{kind="{kind}"}} {value}"#))
        }))
    };
    [
        family(
            "watch_objects",
            "gauge",
            "Objects held.",
            each(&|count, _| Some(count as f64)),
        ),
        family(
            "watch_age_seconds",
            "gauge",
            "Time since the objects were last known to be complete.",
            each(&|_, health| Some(health.age()?.as_secs_f64())),
        ),
        family(
            "watch_stale",
            "gauge",
            "Whether requests that need the objects are refused.",
            each(&|_, health| Some(health.is_stale(cache.stale_after).into())),
        ),
        family(
            "watch_errors_total",
            "counter",
            "Listings and watches that failed.",
            each(&|_, health| Some(health.errors as f64)),
        ),
        family(
            "pending_writes",
            "gauge",
            "Admitted writes that no watch has reported yet.",
            [format!(" {}", cache.pending)],
        ),
    ]
    .concat()
}

/// Renders one metric family. Each sample is the text that follows the metric's name.
fn family(name: &str, kind: &str, help: &str, samples: impl IntoIterator<Item = String>) -> String {
    let name = format!("pravo_webhook_{name}");
    let samples = samples.into_iter().map(|rest| format!("{name}{rest}\n"));
    let samples: String = samples.collect();
    format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{samples}")
}

fn escape(label: &str) -> String {
    (label.replace('\\', r"\\").replace('"', "\\\"")).replace('\n', r"\n")
}
