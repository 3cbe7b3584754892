//! Seeded random HCL, evaluated by `tofu console` and by pravo after `pravo migrate`.
//!
//! `HCL_SEEDS=0..100` runs more seeds than the first.

mod functions;
mod generator;
mod root;
mod types;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::Regex;
use serde_json::{Value as Json, json};

use self::generator::Generator;
use self::root::{PRELUDE, PROBES, probed};
use self::types::Types;
use crate::support::{Ran, Scratch, need, program};

/// The first two only ever fail, and the console lacks the third, which `functions` tests.
const NOT_COMPARED: [&str; 3] = ["list", "map", "plantimestamp"];

fn seeds() -> Range<u64> {
    std::env::var("HCL_SEEDS").map_or(0..1, |range| {
        let (from, to) = range.split_once("..").expect("a range such as 0..100");
        from.parse().unwrap()..to.parse().unwrap()
    })
}

/// A root with one output for each expression.
struct Subject<'a> {
    declarations: &'a str,
    expressions: &'a [String],
    files: &'a [(&'a str, Vec<u8>)],
}

impl Subject<'_> {
    fn written(&self) -> Scratch {
        let root = Scratch::new();
        let mut text = format!("{PRELUDE}{}", self.declarations);
        for (index, expression) in self.expressions.iter().enumerate() {
            text += &format!(
                "\nlocals {{\n  e{index} = {}\n}}\n",
                probed(expression, &PROBES)
            );
            text += &format!("\noutput \"e{index}\" {{\n  value = local.e{index}\n}}\n");
        }
        root.write("main.tf", text);
        for (name, content) in self.files {
            root.write(name, content);
        }
        root
    }

    fn by_console(&self, tofu: &Path) -> Vec<String> {
        let root = self.written();
        let names = (0..self.expressions.len()).map(|index| format!("local.e{index},"));
        let all = format!("base64encode(jsonencode([{}]))", String::from_iter(names));
        root.write("all.tf", format!("locals {{\n  all = {all}\n}}\n"));
        if self.expressions.iter().any(|it| it.contains("later")) {
            let apply = ["apply", "-auto-approve", "-target=terraform_data.later"];
            Ran::of(root.program(tofu).args(apply)).succeeds();
        }
        let ran = Ran::with_input(root.program(tofu).arg("console"), "local.all\n").succeeds();
        let answer = STANDARD.decode(ran.stdout.lines().last().unwrap().trim_matches('"'));
        serde_json::from_slice(&answer.unwrap_or_else(|_| panic!("{ran}"))).unwrap()
    }

    /// What OpenTofu's plan says of one of them. An error beside an unknown may not last, as in
    /// `ERROR || UNKNOWN`.
    fn by_plan(&self, tofu: &Path, index: usize) -> Json {
        let expressions = &self.expressions[index..=index];
        let root = Subject {
            expressions,
            ..*self
        }
        .written();
        Ran::of(root.program(tofu).args(["plan", "-out=saved"])).succeeds();
        let plan = Ran::of(root.program(tofu).args(["show", "-json", "saved"]));
        plan.succeeds().json()["output_changes"]["e0"]["after"].take()
    }

    /// Gives OpenTofu's results. What pravo's plan claims to know must be the result too, or be
    /// what OpenTofu's claims.
    fn compare(&self, tofu: &Path, seed: u64) -> Vec<String> {
        let (expected, root) = (self.by_console(tofu), self.written());
        root.run("migrate").succeeds();
        let planned = root.run("plan --json").succeeds().json();
        root.run("apply --auto-approve").succeeds();
        let applied = root.run("output --json").succeeds().json();
        let mut differences = Vec::new();
        for (index, (expression, expected)) in self.expressions.iter().zip(&expected).enumerate() {
            let name = format!("e{index}");
            let (planned, applied) = (&planned["outputs"][&name], &applied[&name]);
            let may_wait = ["later", "timestamp(", "uuid(", "bcrypt("]
                .iter()
                .any(|it| expression.contains(it));
            let waits = may_wait && *planned == json!({"$unknown": true});
            let is_foreseen = || *planned == self.by_plan(tofu, index);
            if applied != expected || (planned != expected && !waits && !is_foreseen()) {
                let text = |value: &Json| value.as_str().map_or(value.to_string(), str::to_owned);
                let (planned, applied) = (text(planned), text(applied));
                let report = format!(
                    "{expression}\n  tofu:  {expected}\n  plan:  {planned}\n  apply: {applied}"
                );
                differences.push((expression.len(), report));
            }
        }
        differences.sort();
        let shortest = Vec::from_iter(
            differences
                .iter()
                .take(30)
                .map(|(_, report)| report.as_str()),
        );
        let count = differences.len();
        assert!(
            count == 0,
            "seed {seed}: {count} differ\n{}",
            shortest.join("\n")
        );
        expected
    }
}

