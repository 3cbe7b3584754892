//! Differential tests: the judge must find what a plain unification of each rule with the whole
//! document finds.
//!
//! The judge reduces a rule, reads only what that names, confirms most entries by flat checks, and
//! gives the evaluator a few at a time. None of this may change a finding.
//!
//! `JUDGE_SEEDS=0..100000 cargo test --lib policy` tries more rules than a usual run does.

mod compositions;
mod documents;
mod examples;
mod layers;
mod reports;
mod rules;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::encoding::json::Selection;
use pravo_cue::{Class, Data, JudgeOptions, Kind};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::policy::document::Document;
use crate::policy::input::{Input, ReadOptions};
use crate::policy::judge::RuleResult;
use crate::policy::judge::{JudgingStage, Verdict, Verdicts, change_index, judge, unify};
use crate::policy::rule::JUDGING;
use crate::policy::rule::{Catalog, EntryList, Policy, Terms};

const CHANGES: usize = 24;

fn seeds(usual: u64) -> Range<u64> {
    let given = std::env::var("JUDGE_SEEDS").ok();
    match given.as_ref().and_then(|range| range.split_once("..")) {
        Some((from, to)) => from.parse().unwrap()..to.parse().unwrap(),
        None => 0..usual,
    }
}

fn read(text: &str) -> Option<Document> {
    input(text).map(|input| input.document)
}

fn input(text: &str) -> Option<Input> {
    let options = &ReadOptions::at(Timestamp::UNIX_EPOCH);
    Input::from_reader("input".into(), text.as_bytes(), options).ok()
}

/// In a plan that the engine makes, an unknown has a type.
fn with_typed_unknowns(mut document: Document, kind: Kind) -> Document {
    fn typed(data: &Data, kind: Kind) -> Data {
        match data {
            Data::Unknown(_) => Data::Unknown(kind),
            Data::List(all) => all.iter().map(|one| typed(one, kind)).collect(),
            Data::Struct(all) => all
                .iter()
                .map(|(k, v)| (k.clone(), typed(v, kind)))
                .collect(),
            other => other.clone(),
        }
    }
    for change in Arc::make_mut(&mut document.changes) {
        let details = change.details.clone();
        change.details = Arc::new(move || {
            let keys = details.keys()?.into_iter();
            Ok(Vec::from_iter(
                keys.map(|(key, data)| (key, typed(&data, kind))),
            ))
        });
    }
    document
}

/// One unification, with every key and value that the input has.
fn judge_plainly(policy: &Policy, document: &Document) -> Verdicts {
    let all = Vec::from_iter(0..document.len());
    let changes = document.read_changes(&all, &Selection::All);
    let data = changes.and_then(|changes| document.to_data_with_changes(&changes, true));
    let mut outcome = RuleResult::default();
    outcome.merge(unify(
        policy,
        document,
        data,
        EntryList::Changes,
        &all,
        usize::MAX,
    ));
    Verdicts(vec![Verdict::new(
        policy.clone(),
        outcome,
        document,
        JudgingStage::Final,
    )])
}

/// Plain unification has no answer if a random rule runs away, or if a key repeats with another
/// value. The judge need not fail alike: limits are on each evaluation, and it skips unread keys.
fn has_no_answer(policy: &Policy, document: &Document) -> bool {
    let all = Vec::from_iter(0..document.len());
    let changes = document.read_changes(&all, &Selection::All);
    let judging = JudgeOptions {
        max_steps: Some(300_000 + 5_000 * all.len()),
        ..JUDGING.clone()
    };
    (changes.and_then(|changes| document.to_data_with_changes(&changes, true))).map_or(
        true,
        |data| {
            let findings = policy.rule.program.judge(&data, &judging).findings;
            findings.iter().any(|it| it.class == Class::Limit)
        },
    )
}

fn findings(verdicts: &Verdicts) -> BTreeSet<String> {
    let findings = verdicts.findings().map(|(_, finding)| finding);
    (findings.map(|it| format!("{it}, {}", it.can_be_waived))).collect()
}

#[derive(Debug, Default)]
struct Comparison {
    trials: usize,
    /// The changes that flat checks confirmed without the evaluator.
    confirmed: usize,
    findings: usize,
    disagreements: Vec<String>,
}

