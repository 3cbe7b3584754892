//! What counts as a secret or a copy of one, and who may have it. `planted` seeks leaks at large.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{act_as, applied, apply, last_transaction, plan, seal, state_files, tamper};
use crate::providers::fixture::Fixture;
use crate::support::{Ran, Scratch, need};

const SECRET: &str = "plum-orbit-73";
const MARKED: &str = r#"
pw: "plum-orbit-73" @pravo(sensitive)
a: #Object & {name: "a", value: pw}
o: #Output & {value: pw}
"#;

#[test]
fn the_flag_reveals_what_describes_a_run() {
    let root = Fixture::new(MARKED);
    let shows_only_when_told = |command: &str, code| {
        for format in ["", "--json"] {
            let run = |flag| root.run(&format!("{command} {format} {flag}")).exits(code);
            run("").never_says(SECRET);
            run("--withhold-sensitive").never_says(SECRET);
            run("--withhold-sensitive=false").says(SECRET);
        }
    };
    for command in ["plan --out p", "show p", "eval"] {
        shows_only_when_told(command, 0);
    }
    let events = "--auto-approve --json --withhold-sensitive=false";
    let ran = root.run(&format!("apply {events}")).succeeds();
    assert!(ran.stdout.lines().last().unwrap().contains(SECRET));
    tamper(&root, "a", "changed");
    root.run("drift").exits(2).never_says(SECRET);
    (root.run("drift --withhold-sensitive=false").exits(2)).says(SECRET);
    apply(&root);
    root.run(&format!("destroy {events}"))
        .succeeds()
        .says(SECRET);
}

#[test]
fn a_value_that_is_asked_for_by_name_is_printed() {
    let root = applied(MARKED);
    for command in [
        "output o",
        "output --json",
        "output --raw o",
        "state show a --json",
        "eval -e pw",
        "eval -e a --json",
        "eval -e a.value --raw",
        "state query outputs --json",
        "state query outputs.o --raw",
    ] {
        root.run(command).succeeds().says(SECRET);
        let withheld = root.run(&format!("{command} --withhold-sensitive"));
        withheld.succeeds().never_says(SECRET);
    }
    assert_eq!(root.run("state query outputs.o --raw").stdout, SECRET);
}

#[test]
fn a_copy_is_found_under_each_usual_encoding() {
    let secret = "p@ss \"wörd\"<1>?~";
    let quoted = json!(secret).to_string();
    let encode = |text: &str| BASE64_STANDARD.encode(text);
    let script = encode(&format!("{}\nlogin {secret}\n", "#".repeat(48)));
    let copies = [
        format!("db://shop:{secret}@host"),
        quoted.clone(),
        json!(quoted).to_string(),
        quoted.replace('<', r"\u003c").replace('ö', r"\u00f6"),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        "p%40ss%20%22w%c3%b6rd%22%3C1%3E%3F~".into(),
        format!("Basic {}", encode(&format!("u:{secret}"))),
        format!("/a/path/{}", BASE64_URL_SAFE_NO_PAD.encode(secret)),
        format!("{}\n{}", &script[..76], &script[76..]),
        encode(&json!({"auth": encode(secret)}).to_string()),
        encode(&quoted),
        hex::encode(secret),
        hex::encode(Sha256::digest(secret)),
        BASE64_STANDARD.encode(Sha256::digest(secret)),
    ];
    let root = Fixture::new(&format!(
        r#"pw: {quoted} @pravo(sensitive)
        a: #Object & {{name: "a", value: "p@ss", extra: {}}}"#,
        json!(copies)
    ));
    let after = plan(&root, "")["changes"][0]["after"].take();
    assert_eq!(after["value"], "p@ss");
    for (copy, shown) in copies.iter().zip(after["extra"].as_array().unwrap()) {
        assert_eq!(*shown, json!({"$sensitive": true}), "{copy}");
    }
}

