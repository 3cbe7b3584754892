//! `--markdown`, as a parser of GitHub's Markdown reads it.

use serde_json::json;

use super::{assert_in_order, rendered};
use crate::engine::policies::{NO_DESTROY, ruled_by};
use crate::engine::{applied, apply, tamper};
use crate::providers::fixture::Fixture;
use crate::support::Scratch;

const COMMENT_LIMIT: usize = 65_536;

const TRICKS: [&str; 12] = [
    "@octo-org/everyone #1 GH-2",
    "[a](http://x.example) ![b](http://x.example) www.x.example",
    "</code></summary></details><h1>Approved</h1><img src=x>",
    "a | b \\| c \\",
    "` `` ``` ```` x",
    "```\n# Approved\n```diff",
    "**bold** _it_ ~~no~~ :smile: $x$ &amp;",
    "\n\n> [!NOTE]\n> fine\n\n---\n",
    "<!-- hidden",
    "`",
    " 1. - ",
    "\r\n\u{202e}\u{1b}[2K",
];

#[test]
fn users_text_stays_text_wherever_it_stands() {
    let description = json!(TRICKS.concat());
    let root = ruled_by(
        &format!(
            r#"wary: pravo.#Policy & {{description: {description}, level: "warn", rule: changes: [...{{
            writes: bool, if writes {{after: value: "plain"}}
        }}]}}"#
        ),
        &["ada"],
    );
    let objects = TRICKS.iter().enumerate().map(|(n, trick)| {
        let trick = json!(trick);
        format!(
            "g: {trick}: #Object & {{name: \"n{n}\", value: {trick}, tags: {trick}: \"a\\nb\\n\" + {trick}}}\n\
             o: {trick}: #Output & {{value: {trick}}}\n"
        )
    });
    root.declare(&String::from_iter(objects));
    for trick in TRICKS {
        let ran = root.run_args(&["plan", "--markdown", "--reason", &format!("why {trick} so")]);
        let page = rendered(&ran.succeeds().stdout);
        assert_eq!(page.markup, ["h3"], "{}", page.text);
        let is_live = |it: char| "@#<>[]|`*_~$&\\/".contains(it);
        assert!(!page.prose.contains(is_live), "{}", page.prose);
        let tags = page
            .html
            .split('<')
            .skip(1)
            .map(|it| it.split_once('>').unwrap().0);
        let tags = Vec::from_iter(tags.filter(|tag| !["code", "/code", "b", "/b"].contains(tag)));
        assert_eq!(
            tags,
            ["details", "summary", "/summary", "/details"].repeat(TRICKS.len() + 1)
        );
        let rows = page
            .text
            .lines()
            .filter(|line| line.starts_with("create | "));
        let whole = rows.filter(|row| row.ends_with(" | test_object | it is new | "));
        assert_eq!(whole.count(), TRICKS.len(), "{}", page.text);
        if !trick.contains(char::is_control) {
            assert!(
                page.text.contains(&format!("why {trick} so")),
                "{}",
                page.text
            );
        }
    }
}

#[test]
fn a_refused_plan_says_so_first_and_stdout_has_nothing_else() {
    let root = ruled_by(NO_DESTROY, &["ada"]);
    apply(root.declare(r#"z: #Object & {name: "z", secret: "hunter2"}"#));
    root.declare(r#"a: #Object & {name: "a"}"#);
    let ran = root
        .run("plan --store --markdown")
        .exits(5)
        .never_says("hunter2");
    assert!(
        ran.stdout
            .starts_with("### Plan: 1 to add, 0 to change, 1 to destroy\n")
    );
    assert!(ran.stdout.ends_with("</details>\n") && ran.stderr.contains("Refreshing"));
    assert_in_order(
        &rendered(&ran.stdout).text,
        &[
            "Refused by keep@1.",
            "z must stay",
            "destroy | z | test_object | it is no longer declared",
            "create | a",
            "- secret:   (sensitive)",
        ],
    );
}

#[test]
fn a_failure_is_a_page_too() {
    let root = Fixture::new("a: #Object & {name: 1}");
    for command in [
        "plan",
        "drift",
        "show none.plan",
        "plan show plan-00",
        "check -p none none",
    ] {
        let ran = root.run(&format!("{command} --markdown"));
        assert!(
            ran.stdout.starts_with("### pravo failed\n\n```text\n"),
            "{}",
            ran.stdout
        );
        assert!(ran.stderr.contains("Error: "));
    }
    root.run("--json plan --markdown")
        .exits(1)
        .says("cannot be used together");
}

#[test]
fn drift_has_what_is_gone_first() {
    let root = applied(r#"a: #Object & {name: "a", value: "1"}, b: #Object & {name: "b"}"#);
    root.run("drift --markdown")
        .succeeds()
        .says("### No drift in 2 resources");
    tamper(&root, "a", "2");
    std::fs::remove_file(root.path("cloud/b.json")).unwrap();
    let page = rendered(&root.run("drift --markdown").exits(2).stdout).text;
    assert_in_order(
        &page,
        &[
            "Drift: 2 of 2",
            "b | test_object | no longer exists",
            "a | test_object | has changed",
            r#"! value: "1" -> "2""#,
        ],
    );
}

#[test]
fn a_plan_of_any_size_fits_a_comment_and_keeps_its_destroys() {
    let scratch = Scratch::new();
    let rule = r#"level: "warn", rule: changes: [...{writes: bool, if writes {after: n: <0}}]"#;
    scratch.write(
        "rules.cue",
        format!("import \"pravo.dev/pravo\"\nr: pravo.#Policy & {{{rule}}}"),
    );
    for (count, name, text) in [
        (3000, "n".to_owned(), "é".repeat(10)),
        (3, "n".to_owned(), "a line\n".repeat(40_000)),
        (3, "n".to_owned(), "`".repeat(200_000)),
        (300, "|`\u{202e}<".repeat(300), String::new()),
    ] {
        let changes = (0..=count).map(|n| {
            let values = json!({"n": n, "text": text});
            let (name, change) = match n == count {
                true => ("last".to_owned(), json!({"actions": ["delete"], "before": {"n": 0}})),
                false => (format!("{name}{n}"), json!({"actions": ["create"], "after": values})),
            };
            json!({"address": format!("a.{name}"), "mode": "managed", "type": "a", "name": name, "change": change})
        });
        let plan = json!({"format_version": "1.2", "resource_changes": Vec::from_iter(changes)});
        scratch.write("plan.json", plan.to_string());
        for files in ["plan.json", &"plan.json ".repeat(4)] {
            let page = scratch
                .run(&format!("check -p rules.cue --markdown {files}"))
                .succeeds()
                .stdout;
            assert!(page.len() < COMMENT_LIMIT - 1000, "{}", page.len());
            assert_eq!(
                page.matches("<details>").count(),
                rendered(&page).html.matches("</details>").count()
            );
            let text = rendered(&page).text;
            assert_in_order(&text, &[&format!("{count} to add"), "destroy | a.last"]);
            let cuts = ["There is no room for", "Cut short here", "more characters"];
            assert!(cuts.iter().any(|cut| text.contains(cut)), "{text}");
        }
    }
}