impl Comparison {
    fn try_rule(&mut self, seed: u64, random: &mut StdRng, rule: &str, plan: &Value) {
        let Ok(policy) = Policy::compile("rule", None, rule, Terms::default()) else {
            return;
        };
        let mut document = read(&documents::text(random, plan)).unwrap();
        if random.gen_bool(0.2) {
            let kinds = [
                Kind::STRING,
                Kind::NUMBER,
                Kind::STRUCT,
                Kind::LIST | Kind::NULL,
            ];
            document = with_typed_unknowns(document, *kinds.choose(random).unwrap());
        }
        self.compare(&format!("seed {seed}:\n{rule}"), &policy, &document);
    }

    fn compare(&mut self, name: &str, policy: &Policy, document: &Document) {
        let policies = std::slice::from_ref(policy);
        if has_no_answer(policy, document) {
            return;
        }
        let plain = judge_plainly(policy, document);
        let judged = judge(policies, document, JudgingStage::Final);
        let signed = judge(
            policies,
            document,
            JudgingStage::BeforeApply {
                waits: &|_, _| false,
            },
        );
        let (found, expected) = (findings(&judged), findings(&plain));
        self.trials += 1;
        self.confirmed += document.len() - judged.0[0].work.evaluated;
        self.findings += expected.len();
        assert_eq!(signed.0[0].work.flat_steps, 0);
        let passes_at_once = document.surely_passes(policies);
        let asks = signed.approvals().is_some();
        if found == expected
            && (asks || findings(&signed).len() == expected.len())
            && (expected.is_empty() || !passes_at_once)
        {
            return;
        }
        let missed = expected.difference(&found).next();
        let extra = found.difference(&expected).next();
        let mut all = plain.findings().chain(judged.findings());
        let odd = all.find(|(_, it)| {
            missed
                .or(extra)
                .is_some_and(|odd| odd.starts_with(&it.to_string()))
        });
        let index = odd.and_then(|(_, finding)| change_index(&finding.diagnostic.path));
        let change = document.changes[index.unwrap_or(0)].details.keys();
        let report = format!("{name}\nmissed: {missed:?}\nextra: {extra:?}\nin: {change:?}\n");
        self.disagreements.push(report);
    }

    /// Asserts that there is no disagreement, and that the trials were meaningful: flat checks that
    /// confirm nothing would agree too, and so would rules that refuse nothing. That depends on
    /// chance, so it is asserted only of many trials.
    fn require(mut self, confirmed_per_trial: f64) {
        self.disagreements.sort_by_key(String::len);
        let count = self.disagreements.len();
        self.disagreements.truncate(8);
        let shortest = self.disagreements.join("\n");
        assert!(count == 0, "{count} disagree\n{shortest}");
        println!("{self:?}");
        let is_meaningful = self.confirmed as f64 > confirmed_per_trial * self.trials as f64
            && self.findings > self.trials / 4;
        assert!(
            is_meaningful || self.trials < 80 && seeds(0) != (0..0),
            "{self:?}"
        );
    }
}

#[test]
fn the_judge_agrees_on_rules_about_each_change() {
    let mut comparison = Comparison::default();
    for seed in seeds(500) {
        let random = &mut StdRng::seed_from_u64(seed);
        let rule = rules::about_each_change(random);
        let plan = documents::pravo_plan(random, CHANGES);
        comparison.try_rule(seed, random, &rule, &plan);
    }
    comparison.require(3.0);
}

#[test]
fn the_judge_agrees_on_rules_about_the_whole_plan() {
    let mut comparison = Comparison::default();
    for seed in seeds(250) {
        let random = &mut StdRng::seed_from_u64(seed);
        let rule = rules::about_the_plan(random);
        for size in [1, 1, 2] {
            let plan = documents::pravo_plan(random, size);
            comparison.try_rule(seed, random, &rule, &plan);
        }
    }
    comparison.require(0.1);
}

#[test]
fn the_judge_agrees_on_the_plans_of_opentofu() {
    let mut comparison = Comparison::default();
    for seed in seeds(100) {
        let random = &mut StdRng::seed_from_u64(!seed);
        let rule = rules::about_each_change(random);
        let plan = documents::tofu_plan(random, CHANGES);
        comparison.try_rule(seed, random, &rule, &plan);
    }
    comparison.require(2.0);
}

