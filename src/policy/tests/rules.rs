//! Generates random rules from templates, in which each `<word>` is replaced by a random choice.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::compositions::compose;
use super::documents::NAMES;

#[rustfmt::skip]
const ATOMS: &[&str] = &[
    "0", "1", "1", "2", "1.0", "\"a\"", "\"a\"", "\"xa\"", "\"\"", "true", "false", "null",
    "9223372036854775807",
];

#[rustfmt::skip]
const LEAVES: &[&str] = &[
    "_", "_", "int", "string", "number", "bool", "<atom>", "<atom>", ">0", "<=1", ">=0 & <3",
    ">1 & <1", "!=null", "!=1", "!=\"\"", "=~\"a\"", "!~\"^x\"", "[...]", "{...}", "{}", "[]",
    "*<atom> | _", "*1 | int", "*\"a\" | string | null", "int | string | null", "<atom> | <atom>",
    "strings.HasPrefix(\"x\")", "strings.MinRunes(1)", "list.MinItems(1)", "list.MaxItems(1)",
    "list.UniqueItems()", "list.Contains(<atom>)", "struct.MinFields(2)", "struct.MaxFields(1)",
    "<name>", "<name>", "<path>", "<=<path>", "!=<path>", "or([<atom>, <atom>])",
];

#[rustfmt::skip]
const CONSTRAINTS: &[&str] = &[
    "<struct>", "<struct>", "<struct>", "<struct>", "null | <struct>", "<struct> | <struct>",
    "<it> | <it>", "<it> | <it> | <it>", "*<it> | <it>", "<it> & <it>", "(<it> | <it>) & (<it> | <it>)",
    "[...<it>]", "[...<it>]", "[<it>, ...]", "[<it>, <it>]", "[<it>, ...<it>]", "close(<struct>)",
    "<name> & <struct>", "<name> | <name>", "or([<it>, <it>])", "and([<it>, <it>])", "or(<value>)",
    "<value>", "<it> | error(\"no\")", "matchN(1, [<it>, <it>])", "matchN(0, [<it>])",
    "list.MatchN(>0, <it>)", "matchIf(<it>, <it>, <it>)", "json.Validate(<it>)",
    "*<leaf> | (*<it> | <it>)",
];

#[rustfmt::skip]
const VALUES: &[&str] = &[
    "<path>", "<path>", "<path>", "<atom>", "len(<value>)", "<value> + <value>", "<value> * 2",
    "div(<value>, <value>)", "-<path>", "\"x\\(<path>)\"", "[<value>, <value>]", "[<atom>, <atom>]",
    "[<clauses> {<value>}]", "[<clauses> {<value>}, <value>][0]", "{a: <value>, b: <value>}",
    "(<name> & {a: <value>}).b", "(<path> & <it>)", "(<path> & <struct>).<label>", "(*<path> | <atom>)",
    "(*<atom> | <path>)",
    "(<it>)", "<struct>", "list.FlattenN([<value>, <value>], 1)", "list.Concat([<value>, <value>])",
    "json.Marshal(<value>)", "json.Unmarshal(<path>)", "strings.ToUpper(<value>)", "<path>[<value>]",
    "<path>[1:]", "strings.Split(<path>, \"x\")", "(<test>)", "<value> - <value>", "<value> / 2",
    "{<clauses> {(\"k\\(<path>)\"): <value>}}", "{a: 1, xa: <value>}[<path>]", "list.Sum([<value>, 1])",
    "(<name> & {#p: <value>}).#q", "<name>[<value>]", "{#p: _, #q: [#p, <value>]}",
];

#[rustfmt::skip]
const TESTS: &[&str] = &[
    "<path> != _|_", "<path> == _|_", "<value> != _|_", "<value> == _|_", "(<path> & <it>) != _|_",
    "(<path> & <it>) == _|_", "<path> == <atom>", "<path> != <atom>", "<value> == <value>",
    "<value> != <value>", "<value> < <value>", "<path> =~ \"a\"", "(<test> && <test>)",
    "(<test> || <test>)", "!(<test>)", "(<path> != _|_ && <test>)", "<path>",
    "list.Contains(<value>, <value>)", "list.Contains([<atom>, <atom>], <path>)", "len(<path>) > 1",
    "strings.HasPrefix(<value>, \"x\")", "list.UniqueItems(<value>)", "<path>[<value>] == _|_",
    "<name>[<path>] != _|_", "(<path> & <struct>).<label> != _|_", "<name>.<label> == _|_", "<value> >= 1",
];

