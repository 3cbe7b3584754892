//! The findings of an earlier report, which are known and tolerated.
//!
//! Each entry waives one finding with the same *fingerprint*: a digest of the policy, the address,
//! the path and what is wrong there. Another value at the same path is another finding. List
//! indices and the time of judgement are left out, since they change while the fault stays the
//! same. A list element that has a name, as a container does, is identified by that name.
//!
//! What is wrong is taken from the evaluator's own message, which does not change with the report's
//! wording. A report that has no fingerprints gives those messages, so its fingerprints can be
//! computed.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::json;

use super::ReportEntry;
use crate::policy::judge::Finding;
use crate::policy::rule::{Policy, digest};

#[derive(Default)]
pub struct Baseline {
    /// By fingerprint, how many more findings are waived.
    remaining: HashMap<String, usize>,
    /// The fingerprints computed for a report that has none. Such a report has a single entry for
    /// all the findings of one line of a rule at one path.
    merged: HashSet<String>,
    /// The findings of this input that a `merged` entry has waived, as fingerprint, path and rule
    /// position. Their repeats are waived too.
    repeatable: HashSet<[String; 3]>,
}

#[derive(Deserialize)]
struct BaselineFile {
    findings: Vec<BaselineEntry>,
}

#[derive(Deserialize)]
struct BaselineEntry {
    policy: String,
    addr: Option<String>,
    path: Option<String>,
    verdict: Option<String>,
    message: Option<String>,
    fingerprint: Option<String>,
}

/// Computes the fingerprints of one policy's findings.
pub(super) struct Fingerprinter<'a> {
    policy: &'a str,
    /// The rule reads `now` or `created`, so times in its messages are left out of fingerprints.
    reads_time: bool,
}

static TIME_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\b(now|created)\b["?!]*\s*:|\.(now|created)\b"#));
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:.]+(Z|[-+][0-9:]{5})?)?";
    let clock = "[0-2]?[0-9]:[0-5][0-9](:[0-5][0-9])?([AP]M)?";
    let day = "(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day";
    pattern(&format!(r"\b({date}|{clock}|{day})\b"))
});
/// A step of a path. A key that reads like a number is in quotes.
static STEP: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|[^."]+"#));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a constant pattern")
}

impl<'a> Fingerprinter<'a> {
    pub fn new(policy: &'a Policy) -> Fingerprinter<'a> {
        Fingerprinter {
            policy: &policy.name,
            reads_time: TIME_KEY.is_match(policy.rule.file.source.text()),
        }
    }

    /// Returns a finding's fingerprint, and the same without the names of list elements.
    pub fn fingerprints(&self, finding: &Finding, path: Option<&str>) -> [String; 2] {
        let nameless = self.of(finding.addr.as_deref(), path, Some(&finding.raw_message()));
        match &finding.element_names[..] {
            [] => [nameless.clone(), nameless],
            names => [
                digest(&json!([nameless, names]).to_string())[..32].to_owned(),
                nameless,
            ],
        }
    }

    /// Computes a fingerprint. Without a `fault`, it matches any one finding at the path.
    fn of(&self, addr: Option<&str>, path: Option<&str>, fault: Option<&str>) -> String {
        let path = path.unwrap_or_default();
        let anywhere = STEP.replace_all(path, |step: &Captures| match step[0].parse::<usize>() {
            Ok(_) => "*".to_owned(),
            Err(_) => step[0].to_owned(),
        });
        let fault = fault.map(|fault| {
            let fault = fault.replacen(&format!("undecided: {path} "), "undecided: ", 1);
            match self.reads_time {
                true => TIME.replace_all(&fault, "(time)").into_owned(),
                false => fault,
            }
        });
        digest(&json!([self.policy, addr, anywhere, fault]).to_string())[..32].to_owned()
    }
}

impl BaselineEntry {
    /// The message, without the note on waivers that a report appends.
    fn fault(&self) -> Option<&str> {
        let mut fault = self.message.as_deref()?;
        if self.verdict.as_deref() == Some("waived") {
            let by_waiver = || fault.split(" (waived until ").next();
            fault = (fault.strip_suffix(" (waived by the baseline)")).or_else(by_waiver)?;
        }
        fault.split(" (its waiver expired at ").next()
    }
}

impl Baseline {
    /// `text` is a report in JSON. Entries for other policies than these are passed over.
    pub fn read(text: &str, policies: &[Policy]) -> serde_json::Result<Baseline> {
        let file: BaselineFile = serde_json::from_str(text)?;
        let policies = policies.iter().map(|it| (&it.name, Fingerprinter::new(it)));
        let policies: HashMap<_, _> = policies.collect();
        let mut baseline = Baseline::default();
        for listed in file.findings {
            let Some(policy) = policies.get(&listed.policy) else {
                continue;
            };
            let fingerprint = listed.fingerprint.clone().unwrap_or_else(|| {
                let own = policy.of(
                    listed.addr.as_deref(),
                    listed.path.as_deref(),
                    listed.fault(),
                );
                baseline.merged.insert(own.clone());
                own
            });
            *baseline.remaining.entry(fingerprint).or_default() += 1;
        }
        Ok(baseline)
    }

    pub(super) fn begin_input(&mut self) {
        self.repeatable.clear();
    }

    /// Whether the baseline lists this finding. If so, its entry is used up.
    pub(super) fn take(&mut self, entry: &ReportEntry, policy: &Fingerprinter) -> bool {
        if self.remaining.is_empty() {
            return false;
        }
        let (addr, path) = (entry.addr.as_deref(), entry.path.as_deref());
        let repeat = self.merged.contains(&entry.nameless).then(|| {
            let path = path.unwrap_or_default().to_owned();
            [entry.nameless.clone(), path, entry.rule.to_string()]
        });
        if repeat
            .as_ref()
            .is_some_and(|it| self.repeatable.contains(it))
        {
            return true;
        }
        let mut use_up = |fingerprint: &String| {
            let left = self
                .remaining
                .get_mut(fingerprint)
                .filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_some()
        };
        let is_listed = use_up(&entry.fingerprint)
            || repeat.is_some() && use_up(&entry.nameless)
            || use_up(&policy.of(addr, path, None));
        self.repeatable.extend(repeat.filter(|_| is_listed));
        is_listed
    }
}
