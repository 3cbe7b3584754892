//! The webhook's Prometheus metrics, which `docs/webhook.md` lists.

use std::time::Duration;

use prometheus::{
    Histogram, IntCounter, IntCounterVec, IntGauge, Registry, Result, TextEncoder,
    register_gauge_vec_with_registry as gauges, register_histogram_with_registry as histogram,
    register_int_counter_vec_with_registry as counters, register_int_gauge_with_registry as gauge,
};

use super::cache::Statistics;
use super::reload::Reloadable;
use crate::policy::Consequence;

/// The upper bounds of the latency histogram's buckets, in seconds.
const BUCKETS: [f64; 9] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10.0];

#[derive(Clone, Copy)]
pub enum Outcome {
    Allowed,
    Denied,
    /// Answered with an HTTP error in place of a verdict.
    Rejected,
}

pub struct Metrics {
    registry: Registry,
    // The series of `requests_total` are looked up once. So they are present from the start, and a
    // request without findings takes no lock.
    allowed: IntCounter,
    denied: IntCounter,
    rejected: IntCounter,
    duration: Histogram,
    findings: IntCounterVec,
    reloads: IntCounterVec,
    policies: IntGauge,
}

impl Metrics {
    pub fn new() -> Result<Metrics> {
        let registry = new_registry()?;
        let requests = counters!("requests_total", "Reviews answered.", &["result"], registry)?;
        Ok(Metrics {
            allowed: requests.with_label_values(&["allowed"]),
            denied: requests.with_label_values(&["denied"]),
            rejected: requests.with_label_values(&["rejected"]),
            duration: histogram!(
                "request_duration_seconds",
                "Time to answer.",
                BUCKETS.to_vec(),
                registry
            )?,
            findings: counters!(
                "findings_total",
                "Findings of each policy.",
                &["policy", "effect"],
                registry
            )?,
            reloads: counters!(
                "reloads_total",
                "Attempts to load changed files.",
                &["what", "result"],
                registry
            )?,
            policies: gauge!("policies", "Policies loaded.", registry)?,
            registry,
        })
    }

    pub fn count_request(&self, outcome: Outcome, time: Duration) {
        match outcome {
            Outcome::Allowed => self.allowed.inc(),
            Outcome::Denied => self.denied.inc(),
            Outcome::Rejected => self.rejected.inc(),
        }
        self.duration.observe(time.as_secs_f64());
    }

    pub fn count_finding(&self, policy: &str, effect: Consequence) {
        self.findings
            .with_label_values(&[policy, effect.as_str()])
            .inc();
    }

    pub fn count_reload(&self, what: Reloadable, succeeded: bool) {
        let result = if succeeded { "ok" } else { "failed" };
        self.reloads.with_label_values(&[what.noun(), result]).inc();
    }

    /// The page for a scrape, in Prometheus's text format.
    pub fn render(&self, policies: usize, cache: Option<Statistics<'_>>) -> Result<String> {
        self.policies.set(policies as i64);
        let mut families = self.registry.gather();
        if let Some(cache) = cache {
            families.extend(snapshot(&cache)?.gather());
        }
        TextEncoder.encode_to_string(&families)
    }
}

/// The cache keeps its own counts, so each scrape copies them into a registry of its own.
fn snapshot(cache: &Statistics<'_>) -> Result<Registry> {
    let registry = new_registry()?;
    let by_kind = |name: &str, help: &str| gauges!(name, help, &["kind"], registry);
    let objects = by_kind("watch_objects", "Objects held.")?;
    let ages = by_kind(
        "watch_age_seconds",
        "Time since the objects were last known to be complete.",
    )?;
    let stale = by_kind(
        "watch_stale",
        "Whether requests that need the objects are refused.",
    )?;
    let errors = counters!(
        "watch_errors_total",
        "Listings and watches that failed.",
        &["kind"],
        registry
    )?;
    let pending = gauge!(
        "pending_writes",
        "Admitted writes that no watch has reported yet.",
        registry
    )?;

    for (kind, count, health) in &cache.kinds {
        let (kind, is_stale) = ([kind.to_string()], health.is_stale(cache.stale_after));
        objects.with_label_values(&kind).set(*count as f64);
        if let Some(age) = health.age() {
            ages.with_label_values(&kind).set(age.as_secs_f64());
        }
        stale.with_label_values(&kind).set(is_stale.into());
        errors.with_label_values(&kind).inc_by(health.errors);
    }
    pending.set(cache.pending as i64);
    Ok(registry)
}

fn new_registry() -> Result<Registry> {
    Registry::new_custom(Some("pravo_webhook".to_owned()), None)
}