#[rustfmt::skip]
const DECLARATIONS: &[&str] = &[
    "<label>?: <it>", "<label>?: <it>", "<label>?: <it>", "<label>: <it>", "<label>: <it>",
    "<label>!: <it>", "<label>: *<atom> | <leaf>", "[string]: <it>", "[=~\"^[ab]\"]: <it>",
    "[K=!=\"a\"]: {c?: K}", "[<leaf>]: <it>", "(<value>)?: <it>", "<clauses> <struct>",
    "<clauses> <struct>", "<clauses> {error(\"no\")}", "<clauses> {<it>}", "<name>", "<it>", "...",
    "(<value>): <it>", "<label>?: V={b?: V.a, a?: <leaf>}",
];

/// The declarations that may stand in the struct of a change.
#[rustfmt::skip]
const CHANGE_DECLARATIONS: &[&str] = &[
    "after: <struct>", "after: <struct>", "after: <it>", "after: <label>?: <it>", "before: <struct>",
    "<clauses> {after: <it>}", "<clauses> {after: <struct>}", "<clauses> {error(\"no\")}",
    "<clauses> {error(\"no\")}", "if <test> {error(\"no\")}", "if !(<test>) {error(\"no\")}",
    "if <test> {after: <label>: <it>}", "if <test> {before: <label>?: <it>}", "after: before",
    "if <test> {_same: <it>, after: <label>?: _same}, if <test> {_same: <atom>, if <path> == _same {error(\"no\")}}",
    "_same: *<atom> | _, <clauses> {_same: <atom>}, if _same == <atom> {after: <struct>}",
    "{let T = {a: {after: <struct>}, b: {}}, if T[type] != _|_ {T[type]}}",
    "after: <label>?: {a: <it>, b: <atom>, c: <struct>}[type]",
    "and([<clauses> {after: <it>}, {before: <struct>}])",
    "for part in [if <test> {after: <struct>}] {part}",
    "after: {a: *<atom> | <leaf>}, if after.a == <atom> {after: <struct>}",
    "{after: <struct>} | {type: \"a\"} | {before: <it>}",
];

const PACKAGES: [(&str, &str); 4] = [
    ("json.", "encoding/json"),
    ("list.", "list"),
    ("strings.", "strings"),
    ("struct.", "struct"),
];

struct RuleGenerator<'a> {
    random: &'a mut StdRng,
    /// The expressions in scope that refer to the document's values.
    data: Vec<String>,
    /// The names in scope that the rule itself declares.
    own: Vec<String>,
    names_made: usize,
}

