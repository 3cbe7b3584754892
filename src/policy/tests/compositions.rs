//! The ways in which people put a rule together from parts.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

/// Declarations that unify `PART` with the struct that they stand in. `@` becomes a new number.
#[rustfmt::skip]
const COMPOSITIONS: &[&str] = &[
    "PART", "_a@: PART, _a@", "let P@ = PART, P@", "and([PART])", "_a@: [PART, {}], and(_a@)",
    "_a@: {one: PART, two: {}}, for _, c in _a@ {c}", "_a@: [PART], for c in _a@ {c}",
    "_a@: {one: PART}, _a@[\"one\"]", "_a@: x: y: PART, _a@.x.y", "if true {PART}",
    "_a@: [{on: true, rule: PART}, {on: false, rule: {}}], for c in _a@ if c.on {c.rule}",
    "_a@: [{on: true, rule: PART}], and([for c in _a@ if c.on {c.rule}])",
    "_a@: [PART], and(list.Concat([_a@, [{}]]))", "_a@: {in: _, out: in}, (_a@ & {in: PART}).out",
    "_a@: {one: PART}, for k in [\"one\"] {_a@[k]}", "or([PART])", "PART & {}", "matchN(1, [PART])",
    "_a@: {one: PART, two: {}}, _k@: \"one\", _a@[_k@]", "_a@: *PART | null, _a@ & {}",
];

/// Conditions that hold where `action` is `NAME`, with the helpers that they need.
#[rustfmt::skip]
const NAMINGS: &[&str] = &[
    "if action == NAME", "_n: NAME, if _n == action", "_n: [\"delete\", NAME], if list.Contains(_n, action)",
    "_n: {(NAME): true}, if _n[action] != _|_", "_n: {a: [NAME]}, if _n[type] != _|_ if list.Contains(_n[type], action)",
    "_n: {a: NAME}, if _n[type] != _|_ if _n[type] == action", "for n in [NAME] if n == action",
    "_n: {in: string, is: in == NAME}, if (_n & {in: action}).is", "let a = action, if a == NAME",
    "_n: {for n in [NAME] {(n): 1}}, if _n[action] != _|_", "if writes if (action & NAME) != _|_",
    "if writes if (action & or([NAME, \"delete\"])) != _|_", "if list.Contains([NAME], {a: action}.a)",
    "if action =~ \"^(delete|\" + NAME + \")$\"", "_n: {(action): 1}, if _n[NAME] != _|_",
    "if writes {_n: NAME, if action == _n {error(\"no\")}}, if !writes {_n: \"delete\"}, if type == \"t\"",
    "for a in [if writes {action}] if a == NAME",
];

/// Declarations that mean what the struct literal `part` does.
pub fn compose(random: &mut StdRng, part: &str) -> String {
    let mut declarations = part.to_owned();
    for _ in 0..random.gen_range(1..3) {
        let way = COMPOSITIONS.choose(random).unwrap();
        let way = way.replace('@', &random.r#gen::<u32>().to_string());
        declarations = way.replace("PART", &format!("{{{declarations}}}"));
    }
    declarations
}

/// A randomly composed rule that compares `action` with this string.
pub fn naming(random: &mut StdRng, action: &str) -> String {
    let guard = NAMINGS
        .choose(random)
        .unwrap()
        .replace("NAME", &format!("{action:?}"));
    let part = format!("{{action: string, type: string, writes: bool, {guard} {{error(\"no\")}}}}");
    let entry = compose(random, &part);
    let rule = compose(random, &format!("{{changes: [...{{{entry}}}]}}"));
    let import = if rule.contains("list.") {
        "import \"list\"\n"
    } else {
        ""
    };
    format!("{import}{rule}")
}
