//! What S3's reference says that a bucket may do.

use std::collections::HashSet;

use super::bucket::Fate;
use super::estate::{APPLY, Estate, Store};
use crate::support::need;

/// The first write to the probe, the head and a stored plan, which are the conditional ones.
fn conditional_writes_survive(fate: Fate) {
    let estate = need!(Estate::of(Store::S3, &["a"]));
    let settings = estate.read("state.cue");
    estate.remove("state.cue");
    estate.run(APPLY).succeeds();
    estate.write("state.cue", settings);
    let mut waiting = HashSet::from(["/probe/", "/meta.json", "/plans/"]);
    estate.bucket().decide(move |request| {
        let before = waiting.len();
        waiting.retain(|key| !(request.starts_with("PUT") && request.contains(key)));
        if waiting.len() < before {
            fate
        } else {
            Fate::Served
        }
    });
    estate.run("state push pravo.state").succeeds();
    assert_eq!(estate.addresses(), ["a"]);

    estate.declare(&["a", "b"]);
    estate.run("plan --store").succeeds();
    let listed = estate.run("plan list --json").succeeds().json();
    assert_eq!(listed["plans"].as_array().unwrap().len(), 1);
}

#[test]
fn a_write_that_meets_a_409_is_sent_again() {
    conditional_writes_survive(Fate::Status(409));
}

#[test]
fn a_write_whose_answer_is_lost_is_confirmed() {
    conditional_writes_survive(Fate::AnswerLost);
}

#[test]
fn a_repeated_write_does_not_lose_to_itself() {
    conditional_writes_survive(Fate::DoneButFailed);
}

#[test]
fn a_listing_is_followed_through_all_its_pages() {
    let estate = need!(Estate::of(Store::S3, &["a"]));
    estate.run(APPLY).succeeds();
    for (from, to) in [("a", "b"), ("b", "a")].repeat(4) {
        estate.run(&format!("state mv {from} {to}")).succeeds();
    }
    let count = || estate.run("protect gc --dry-run --json").succeeds().json()["marked"].take();
    let unnamed = count();
    assert!(unnamed.as_u64() > Some(2), "{unnamed}");
    estate
        .bucket()
        .decide(|request| match request.contains("list-type") {
            true => Fate::Paged,
            false => Fate::Served,
        });
    assert_eq!(count(), unnamed);
    let requests = estate.bucket().requests();
    assert!(requests.iter().any(|it| it.contains("continuation-token")));
}

#[test]
fn sealing_says_that_a_bucket_with_versioning_keeps_what_is_deleted() {
    let estate = need!(Estate::bare(Store::S3));
    let (seal, rewrap) = ("protect init --encrypt --yes", "protect rewrap --all --yes");
    estate.list(&["ada"]);
    estate.run(seal).succeeds().never_says("versioning");
    estate.bucket().enable_versioning();
    estate.run(rewrap).succeeds().says("under the old keys");
    estate.run("protect unseal --yes").succeeds();
    estate.run(seal).succeeds().says("deleted, in the clear");
}
