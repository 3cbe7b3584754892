use super::estate::{APPLY, Estate, Running, Store, wait_until};
use crate::support::need;

super::on_both_stores!(
    eight_disjoint_applies_lose_nothing,
    of_eight_overlapping_applies_one_holds_the_lock,
    a_rule_on_resources_locks_every_address_until_its_holder_dies,
);

const EIGHT: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];

/// Each gets a copy of one plan.
fn start_eight(estate: &Estate, flags: impl Fn(&str) -> String) -> Vec<Running> {
    estate.run("plan --out all.plan").succeeds();
    let commands = EIGHT.map(|name| {
        estate.write(&format!("{name}.plan"), estate.read("all.plan"));
        estate.command(&format!("apply {name}.plan {}", flags(name)))
    });
    commands.map(Running::start).into()
}

fn eight_disjoint_applies_lose_nothing(store: Store) {
    let estate = need!(Estate::of(store, &EIGHT));
    estate.seal(&["ada"]);
    for apply in start_eight(&estate, |name| format!("--only {name}")) {
        apply.wait().succeeds().says("1 added");
    }
    assert_eq!(estate.addresses(), EIGHT);
    assert_eq!(estate.status()["signatures"]["verified"], 1 + 8);
    estate.run("state locks").succeeds().says("No locks held.");
}

fn of_eight_overlapping_applies_one_holds_the_lock(store: Store) {
    let estate = need!(Estate::of(store, &[]));
    estate.declare_nap();
    let mut applies = start_eight(&estate, |_| String::new());
    let mut ended = Vec::new();
    wait_until("seven are turned away", || {
        ended.extend(applies.extract_if(.., Running::has_ended));
        ended.len() >= 7
    });
    for apply in ended {
        apply
            .wait()
            .exits(4)
            .says("apply rejected: nap is locked by pravo apply");
    }
    let log = estate.log();
    let count = |status| {
        (log.as_array().unwrap().iter())
            .filter(|it| it["status"] == status)
            .count()
    };
    assert_eq!((count("running"), count("rejected")), (1, 7));
}

fn a_rule_on_resources_locks_every_address_until_its_holder_dies(store: Store) {
    let estate = need!(Estate::of(store, &[]));
    estate.seal(&["ada"]);
    estate.declare_policy("rule: {resources: [...], _count: len(resources) & <=1}");
    estate.run(APPLY).succeeds();
    estate.declare_nap();
    let holder = estate.start_napping(APPLY);
    estate.declare(&["a"]);
    let other = format!("{APPLY} --only a");
    estate.run(&other).exits(4).says("which a policy reads");
    holder.kill();
    estate.run(&other).succeeds();
}

#[test]
fn a_live_lock_holds_and_a_dead_one_gives_way_at_once() {
    let estate = need!(Estate::of(Store::Directory, &["a", "b"]));
    estate.seal(&["ada"]);
    estate.run(APPLY).succeeds();
    estate.declare_nap();
    let apply = estate.start_napping(&format!("{APPLY} --replace a"));

    estate
        .run("state locks")
        .succeeds()
        .says("nap  exclusive")
        .never_says("[stale]");
    estate
        .run("state mv b nap")
        .exits(4)
        .says("nap is locked by");
    estate.run("state mv b nap --lock-timeout 200ms").exits(4);
    estate.run("state mv b c").succeeds();
    estate.run("state unlock nap").exits(5).says("--force");
    estate
        .run("protect rewrap --all --yes")
        .exits(4)
        .says("needs it idle");
    estate.run("state pull copy").succeeds();
    estate.write(
        "copy/main.cue",
        "package main\n$settings: state: path: \".\"\n",
    );
    estate
        .run("-C copy state locks")
        .succeeds()
        .says("No locks held.");

    let waiting = Running::start(estate.command("state rm a --lock-timeout 2m"));

    apply.kill();
    waiting.wait().succeeds();
    let log = estate.log();
    let statuses = log.as_array().unwrap().iter().map(|it| &it["status"]);
    let by_start = ["applied", "applied", "rejected", "rejected", "interrupted"];
    assert_eq!(Vec::from_iter(statuses.take(5)), by_start);
    assert_eq!(log[4]["signature"]["status"], "verified");
}

#[test]
fn sealing_waits_for_an_idle_state_if_asked_to() {
    let estate = need!(Estate::of(Store::Directory, &[]));
    estate.declare_nap();
    let apply = estate.start_napping(APPLY);
    estate.list(&["ada"]);
    let seal = "protect init --encrypt --yes --allow-local";
    let mut waiting = Running::start(estate.command(&format!("{seal} --lock-timeout 2m")));
    estate
        .run(&format!("{seal} --lock-timeout 300ms"))
        .exits(4)
        .says("needs it idle");
    assert!(!waiting.has_ended());
    apply.kill();
    waiting.wait().succeeds();
    assert_eq!(estate.status()["unsettled"][0], "nap");
    assert_eq!(estate.log()[1]["status"], "interrupted");
}

#[test]
fn a_create_of_unknown_outcome_is_repeated_only_when_allowed() {
    let estate = need!(Estate::of(Store::Directory, &[]));
    estate.declare_nap();
    estate.start_napping(APPLY).kill();
    estate.run("state locks").succeeds().says("[stale]");
    assert_eq!(estate.log()[0]["changes"][0]["action"], "unsettled");
    let warning = "Warning: nap is unsettled: an earlier apply may have created it. Adopt it with \
                   \"pravo import\", or repeat it with --allow-create nap";
    estate.run("plan").succeeds().says(warning);
    estate
        .run("state unlock --stale")
        .succeeds()
        .says("Unlocked nap");
    estate.run(APPLY).exits(5).says("--allow-create nap");

    estate.run("state unlock nap --allow-create").succeeds();
    estate.run("plan").succeeds().never_says("unsettled");
    estate
        .run("state unlock nap")
        .exits(1)
        .says("nap is not locked");
}

#[test]
fn unlocking_and_pushing_wait_for_a_live_run_if_asked_to() {
    let estate = need!(Estate::of(Store::Directory, &["a"]));
    estate.run(APPLY).succeeds();
    estate.run("state pull copy").succeeds();
    estate.declare_nap();
    let apply = estate.start_napping(APPLY);
    let mut waiting = ["state unlock nap", "state push copy"]
        .map(|command| Running::start(estate.command(&format!("{command} --lock-timeout 2m"))));
    estate.run("state unlock nap --lock-timeout 300ms").exits(5);
    estate.run("state push copy --lock-timeout 300ms").exits(4);
    assert!(!waiting.iter_mut().any(Running::has_ended));
    apply.kill();
    let [unlock, push] = waiting.map(Running::wait);
    unlock.succeeds().says("Unlocked nap");
    push.exits(1).says("changes that the source lacks");
}