impl RuleGenerator<'_> {
    fn pick(&mut self, forms: &[&str], depth: u32) -> String {
        let form = forms.choose(self.random).unwrap();
        self.fill(form, depth)
    }

    fn fill(&mut self, mut form: &str, depth: u32) -> String {
        let (mut text, outer) = (String::new(), self.data.len());
        while let Some((plain, rest)) = form.split_once('<') {
            text += plain;
            let word = rest.split_once('>');
            let part = word.and_then(|(word, rest)| Some((self.part(word, depth)?, rest)));
            let (part, rest) = part.unwrap_or(("<".into(), rest));
            text += &part;
            form = rest;
        }
        self.data.truncate(outer);
        text + form
    }

    fn part(&mut self, word: &str, depth: u32) -> Option<String> {
        let is_leaf = depth == 0 || self.random.gen_bool(0.35);
        let inner = depth.saturating_sub(1);
        Some(match word {
            "atom" => self.pick(ATOMS, 0),
            "label" => self.pick(&NAMES, 0),
            "name" => self
                .own
                .choose(self.random)
                .cloned()
                .unwrap_or("{...}".into()),
            "path" => self.path(),
            "leaf" => self.pick(LEAVES, 0),
            "it" if is_leaf => self.pick(LEAVES, 0),
            "it" => format!("({})", self.pick(CONSTRAINTS, inner)),
            "value" if is_leaf => self.pick(&["<path>", "<path>", "<atom>"], 0),
            "value" => self.pick(VALUES, inner),
            "test" if depth == 0 => self.pick(&["<path> != _|_", "<path> == <atom>"], 0),
            "test" => self.pick(TESTS, inner),
            "struct" if depth == 0 => self.pick(&["{<label>?: <leaf>}", "{<label>: <leaf>}"], 0),
            "struct" => format!("{{{}}}", self.body(DECLARATIONS, inner).join(", ")),
            "clauses" => self.clauses(inner),
            _ => return None,
        })
    }

    fn path(&mut self) -> String {
        let is_own = self.data.is_empty() || self.random.gen_bool(0.25);
        let names = if is_own && !self.own.is_empty() {
            &self.own
        } else {
            &self.data
        };
        let start = names
            .choose(self.random)
            .cloned()
            .unwrap_or("{a: 1}".into());
        let rest: &[&str] = match start.ends_with("after") || start.ends_with("before") {
            true => &[
                "",
                ".<label>",
                ".<label>",
                ".<label>",
                ".<label>.<label>",
                ".<label>[0]",
            ],
            false => &["", "", "", ".<label>", "[0]"],
        };
        start + &self.pick(rest, 0)
    }

    /// What a `for` binds lasts to the end of the form that it is in.
    fn clauses(&mut self, depth: u32) -> String {
        if self.random.gen_bool(0.6) {
            return self.pick(&["if <test>", "if <test> if <test>"], depth + 1);
        }
        self.names_made += 1;
        let (key, value) = (
            format!("k{}", self.names_made),
            format!("v{}", self.names_made),
        );
        let source = self.pick(&["<value>", "<path>"], depth);
        self.data
            .extend([key.clone(), value.clone(), value.clone()]);
        let guard = self.pick(&["", " if <test>"], depth);
        format!("for {key}, {value} in {source}{guard}")
    }

    /// Declarations in any order, some of which name values for the others.
    fn body(&mut self, forms: &[&str], depth: u32) -> Vec<String> {
        let (outer, mut body) = ((self.data.len(), self.own.len()), Vec::new());
        while self.random.gen_bool(0.25) {
            body.push(self.named(depth));
        }
        if forms == DECLARATIONS && self.random.gen_bool(0.3) {
            let label = self.pick(&NAMES, 0);
            body.push(self.pick(&["?: <it>", ": <it>", ": _", ": *<atom> | _"], depth));
            body.last_mut().unwrap().insert_str(0, &label);
            self.data.extend([label.clone(), label]);
        }
        for _ in 0..*[1, 1, 1, 2, 2, 3].choose(self.random).unwrap() {
            body.push(self.pick(forms, depth));
        }
        body.shuffle(self.random);
        // A let must be used.
        let text = body.join(" ");
        body.retain(|decl| {
            let name = decl
                .strip_prefix("let ")
                .and_then(|rest| rest.split(' ').next());
            name.is_none_or(|name| text.matches(name).count() > 1)
        });
        self.data.truncate(outer.0);
        self.own.truncate(outer.1);
        body
    }

    fn named(&mut self, depth: u32) -> String {
        self.names_made += 1;
        let sigil = *["L", "L", "_h", "#D"].choose(self.random).unwrap();
        let name = format!("{sigil}{}_", self.names_made);
        let values = [
            "<value>",
            "<it>",
            "<struct>",
            "<struct>",
            "<path> & <struct>",
            "{a: <leaf>, b: a}",
            "{#p: <leaf>, #q: [if #p != null {#p}, <atom>][0]}",
            "{#p: _, let P = #p, #q: [for v in [P, P.a] if v != _|_ {v}]}",
        ];
        let value = self.pick(&values, depth);
        self.own.push(name.clone());
        match sigil {
            "L" => format!("let {name} = {value}"),
            _ if self.random.gen_bool(0.2) => {
                let more = self.pick(&["<it>", "<struct>"], depth);
                format!("{name}: {value}, {name}: {more}")
            }
            _ => format!("{name}: {value}"),
        }
    }

    fn template(&mut self) -> String {
        let outer = self.data.len();
        let names = ["after", "after", "after", "after", "before", "type"];
        self.data.extend(names.map(String::from));
        let depth = self.random.gen_range(1..4);
        let body = self.body(CHANGE_DECLARATIONS, depth).join("\n");
        self.data.truncate(outer);
        let entry = self.composed(format!("type: _, before: _, after: _\n{body}"));
        self.composed(format!("changes: [...{{\n{entry}\n}}]"))
    }

    fn composed(&mut self, declarations: String) -> String {
        match self.random.gen_bool(0.2) {
            true => compose(self.random, &format!("{{{declarations}}}")),
            false => declarations,
        }
    }
}

