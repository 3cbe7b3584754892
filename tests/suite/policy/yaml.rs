//! Manifests are read as kubectl reads them.

use super::kit::*;
use crate::support::{Ran, Scratch, need, program};

const HEAD: &str = "apiVersion: shop.test/v1\nkind: Thing\nmetadata: {name: a}\nspec:\n";

/// What stands below `spec`, and is no valid YAML 1.2 or is read otherwise there.
const HABITS: [&str; 12] = [
    "  args: [\n    \"a\",\n  ]\n",
    "  args: [\n  \"a\",\n\"b\"\n]\n",
    "  - args: {\n      a: 1\n    }\n",
    "  text: \"one\n  two\"\n",
    "  text: 'one\ntwo'\n",
    "  text: \"one \\\n\ttwo\"\n",
    "  text: |\n    no line end",
    "  flags: [yes, No, on, OFF, y, !!bool yes, 'yes']\n",
    "  numbers: [0644, 0o644, 0x1F, 1_000, 1e3, +1, 089, 1:30]\n",
    "  tagged: [!Ref other, !!str 1, 2027-01-01]\n",
    "  base: &base {a: 1, b: 2}\n  own: {<<: *base, b: 3}\n",
    "  a:\t1\n",
];

#[test]
#[ignore = "slow: needs kubectl"]
fn what_kubectl_reads_is_read_alike() {
    let (kubectl, scratch) = (need!(program("kubectl")), Scratch::new());
    for habit in HABITS {
        scratch.write("a.yaml", format!("{HEAD}{habit}"));
        let mut command = scratch.program(&kubectl);
        command.args("label --local -f a.yaml a=b -o json".split(' '));
        let mut theirs = Ran::of(&mut command).succeeds().json();
        let own = seen("after.spec", &scratch, "a.yaml").remove(0).to_string();
        // kubectl has no place for the end of a file, nor for a whole number that is a float.
        let own = own
            .replace("1e+3", "1000")
            .replace("1E+3", "1000")
            .replace("line end", r"line end\n");
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&own).unwrap(),
            theirs["spec"].take(),
            "{habit}"
        );
    }
}

#[test]
fn a_line_separator_cannot_hide_a_field_in_a_comment() {
    let scratch = Scratch::new();
    scratch.write("rule.cue", each("after: spec: privileged?: false"));
    scratch.write(
        "a.yaml",
        format!("{HEAD}  a: 1 # note\u{2028}  privileged: true\n"),
    );
    scratch
        .run("check -p rule.cue a.yaml")
        .exits(1)
        .says("Unicode line separator")
        .says("a.yaml:5:");
}

/// kubectl reads this, though YAML forbids it.
#[test]
fn a_comment_with_no_space_before_it_is_refused_at_its_place() {
    let scratch = Scratch::new();
    scratch.write("rule.cue", each("after: spec: privileged?: false"));
    scratch.write("a.yaml", format!("{HEAD}  a: [1]#note\n"));
    scratch
        .run("check -p rule.cue a.yaml")
        .exits(1)
        .says("whitespace")
        .says("a.yaml:5:9");
}

#[test]
fn json_objects_may_follow_one_another() {
    let scratch = Scratch::new();
    scratch.write(
        "a.json",
        format!("{}\n{}", object("Pod", "a"), object("Pod", "b")),
    );
    assert_eq!(seen("name", &scratch, "a.json"), ["a", "b"]);
}
