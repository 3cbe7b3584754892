//! Failures, interrupts and rivals: each names its cause, loses no record and leaves no process.

use super::{
    Background, actions, applied, apply, changes_made, last_transaction, plan, recorded, tamper,
};
use crate::providers::fixture::Fixture;
use crate::support::Ran;

const CHAIN: &str = r#"
a: #Object & {name: "a"}
b: #Object & {name: "b", value: a.id}
c: #Object & {name: "c", value: b.id}
done: #Output & {value: a.id}
undone: #Output & {value: c.name}"#;
const UNSETTLED: &str = "Warning: b is unsettled: an earlier apply may have created it.";

/// An apply of the chain that has come as far as `b`, which has this fault.
fn held_at_b(fault: &str) -> (Fixture, Background) {
    let root = Fixture::new(CHAIN);
    root.fault("b", fault);
    let run = Background::start(&root, "apply --auto-approve");
    root.await_call("create b");
    (root, run)
}

#[test]
fn an_error_keeps_what_was_finished_and_starts_nothing_new() {
    let root = Fixture::new(CHAIN);
    root.fault("b", "error")
        .run("apply --auto-approve")
        .exits(1)
        .says("Error: b: Request failed: The server did not create b.")
        .says("Stopped with these recorded: 1 added");
    assert_eq!(recorded(&root), "a");
    assert_eq!(last_transaction(&root)["status"], "failed");
    assert_eq!(
        root.run("output --json").json(),
        serde_json::json!({"done": "a"})
    );
    apply(root.fault("b", ""))
        .says("2 added")
        .never_says("unsettled");
    root.assert_no_process_left();
}

#[test]
fn a_complaint_points_at_the_attribute() {
    let root = Fixture::new("a: #Object & {\n\tname: \"a\"\n\ttags: team: \"x\"\n}");
    root.fault("a", "reject tags.team")
        .run("plan")
        .exits(1)
        .says("Error: a.tags.team: Bad value")
        .says("./main.cue:13:");
    let planned = root
        .fault("a", "warn tags.team")
        .run("plan --json")
        .says("Warning: a.tags.team: Bad value");
    assert_eq!(planned.json()["changes"][0]["warnings"][0], "Bad value");
}

#[test]
fn a_half_made_or_contradicted_object_is_recorded_and_then_replaced() {
    for fault in ["partial", "contradict", "unknown"] {
        let root = Fixture::new(CHAIN);
        root.fault("b", fault)
            .run("apply --auto-approve")
            .exits(1)
            .says("Error: b");
        assert_eq!(recorded(&root), "a, b");
        assert_eq!(
            actions(&plan(root.fault("b", ""), "")),
            "replace b, create c"
        );
        apply(&root);
        assert_eq!(
            actions(&plan(&root, "--full --refresh")),
            "no-op a, no-op b, no-op c"
        );
    }
}

#[test]
fn a_create_whose_provider_died_is_adopted_or_repeated_only_on_request() {
    let root = Fixture::new(CHAIN);
    root.fault("b", "crash-after")
        .run("apply --auto-approve")
        .exits(1)
        .says("b: provider acme/test crashed")
        .says("an object may exist");
    root.assert_no_process_left();
    assert_eq!(recorded(&root), "a");
    root.fault("b", "").run("plan").succeeds().says(UNSETTLED);
    root.run("apply --auto-approve")
        .exits(5)
        .says("--allow-create b");
    assert_eq!(changes_made(&root), "create a, create b");

    // A repeat that makes nothing does not settle the first try.
    root.fault("b", "error")
        .run("apply --auto-approve --allow-create b")
        .exits(1);
    root.fault("b", "").run("plan").says(UNSETTLED);
    root.run("import b b").succeeds();
    apply(&root).says("1 added").never_says("unsettled");
}

#[test]
fn a_crash_names_every_change_under_way_and_is_reported_once() {
    let root = Fixture::new(
        r#"
        a: #Object & {name: "a"}
        gate: #Object & {name: "gate"}
        b: #Object & {name: "b", value: gate.id}"#,
    );
    root.fault("a", "deaf")
        .fault("gate", "wait")
        .fault("b", "crash");
    let run = Background::start(&root, "apply --auto-approve");
    root.await_call("create a");
    root.fault("gate", "");
    let ran = run
        .wait()
        .exits(1)
        .says("a: provider acme/test crashed")
        .says("b: provider acme/test crashed");
    assert_eq!(ran.stderr.matches("panic:").count(), 1, "{ran}");
    assert_eq!(recorded(&root), "gate");
    root.run("plan").says("a is unsettled").says(UNSETTLED);
}