fn rule(random: &mut StdRng, body: impl FnOnce(&mut RuleGenerator) -> String) -> String {
    let mut generator = RuleGenerator {
        random,
        data: Vec::new(),
        own: Vec::new(),
        names_made: 0,
    };
    let mut decls = Vec::new();
    if generator.random.gen_bool(0.1) {
        decls.push(generator.pick(&["actor?: string", "actor: *\"b\" | string", "actor: _"], 0));
        generator.data.push("actor".into());
    }
    while generator.random.gen_bool(0.45) {
        decls.push(generator.named(2));
    }
    decls.push(body(&mut generator));
    let whole = decls.join("\n");
    let is_used = |name: &str| whole.matches(name).count() > 1;
    decls.retain(|decl| {
        decl.strip_prefix("let ")
            .is_none_or(|rest| is_used(rest.split(' ').next().unwrap()))
    });
    let text = decls.join("\n");
    let used = PACKAGES.iter().filter(|(name, _)| text.contains(name));
    let imports: String = used.map(|(_, path)| format!("import {path:?}\n")).collect();
    imports + &text
}

pub fn about_each_change(random: &mut StdRng) -> String {
    rule(random, |generator| {
        match generator.random.gen_range(0..10) {
            0 => format!("{}\n{}", generator.template(), generator.template()),
            1 => format!(
                "summary: _\nif summary.add > 11 {{{}}}",
                generator.template()
            ),
            _ => generator.template(),
        }
    })
}

/// A template for `resources`, and at times one for `changes` beside it.
pub fn about_each_resource(random: &mut StdRng) -> String {
    rule(random, |generator| {
        let template = (generator.template())
            .replace("changes", "resources")
            .replace("before: _, ", "")
            .replace("after", "values");
        let template = template.replace("before", "values");
        match generator.random.gen_range(0..4) {
            0 => format!("{template}\n{}", generator.template()),
            _ => template,
        }
    })
}

pub fn about_the_plan(random: &mut StdRng) -> String {
    let forms = [
        "if <test> {error(\"no\")}",
        "_count: len([for c in changes if c.after.<label> == <atom> {c}]) & <2",
        "for c in changes if (c & {after: <it>}) == _|_ {error(\"no\")}",
        "changes: [{after: <it>}, ...]",
        "changes: [...{after: <it>}] | [...{before: <it>}]",
        "if <test> {approvals: min: 1}",
    ];
    rule(random, |generator| {
        let first = [
            "changes[0].after",
            "changes[0].after",
            "changes[0].before",
            "changes",
        ];
        generator.data.extend(first.map(String::from));
        format!("changes: _\n{}", generator.body(&forms, 2).join("\n"))
    })
}

/// An index over `resources`, and a template that looks things up in it.
pub fn about_resources(random: &mut StdRng) -> String {
    let indices = [
        "{for r in resources if <test> {(r.type): true}}",
        "{for r in resources if <test> {(r.type): r.values}}",
        "{for r in resources {(r.type): (r.addr): <value>}}",
        "[for r in resources if <test> {<value>}]",
    ];
    let demands = [
        "changes: [...{type: _, if _index[type] == _|_ {error(\"no\")}}]",
        "changes: [...{type: _, if _index[type] != _|_ {after: <it>}}]",
        "resources: [...{type: _, values: <it>, if _index[type] == _|_ {values: <struct>}}]",
        "resources: [...{type: _, if !list.Contains(_index, type) {values: <it>}}]",
        "if len(_index) > 1 {error(\"no\")}",
    ];
    rule(random, |generator| {
        generator
            .data
            .extend(["r.values", "r.values.a", "r.type"].map(String::from));
        let index = generator.pick(&indices, 1);
        generator.data.retain(|name| !name.starts_with("r."));
        generator.own.push("_index".into());
        let demand = generator.pick(&demands, 1);
        generator.composed(format!("resources: [...]\n_index: {index}\n{demand}"))
    })
}
