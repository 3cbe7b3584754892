//! The log, and what leads from it and from a plan to the records.

use serde_json::{Value, json};

use super::server::Server;
use super::{applied, declare};

fn column(rows: &Value, key: &str) -> Value {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[key].clone()).collect()
}

#[test]
fn a_resource_is_followed_through_its_moves() {
    let Some(scratch) = applied(r#"old: #File & {filename: "a"}"#) else {
        return;
    };
    let apply = |fields: &str, actor: &str| {
        declare(&scratch, fields);
        (scratch.run(&format!("apply --auto-approve --actor {actor}"))).succeeds();
    };
    apply(r#"old: #File & {filename: "b"}"#, "editor");
    let moved = r#"
        new: #File & {filename: "b", $from: "old"}
        old: #File & {filename: "c", content: new.id}"#;
    declare(&scratch, moved);
    scratch.run("plan --out move.plan").succeeds();
    let server = Server::start(&scratch, "");
    assert_eq!(server.get("links?key=file:move.plan")["new"], "old");
    let overlay = server.get("overlay?key=file:move.plan");
    assert_eq!(column(&overlay, "addr"), json!(["new", "old"]));
    assert_eq!(column(&overlay, "record"), json!(["old", null]));
    assert_eq!(column(&overlay, "dependencies"), json!([[], ["new"]]));

    apply(moved, "mover");
    scratch.run("state mv new newest --actor clerk").succeeds();
    let edit = &server.get("log?words=editor")["found"][0];
    let writer = |addr| server.get(&format!("writer?addr={addr}"))["last"].take();
    assert_eq!(writer("newest")["heading"]["actor"], "editor");
    assert_eq!(writer("old")["heading"]["actor"], "mover");
    let edit = server.get(&format!("transaction?id={}", edit["id"].as_str().unwrap()));
    assert_eq!(column(&edit["changes"], "record"), json!(["newest"]));
}

#[test]
fn a_search_finds_only_what_the_log_shows() {
    let Some(scratch) = applied(r#"note: #File & {filename: "a"}"#) else {
        return;
    };
    declare(&scratch, r#"note: #File & {filename: "b"}"#);
    (scratch.run("apply --auto-approve --reason rotate:swordfish-1234567")).succeeds();
    // Only now does it become a secret, so the log holds it as it was given.
    let key = r#"key: $files.#Resource.local_sensitive_file & {filename: "k", content: "swordfish-1234567"}"#;
    declare(&scratch, key);
    scratch.run("apply --auto-approve").succeeds();
    let server = Server::start(&scratch, "");
    let found = |words| {
        column(
            &server.get(&format!("log?words={words}"))["found"],
            "reason",
        )
    };
    assert_eq!(found("rotate"), json!(["rotate:(sensitive)"]));
    assert_eq!(found("swordf"), json!([]));
}