#[test]
fn an_update_whose_provider_died_is_read_again_at_any_age() {
    let body = |value| {
        format!(r#"$settings: refresh: "never", a: #Object & {{name: "a", value: "{value}"}}"#)
    };
    let root = applied(&body("old"));
    root.declare(&body("new")).fault("a", "crash-after");
    root.run("apply --auto-approve").exits(1).says("crashed");
    root.fault("a", "").declare(&body("old"));
    root.run("plan").succeeds().says(r#""new" -> "old""#);
}

#[test]
fn a_provider_that_plans_otherwise_in_the_apply_changes_nothing() {
    let root = Fixture::new(CHAIN);
    root.fault("a", "unsteady-plan")
        .run("apply --auto-approve")
        .exits(3)
        .says("Error: a.revision: ");
    assert_eq!(changes_made(&root), "");
}

#[test]
fn the_first_interrupt_lets_the_change_under_way_finish() {
    let (root, mut run) = held_at_b("wait");
    run.interrupt("nothing new will start");
    root.fault("b", "");
    run.wait()
        .exits(1)
        .says("b: Creation complete")
        .says("Error: interrupted");
    assert_eq!(recorded(&root), "a, b");
    root.run("state locks").says("No locks held.");
    root.assert_no_process_left();
}

#[test]
fn the_second_interrupt_asks_the_provider_to_stop() {
    let (root, mut run) = held_at_b("hang");
    run.interrupt("nothing new will start");
    run.interrupt("Asking providers to stop");
    run.wait().exits(1).says("Error: b: Stopped");
    assert_eq!(recorded(&root), "a");
    root.run("plan").succeeds().never_says("unsettled");
    root.assert_no_process_left();
}

#[test]
fn the_third_interrupt_exits_and_leaves_the_create_unsettled() {
    let (root, mut run) = held_at_b("deaf");
    run.interrupt("nothing new will start");
    run.interrupt("Asking providers to stop");
    run.interrupt("");
    run.wait().exits(1);
    root.assert_no_process_left();
    root.run("plan").succeeds().says(UNSETTLED);
    assert_eq!(recorded(&root), "a");
}

#[test]
fn after_a_kill_the_next_apply_converges() {
    let (root, run) = held_at_b("deaf");
    drop(run);
    root.assert_no_process_left();
    assert_eq!(last_transaction(&root)["status"], "interrupted");
    root.fault("b", "")
        .run("apply --auto-approve --allow-create b")
        .succeeds()
        .says(UNSETTLED);
    assert_eq!(recorded(&root), "a, b, c");
    root.run("plan").says("planned 0").never_says("unsettled");
}

#[test]
fn a_second_apply_is_turned_away_and_a_disjoint_one_runs_alongside() {
    let root = applied(r#"a: #Object & {name: "a"}, b: #Object & {name: "b"}"#);
    root.fault("a", "wait");
    let first = Background::start(&root, "apply --auto-approve --replace a");
    root.await_call("delete a");
    root.run("apply --auto-approve --replace a")
        .exits(4)
        .says("apply rejected: a is locked by ");
    assert_eq!(last_transaction(&root)["status"], "rejected");
    root.run("apply --auto-approve --replace b").succeeds();
    root.fault("a", "");
    first.wait().succeeds();
    assert_eq!(recorded(&root), "a, b");
    assert_eq!(
        changes_made(&root),
        "delete a, delete b, create b, create a"
    );
}

#[test]
fn a_wrong_passphrase_stops_the_run_before_any_provider() {
    let mut root = applied(CHAIN);
    let made = root.run("id new --name ada").succeeds().stdout;
    root.write(".pravo/access/readers.txt", made.lines().last().unwrap());
    root.run("protect init --encrypt --yes --allow-local")
        .succeeds();
    root.set("PRAVO_PASSPHRASE", "another passphrase");
    root.run("destroy --auto-approve")
        .exits(1)
        .says("passphrase");
    assert_eq!(root.calls(""), [""; 0]);
}

#[test]
fn only_yes_approves() {
    let root = Fixture::new(CHAIN);
    for answer in ["", "y\n", "YES\n"] {
        Ran::with_input(&mut root.command("apply"), answer)
            .exits(1)
            .says("Error: apply cancelled");
    }
    root.run("apply --json").exits(1).says("--auto-approve");
    assert_eq!(changes_made(&root), "");
    Ran::with_input(&mut root.command("apply"), "yes\n")
        .succeeds()
        .says("Do you want to perform these actions?");
    Ran::with_input(&mut root.command("destroy"), "yes\n")
        .succeeds()
        .says("Do you really want to destroy all resources?");
}

#[test]
fn after_a_kill_in_an_update_the_object_is_read_again_at_any_age() {
    let body = |value| {
        format!(r#"$settings: refresh: "never", a: #Object & {{name: "a", value: "{value}"}}"#)
    };
    let root = applied(&body("old"));
    root.declare(&body("new")).fault("a", "deaf");
    let run = Background::start(&root, "apply --auto-approve");
    root.await_call("update a");
    drop(run);
    // The change reached the server, and its answer was never recorded.
    tamper(&root, "a", "new");
    root.fault("a", "").declare(&body("old"));
    apply(&root).says(r#""new" -> "old""#);
    assert_eq!(root.object("a").unwrap()["value"], "old");
    root.run("plan").says("planned 0");
}

#[test]
fn a_kill_at_any_stage_of_creating_before_destroying_loses_neither_object() {
    let body = |name| {
        format!(
            r#"a: #Object & {{name: "{name}", $lifecycle: create_before_destroy: true}}
            user: #Object & {{name: "user", value: a.id}}"#
        )
    };
    for (held, call, records) in [
        ("new", "create new", 2),
        ("user", "update user", 3),
        ("old", "delete old", 3),
    ] {
        let root = applied(&body("old"));
        root.declare(&body("new")).fault(held, "deaf");
        let run = Background::start(&root, "apply --auto-approve");
        root.await_call(call);
        drop(run);
        assert_eq!(recorded(&root).split(", ").count(), records, "{call}");
        assert!(root.object("old").is_some(), "{call}");

        root.fault(held, "").write("cloud/calls.log", "");
        root.run("apply --auto-approve --allow-create a").succeeds();
        assert!(changes_made(&root).ends_with("delete old"), "{call}");
        assert_eq!(recorded(&root), "a, user");
        assert_eq!(root.object("user").unwrap()["value"], "new");
        assert_eq!((root.object("old"), root.object("new-2")), (None, None));
        root.run("plan --refresh --detailed-exitcode").succeeds();
    }
}

#[test]
fn a_plain_apply_that_waited_for_a_lock_plans_again() {
    let body = |value| format!(r#"a: #Object & {{name: "a", value: "{value}"}}"#);
    let root = Fixture::new(&body("first"));
    root.fault("a", "wait");
    let holder = Background::start(&root, "apply --auto-approve");
    root.await_call("create a");
    root.declare(&body("second")).write("cloud/calls.log", "");
    let waiter = Background::start(&root, "apply --auto-approve --lock-timeout 2m");
    root.await_call("plan a");
    root.fault("a", "");
    holder.wait().succeeds().says("1 added");
    (waiter.wait().succeeds())
        .says("Planning again")
        .says("0 added, 1 changed");
    assert_eq!(root.object("a").unwrap()["value"], "second");
    assert_eq!(root.object("a-2"), None);
}

#[test]
fn a_secret_that_a_failed_update_leaves_in_place_stays_hidden() {
    let root = applied(r#"a: #Object & {name: "a", value: "hunter2" @pravo(sensitive)}"#);
    root.declare(r#"a: #Object & {name: "a", value: "plain"}"#)
        .fault("a", "error-with-prior");
    root.run("apply --auto-approve")
        .exits(1)
        .says("Request failed")
        .never_says("hunter2");
    for command in ["state show a", "plan"] {
        root.run(command)
            .succeeds()
            .says("(sensitive)")
            .never_says("hunter2");
    }
}
