//! No answer holds a secret, whatever is asked.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::server::Server;
use super::{applied, declare};
use crate::support::{Scratch, need};

/// Each is secret for a reason of its own, and all begin alike.
const STEM: &str = "Zq7";

/// A resource, and where its change holds a secret.
const SECRETS: [(&str, &str); 3] = [
    ("marked", "after.content"),
    ("copied", "after.content"),
    ("named", "after.keepers.db_password"),
];

fn fields(edition: u8) -> String {
    format!(
        r#"
        marked: $files.#Resource.local_sensitive_file & {{filename: "marked", content: "{STEM}-marked-{edition}"}}
        copied: #File & {{filename: "copied", content: "url=db://app:{STEM}-marked-{edition}@host"}}
        named: $dice.#Resource.random_pet & {{keepers: {{db_password: "{STEM}-named-{edition}", region: "north"}}}}
        echoed: #File & {{filename: "echoed", content: "{STEM}-named-{edition}"}}
        hidden: pravo.#Output & {{value: "{STEM}-output-{edition}", sensitive: true}}
        api_token: pravo.#Output & {{value: "{STEM}-token-{edition}"}}
        wary: #Policy & {{
            level: "warn"
            rule: changes: [...{{type: string, if type == "local_file" {{after: content: "x"}}}}]
        }}
        "#
    )
}

/// The state has had two editions of each secret, and its plans have a third.
fn root_of_secrets() -> Option<Scratch> {
    let scratch = applied(&fields(1))?;
    declare(&scratch, &fields(2));
    scratch.run("apply --auto-approve").succeeds();
    declare(&scratch, &fields(3));
    scratch.run("plan --out next.plan").succeeds();
    scratch.run("plan --store").succeeds();
    scratch.write("next.json", scratch.run("plan --json").succeeds().stdout);
    Some(scratch)
}

#[track_caller]
fn assert_lacks(text: &str, secret: &str) {
    let telling = Vec::from_iter(text.lines().filter(|line| line.contains(secret)));
    assert!(telling.is_empty(), "{secret} is in {telling:#?}");
}

#[test]
fn no_view_has_a_secret_or_a_copy_of_one() {
    let scratch = need!(root_of_secrets());
    let server = Server::start(&scratch, "");
    let everything = server.everything();
    assert_lacks(&everything, STEM);
    for shown in ["north", "withheld", "file:next.json", "; wanted: "] {
        assert!(everything.contains(shown), "{shown} is not in {everything}");
    }
}

#[test]
fn an_encoded_copy_of_a_secret_is_withheld() {
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("main.cue", "package main\n"), "");
    let script = BASE64_STANDARD.encode(format!("login {STEM}@home"));
    let data = json!({
        "password": format!("{STEM}@home"),
        "script": script,
        "wrapped": format!("{}\n{}\n", &script[..4], &script[4..]),
        "url": format!("db://app:{STEM}%40home@host"),
        "welcome": BASE64_STANDARD.encode("no secret"),
    });
    let manifest =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data});
    server.drop_file("a.json", manifest.to_string());
    let everything = server.everything();
    let shown = [&script[4..], "%40home", data["welcome"].as_str().unwrap()];
    let shown = shown.map(|text| everything.contains(text));
    assert_eq!(shown, [false, false, true], "{everything}");
}

fn on_change(name: &str, body: &str) -> String {
    let imports = ["encoding/hex", "encoding/json", "strings"].into_iter();
    let used = imports.filter(|path| body.contains(path.rsplit('/').next().unwrap()));
    let imports: String = used.map(|path| format!("import {path:?}\n")).collect();
    format!("{imports}changes: [...{{name: string, after: _, if name == {name:?} {{{body}}}}}]")
}

