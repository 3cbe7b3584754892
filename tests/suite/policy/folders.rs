//! Directories as people keep them, and files that are only data.

use serde_json::json;

use super::kit::*;
use crate::support::Scratch;

const REFUSE_ALL: &str = r#"changes: [...{writes: bool, if writes {error("no")}}]"#;

fn manifest(kind: &str, name: &str) -> String {
    format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\n")
}

fn ingress(name: &str, host: &str) -> String {
    let spec = json!({"rules": [{"host": host}]});
    format!(
        "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {{name: {name}}}\nspec: {spec}\n"
    )
}

/// The inputs that a run has judged.
#[track_caller]
fn judged(scratch: &Scratch, arguments: &str) -> Vec<String> {
    scratch.write("all.cue", REFUSE_ALL);
    let ran = scratch.run(&format!("check -p all.cue --json {arguments}"));
    let report = ran.exits(5).json();
    column(&report, "input")
        .into_iter()
        .map(Into::into)
        .collect()
}

#[test]
fn dot_folders_are_searched_but_for_those_of_tools() {
    let scratch = Scratch::new();
    for folder in [".k8s", ".git", ".terraform/modules", "..data", "apps"] {
        scratch.write(&format!("site/{folder}/pod.yaml"), manifest("Pod", "a"));
    }
    scratch.write("site/.pod.yaml", manifest("Pod", "a"));
    assert_eq!(
        judged(&scratch, "site"),
        ["site/.k8s/pod.yaml", "site/.pod.yaml", "site/apps/pod.yaml"]
    );
}

