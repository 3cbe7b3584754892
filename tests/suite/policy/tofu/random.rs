//! Seeded random roots, applied by OpenTofu. Each instance has an id of its own, so the applied
//! value of an attribute shows which instances really flowed into it.
//!
//! `REFERENCE_SEEDS=0..200` runs more of them.

use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::Value;

use super::root::{GUESS, Root, Seen, requiring};
use crate::support::{need, provider};

const SOURCES: &str = r#"
variable "on" { type = bool }
variable "n" { type = number }
variable "key" { type = string }
variable "keys" {
  type    = set(string)
  default = ["c", "a", "b"]
}
locals { keys = ["b", "c", "a"] }
resource "terraform_data" "one" {}
resource "terraform_data" "maybe" { count = var.on ? 1 : 0 }
resource "terraform_data" "list" { count = 3 }
resource "terraform_data" "map" { for_each = var.keys }
resource "tls_private_key" "key" { algorithm = "ED25519" }
module "each" {
  source   = "./part"
  for_each = var.keys
  given    = { id = terraform_data.map[each.key].id, dropped = terraform_data.one.id }
}
"#;

const PART: &str = r#"
variable "given" { type = object({ id = string, key = optional(string, "b") }) }
resource "terraform_data" "own" { for_each = toset(["a", "b"]) }
resource "terraform_data" "user" { input = var.given }
output "own" { value = terraform_data.own[var.given.key].id }
output "given" { value = var.given.id }
"#;

const PASS: &str = "variable \"in\" {}\noutput \"out\" { value = var.in }\n";

/// Writes expressions by their type. Keys are `a`, `b` and `c`, and lists have three elements.
struct Writer {
    random: StdRng,
    text: String,
    names: usize,
    /// What the instance and the loops around an expression offer it.
    scope: Vec<(Type, String)>,
    /// Nothing so far hangs on a value that pravo does not work out.
    is_exact: bool,
    /// A condition reads `terraform_data.one`, which leaves no trace in the applied value.
    tests_one: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Key,
    Index,
    Test,
    Id,
    List,
    Map,
}

impl Type {
    /// Its forms: first those with no hole. A hole is `<` and a type's letter. A form that starts
    /// with `~` may leave an unknown.
    fn forms(self) -> &'static [&'static str] {
        match self {
            Type::Key => &[
                r#""a""#,
                r#""c""#,
                "var.key",
                "local.keys[<N]",
                "element(sort(var.keys), <N)",
                "lower(upper(<K))",
                "(<T ? <K : <K)",
                "keys(terraform_data.map)[<N]",
                r#"substr("abc", <N, 1)"#,
                r#"substr(substr("cab${<K}", -1, -1), 0, 9)"#,
                r#"trimprefix(trimsuffix("k-${<K}.json", ".json"), "k-")"#,
                r#"replace("-${<K}-", "-", "")"#,
                r#"setproduct([1, 2], local.keys)[<N + 3][1]"#,
                r#"~replace("${<K}9", "/[0-9]/", "")"#,
            ],
            Type::Index => &[
                "0",
                "2",
                "var.n",
                "((<N + 1) % length(terraform_data.list))",
                "index(local.keys, <K)",
                "~floor(<N / 2)",
            ],
            Type::Test => &[
                "var.on",
                r#"var.key == "a""#,
                "length(terraform_data.maybe) == 0",
                "~length(terraform_data.one.id) > 3",
                "!(<T)",
                "(<T && <T)",
                "(<T || <T)",
                "<K != var.key",
                "<N >= var.n",
                "contains([var.key], <K)",
                "~startswith(<K, var.key)",
            ],
            Type::Id => &[
                "terraform_data.one.id",
                r#"terraform_data.map["b"].id"#,
                "terraform_data.list.1.id",
                r#""none""#,
                r#"module.each["a"].own"#,
                "terraform_data.map[<K].id",
                "terraform_data.list[<N].id",
                "module.each[<K].own",
                "module.each[<K].given",
                "element(<L, <N + 3)",
                "(<L)[<N]",
                "(<M)[<K]",
                r#"lookup(<M, "${<K}x", <I)"#,
                "try(terraform_data.maybe[0].id, <J)",
                "coalesce(one(terraform_data.maybe[*].id), <J)",
                "(<T ? <I : <I)",
                r#""${<I}/${<I}""#,
                r#""%{if <T}${<I}%{else}-%{endif}""#,
                r#"join(",", <L)"#,
                r#"format("%s+%s", <I, <K)"#,
                "~sort(<L)[<N]",
                "~try(<I, <I)",
            ],
            Type::List => &[
                "terraform_data.list[*].id",
                "terraform_data.list.*.id",
                "values(terraform_data.map)[*].id",
                "[for it in module.each : it.own]",
                "[<I, <I, <I]",
                "reverse(<L)",
                "slice(concat(<L, <L), 2, 5)",
                "values(<M)",
                "[for <k in local.keys : <I]",
                "[for <n, <i in <L : <I]",
                "~flatten([[<I], [<I, <I]])",
                "(<T ? <L : <L)",
            ],
            Type::Map => &[
                "{ for k, v in terraform_data.map : k => v.id }",
                "{ a = <I, b = <I, c = <I }",
                "zipmap(local.keys, <L)",
                "merge(<M, { (<K) = <I })",
                "{ for <k, <i in <M : <K0 => <I }",
                "merge(<M, { for <k, <i in <M : <K0 => <I if <T })",
            ],
        }
    }
}

