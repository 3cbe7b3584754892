//! Random expressions, whose generator knows the nodes that each takes its value from.
//! `REFERENCES_SEEDS=0..200` runs more of them.

use std::collections::BTreeSet;
use std::ops::Range;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use super::{apply, planned, recorded, with_library};

const SOURCES: usize = 4;
const READERS: usize = 24;

/// An expression that gives a string.
struct Text {
    code: String,
    truth: BTreeSet<String>,
    /// Its value is known only after apply.
    is_late: bool,
    /// So is, perhaps, where it comes from.
    is_undecided: bool,
}

struct Generator {
    random: StdRng,
    /// Top-level declarations that the expressions need.
    declarations: Vec<String>,
}

impl Text {
    fn with(self, code: String) -> Text {
        Text { code, ..self }
    }

    fn and(mut self, other: Text, code: String) -> Text {
        self.truth.extend(other.truth);
        self.is_late |= other.is_late;
        self.is_undecided |= other.is_undecided;
        self.with(code)
    }

    fn undecided_if(mut self, condition: bool) -> Text {
        self.is_late |= condition;
        self.is_undecided |= condition;
        self
    }
}

impl Generator {
    fn source(&mut self) -> String {
        format!("s{}", self.random.gen_range(0..SOURCES))
    }

    /// Declares `code`, in which `@` stands for a new name, and returns that name.
    fn declare(&mut self, prefix: &str, code: &str) -> String {
        let name = format!("{prefix}{}", self.declarations.len());
        self.declarations.push(code.replace('@', &name));
        name
    }

    fn leaf(&mut self) -> Text {
        let (source, attribute) = (self.source(), ["id", "name"][self.random.gen_range(0..2)]);
        let code = match self.random.gen_range(0..9) {
            0 => "\"plain\"".to_owned(),
            1 => format!("[for k, s in src if k == \"{source}\" {{s.{attribute}}}][0]"),
            2 => format!("[for s in src if s.name == \"{source}\" {{s}}][0].{attribute}"),
            3 => format!("(lib.#Of & {{#node: src.{source}}}).{attribute}"),
            4 => format!("{{for k, s in src {{(k): s.{attribute}}}}}.{source}"),
            5 => format!("src.{source}.tags.own"),
            6 => format!("[for k, v in src.{source}.tags {{\"\\(k)\"}}][0]"),
            _ => format!("src.{source}.{attribute}"),
        };
        let truth = code.contains("src").then(|| format!("src.{source}"));
        Text {
            is_late: attribute == "id",
            is_undecided: false,
            truth: truth.into_iter().collect(),
            code,
        }
    }

    fn text(&mut self, depth: usize) -> Text {
        if depth == 0 {
            return self.leaf();
        }
        let (one, other) = (self.text(depth - 1), self.text(depth / 2));
        let (a, b) = (one.code.clone(), other.code.clone());
        let (source, is_late) = (self.source(), self.random.gen_ratio(1, 4));
        // An object's id is its name, so this holds either way.
        let probe = format!("src.{source}.{}", if is_late { "id" } else { "name" });
        let holds = format!("{probe} == \"{source}\"");
        let one_is_late = one.is_late;
        match self.random.gen_range(0..23) {
            0 => one.with(self.declare("_h", &format!("@: {a}"))),
            1 => one.with(self.declare("l", &format!("let @ = {a}, _uses_@: @"))),
            2 => one.with(self.declare("#D", &format!("@: {{x: {a}, y: {b}}}")) + ".x"),
            3 => one.with(format!("(lib.#First & {{#a: {a}, #b: {b}}}).out")),
            4 => one.and(other, format!("\"\\({a})-\\({b})\"")),
            5 => one.and(other, format!("({a} + {b})")),
            6 => one.and(other, format!("json.Marshal({{x: [{a}], y: z: {b}}})")),
            7 => {
                let call = format!("@: $t.#Function.join & {{args: [\"-\", {a}, {b}]}}");
                one.and(other, self.declare("call", &call) + ".result")
            }
            8 => one.with(format!("strings.ToLower({a})")),
            9 => one.with(format!("[{b}, {a}][1]")),
            10 => one.with(format!("list.Concat([[{b}], [{a}]])[1]")),
            11 => one.with(format!("list.Reverse([{a}, {b}][0:2])[1]")),
            12 => (one.with(format!("[if {holds} {{{a}}}, {b}][0]"))).undecided_if(is_late),
            13 => (one.with(format!("[if !({holds}) {{{b}}}, {a}][0]"))).undecided_if(is_late),
            14 => one
                .with(format!("{{x: string, if {holds} {{x: {a}}}, y: {b}}}.x"))
                .undecided_if(is_late),
            15 => one
                .with(format!("{{{source}: {a}, other: {b}}}[{probe}]"))
                .undecided_if(is_late),
            16 => one.with(format!("(*{a} | string)")),
            17 => {
                let is_late = one_is_late || other.is_late;
                one.with(format!("(*{a} | {b})")).undecided_if(is_late)
            }
            18 => one
                .with(format!("[for k, _ in {{({a}): {b}}} {{k}}][0]"))
                .undecided_if(one_is_late),
            19 => one
                .with(format!(
                    "[for v in {{[K=string]: x: K, ({a}): y: {b}}} {{v.x}}][0]"
                ))
                .undecided_if(one_is_late),
            20 => one.with(format!("{{#p: {a}, #q: {b}, \"\\(#p)\"}}")),
            21 if one.truth.len() == 1 && !one.code.contains("json") => one
                .with(format!("[for p in strings.Split({a}, \"/\") {{p}}][0]"))
                .undecided_if(one_is_late),
            _ => one.with(format!("{{let v = {a}, w: {b}, x: v}}.x")),
        }
    }

