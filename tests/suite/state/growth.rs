//! A state grows by what an apply changed. `src/state/tests/proportion.rs` counts each write.

use super::estate::{APPLY, Estate, Store, files_in};
use crate::support::need;

const LARGE: u64 = 1_000_000;

fn size(estate: &Estate) -> u64 {
    let files = files_in(&estate.path("pravo.state"));
    (files.iter().map(|file| file.metadata().unwrap().len())).sum()
}

#[test]
fn small_applies_beside_a_large_record_and_output_add_little() {
    for is_sealed in [false, true] {
        let estate = need!(Estate::of(Store::Directory, &["a"]));
        if is_sealed {
            estate.seal(&["ada"]);
        }
        let content = "x".repeat(LARGE as usize);
        let declare = |round: usize| {
            let text = format!(
                r#"package main
                import "pravo.dev/pravo"
                big: $files.#Resource.local_file & {{filename: "out/big", content: "{content}"}}
                big: $lifecycle: prevent_destroy: {}
                small: $files.#Resource.local_file & {{filename: "out/small", content: "{round}"}}
                whole: pravo.#Output & {{value: big.content}}
                part: pravo.#Output & {{value: small.content}}"#,
                round.is_multiple_of(2)
            );
            estate.write("more.cue", text).run(APPLY).succeeds();
        };
        declare(0);
        let first = size(&estate);
        assert!((2 * LARGE..3 * LARGE).contains(&first), "{first} bytes");
        for round in 1..=6 {
            declare(round);
            estate.run("drift").succeeds();
        }
        let growth = size(&estate) - first;
        assert!(growth < LARGE / 5, "{growth} bytes");
        let shown = estate.run("state show big --json").succeeds().json();
        assert!(shown["attributes"]["content"] == content);
        assert!(estate.run("output --raw whole").succeeds().stdout == content);
        estate.run("plan --detailed-exitcode").succeeds();
    }
}
