//! Documents that are not plain data: schemas, and YAML with nothing in it.

use serde_json::json;

use crate::support::Scratch;

#[test]
fn a_schema_is_refused_unless_it_is_said_to_be_data() {
    let root = Scratch::new();
    root.write(
        "a.json",
        r#"{"$schema": "http://json-schema.org/draft-07/schema#"}"#,
    )
    .write(
        "b.yaml",
        "$schema: https://json-schema.org/draft/2020-12/schema\n",
    )
    .write("c.yaml", "openapi: 3.1.0\ninfo: {title: t, version: v1}\n")
    .write(
        "data.json",
        r#"{"$schema": "https://example.test/schema", "openapi": "3.1.0"}"#,
    );
    for (arguments, name) in [
        ("vet a.json data.json", "JSON Schema"),
        ("export b.yaml", "JSON Schema"),
        ("export c.yaml", "OpenAPI"),
        ("export jsonschema: data.json", "JSON Schema"),
        ("export json+openapi: data.json", "OpenAPI"),
    ] {
        let ran = root.run(&format!("cue {arguments}"));
        ran.exits(1).says(&format!("{name} is not supported"));
    }
    assert_eq!(root.run("cue export data.json").json()["openapi"], "3.1.0");
    assert_eq!(
        root.run("cue export yaml: c.yaml").json()["info"]["title"],
        "t"
    );
}

#[test]
fn yaml_with_no_document_fits_any_schema_and_is_otherwise_null() {
    let root = Scratch::new();
    root.write("pool.cue", "size: *4 | int\n")
        .write("empty.yaml", "# size: 8\n")
        .write("null.yaml", "---\n");
    assert_eq!(
        root.run("cue export pool.cue empty.yaml").json(),
        json!({"size": 4})
    );
    root.run("cue vet pool.cue empty.yaml").succeeds();
    assert_eq!(root.run("cue export empty.yaml").json(), json!(null));
    root.run("cue vet pool.cue null.yaml").exits(1);
}