impl Writer {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("x{}", self.names)
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.random.gen_range(0..all.len())].clone()
    }

    fn write(&mut self, of: Type, depth: usize) -> String {
        let offered = Vec::from_iter(
            self.scope
                .iter()
                .filter(|it| it.0 == of)
                .map(|it| it.1.clone()),
        );
        if !offered.is_empty() && self.random.gen_bool(0.5) {
            return self.pick(&offered);
        }
        if depth > 0 && self.random.gen_bool(0.15) {
            return self.by_name(of, depth - 1);
        }
        let forms = of
            .forms()
            .iter()
            .copied()
            .filter(|form| depth > 0 || !form.contains('<'));
        let form = self.pick(&Vec::from_iter(forms));
        self.fill(form, depth.saturating_sub(1))
    }

    /// Through a local, or through a module's variable and output.
    fn by_name(&mut self, of: Type, depth: usize) -> String {
        let (name, scope) = (self.name(), std::mem::take(&mut self.scope));
        let value = self.write(of, depth);
        self.scope = scope;
        if self.random.gen_bool(0.6) {
            self.text += &format!("locals {{ {name} = {value} }}\n");
            return format!("local.{name}");
        }
        self.text += &format!("module \"{name}\" {{\n source = \"./pass\"\n in = {value}\n}}\n");
        format!("module.{name}.out")
    }

    /// A small letter declares a loop's variable, and `<K0` is the key that this form declared.
    fn fill(&mut self, form: &str, depth: usize) -> String {
        self.is_exact &= !form.starts_with('~');
        self.tests_one |= form.contains("length(terraform_data.one.id)");
        let mut pieces = form.trim_start_matches('~').split('<');
        let (mut text, outer) = (pieces.next().unwrap().to_owned(), self.scope.len());
        let mut declared = Vec::new();
        for piece in pieces {
            let (letter, rest) = piece.split_at(if piece.starts_with("K0") { 2 } else { 1 });
            if text.ends_with(" : ") {
                self.scope.append(&mut declared);
            }
            let of = match &*letter.to_uppercase() {
                "K" | "K0" => Type::Key,
                "N" => Type::Index,
                "T" => Type::Test,
                "I" | "J" => Type::Id,
                "L" => Type::List,
                _ => Type::Map,
            };
            text += &match letter {
                "K0" => self.scope[outer].1.clone(),
                "J" => self.write(of, 0),
                "k" | "n" | "i" => {
                    declared.push((of, self.name()));
                    declared[declared.len() - 1].1.clone()
                }
                _ => self.write(of, depth),
            };
            text += rest;
        }
        self.scope.truncate(outer);
        text
    }

    /// Adds a resource. Returns its block's address, `is_exact` and `tests_one`.
    fn resource(&mut self) -> (String, bool, bool) {
        use Type::{Id, Index, Key, List, Map};
        let repetitions: [(&str, &[(Type, &str)]); 7] = [
            ("", &[]),
            ("count = 3", &[(Index, "count.index")]),
            (
                "count = length(terraform_data.list)",
                &[(Index, "count.index")],
            ),
            (
                "for_each = toset([var.key, \"b\"])",
                &[(Key, "each.key"), (Key, "each.value")],
            ),
            (
                "for_each = terraform_data.map",
                &[(Key, "each.key"), (Id, "each.value.id")],
            ),
            (
                "for_each = { for k, v in module.each : k => v if k != var.key }",
                &[(Key, "each.key"), (Id, "each.value.own")],
            ),
            (
                "for_each = { a = <I, c = <I }",
                &[(Key, "each.key"), (Id, "each.value")],
            ),
        ];
        (self.is_exact, self.tests_one, self.scope) = (true, false, Vec::new());
        let (name, (repetition, offers)) = (self.name(), self.pick(&repetitions));
        let repetition = self.fill(repetition, 1);
        self.scope = offers
            .iter()
            .map(|(of, text)| (*of, text.to_string()))
            .collect();
        let depth = self.random.gen_range(0..4);
        let (type_name, body) = if self.random.gen_bool(0.15) {
            let over = self.write(Id, depth);
            self.scope.push((Id, "subject.value".to_owned()));
            let content = format!("content {{ street_address = [{}] }}", self.write(Id, depth));
            let key = "private_key_pem = tls_private_key.key.private_key_pem";
            (
                "tls_cert_request",
                format!("{key}\n dynamic \"subject\" {{\n for_each = [{over}]\n {content}\n }}"),
            )
        } else {
            let of = self.pick(&[Id, Id, Id, List, Map]);
            (
                "terraform_data",
                format!("input = {}", self.write(of, depth)),
            )
        };
        self.text +=
            &format!("resource \"{type_name}\" \"{name}\" {{\n {repetition}\n {body}\n}}\n");
        (format!("{type_name}.{name}"), self.is_exact, self.tests_one)
    }
}