#[test]
#[ignore = "slow"]
fn every_form_and_function_has_the_value_that_tofu_gives() {
    let tofu = need!(program("tofu"));
    let listing = ["metadata", "functions", "-json"];
    let listing = Ran::of(Scratch::new().program(&tofu).args(listing))
        .succeeds()
        .json();
    let functions = listing["function_signatures"].as_object().unwrap().keys();
    let functions = Vec::from_iter(functions.filter(|name| !name.starts_with("core::")));
    assert!(functions.len() > 100);
    let call = Regex::new(r"(\w+)\(").unwrap();
    for seed in seeds() {
        let mut generator = Generator::new(seed, false);
        let (files, expressions) = (
            root::files(generator.large_text()),
            generator.expressions(6),
        );
        let subject = Subject {
            declarations: "",
            expressions: &expressions,
            files: &files,
        };
        let results = subject.compare(&tofu, seed);

        let valid = expressions
            .iter()
            .zip(results)
            .filter(|(_, result)| result != "error");
        let calls = valid.flat_map(|(expression, _)| call.captures_iter(expression));
        let called = BTreeSet::from_iter(calls.map(|call| call[1].to_owned()));
        let is_missed =
            |name: &&&String| !called.contains(**name) && !NOT_COMPARED.contains(&name.as_str());
        let missed = Vec::from_iter(functions.iter().filter(is_missed));
        assert!(missed.is_empty(), "never called with success: {missed:?}");
    }
}

#[test]
#[ignore = "slow"]
fn what_a_plan_makes_of_unknowns_holds_after_the_apply() {
    let tofu = need!(program("tofu"));
    for seed in seeds() {
        let mut generator = Generator::new(seed, true);
        let (files, mut expressions) = (
            root::files(generator.large_text()),
            generator.expressions(9),
        );
        expressions.retain(|expression| expression.contains("later"));
        assert!(expressions.len() > 100);
        let subject = Subject {
            declarations: "",
            expressions: &expressions,
            files: &files,
        };
        subject.compare(&tofu, seed);
    }
}

#[test]
#[ignore = "slow"]
fn variables_take_their_types_and_defaults_as_in_tofu() {
    let tofu = need!(program("tofu"));
    let place = Regex::new(r"on main\.tf line (\d+)").unwrap();
    for seed in seeds() {
        let mut types = Types::new(seed);
        let mut variables = Vec::from_iter((0..300).map(|index| {
            let (ty, value) = types.pair();
            (
                format!("var.v{index}"),
                format!("variable \"v{index}\" {{\n  type = {ty}\n  default = {value}\n}}\n"),
            )
        }));
        // Those that OpenTofu refuses are left out. It finds them in two stages.
        let root = Scratch::new();
        let declarations = loop {
            let declarations = String::from_iter(variables.iter().map(|(_, text)| text.as_str()));
            root.write("main.tf", &declarations);
            let errors = Ran::of(root.program(&tofu).args(["plan", "-no-color"])).stderr;
            let lines = place
                .captures_iter(&errors)
                .map(|found| found[1].parse::<usize>().unwrap());
            let refused = BTreeSet::from_iter(lines.map(|line| (line - 1) / 4));
            if refused.is_empty() {
                break declarations;
            }
            refused
                .iter()
                .rev()
                .for_each(|index| drop(variables.remove(*index)));
        };
        assert!(variables.len() > 200);
        let expressions = Vec::from_iter(variables.into_iter().map(|(reference, _)| reference));
        let subject = Subject {
            declarations: &declarations,
            expressions: &expressions,
            files: &[],
        };
        subject.compare(&tofu, seed);
    }
}

#[test]
fn corners_that_few_seeds_reach_are_as_in_tofu() {
    let expressions = [
        r#"concat(tolist([null]), tolist([tolist([""])]))"#,
        r#"toset(["a", sensitive(null)])"#,
        r#"(false ? "a"[*][0] : "b")"#,
        r#"(false ? [{ a = "x", b = upper([]) }].*.a : [])"#,
        "provider::terraform::encode_expr([[{ a = 1 }, { a = \"]\" }], { b = { c = 1 } }])",
        "coalesce({ a = 2 }, try(local.later.number.a, tolist([1])))",
    ];
    let subject = Subject {
        declarations: "",
        expressions: &expressions.map(String::from),
        files: &[],
    };
    subject.compare(&need!(program("tofu")), 0);
}
