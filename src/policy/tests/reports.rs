//! The whole of `check`: several policies, their waivers, and a baseline from an earlier plan.

use std::collections::HashMap;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use regex::Regex;
use serde_json::Value;

use super::{documents, has_no_answer, input, judge_plainly, rules, seeds};
use crate::policy::judge::Finding;
use crate::policy::report::{Baseline, Checker};
use crate::policy::rule::{Policy, Terms, Waiver};

/// The policy, the address, the path with `*` for each index, and the message.
type Key = [String; 4];

fn terms(random: &mut StdRng) -> Terms {
    let waiver = |_| Waiver {
        addr: (*["*n1", "*n2*", "thing.n3", "*", "*n*0"]
            .choose(random)
            .unwrap())
        .to_owned(),
        until: (*["never", "never", "1960-01-01T00:00:00Z"]
            .choose(random)
            .unwrap())
        .to_owned(),
        reason: "why".to_owned(),
    };
    Terms {
        waivers: (0..2).map(waiver).collect(),
        ..Terms::default()
    }
}

fn key(policy: &str, addr: Option<&str>, path: &str, message: &str) -> Key {
    let message = message.split(" (waived ").next().unwrap();
    let message = message.split(" (its waiver expired").next().unwrap();
    [policy, addr.unwrap_or_default(), path, message].map(String::from)
}

/// What plain unification finds, each with its path inside its entry.
fn plain_findings(policy: &Policy, plan: &Value) -> Vec<(String, Finding)> {
    let mut bare = policy.clone();
    bare.terms = Terms::default();
    let verdict = judge_plainly(&bare, &input(&plan.to_string()).unwrap().document)
        .0
        .remove(0);
    let with_path = |finding: Finding| {
        let mut path = finding.diagnostic.path.clone();
        path.0.drain(..if finding.addr.is_some() { 2 } else { 0 });
        (path.to_string(), finding)
    };
    verdict.findings.into_iter().map(with_path).collect()
}

fn at_any_index(path: &str) -> String {
    let steps = path.split('.').map(|step| {
        if step.parse::<u8>().is_ok() {
            "*"
        } else {
            step
        }
    });
    Vec::from_iter(steps).join(".")
}

/// What the documentation says of waivers and baselines, applied to the plain findings.
fn expected(policy: &Policy, earlier: &Value, plan: &Value) -> Vec<(Key, bool)> {
    let identity = |path: &str, finding: &Finding| {
        let fault = finding
            .raw_message()
            .replace(&format!("undecided: {path} "), "");
        (finding.addr.clone(), at_any_index(path), fault)
    };
    let mut listed = HashMap::<_, usize>::new();
    for (path, finding) in plain_findings(policy, earlier) {
        *listed.entry(identity(&path, &finding)).or_default() += 1;
    }
    let judge = |(path, finding): (String, Finding)| {
        let covers = |waiver: &Waiver| {
            let pattern = regex::escape(&waiver.addr).replace(r"\*", ".*");
            let pattern = Regex::new(&format!("^{pattern}$")).unwrap();
            waiver.until == "never" && finding.addr.as_ref().is_some_and(|it| pattern.is_match(it))
        };
        let is_change = finding.diagnostic.path.to_string().starts_with("changes.");
        let mut is_listed = || {
            let left = listed.entry(identity(&path, &finding)).or_default();
            left.checked_sub(1).map(|fewer| *left = fewer).is_some()
        };
        let is_waived = finding.can_be_waived
            && (is_change && policy.terms.waivers.iter().any(covers) || is_listed());
        let key = key(
            &policy.name,
            finding.addr.as_deref(),
            &path,
            &finding.message(),
        );
        (key, is_waived)
    };
    plain_findings(policy, plan)
        .into_iter()
        .map(judge)
        .collect()
}

fn check(policies: &[Policy], plan: &Value, baseline: &str) -> Value {
    let mut checker = Checker::new(policies);
    checker.baseline = Baseline::read(baseline, policies).unwrap();
    checker.check(&input(&plan.to_string()).unwrap()).unwrap();
    serde_json::to_value(&checker.report).unwrap()
}

/// Of findings that differ only in an index, it is left open which ones a baseline waives.
fn comparable(findings: Vec<(Key, bool)>) -> (Vec<Key>, Vec<(Key, bool)>) {
    let mut all = Vec::from_iter(findings.iter().map(|(key, _)| key.clone()));
    let loosely = |([policy, addr, path, _], is_waived): (Key, bool)| {
        (
            [policy, addr, at_any_index(&path), String::new()],
            is_waived,
        )
    };
    let mut standings = Vec::from_iter(findings.into_iter().map(loosely));
    all.sort();
    standings.sort();
    (all, standings)
}

#[test]
fn check_reports_what_plain_unification_finds_less_waivers_and_baselines() {
    let (mut waived, mut refused) = (0, 0);
    for seed in seeds(80) {
        let random = &mut StdRng::seed_from_u64(seed);
        let (mut policies, mut texts) = (Vec::new(), Vec::new());
        for name in ["p", "q", "r"] {
            let forms = [
                rules::about_each_change,
                rules::about_each_change,
                rules::about_each_resource,
                rules::about_resources,
                rules::about_the_plan,
            ];
            texts.push(forms.choose(random).unwrap()(random));
            policies.extend(Policy::compile(
                name,
                None,
                texts.last().unwrap(),
                terms(random),
            ));
        }
        let size = if seed % 20 == 0 { 270 } else { 12 };
        let (earlier, mut plan) = (
            documents::tofu_plan(random, size),
            documents::tofu_plan(random, size),
        );
        for index in (0..size).filter(|_| random.gen_bool(0.7)) {
            plan["resource_changes"][index] = earlier["resource_changes"][index].clone();
        }

        let documents = [&earlier, &plan].map(|it| input(&it.to_string()).unwrap().document);
        policies.retain(|policy| !documents.iter().any(|it| has_no_answer(policy, it)));

        let baseline = check(&policies, &earlier, r#"{"findings": []}"#).to_string();
        let report = check(&policies, &plan, &baseline);
        let found = report["findings"].as_array().unwrap().iter().map(|it| {
            let text = |key: &str| it[key].as_str().unwrap_or_default();
            let key = key(
                text("policy"),
                it["addr"].as_str(),
                text("path"),
                text("message"),
            );
            (key, text("verdict") == "waived")
        });
        let found = Vec::from_iter(found);
        waived += found.iter().filter(|(_, is_waived)| *is_waived).count();
        refused += found.iter().filter(|(_, is_waived)| !*is_waived).count();
        let expected = policies.iter().flat_map(|it| expected(it, &earlier, &plan));
        let (found, expected) = (comparable(found), comparable(expected.collect()));
        let first = found.0.iter().zip(&expected.0).find(|(a, b)| a != b);
        let mismatch = found.1.iter().zip(&expected.1).find(|(a, b)| a != b);
        let (counts, texts) = ([found.0.len(), expected.0.len()], texts.join("\n--\n"));
        assert!(
            found == expected,
            "seed {seed}: {counts:?} {first:?} {mismatch:?}\n{texts}"
        );
    }
    println!("{waived} waived, {refused} refused");
    assert!(seeds(80).count() < 80 || waived.min(refused) > 100);
}
