//! Holds the screen to the evaluator: with it or without it, the findings must be the same.
//!
//! `SCREEN_SEEDS=0..100000 cargo test --lib screen` tries more rules than a usual run does.

mod documents;
mod examples;
mod rules;

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::screen::{Fact, Reader, Store};
use pravo_cue::{Data, Kind};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use super::judge::{change_index, judge_with_guards};
use super::rule::Use;
use super::{Document, Gate, Input, Policy, Reading, Terms, Verdicts, judge};

const CHANGES: usize = 24;

fn seeds(usual: u64) -> Range<u64> {
    let given = std::env::var("SCREEN_SEEDS").ok();
    match given.as_ref().and_then(|range| range.split_once("..")) {
        Some((from, to)) => from.parse().unwrap()..to.parse().unwrap(),
        None => 0..usual,
    }
}

fn read(text: &str) -> Option<Document> {
    let reading = Reading {
        now: Timestamp::UNIX_EPOCH,
        audit: false,
    };
    let input = Input::from_reader("input".into(), text.as_bytes(), reading);
    input.ok().map(|input| input.document)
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

fn findings(verdicts: &Verdicts) -> Vec<String> {
    let findings = verdicts.findings();
    findings.map(|(_, finding)| finding.to_string()).collect()
}

#[derive(Debug, Default)]
struct Tally {
    trials: usize,
    /// Changes that the evaluator was spared.
    screened: usize,
    findings: usize,
    disagreements: Vec<String>,
}

impl Tally {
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
        let screened = judge(policies, document, Gate::Final);
        let evaluated = judge_with_guards(policies, document, Gate::Final);
        let (found, expected) = (findings(&screened), findings(&evaluated));
        self.trials += 1;
        self.screened += document.len() - screened.0[0].effort.evaluated;
        self.findings += expected.len();
        let passes_at_once = document.surely_passes(policies);
        if found == expected && (expected.is_empty() || !passes_at_once) {
            return;
        }
        let missed = (evaluated.findings().map(|(_, finding)| finding))
            .find(|finding| !found.contains(&finding.to_string()));
        let extra = found.iter().find(|one| !expected.contains(one));
        let index = missed.and_then(|finding| change_index(&finding.diagnostic.path));
        let change = document.changes[index.unwrap_or(0)].details.keys();
        let missed = missed.map(ToString::to_string);
        let report = format!("{name}\nmissed: {missed:?}\nextra: {extra:?}\nin: {change:?}\n");
        self.disagreements.push(report);
    }

    /// A screen that passed nothing would agree too, and so would rules that refused nothing.
    fn require(mut self, screened_per_trial: f64) {
        self.disagreements.sort_by_key(String::len);
        let count = self.disagreements.len();
        self.disagreements.truncate(8);
        assert!(
            count == 0,
            "{count} disagree\n{}",
            self.disagreements.join("\n")
        );
        println!("{self:?}");
        assert!(
            self.screened as f64 > screened_per_trial * self.trials as f64,
            "{self:?}"
        );
        assert!(self.findings > self.trials / 4, "{self:?}");
    }
}

#[test]
fn the_screen_agrees_on_rules_about_each_change() {
    let mut tally = Tally::default();
    for seed in seeds(500) {
        let random = &mut StdRng::seed_from_u64(seed);
        let rule = rules::about_each_change(random);
        let plan = documents::pravo_plan(random, CHANGES);
        tally.try_rule(seed, random, &rule, &plan);
    }
    tally.require(3.0);
}

#[test]
fn the_screen_agrees_on_rules_about_the_whole_plan() {
    let mut tally = Tally::default();
    for seed in seeds(250) {
        let random = &mut StdRng::seed_from_u64(seed);
        let rule = rules::about_the_plan(random);
        for size in [1, 1, 2] {
            let plan = documents::pravo_plan(random, size);
            tally.try_rule(seed, random, &rule, &plan);
        }
    }
    tally.require(0.1);
}