#[test]
fn the_judge_agrees_on_joins_through_resources() {
    let mut comparison = Comparison::default();
    for seed in seeds(150) {
        let random = &mut StdRng::seed_from_u64(seed);
        let rule = rules::about_resources(random);
        for size in [1, 2, 3] {
            let plan = documents::tofu_plan(random, size);
            comparison.try_rule(seed, random, &rule, &plan);
        }
    }
    comparison.require(0.1);
}

#[test]
fn the_judge_agrees_on_rules_about_each_resource() {
    let mut comparison = Comparison::default();
    for seed in seeds(150) {
        let random = &mut StdRng::seed_from_u64(seed);
        let rule = rules::about_each_resource(random);
        let plan = documents::tofu_plan(random, if seed % 30 == 0 { 400 } else { CHANGES });
        comparison.try_rule(seed, random, &rule, &plan);
    }
    comparison.require(1.0);
}

#[test]
fn a_misspelt_name_is_refused_however_the_rule_is_composed() {
    for seed in seeds(150) {
        for (action, is_right) in [("create", true), ("creat", false)] {
            let random = &mut StdRng::seed_from_u64(seed);
            let rule = compositions::naming(random, action);
            let policy = Policy::compile("rule", None, &rule, Terms::default()).unwrap();
            match policy.vet(&Catalog::default()) {
                Ok(()) => assert!(is_right && policy.require_constraint().is_ok(), "{rule}"),
                Err(error) => {
                    let error = error.to_string();
                    assert!(!is_right && error.contains("creat"), "{rule}\n{error}");
                }
            }
        }
    }
}

/// A usual run of random rules is too short to generate these forms.
#[test]
fn the_judge_agrees_on_rare_forms() {
    let mut comparison = Comparison::default();
    let each = |template: &str| format!("changes: [...{{after: _, {template}}}]");
    for (rule, after) in [
        (
            each("let A = after.a, after: c: *false | A"),
            json!({"a": {}}),
        ),
        (
            each("after: a: *1 | (*[...] | matchN(1, [_]))"),
            json!({"a": []}),
        ),
        (
            each("_given: *after.a | 1"),
            json!({"a": {"$unknown": true}}),
        ),
        (
            each("let X = after & {a: 1}, if X.b != _|_ {error(\"no\")}"),
            json!({"a": 2, "b": 1}),
        ),
        (
            each("if ([after.a, ...] & [_, 2]) != _|_ {error(\"no\")}"),
            json!({"a": 2}),
        ),
        (
            "import \"strings\"\n".to_owned() + &each("after: b: strings.MinRunes(after.a)"),
            json!({"a": 1.0, "b": "x"}),
        ),
        (each("after: {a?: 1, [!=after.b]: _}"), json!({})),
        (
            "import \"list\"\n".to_owned()
                + &each("and([if list.FlattenN([\"x\\(after)\"], 1) == 1 {after: b: 1}])"),
            json!({}),
        ),
        (
            each("after: b?: matchIf(after.b, \"\", _)"),
            json!({"b": ""}),
        ),
        (
            each("if (after & {a: *1 | int, b: a}) != _|_ {error(\"no\")}"),
            json!({"a": 1}),
        ),
    ] {
        let change = json!({
            "addr": "n", "mode": "managed", "type": "t", "name": "n", "action": "create", "after": after,
        });
        let document = read(&json!({"format": 1, "changes": [change]}).to_string()).unwrap();
        let policy = Policy::compile("rule", None, &rule, Terms::default()).unwrap();
        comparison.compare(&rule, &policy, &document);
    }
    assert!(
        comparison.findings > 0 && comparison.disagreements.is_empty(),
        "{comparison:#?}"
    );
}

#[test]
fn the_judge_agrees_on_the_examples_when_their_cases_are_damaged() {
    let (mut comparison, examples) = (Comparison::default(), examples::all());
    for seed in seeds(250) {
        let random = &mut StdRng::seed_from_u64(seed);
        let (policy, cases) = examples.choose(random).unwrap();
        let text = examples::damaged(random, cases).to_string();
        if let Some(document) = read(&text).filter(|document| document.len() > 0) {
            comparison.compare(&format!("seed {seed}: {}", policy.name), policy, &document);
        }
    }
    comparison.require(0.2);
}
