//! hashicorp/aws against moto, side by side with OpenTofu.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::support::{Moto, Ran, Scratch, need, program, provider};

/// Each is made in both estates, in whose texts it must occur.
const EDITS: [&[(&str, &str)]; 2] = [
    &[
        ("443", "8443"),
        ("ec2.amazonaws.com", "ecs.amazonaws.com"),
        ("t3.micro", "t3.small"),
    ],
    &[("10.0.1.0/24", "10.0.2.0/24"), ("assets-", "media-")],
];

type Actions = BTreeMap<String, String>;

fn edit(scratch: &Scratch, file: &str, edits: &[(&str, &str)]) {
    for (old, new) in edits {
        let text = scratch.read(file);
        assert!(text.contains(old), "{file} lacks {old}");
        scratch.write(file, text.replace(old, new));
    }
}

fn managed(changes: &Value) -> impl Iterator<Item = &Value> {
    changes
        .as_array()
        .unwrap()
        .iter()
        .filter(|change| change["mode"] == "managed")
}

/// The actions of a first plan, of one after the apply, and of one after each edit.
fn with_pravo(scratch: &Scratch, moto: &Moto) -> Vec<Actions> {
    let run = |command: &str| {
        scratch
            .run(&format!("{command} -t endpoint={}", moto.url))
            .succeeds()
    };
    let plan = || -> Actions {
        let plan = run("plan --refresh --json --out saved").json();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        managed(&plan["changes"])
            .map(|change| (text(&change["addr"]), text(&change["action"])))
            .collect()
    };
    scratch.write("main.cue", include_str!("main.cue"));
    run("init");
    let mut rounds = vec![plan()];
    scratch.run("apply saved").succeeds().says("7 added");
    assert_eq!(
        scratch.run("output --raw account").succeeds().stdout,
        "123456789012"
    );
    rounds.push(plan());
    for edits in EDITS {
        edit(scratch, "main.cue", edits);
        rounds.push(plan());
        scratch.run("apply saved").succeeds();
    }
    run("destroy --auto-approve");
    assert!(!run("state list").stdout.contains("aws_"));
    rounds
}

fn with_tofu(scratch: &Scratch, moto: &Moto, tofu: &Path, provider: &Path) -> Vec<Actions> {
    let run = |arguments: &[&str]| {
        let mut command = scratch.program(tofu);
        command
            .env_remove("TF_PLUGIN_CACHE_DIR")
            .env("TF_VAR_endpoint", &moto.url);
        Ran::of(command.args(arguments)).succeeds()
    };
    let plan = || -> Actions {
        run(&["plan", "-out=saved"]);
        let plan = run(&["show", "-json", "saved"]).json();
        let action = |change: &Value| match &change["change"]["actions"].as_array().unwrap()[..] {
            [only] => only.as_str().unwrap().to_owned(),
            _ => "replace".to_owned(),
        };
        let changes = managed(&plan["resource_changes"]);
        changes
            .map(|change| {
                (
                    change["address"].as_str().unwrap().to_owned(),
                    action(change),
                )
            })
            .collect()
    };
    scratch.write("main.tf", include_str!("main.tf"));
    run(&[
        "init",
        "-plugin-dir",
        provider.ancestors().nth(3).unwrap().to_str().unwrap(),
    ]);
    let mut rounds = vec![plan()];
    run(&["apply", "saved"]);
    rounds.push(plan());
    for (index, edits) in EDITS.iter().enumerate() {
        if index > 0 {
            run(&["apply", "saved"]);
        }
        edit(scratch, "main.tf", edits);
        rounds.push(plan());
    }
    rounds
}

#[test]
#[ignore = "slow"]
fn an_aws_estate_takes_the_same_actions_as_under_opentofu() {
    let (ours, theirs) = (need!(Scratch::with_providers(&["aws"])), Scratch::new());
    let (moto, tofu, aws) = (
        need!(program("moto_server")),
        need!(program("tofu")),
        need!(provider("aws")),
    );
    let (rounds, expected) = std::thread::scope(|scope| {
        let peer = scope.spawn(|| with_tofu(&theirs, &Moto::start(&moto, &theirs), &tofu, &aws));
        (
            with_pravo(&ours, &Moto::start(&moto, &ours)),
            peer.join().unwrap(),
        )
    });
    assert_eq!(rounds, expected);
    let count = |round: usize, action| {
        rounds[round]
            .values()
            .filter(|found| *found == action)
            .count()
    };
    assert_eq!((count(0, "create"), count(1, "no-op")), (7, 7));
    assert_eq!((count(2, "update"), count(3, "replace")), (3, 3));
}

#[test]
#[ignore = "slow"]
fn a_separate_rule_is_no_drift_and_a_new_default_tag_is_a_change() {
    let root = need!(Scratch::with_providers(&["aws"]));
    let moto = Moto::start(&need!(program("moto_server")), &root);
    let run = |command: &str| root.run(&format!("{command} -t endpoint={}", moto.url));
    let (provider, _) = include_str!("main.cue").split_once("me: ").unwrap();
    let declare = |rest: &str| {
        let body = r#"
        group: $aws.#Resource.aws_security_group & {name: "web"}
        rule: $aws.#Resource.aws_security_group_rule & {
            type: "ingress", security_group_id: group.id
            protocol: "tcp", from_port: 443, to_port: 443, cidr_blocks: ["0.0.0.0/0"]
        }
        id: pravo.#Output & {value: json.Marshal(group.id)}"#;
        root.write("main.cue", format!("{provider}{body}\n{rest}\n"));
    };
    declare("");
    run("init").succeeds();
    run("apply --auto-approve").succeeds();
    run("drift").succeeds().says("No drift. 2 resources");
    run("plan").says("planned 0 · skipped 2");
    declare(r#"$aws: default_tags: [{tags: team: "shop"}]"#);
    run("plan --detailed-exitcode")
        .exits(2)
        .says("group (aws_security_group) will be updated");
}