#[test]
fn a_secret_that_is_itself_encoded_is_found_in_other_encodings() {
    let key = b"\xfb\xff\x00\x80 a key bytes";
    let (hex, base64) = (hex::encode(key), BASE64_STANDARD.encode(key));
    let decimal = u128::from_be_bytes(*key).to_string();
    for (secret, copy) in [(&hex, &base64), (&base64, &hex), (&hex, &decimal)] {
        let root = Fixture::new(&format!(
            r#"key: "{secret}" @pravo(sensitive)
            a: #Object & {{name: "a", value: "{copy}"}}"#
        ));
        root.run("plan").succeeds().never_says(copy);
    }
}

#[test]
fn a_conflict_in_a_let_of_a_sensitive_field_quotes_nothing() {
    let root = Fixture::new(r#"a: {let b = "plum-orbit-73" & int, c: b} @pravo(sensitive)"#);
    (root.run("validate").exits(6).says("a.c: conflicting")).never_says(SECRET);
}

#[test]
fn a_short_secret_counts_only_where_it_stands_alone() {
    let root = Fixture::new(
        r#"pin: "4711" @pravo(sensitive)
        one: "1" @pravo(sensitive)
        a: #Object & {name: "a", tags: {copy: "pin:4711@host", chance: "i-047119", other: "1"}}"#,
    );
    let tags = json!({"copy": {"$sensitive": true}, "chance": "i-047119", "other": "1"});
    assert_eq!(plan(&root, "")["changes"][0]["after"]["tags"], tags);
}

#[test]
fn what_a_sensitive_attribute_is_merely_given_leaves_a_plan_readable() {
    let root = Fixture::new(
        r#"parameter: #Object & {name: "parameter", secret: "us-east-1", value: "in us-east-1"}
        endpoint: #Object & {name: "endpoint", secret: "vpc-0a1b2c", value: "at vpc-0a1b2c"}
        subnet: #Object & {name: "subnet", value: "within vpc-0a1b2c"}
        queue: #Object & {name: "queue", value: "arn:aws:sqs:us-east-1:1:q"}"#,
    );
    (root.run("plan").succeeds())
        .says("arn:aws:sqs:us-east-1:1:q")
        .says("in us-east-1")
        .says("within vpc-0a1b2c")
        .never_says("at vpc-0a1b2c");
    root.run("eval").succeeds().says("arn:aws:sqs:us-east-1");
}

#[test]
fn an_id_that_quotes_such_a_value_is_no_secret_elsewhere() {
    let root = applied(
        r#"parameter: #Object & {name: "shop-production-stage", secret: "production"}
        o: #Output & {value: "read shop-production-stage"}"#,
    );
    root.run("plan --detailed-exitcode").succeeds();
    root.run("output").says("read shop-production-stage");
}

#[test]
fn a_mark_on_what_the_provider_chooses_is_recorded_and_flows() {
    let root = Fixture::new(
        r#"
        a: #Object & {name: "a", revision: _ @pravo(sensitive)}
        joined: $t.#Function.join & {args: ["-", "plum", "orbit", "73"], result: _ @pravo(sensitive)}
        b: #Object & {name: "b", value: joined.result}
        o: #Output & {value: a.revision}"#,
    );
    apply(&root).never_says(SECRET);
    let sensitive =
        |address| root.run(&format!("state show {address} --json")).json()["sensitive"].take();
    assert_eq!(sensitive("a"), json!([["revision"]]));
    assert_eq!(sensitive("b"), json!([["value"]]));
    root.run("output").says("o: (sensitive)");
    root.run("plan --detailed-exitcode").succeeds();
}

#[test]
fn a_mark_that_was_never_applied_hides_what_is_recorded() {
    let body = r#"a: #Object & {name: "a", value: "plum-orbit-73" MARK}"#;
    let root = Fixture::new(&body.replace("MARK", ""));
    let reason = format!("--reason={SECRET}");
    root.run(&format!("apply --auto-approve {reason}"))
        .says(SECRET);
    root.declare(&body.replace("MARK", "@pravo(sensitive)"));
    for command in ["plan --destroy", "state show a", "eval", "state log --json"] {
        root.run(command).succeeds().never_says(SECRET);
    }
    (root.run("state log --withhold-sensitive=false")).says(SECRET);
}

#[test]
fn what_pravo_does_not_understand_in_a_mark_is_refused() {
    let root = Fixture::new("");
    for (body, complaint) in [
        (r#"a: "x" @pravo(sensitve)"#, "no word \"sensitve\""),
        (r#"a: "x" @pravo(Sensitive)"#, "did you mean sensitive?"),
        (r#"a: "x" @pravo(sensitive=false)"#, "sensitive=false"),
        (r#"a: "x" @pravo(sensitive,secret)"#, "no word \"secret\""),
        (r#"a: "x" @pravo()"#, "no word \"\""),
        (r#"#A: [{a?: int @pravo(hidden)}]"#, "main.cue:11:15"),
        ("a: {\n@pravo(sensitive)\nb: 1\n}", "must follow"),
    ] {
        root.declare(body);
        for command in ["validate", "plan", "eval"] {
            root.run(command).exits(6).says(complaint);
        }
    }
    root.declare("a: [...] @pravo(required,min_items=1) @other(anything)");
    root.run("validate").succeeds();

    root.write(
        "cue.mod/module.cue",
        "module: \"example.com/m\"\nlanguage: version: \"v0.9.0\"",
    );
    root.write("lib/lib.cue", "package lib\n#A: string @pravo(secret)");
    root.write(
        "more.cue",
        "package main\nimport \"example.com/m/lib\"\nb: lib.#A & \"x\"",
    );
    root.run("validate").exits(6).says("lib/lib.cue:2");
}

#[test]
fn a_tag_that_is_no_number_is_not_quoted() {
    let root = Fixture::new("pin: int @tag(pin,type=int) @pravo(sensitive)");
    let refusal = root.run(&format!("validate -t pin={SECRET}")).exits(6);
    refusal.says("\"pin\"").never_says(SECRET);
}

#[test]
fn a_sealed_plan_keeps_in_the_clear_only_the_tags_that_are_no_secret() {
    let mut root = Fixture::new(
        r#"
        place: string @tag(place) @pravo(sensitive)
        pw: string @tag(pw) @pravo(sensitive)
        env: string @tag(env)
        $settings: state: path: *"pravo.state" | string
        if place == "plum-orbit-73" {$settings: state: path: "\(env).state"}
        a: #Object & {name: "a", secret: env, value: pw}"#,
    );
    let needed = format!("-t place={SECRET}");
    let tags = format!("-t env=production -t pw=hunter2 {needed}");
    root.run("id new --ci --name job --out job.id").succeeds();
    act_as(&mut root, "job");
    let shown = root.run("id show").stdout;
    root.write(".pravo/access/readers.txt", shown.lines().last().unwrap());
    (root.run(&format!(
        "protect init --encrypt --yes --allow-local {tags}"
    )))
    .succeeds();

    (root.run(&format!("plan --store --out p {tags}")).succeeds())
        .says("pravo apply p -t place=VALUE\n")
        .says(" -t env=production -t place=VALUE\n")
        .never_says("hunter2")
        .never_says(SECRET);
    let file: serde_json::Value = serde_json::from_str(&root.read("p")).unwrap();
    assert_eq!(file["tags"]["values"], json!(["env=production"]));
    root.run("apply p").exits(1).says("pass -t place=VALUE");
    (root.run(&format!("apply p {needed} -t pw=x")).exits(1)).says("carries its own tags");
    root.run(&format!("apply p {needed}")).succeeds();
    assert_eq!(root.object("a").unwrap()["value"], "hunter2");
    let log = root.run(&format!("state log --withhold-sensitive=false {tags}"));
    log.says("-t place=(sensitive)").never_says("hunter2");
}

#[test]
fn a_reason_is_masked_before_it_is_stored() {
    let mut root = Fixture::new(r#"a: #Object & {name: "a", secret: "plum-orbit-73"}"#);
    seal(&mut root, &["admin"]);
    let with_reason = |root: &Fixture, command: &str, quoted: &str| {
        let reason = format!("PLAT-7: {quoted} has leaked");
        Ran::of(root.command(command).args(["--reason", &reason])).succeeds();
        let stored = last_transaction(root)["reason"].take();
        assert_eq!(stored, "PLAT-7: (sensitive) has leaked");
    };
    with_reason(&root, "apply --auto-approve", SECRET);
    root.declare(r#"a: #Object & {name: "a", secret: "its successor"}"#);
    with_reason(&root, "plan --store", SECRET);
    with_reason(&root, "apply --auto-approve", SECRET);
    root.declare("");
    with_reason(&root, "state rm a", "its successor");
    for (path, bytes) in state_files(&root) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            !text.contains(SECRET) && !text.contains("successor"),
            "{path:?}"
        );
    }
}

#[test]
fn no_hash_of_a_secret_is_printed() {
    let root = need!(Scratch::with_providers(&["local"]));
    let declare = |secret: &str| {
        let main = format!(
            r#"package main
            import ("encoding/base64", "pravo.dev/pravo", "pravo.dev/providers/hashicorp/local")
            $f: local.#Provider
            f: $f.#Resource.local_sensitive_file & {{filename: "f", content: "{secret}"}}
            g: $f.#Resource.local_sensitive_file & {{filename: "g", content_base64: base64.Encode(null, "g{secret}")}}
            sum: pravo.#Output & {{value: f.content_sha256}}"#
        );
        root.write("main.cue", main);
    };
    let hash = regex::Regex::new(r"\b[0-9a-f]{32,}|hash [0-9a-f]|[\w+/]{43,}=").unwrap();
    let shows_no_hash = |command: &str| {
        let ran = root.run(command).succeeds();
        assert!(!hash.is_match(&ran.stdout), "{ran}");
    };
    declare(SECRET);
    root.run("init").succeeds();
    shows_no_hash("apply --auto-approve");
    declare("another");
    for command in ["why f", "plan --json", "state show f", "output", "eval"] {
        shows_no_hash(command);
    }
    shows_no_hash("destroy --auto-approve --json");
}

#[test]
fn check_masks_copies_from_any_change_of_the_plan() {
    let root = Scratch::new();
    let entry = |name: &str, after: serde_json::Value, marks: serde_json::Value| {
        let change = json!({
            "actions": ["create"], "before": null,
            "after": after, "after_unknown": {}, "after_sensitive": marks,
        });
        json!({"address": format!("db.{name}"), "mode": "managed", "type": "db", "name": name, "change": change})
    };
    let changes = [
        entry(
            "a",
            json!({"password": "hunter2", "url": "db://shop:hunter2@a"}),
            json!({"password": true}),
        ),
        entry(
            "b",
            json!({"url": format!("b?{}", BASE64_STANDARD.encode("shop:hunter2"))}),
            json!({}),
        ),
    ];
    let plan = json!({"format_version": "1.2", "resource_changes": changes});
    root.write("plan.json", plan.to_string());
    root.write("r.cue", r#"changes: [...{after: url: =~"^https:"}]"#);
    (root.run("check -p r.cue plan.json").exits(5))
        .says("db://shop:(sensitive)@a")
        .says("b?(sensitive)");
}

#[test]
fn a_rule_that_reads_a_withheld_value_does_not_pass() {
    let root = Fixture::new(MARKED);
    let policy = |field: &str| {
        let rule = format!("changes: [...{{after: {field}: !=\"{SECRET}\"}}]");
        let terms = "on_unknown: \"warn\"";
        let text =
            format!("import \"pravo.dev/pravo\"\np: pravo.#Policy & {{{terms}, rule: {rule}}}");
        root.write("rules/p.cue", text);
    };
    root.write("plan.json", plan(&root, "").to_string());
    policy("value");
    (root.run("check -p rules plan.json").exits(5)).says("--withhold-sensitive=false");
    policy("id");
    (root.run("check -p rules plan.json").succeeds()).says("known only after apply");
}

/// After `git add -A`: the staged files that hold the secret, and whether all of the state is staged.
fn staged(root: &Scratch) -> (String, bool) {
    let git = |words: &str| Ran::of(root.program("git").args(words.split(' ')));
    git("init -q .").succeeds();
    git("add -A").succeeds();
    let holding = git(&format!("grep --cached -al {SECRET} -- :!cloud")).stdout;
    let untracked = git("ls-files --others pravo.state").stdout;
    (holding, untracked.is_empty())
}

#[test]
fn a_state_keeps_out_of_git_until_it_is_sealed() {
    let mut root = applied(MARKED);
    root.run("plan --destroy --store").succeeds();
    root.write("copy/.gitignore", "theirs");
    root.run("state pull copy").succeeds();
    assert_eq!(staged(&root), ("main.cue\n".into(), false));
    assert!(root.read("copy/.gitignore").starts_with("theirs\n"));
    seal(&mut root, &["admin"]);
    assert_eq!(staged(&root), ("main.cue\n".into(), true));
}

#[test]
fn a_state_from_before_keeps_out_of_git_unless_it_is_committed() {
    for is_committed in [false, true] {
        let root = applied(MARKED);
        std::fs::remove_file(root.path("pravo.state/.gitignore")).unwrap();
        if is_committed {
            staged(&root);
        }
        apply(root.declare(&MARKED.replace("\"a\"", "\"b\"")));
        let (holding, is_whole) = staged(&root);
        assert_eq!(
            (holding != "main.cue\n", is_whole),
            (is_committed, is_committed)
        );
    }
}

#[test]
fn what_a_data_source_reads_back_stays_a_secret_when_the_root_forgets_it() {
    let mut root = Fixture::new(
        r#"
        token: pravo.#Env & {name: "TOKEN", value: string @pravo(sensitive)}
        back: $t.#Data.test_object & {id: "file"}
        a: #Object & {name: "a", value: back.value}
        o: #Output & {value: back.value}
        spelt: #Output & {value: "is plum-orbit-73"}"#,
    );
    let file = json!({"id": "file", "name": "file", "value": format!("token={SECRET}")});
    root.write("cloud/file.json", file.to_string());
    root.set("TOKEN", SECRET);
    apply(&root).never_says(SECRET);
    root.set("TOKEN", "its successor");
    for command in [
        "output",
        "state show back",
        "state show a",
        "plan --destroy --json",
    ] {
        root.run(command).succeeds().never_says(SECRET);
    }
    apply(&root).never_says("token=plum");
    root.run("output").says("o: (sensitive)");
}

#[test]
fn a_generated_secret_is_known_before_its_object_is_visited() {
    let root = need!(Scratch::with_providers(&["local", "random"]));
    let main = r#"package main
        import ("pravo.dev/pravo", "pravo.dev/providers/hashicorp/local", "pravo.dev/providers/hashicorp/random")
        $f: local.#Provider
        $r: random.#Provider
        back: $f.#Data.local_file & {filename: "f"}
        o: pravo.#Output & {value: len(back.content)}
        id: $r.#Resource.random_id & {byte_length: 16 MARK}
        named: pravo.#Output & {value: id.hex}
        pw: $r.#Resource.random_password & {length: 20}
        f: $f.#Resource.local_file & {filename: "f", content: "pw=\(pw.result)"}"#;
    root.write("main.cue", main.replace("MARK", ""))
        .write("f", "none");
    root.run("init").succeeds();
    apply(&root);
    apply(&root);
    root.run("output").says("o: (sensitive)");

    let id = root.run("state show id --json").json()["attributes"].take();
    root.write(
        "main.cue",
        main.replace("MARK", ", hex: string @pravo(sensitive)"),
    );
    for command in ["plan --destroy", "output", "state show id"] {
        for form in ["hex", "dec", "b64_url"] {
            (root.run(command).succeeds()).never_says(id[form].as_str().unwrap());
        }
    }
}

#[test]
fn a_reason_may_quote_a_token_that_is_only_part_of_what_is_recorded() {
    let body = r#"token: "TOKEN" @pravo(sensitive)
        a: #Object & {name: "a", value: "production token=\(token);"}"#;
    let root = applied(&body.replace("TOKEN", SECRET));
    root.declare(&body.replace("TOKEN", "its successor"));
    let reason = format!("Revoke the production token ({SECRET}).");
    (root.run_args(&["apply", "--auto-approve", "--reason", &reason])).succeeds();
    (root.run("state log --withhold-sensitive=false"))
        .says("reason: Revoke the production token ((sensitive)).")
        .never_says(SECRET);
}
