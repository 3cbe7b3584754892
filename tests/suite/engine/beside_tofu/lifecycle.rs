//! The paths of `ignore_changes`, and the data sources that wait for an apply, in both tools.

use serde_json::{Value, json};

use super::cloud::Cloud;
use super::events;
use super::tofu::Tofu;
use crate::engine::{applied, apply, plan};
use crate::providers::fixture::Fixture;
use crate::support::{need, program};

#[test]
#[ignore = "slow"]
fn ignore_changes_leaves_the_same_objects() {
    let program = need!(program("tofu"));
    let steps = [
        json!({"tags": {"a/b": "1", "c": "1"}, "settings": {"number": 1}, "extra": {"k": [1, 2]}}),
        json!({"tags": {"a/b": "2", "d": "2"}, "settings": {"number": 2}, "extra": {"k": [3, 4]}}),
        json!({"value": "new"}),
        json!({"tags": {"a/b": "4", "c": "4", "d": "4"}, "settings": {"number": 4}}),
    ];
    for path in [
        "tags",
        r#"tags["a/b"]"#,
        "tags.c",
        r#"tags["d"]"#,
        "settings.number",
        "extra.k[1]",
        "*",
    ] {
        let (tofu, root) = (Tofu::new(&program), Fixture::new(""));
        tofu.root.write("cloud/calls.log", "");
        // OpenTofu honours the key of a map only in brackets. pravo has one meaning for both forms.
        let in_brackets = path.replace("tags.c", r#"tags["c"]"#);
        let ignored = if path == "*" {
            "all".into()
        } else {
            format!("[{in_brackets}]")
        };
        for attributes in &steps {
            let arguments = attributes.as_object().unwrap().iter();
            let arguments =
                String::from_iter(arguments.map(|(name, it)| format!("{name} = {it}\n")));
            let lifecycle = format!("lifecycle {{ ignore_changes = {ignored} }}");
            let hcl = format!(
                "resource \"test_object\" \"a\" {{\nname = \"a\"\n{arguments}{lifecycle}\n}}"
            );
            tofu.root.write("main.tf", hcl);
            tofu.run("apply -auto-approve").succeeds();
            apply(root.declare(&format!(
                r#"a: #Object & {attributes} & {{name: "a", $lifecycle: ignore_changes: [{path:?}]}}"#
            )));
            assert_eq!(
                Cloud(&root).objects(),
                tofu.cloud().objects(),
                "{path} in {attributes}"
            );
        }
    }
}

#[test]
#[ignore = "slow"]
fn the_same_data_sources_wait_for_the_apply() {
    let program = need!(program("tofu"));
    let hcl = |value: &str| {
        format!(
            r#"
            resource "test_object" "a" {{
              name  = "a"
              value = "{value}"
            }}
            resource "test_object" "b" {{ name = "${{test_object.a.name}}b" }}
            locals {{
              a = test_object.a.name
              b = test_object.b.name
            }}
            data "test_object" "indirect" {{ id = local.a }}
            data "test_object" "listing" {{
              id         = "a"
              depends_on = [test_object.a]
            }}
            data "test_object" "listing_unchanged" {{
              id         = "a"
              depends_on = [test_object.b]
            }}
            data "test_object" "listing_data" {{
              id         = "a"
              depends_on = [data.test_object.listing]
            }}
            data "test_object" "checked" {{
              id = local.b
              lifecycle {{
                postcondition {{
                  condition     = self.id != ""
                  error_message = "It has no id."
                }}
              }}
            }}"#
        )
    };
    let cue = |value: &str| {
        format!(
            r#"
            a: #Object & {{name: "a", value: "{value}"}}
            b: #Object & {{name: "\(a.name)b"}}
            #Lookup: $t.#Data.test_object & {{$hcl: true}}
            indirect: #Lookup & {{id: a.name}}
            listing: #Lookup & {{id: "a", $depends_on: [a]}}
            listing_unchanged: #Lookup & {{id: "a", $depends_on: [b]}}
            listing_data: #Lookup & {{id: "a", $depends_on: [listing]}}
            checked: #Lookup & {{id: b.name, $lifecycle: postcondition: [
                {{self: _, condition: self.id != "", error_message: "It has no id."}},
            ]}}"#
        )
    };
    let (tofu, root) = (Tofu::new(&program), applied(""));
    for root in [&tofu.root, &root] {
        root.write("cloud/generation", "g");
        root.write("cloud/a.json", r#"{"id": "a"}"#);
        root.write("cloud/ab.json", r#"{"id": "ab"}"#);
    }
    for value in ["created", "updated"] {
        tofu.root.write("main.tf", hcl(value));
        let planned = events(&tofu.run("plan -json").succeeds(), "type", "planned_change");
        let reads = planned
            .iter()
            .map(|it| &it["change"])
            .filter(|it| it["action"] == "read");
        let mut theirs = Vec::from_iter(reads.map(|it| &it["resource"]["resource_name"]));
        let planned = plan(root.declare(&cue(value)), "");
        let reads = planned["changes"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["deferred"] == true);
        let mut ours = Vec::from_iter(reads.map(|it| &it["addr"]));
        for names in [&mut ours, &mut theirs] {
            names.sort_by_key(|name: &&Value| name.as_str());
        }
        assert_eq!(ours, theirs, "{value}");
        tofu.run("apply -auto-approve").succeeds();
        apply(&root);
    }
}
