//! The rules under `examples/`, against their own fixtures.

use crate::support::{Ran, Scratch};

fn in_examples(folder: &str, arguments: &str) -> Ran {
    let folder = format!("{}/examples/{folder}", env!("CARGO_MANIFEST_DIR"));
    Ran::of(Scratch::new().command(arguments).current_dir(folder))
}

#[test]
fn every_example_has_fixtures_of_both_kinds_and_meets_them() {
    for (folder, flags, count) in [
        (
            "policies/aws",
            "--data instance_types=instance-types.yaml",
            7,
        ),
        ("policies/kubernetes", "", 6),
    ] {
        let report = in_examples(
            folder,
            &format!("policy test --cases cases --coverage --json {flags}"),
        )
        .exits(0)
        .json();
        let policies = report["policies"].as_array().unwrap();
        assert_eq!(policies.len(), count);
        for policy in policies {
            let results = policy["results"].as_array().unwrap();
            for verdict in ["holds", "refused"] {
                assert!(
                    results.iter().any(|result| result["verdict"] == verdict),
                    "{policy}"
                );
            }
        }
    }
}

#[test]
fn the_webhook_s_manifests_meet_the_rules_that_it_serves() {
    in_examples(".", "check -p policies/kubernetes webhook")
        .exits(0)
        .says("12 changes")
        .says("0 violated");
}
