//! The register.

use super::server::Server;
use super::{READERS, applied, declare, new_reader};
use crate::support::need;

#[test]
fn a_version_whose_signer_has_left_is_flagged() {
    let mut scratch = need!(applied("small: #Policy & {rule: summary: add: <5}"));
    let bob = new_reader(&scratch, "bob");
    scratch.write(READERS, scratch.read(READERS) + &bob);
    scratch.run("protect rewrap --yes").succeeds();
    scratch.set("PRAVO_IDENTITY", scratch.path("../bob.id"));
    declare(&scratch, "small: #Policy & {rule: summary: add: <4}");
    scratch.run("apply --auto-approve").succeeds();
    scratch.write(READERS, bob);
    scratch.run("protect rewrap --yes").succeeds();

    let register = Server::start(&scratch, "").get("policies");
    let versions = register["policies"][0]["versions"].as_array().unwrap();
    let signers = (versions.iter()).map(|it| format!("{} {}", it["signer"], it["signer_has_left"]));
    assert_eq!(Vec::from_iter(signers), [r#""bob" false"#, r#""ada" true"#]);
}