#[test]
fn what_is_no_input_is_passed_over_and_counted_unless_it_was_named() {
    let scratch = Scratch::new();
    scratch.write("all.cue", REFUSE_ALL);
    let others = [
        ("kustomization.yaml", "resources: [pod.yaml]\n"),
        (
            "base/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
        ),
        ("package.json", r#"{"name": "shop", "format": "esm"}"#),
        (
            "schemas.json",
            r#"{"format_version": "1.0", "provider_schemas": {}}"#,
        ),
        ("Chart.yaml", "apiVersion: v2\nname: shop\n"),
        (".drone.yml", "kind: pipeline\nsteps: []\n"),
        ("patch.yaml", "- {op: remove, path: /spec}\n"),
        ("stack.yaml", "Resources: {Name: !Ref Other}\n"),
        ("notes.yaml", "# nothing yet\n"),
        ("empty.json", ""),
    ];
    for (name, text) in others {
        scratch.write(&format!("repo/{name}"), text);
        scratch
            .run(&format!("check -p all.cue repo/{name}"))
            .exits(1)
            .says(name);
    }
    scratch
        .run("check -p all.cue repo")
        .exits(1)
        .says("no input found in repo");
    scratch.write("repo/pod.yaml", manifest("Pod", "a"));
    let report = scratch.run("check -p all.cue repo --json").exits(5).json();
    assert_eq!(report["summary"]["inputs"], 1);
    assert_eq!(report["summary"]["passed_over"], others.len());
    scratch
        .run("check -p all.cue repo")
        .says("Passed over 10 files that are no inputs.");
}

#[test]
fn a_broken_input_in_a_directory_still_fails() {
    let pod = manifest("Pod", "a");
    for (name, text, message) in [
        ("a.yaml", "a: [", "--ignore"),
        (
            "a.yaml",
            "- {apiVersion: v1, kind: Pod}",
            "lacks apiVersion or kind",
        ),
        (
            "a.json",
            &format!("Warning\n{}", plan([])).replace(':', ""),
            "invalid JSON",
        ),
        ("a.json", &plan([]).to_string().repeat(2), "invalid JSON"),
        (
            "a.yaml",
            &pod.replace("apiVersion", "apiversion"),
            "lacks apiVersion or kind",
        ),
        (
            "a.yaml",
            &format!("a: 1\n---\n{pod}"),
            "lacks apiVersion or kind",
        ),
        (
            "a.json",
            r#"{"format_version": "1.2", "resource_changes": ["#,
            "cut off",
        ),
        ("a.json", r#"{"format_version":"1.0"}"#, "saved plan"),
        (
            "a.json",
            "{\"@module\": \"tofu.ui\"}\n{\"@module\": \"tofu.ui\"}",
            "the log of a run",
        ),
    ] {
        let scratch = Scratch::new();
        scratch
            .write("all.cue", REFUSE_ALL)
            .write("repo/pod.yaml", &pod);
        scratch.write(&format!("repo/{name}"), text);
        scratch.run("check -p all.cue repo").exits(1).says(message);
    }
}

#[test]
fn a_template_is_called_one() {
    let scratch = Scratch::new();
    scratch.write("all.cue", REFUSE_ALL);
    let check = |text: &str| (scratch.write("a.yaml", text)).run("check -p all.cue a.yaml");
    let pod = manifest("Pod", "a");
    for (text, line) in [
        (
            format!("{{{{- if .Values.on }}}}\n{pod}{{{{- end }}}}\n"),
            1,
        ),
        ("\u{feff}\r\n{{ include \"pod\" . }}\r\n".to_owned(), 2),
        (format!("{pod}spec: {{{{ toYaml .Values.spec }}}}\n"), 4),
    ] {
        let ran = check(&text).exits(1).never_says("JSON");
        ran.says(&format!("at line {line} looks like a template"));
    }
    for broken in ["a: '{{ b }}'\nc: [", "{kind: Pod, a: ]}"] {
        let ran = check(broken).exits(1);
        ran.never_says("template").never_says("JSON");
    }
}

#[test]
fn a_review_written_by_hand_takes_its_kind_and_namespace_from_the_object() {
    let scratch = Scratch::new();
    let write = |request| {
        let mut sample = review("UPDATE", object("Pod", "web"));
        sample["request"] = request;
        scratch.write("a.json", sample.to_string())
    };
    for (operation, side) in [
        ("CREATE", "object"),
        ("UPDATE", "object"),
        ("DELETE", "oldObject"),
    ] {
        write(json!({"operation": operation, side: object("Pod", "web")}));
        assert_eq!(seen("addr", &scratch, "a.json"), ["Pod/shop/web"]);
    }
    write(json!({"operation": "CREATE", "object": {"spec": {}}}))
        .run("check -p seen.cue a.json")
        .exits(1)
        .says("has no request.kind.kind");
}

#[test]
fn ignore_takes_names_and_paths() {
    let scratch = Scratch::new();
    let all = [
        "a.yaml",
        "charts/b.yaml",
        "x/charts/c.yaml",
        "x/d-patch.yaml",
    ]
    .map(|it| format!("repo/{it}"));
    for name in &all {
        scratch.write(name, manifest("Pod", "a"));
    }
    for (arguments, left) in [
        ("repo --ignore charts", &[0, 3][..]),
        ("repo --ignore charts/", &[0, 3]),
        ("repo --ignore ./charts", &[0, 2, 3]),
        ("repo --ignore /repo", &[0, 1, 2, 3]),
        ("repo/x --ignore */d-patch.yaml", &[2, 3]),
        ("repo --ignore /charts", &[0, 2, 3]),
        ("repo --ignore /*/charts/", &[0, 1, 3]),
        ("./repo/ --ignore /*.yaml", &[1, 2, 3]),
        ("repo --ignore repo/x/**", &[0, 1]),
        ("repo --ignore x/*.yaml", &[0, 1, 2]),
        ("repo --ignore *-patch.yaml --ignore a.*", &[1, 2]),
        ("repo/a.yaml repo/charts/b.yaml --ignore charts", &[0]),
    ] {
        let left = Vec::from_iter(left.iter().map(|&at| all[at].clone()));
        assert_eq!(judged(&scratch, arguments), left, "{arguments}");
    }
    let whole = scratch.path("repo").display().to_string();
    assert_eq!(
        judged(
            &scratch,
            &format!("{whole} --ignore {whole}/x --ignore /charts")
        ),
        [format!("{whole}/a.yaml")]
    );
    scratch
        .run("check -p all.cue repo --ignore [")
        .exits(1)
        .says(r#"cannot ignore "[""#);
    scratch
        .run("check -p all.cue repo/a.yaml --ignore *")
        .exits(1)
        .says("no input found");
}

#[test]
fn resources_spans_the_manifests_of_a_run() {
    let scratch = Scratch::new();
    scratch.write("hosts/a.yaml", ingress("a", "shop.test"));
    scratch.write(
        "hosts/b.yaml",
        ingress("b", "blog.test") + "---\n" + &ingress("c", "shop.test"),
    );
    scratch.write("rules/few.cue", "summary: add: <=1");
    scratch.write("rules/first.cue", r#"
        resources: [...]
        _users: {for r in resources for x in r.values.spec.rules {(x.host): (r.addr): true}}
        resources: [...{values: _, for x in values.spec.rules if len(_users[x.host]) > 1 {error("taken")}}]"#);
    let report = scratch.run("check -p rules hosts --json").exits(5).json();
    assert_eq!(
        column(&report, "input"),
        ["hosts/a.yaml", "hosts/b.yaml", "hosts/b.yaml"]
    );
    assert_eq!(column(&report, "policy"), ["first", "few", "first"]);
    assert_eq!(
        report["findings"][2]["source"],
        json!({"file": "hosts/b.yaml", "line": 6})
    );
    assert_eq!(
        (&report["summary"]["inputs"], &report["summary"]["changes"]),
        (&json!(2), &json!(3))
    );

    scratch.write(
        "count.cue",
        "resources: [...]\n_count: len(resources) & <=2",
    );
    let report = scratch
        .run("check -p count.cue hosts --json")
        .exits(5)
        .json();
    assert_eq!(column(&report, "input"), ["all files"]);
    scratch
        .run("check -p count.cue hosts --format junit")
        .exits(5)
        .says(r#"failures="1""#);
}

#[test]
fn an_object_has_its_group_version_and_namespace_and_no_empty_keys() {
    let scratch = Scratch::new();
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: shop}\nspec:\n  containers:\n  - name: a\n    securityContext:\n";
    scratch.write("a.yaml", format!("{pod}---\n{}", ingress("b", "shop.test")));
    assert_eq!(seen("group", &scratch, "a.yaml"), ["", "networking.k8s.io"]);
    assert_eq!(seen("version", &scratch, "a.yaml"), ["v1", "v1"]);
    assert_eq!(seen("namespace", &scratch, "a.yaml"), ["shop", ""]);
    assert_eq!(
        seen("after.spec", &scratch, "a.yaml")[0],
        json!({"containers": [{"name": "a"}]})
    );
}

#[test]
fn any_file_can_be_judged_as_data() {
    let scratch = Scratch::new();
    scratch.write("conf/a.json", r#"{"kind": "pod", "port": 80, "key": null}"#);
    scratch.write("conf/b.toml", "[server]\nport = 81\n");
    scratch.write("conf/c.yaml", "on: {port: 82}\n---\n- 83\n");
    scratch.write("conf/d.yaml", "");
    let arguments = "--input data conf";
    assert_eq!(
        seen("addr", &scratch, arguments),
        [
            "conf/a.json",
            "conf/b.toml",
            "conf/c.yaml#1",
            "conf/c.yaml#2"
        ]
    );
    assert_eq!(
        seen("after", &scratch, arguments),
        [
            json!({"kind": "pod", "port": 80, "key": null}),
            json!({"server": {"port": 81}}),
            json!({"on": {"port": 82}}),
            json!([83]),
        ]
    );
    scratch.write(
        "ports.cue",
        each(r#"after: _, if after.kind != _|_ if after.kind == "pod" {after: port: >1024}"#),
    );
    scratch
        .run("check -p ports.cue --input data conf")
        .exits(5)
        .says("after.port is 80");
    scratch.write("cases/ports/fail/a.toml", "kind = 'pod'\nport = 80\n");
    scratch
        .run("policy test ports.cue --input data --cases cases --coverage")
        .succeeds();
    scratch.write(
        "count.cue",
        "resources: [...]\n_count: len(resources) & <=3",
    );
    scratch
        .run("check -p count.cue --input data conf")
        .exits(5)
        .says("_count is 4");
}