#[test]
fn the_screen_agrees_on_the_plans_of_opentofu() {
    let mut tally = Tally::default();
    for seed in seeds(100) {
        let random = &mut StdRng::seed_from_u64(!seed);
        let rule = rules::about_each_change(random);
        let plan = documents::tofu_plan(random, CHANGES);
        tally.try_rule(seed, random, &rule, &plan);
    }
    tally.require(2.0);
}

#[test]
fn the_screen_agrees_on_joins_through_resources() {
    let mut tally = Tally::default();
    for seed in seeds(150) {
        let random = &mut StdRng::seed_from_u64(seed);
        let rule = rules::about_resources(random);
        for size in [1, 2, 3] {
            let plan = documents::tofu_plan(random, size);
            tally.try_rule(seed, random, &rule, &plan);
        }
    }
    tally.require(0.1);
}

/// The same rule, made to take all resources at once, must find the same.
#[test]
fn resources_are_judged_alike_in_shares_and_all_at_once() {
    let (mut spared, mut found) = (0, 0);
    for seed in seeds(150) {
        let random = &mut StdRng::seed_from_u64(seed);
        let rule = rules::about_each_resource(random);
        let compile = || Policy::compile("rule", None, &rule, Terms::default());
        let (Ok(in_shares), Ok(mut at_once)) = (compile(), compile()) else {
            continue;
        };
        assert!(in_shares.rule.resources == Use::Templates, "{rule}");
        Arc::get_mut(&mut at_once.rule).unwrap().resources = Use::Whole;
        let plan = documents::tofu_plan(random, if seed % 30 == 0 { 400 } else { CHANGES });
        let document = read(&documents::text(random, &plan)).unwrap();
        let screened = judge(&[in_shares], &document, Gate::Final);
        let evaluated = judge_with_guards(&[at_once], &document, Gate::Final);
        assert_eq!(
            findings(&screened),
            findings(&evaluated),
            "seed {seed}:\n{rule}"
        );
        let work = |verdicts: &Verdicts| verdicts.0[0].effort.evaluated_resources;
        spared += work(&evaluated) - work(&screened);
        found += screened.findings().count();
    }
    assert!(
        spared > 150 && found > 150,
        "{spared} spared, {found} found"
    );
}

/// Longer runs than the usual one found these.
#[test]
fn the_screen_agrees_where_it_once_did_not() {
    let mut tally = Tally::default();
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
        tally.compare(&rule, &policy, &document);
    }
    assert!(
        tally.findings > 0 && tally.disagreements.is_empty(),
        "{tally:#?}"
    );
}

#[test]
fn the_screen_agrees_on_the_examples_when_their_cases_are_damaged() {
    let (mut tally, examples) = (Tally::default(), examples::all());
    for seed in seeds(250) {
        let random = &mut StdRng::seed_from_u64(seed);
        let (policy, cases) = examples.choose(random).unwrap();
        let text = examples::damaged(random, cases).to_string();
        if let Some(document) = read(&text).filter(|document| document.len() > 0) {
            tally.compare(&format!("seed {seed}: {}", policy.name), policy, &document);
        }
    }
    tally.require(0.2);
}

#[test]
fn the_screen_is_shown_the_changes_that_the_evaluator_is() {
    for seed in seeds(40) {
        let random = &mut StdRng::seed_from_u64(seed);
        for make in [documents::pravo_plan, documents::tofu_plan] {
            let plan = make(random, CHANGES);
            let document = read(&documents::text(random, &plan)).unwrap();
            let store = Store::default();
            for change in document.changes.iter() {
                let lent = change.to_fact(&mut Reader::new(&store)).ok();
                let whole = change.to_data().ok().map(|data| store.keep(data));
                // As text, so that the order of fields counts.
                let [lent, whole] =
                    [lent, whole].map(|fact| format!("{:?}", fact.map(Fact::to_data)));
                assert_eq!(lent, whole, "seed {seed}");
            }
        }
    }
}