    /// An attribute, and the top-level name that it sets.
    fn attribute(&mut self, which: usize) -> (&'static str, Text) {
        let depth = self.random.gen_range(0..4);
        let text = self.text(depth);
        let (name, code) = match (which, &text.code) {
            (0, code) => ("value", code.clone()),
            (1, code) => ("tags", format!("{{k: {code}, plain: \"x\"}}")),
            (_, code) => ("rule", format!("[{{port: 1}}, {{port: 2, note: {code}}}]")),
        };
        (name, text.with(format!("{name}: {code}")))
    }
}

fn seeds() -> Range<u64> {
    std::env::var("REFERENCES_SEEDS").map_or(0..3, |range| {
        let (from, to) = range.split_once("..").expect("a range such as 0..100");
        from.parse().unwrap()..to.parse().unwrap()
    })
}

#[test]
fn random_expressions_refer_to_what_their_values_come_from() {
    seeds().for_each(holds_for);
}

fn holds_for(seed: u64) {
    let mut generator = Generator {
        random: StdRng::seed_from_u64(seed),
        declarations: Vec::new(),
    };
    let readers = (0..READERS).map(|_| [0, 1, 2].map(|which| generator.attribute(which)));
    let readers = Vec::from_iter(readers);
    let mut lines = vec![format!(
        "src: {{for i in list.Range(0, {SOURCES}, 1) \
         {{\"s\\(i)\": #Object & {{name: \"s\\(i)\", tags: own: \"t\\(i)\"}}}}}}"
    )];
    for (n, attributes) in readers.iter().enumerate() {
        let codes = Vec::from_iter(attributes.iter().map(|(_, text)| &*text.code)).join("\n");
        let order = format!("$depends_on: [src.{}]", generator.source());
        lines.push(format!(
            "r{n}: #Object & {{name: \"r{n}\", {order}\n{codes}\n}}"
        ));
    }
    let root = with_library(&[lines, generator.declarations].concat().join("\n"));

    let first = planned(&root, "");
    apply(&root);
    root.run("plan --detailed-exitcode").succeeds();
    let last = recorded(&root);
    let unknown = json!({"$unknown": true});
    for (n, attributes) in readers.iter().enumerate() {
        for (name, text) in attributes {
            let list = |all: &Value| all[format!("r{n}")][name].as_array().cloned();
            let truth = Vec::from_iter(text.truth.iter().map(|at| json!(at)));
            let context = format!("seed {seed}, r{n}, {}", text.code);
            assert_eq!(list(&last).unwrap_or_default(), truth, "{context}");
            let mut early = list(&first).unwrap_or_default();
            if text.is_undecided && early.pop_if(|last| *last == unknown).is_some() {
                assert!(early.iter().all(|at| truth.contains(at)), "{context}");
            } else {
                assert_eq!(early, truth, "{context}");
            }
        }
    }
}