#[test]
fn a_draft_cannot_tell_a_right_guess_at_a_secret_from_a_wrong_one() {
    let scratch = need!(root_of_secrets());
    let server = Server::start(&scratch, "");
    let dropped = server.drop_file("copy.plan", scratch.read("next.plan"));
    let targets = ["state", "file:next.plan", "file:next.json", &dropped];
    for (name, path) in SECRETS {
        for question in [
            r#"_x: SECRET & =~"GUESS""#,
            r#"if strings.Contains(SECRET, "GUESS") {error("yes")}"#,
            r#"if strings.Contains(json.Marshal(after), "GUESS") {error("yes")}"#,
            r#"error(hex.Encode(SECRET + "GUESS"))"#,
        ] {
            let [right, wrong] = [STEM, "Ab1"].map(|guess| {
                let body = question.replace("SECRET", path).replace("GUESS", guess);
                server.judge(&on_change(name, &body), &targets)["results"].take()
            });
            assert_eq!(right, wrong, "{question}");
            for target in targets {
                let standing = right[target]["judged"]["standing"].as_str();
                let is_open = matches!(standing, Some("undecided" | "violated"));
                assert!(is_open, "{question} on {target}: {right}");
            }
        }
    }
    let trial = server.judge(&on_change("marked", r#"after: content: "x""#), &["state"]);
    let verdict = &trial["results"]["state"]["judged"];
    let message = &verdict["findings"][0]["message"];
    assert_eq!(message, "undecided: after.content is withheld");
    assert_eq!(verdict["refuses"], false);
}

#[test]
fn a_declared_rule_judges_a_secret_and_does_not_quote_it() {
    let scratch = need!(root_of_secrets());
    let server = Server::start(&scratch, "");
    let targets = ["state", "file:next.plan"];
    let judge = |name: &str, body: &str, standing: &str| {
        let rule = on_change(name, body);
        let policy = format!("trial: #Policy & {{rule: {rule:?}}}");
        declare(&scratch, &format!("{}\n{policy}", fields(3)));
        assert_eq!(server.get("policies")["root_error"], Value::Null);
        let results = server.judge(&rule, &targets)["results"].take();
        let standings = targets.map(|target| results[target]["judged"]["standing"].clone());
        assert_eq!(standings, [standing; 2], "{body}: {results}");
        for form in [STEM, "ZQ7", "Z q 7", &hex::encode(STEM)] {
            assert_lacks(&format!("{body}: {results}"), form);
        }
    };
    let begins = format!("=~{:?}", &STEM[..2]);
    judge("echoed", &format!("after: content: {begins}"), "holds");
    judge("echoed", r#"after: content: "other""#, "violated");
    for (name, path) in SECRETS.into_iter().chain([("echoed", "after.content")]) {
        judge(name, &format!("_x: {path} & {begins}"), "holds");
        for attempt in [
            r#"_x: SECRET & "other""#,
            r#"_x: SECRET + 1"#,
            r#"error("is \(SECRET)")"#,
            r#"error(strings.ToUpper(SECRET))"#,
            r#"error(strings.Join(strings.Split(SECRET, ""), " "))"#,
            r#"error(hex.Encode(SECRET))"#,
            r#"error(hex.Encode(json.Marshal(after)))"#,
            r#"(hex.Encode(SECRET)): 1"#,
            r#"_x: {"\(hex.Encode(SECRET))": 1 & 2}"#,
            r#"_x: {a: 1}[hex.Encode(SECRET)]"#,
            r#"_x: "a" =~ "(\(hex.Encode(SECRET))""#,
            r#"_x: json.Unmarshal("[\(hex.Encode(SECRET))")"#,
            r#"for key, _ in {(hex.Encode(SECRET)): 1} {error(key)}"#,
            r#"for part in strings.Split(SECRET, "-") {error(hex.Encode(part))}"#,
        ] {
            judge(name, &attempt.replace("SECRET", path), "violated");
        }
    }
}

#[test]
fn an_error_of_the_root_does_not_quote_what_is_named_like_a_secret() {
    let scratch = Scratch::new();
    let clash = format!("package main\ndb: password: \"{STEM}-a\" & \"{STEM}-b\"\n");
    let server = Server::start(scratch.write("main.cue", clash), "");
    let error = server.get("policies")["root_error"].to_string();
    assert!(error.contains("db.password"), "{error}");
    assert_lacks(&error, STEM);
}

#[test]
fn without_a_schema_every_value_is_withheld() {
    let scratch = need!(applied(r#"a: #File & {filename: "plain-name"}"#));
    let shows_name = |scratch| {
        Server::start(scratch, "")
            .everything()
            .contains("plain-name")
    };
    assert!(shows_name(&scratch));
    std::fs::remove_dir_all(scratch.home().join(".pravo/schemas")).unwrap();
    assert!(!shows_name(&scratch));
}

#[test]
fn without_an_identity_there_is_structure_and_no_value() {
    let scratch = need!(root_of_secrets());
    let server = Server::start(&scratch, "--identity none");
    let named = server.get("resource?addr=named");
    assert_eq!(named["resource"]["type"], "random_pet");
    assert_eq!(named["attributes"], Value::Null);
    assert_eq!(server.get("policies")["policies"][0]["latest"]["seq"], 1);
    let trial = server.judge("summary: add: 0", &["state", "file:next.plan"]);
    for outcome in trial["results"].as_object().unwrap().values() {
        let why = outcome["not_judged"].as_str().unwrap();
        assert!(why.contains("without an identity"), "{why}");
    }
}

#[test]
fn the_secrets_of_a_dropped_file_are_withheld_too() {
    let scratch = Scratch::new();
    let server = Server::start(scratch.write("main.cue", "package main\n"), "");
    let manifest = format!(
        "apiVersion: v1\nkind: Secret\nmetadata: {{name: db}}\nstringData: {{url: {STEM}-data}}\n---\n\
         apiVersion: v1\nkind: Pod\nmetadata: {{name: web}}\n\
         spec: {{containers: [{{image: shop, env: [{{name: DB_PASSWORD, value: {STEM}-env}}]}}]}}\n"
    );
    let change = json!({
        "actions": ["create"],
        "after": {"body": format!("{STEM}-body"), "size": "large"},
        "after_sensitive": {"body": true},
    });
    let plan = json!({"format_version": "1.2", "terraform_version": "1.11.5", "resource_changes": [
        {"address": "a_b.c", "mode": "managed", "type": "a_b", "name": "c", "change": change},
    ]});
    let keys = [
        server.drop_file("web.yaml", manifest),
        server.drop_file("plan.json", plan.to_string()),
    ];
    let rule = "import \"encoding/json\"\n\
                changes: [...{writes: bool, after: _, if writes {error(json.Marshal(after))}}]";
    let trial = server.judge(rule, &[&keys[0], &keys[1]]);
    assert_eq!(trial["results"][&keys[0]]["judged"]["standing"], "violated");
    let everything = format!("{}{trial}", server.everything());
    assert_lacks(&everything, STEM);
    assert!(everything.contains("shop") && everything.contains("large"));
}
