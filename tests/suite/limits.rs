//! Input past the limits of `docs/limits.md`, with 2 GiB of address space, and output that nobody
//! reads. The standard library's limits are in `stdlib::limits`.

use std::fs::File;
use std::process::Stdio;

use crate::support::{Ran, Scratch};

const RULE: &str = "changes: [...{after: size?: 1}]\n";

fn nested(open: &str, middle: &str, close: &str) -> String {
    [open.repeat(100_000), middle.into(), close.repeat(100_000)].concat()
}

fn plan_creating(after: &str) -> String {
    let entry = r#""address": "a.b", "mode": "managed", "type": "a", "name": "b""#;
    let change = format!(r#"{{{entry}, "change": {{"actions": ["create"], "after": {after}}}}}"#);
    format!(r#"{{"format_version": "1.2", "resource_changes": [{change}]}}"#)
}

#[test]
fn a_file_that_is_too_large_is_refused_unread() {
    let scratch = Scratch::new();
    scratch
        .write("rule.cue", RULE)
        .write("fed.cue", "changes: [...{type: or(_data.a)}]")
        .write("plan.json", plan_creating("{}"));
    for name in ["huge/main.cue", "huge/readers.txt", "huge.json"] {
        scratch.write(name, "");
        File::create(scratch.path(name))
            .unwrap()
            .set_len(3 << 30)
            .unwrap();
    }
    for (arguments, code, limit) in [
        ("-C huge validate", 6, "256 MiB"),
        ("fmt huge", 1, "256 MiB"),
        ("cue export huge.json", 1, "256 MiB"),
        ("cue export json: /dev/zero", 1, "256 MiB"),
        ("state import-tfstate huge.json", 1, "256 MiB"),
        ("check -p huge plan.json", 6, "256 MiB"),
        (
            "check -p fed.cue --data a=huge.json plan.json",
            1,
            "256 MiB",
        ),
        (
            "check -p rule.cue --baseline huge.json plan.json",
            1,
            "256 MiB",
        ),
        ("check -p rule.cue huge.json", 1, "1024 MiB"),
        ("check -p rule.cue /dev/zero", 1, "1024 MiB"),
        ("show huge.json", 1, "1024 MiB"),
        ("protect check --allow-local --access-dir huge", 6, "64 KiB"),
        ("id new --ssh huge.json", 1, "256 MiB"),
    ] {
        scratch
            .run_capped(arguments)
            .exits(code)
            .says("larger than")
            .says(limit);
    }
}

#[test]
fn cue_that_nests_too_deeply_overflows_no_stack() {
    for text in [
        nested("(", "1", ")"),
        nested("[", "", "]"),
        nested("{a: ", "1", "}"),
        nested("a: ", "1", ""),
        nested("-", "1", ""),
        nested("", "a", ".b"),
        nested("\"\\(", "1", ")\""),
        format!("1 @a({})", nested("(", "", ")")),
    ] {
        let scratch = Scratch::new();
        scratch.write("main.cue", format!("x: {text}\n"));
        for (command, code) in [("validate", 6), ("fmt", 1)] {
            scratch
                .run_capped(command)
                .exits(code)
                .says("more than 1000 levels");
        }
    }
}

#[test]
fn a_value_that_is_too_deep_is_named_by_the_top_of_its_path() {
    let chain = (1..3_000).map(|n| format!("let a{n} = {{x: a{}}}\n", n - 1));
    let scratch = Scratch::new();
    let text = format!("a0: 1\ndeep: a2999\n{}", String::from_iter(chain));
    scratch.write("deep.cue", text);
    let top = format!("deep{}", ".x".repeat(15));
    scratch
        .run_capped("cue export deep.cue")
        .exits(1)
        .says(&format!("{top}: evaluation needs more than 2000 levels"));
}

#[test]
fn a_gate_passes_no_input_that_is_past_a_limit() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let aliases = String::from_iter((1..10).map(level));
    let manifest = |rest: &str| format!("apiVersion: v1\nkind: Pod\n{rest}");
    let size = |value: &str| plan_creating(&format!("{{\"size\": {value}}}"));
    for (input, cause) in [
        (size(&nested("[", "", "]")), "127 levels"),
        (size("1e99999999999"), "exponent out of range"),
        (size(&"9".repeat(20_000)), "10000 digits"),
        (
            manifest(&format!("size: {}", nested("[", "", "]"))),
            "127 levels",
        ),
        (
            manifest(&format!("a0: &a0 x\n{aliases}")),
            "aliases add more than",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("rule.cue", RULE).write("input", input);
        scratch
            .run_capped("check -p rule.cue input")
            .exits(1)
            .says(cause);
    }
}

#[test]
#[ignore = "slow"]
fn a_small_file_of_too_many_values_is_refused() {
    let ones = format!("[{}1]", "1,".repeat(10_000_000));
    let scratch = Scratch::new();
    scratch
        .write("rule.cue", "changes: [...{after: x: [...int]}]")
        .write("other.cue", "changes: [...{after: y?: int}]")
        .write("main.cue", format!("x: {ones}\n"))
        .write("plan.json", plan_creating(&format!("{{\"x\": {ones}}}")));
    for (arguments, cause) in [
        ("cue export main.cue", "more than 8000000 tokens"),
        ("check -p rule.cue plan.json", "more than 10000000 values"),
    ] {
        scratch.run_capped(arguments).exits(1).says(cause);
    }
    // What no rule reads is never held.
    scratch.run_capped("check -p other.cue plan.json").exits(0);
}

#[test]
#[ignore = "slow"]
fn alternatives_that_multiply_are_refused() {
    let choice = |n| format!("x: *{{a{n}: 1}} | {{b{n}: 2}} | {{c{n}: 2}}\n");
    let scratch = Scratch::new();
    scratch.write("main.cue", String::from_iter((0..40).map(choice)));
    let ran = scratch.run_capped("cue export main.cue");
    ran.exits(1).says("evaluation needs more than");
}

fn plan_of(count: usize) -> String {
    let entry = |n| {
        let change = r#""change": {"actions": ["create"], "after": {"size": 1}}"#;
        format!(
            r#"{{"address": "a.n{n}", "mode": "managed", "type": "a", "name": "n{n}", {change}}}"#
        )
    };
    let entries = Vec::from_iter((0..count).map(entry)).join(",");
    format!(r#"{{"format_version": "1.2", "resource_changes": [{entries}]}}"#)
}

#[test]
#[ignore = "slow"]
fn a_runaway_rule_does_not_take_its_memory_on_every_core() {
    let doubling = String::from_iter((1..40).map(|n| format!("_a{n}: [_a{0}, _a{0}]\n", n - 1)));
    let scratch = Scratch::new();
    let rule = format!("changes: [...{{addr: string, after: size: 1, _a0: addr\n{doubling}}}]");
    scratch
        .write("rule.cue", rule)
        .write("plan.json", plan_of(600));
    let ran = scratch.run_capped("check -p rule.cue plan.json");
    ran.exits(5)
        .says("evaluation needs more than")
        .never_says("96 MiB");
}

#[test]
fn a_rule_may_hold_a_chain_of_ten_thousand_references() {
    let chain = String::from_iter((1..=10_000).map(|n| format!("_a{n}: v: _a{}.v + 1\n", n - 1)));
    let scratch = Scratch::new();
    scratch.write("plan.json", plan_of(1));
    for (last, code) in [(10_000, 5), (1, 0)] {
        let rule = format!("_a0: v: 0\n{chain}changes: [...{{after: size: _a{last}.v}}]");
        scratch.write("rule.cue", rule);
        scratch
            .run_capped("check -p rule.cue plan.json")
            .exits(code);
    }
}

#[test]
fn a_file_that_is_read_in_parts_is_whole_and_in_order() {
    let line = |n| format!("n{n}: {n} // {}\n", "é".repeat(50_001));
    let scratch = Scratch::new();
    scratch.write("main.cue", String::from_iter((0..100).map(line)));
    let fields = Vec::from_iter((0..100).map(|n| format!("    \"n{n}\": {n}")));
    let ran = scratch.run("cue export main.cue").succeeds();
    assert_eq!(ran.stdout, format!("{{\n{}\n}}\n", fields.join(",\n")));
}

#[test]
fn a_string_that_doubles_is_stopped_and_a_long_chain_is_not() {
    let lines = |count: usize, line: fn(usize) -> String| String::from_iter((1..=count).map(line));
    let scratch = Scratch::new();
    let doubling = lines(40, |n| format!("a{n}: a{0} + a{0}\n", n - 1));
    scratch.write("doubling.cue", format!("a0: \"xx\"\n{doubling}"));
    scratch
        .run_capped("cue export doubling.cue")
        .exits(1)
        .says("bytes");
    let chain = lines(10_000, |n| format!("a{n}: a{} + 1\n", n - 1));
    scratch.write("chain.cue", format!("a0: 0\n{chain}"));
    let ran = scratch.run_capped("cue export chain.cue -e a10000");
    assert_eq!(ran.succeeds().stdout, "10000\n");
}

#[test]
fn a_reader_that_leaves_changes_no_exit_code() {
    let scratch = Scratch::new();
    scratch.write("rule.cue", RULE);
    scratch.write("plan.json", plan_creating(r#"{"size": 2}"#));
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    for (arguments, code) in [
        ("--help", 0),
        ("completion bash", 0),
        ("cue export plan.json", 0),
        ("check -p rule.cue plan.json", 5),
        ("check -p rule.cue plan.json --format sarif", 5),
        ("check -p rule.cue absent.json --json", 1),
    ] {
        let ran = Ran::of(scratch.command(arguments).stdout(closed()));
        ran.exits(code).never_says("pipe");
        Ran::of(scratch.command(arguments).stdout(closed()).stderr(closed())).exits(code);
    }
}