fn objects(module: &Value) -> Vec<&Value> {
    let list = |key| module[key].as_array().into_iter().flatten();
    list("resources")
        .chain(list("child_modules").flat_map(objects))
        .collect()
}

#[test]
fn a_stated_reference_is_true_and_a_true_one_is_stated_or_unknown() {
    let tls = need!(provider("tls"));
    let seeds = std::env::var("REFERENCE_SEEDS").unwrap_or("0..2".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let (mut wrong, mut stated) = (String::new(), [0; 2]);
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let root = need!(Root::new());
        let mut writer = Writer {
            random: StdRng::seed_from_u64(seed),
            text: requiring("tls", "") + SOURCES,
            names: 0,
            scope: Vec::new(),
            is_exact: true,
            tests_one: false,
        };
        let blocks = Vec::from_iter((0..40).map(|_| writer.resource()));
        let (on, n, key) = (
            writer.pick(&[true, false]),
            writer.pick(&[0, 1, 2]),
            writer.pick(&["a", "b", "c"]),
        );
        let flags = format!("-var=on={on} -var=n={n} -var=key={key}");
        root.scratch
            .write("main.tf", &writer.text)
            .write("part/main.tf", PART)
            .write("pass/main.tf", PASS);
        root.init(&tls);

        // Once with every id unknown, and once with every id known.
        let look =
            || ["--audit --source .", "--audit"].map(|flags| Seen::in_plan(&root.scratch, flags));
        root.plan(&flags);
        let before = look();
        root.tofu("apply binary.plan");
        let plan = root.plan(&flags);
        let after = look();

        let all = objects(&plan["prior_state"]["values"]["root_module"]);
        let address = |object: &Value| object["address"].as_str().unwrap().to_owned();
        for object in &all {
            let attribute = if object["type"] == "tls_cert_request" {
                "subject"
            } else {
                "input"
            };
            let value = object["values"][attribute].to_string();
            let flowed = all
                .iter()
                .filter(|it| value.contains(it["values"]["id"].as_str().unwrap()));
            let flowed = BTreeSet::from_iter(flowed.map(|it| address(it)));
            let block = address(object).split('[').next().unwrap().to_owned();
            let written = blocks.iter().find(|it| it.0 == block);
            let (is_exact, tests_one) = written.map_or((true, false), |it| (it.1, it.2));
            for (run, seen) in before.iter().chain(&after).enumerate() {
                let listed = seen.of(&address(object), &format!("references.{attribute}"));
                let sure = BTreeSet::from_iter(listed.iter().filter(|it| *it != GUESS).cloned());
                // A plan's JSON is the same for `one.id` and for `length(one.id) > 3 ? "a" : "b"`.
                let mut flowed = flowed.clone();
                let read = sure
                    .get("terraform_data.one")
                    .filter(|_| tests_one && run % 2 == 1);
                flowed.extend(read.cloned());
                let may_guess = run % 2 == 1 || !is_exact;
                let is_right = match sure.len() < listed.len() {
                    true => may_guess && sure.is_subset(&flowed),
                    false => sure == flowed,
                };
                let depended = seen.of(&address(object), "dependencies");
                let is_covered = flowed.iter().all(|it| depended.contains(it))
                    || depended.iter().any(|it| it == GUESS);
                stated[run % 2] += sure.len();
                if !is_right || !is_covered {
                    let start = writer
                        .text
                        .find(&format!("\"{}\" {{", object["name"].as_str().unwrap()));
                    let text = start
                        .and_then(|at| writer.text[at..].split("\n}\n").next())
                        .unwrap_or_default();
                    wrong += &format!(
                        "seed {seed}, run {run}, {flags}: {}\n{text}\n{listed:?}, {depended:?}\nflowed: {flowed:?}\n\n",
                        address(object)
                    );
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
    assert!(stated[0] > stated[1] && stated[1] > 0, "{stated:?}");
}
