//! The parts of `policy` use one another in one direction only.

const ORDER: [&str; 6] = ["files", "rule", "document", "input", "judge", "report"];

#[test]
fn each_part_names_only_those_before_it() {
    let top = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/policy");
    let named = regex::Regex::new(r"crate::policy::\{?(\w+)").unwrap();
    let mut uses = 0;
    for file in walkdir::WalkDir::new(&top).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(&top).unwrap();
        let rank = ORDER.iter().position(|part| path.starts_with(part));
        let (Some(rank), true) = (rank, file.file_type().is_file()) else {
            continue;
        };
        let text = std::fs::read_to_string(file.path()).unwrap();
        for part in named.captures_iter(&text).map(|found| found[1].to_owned()) {
            assert!(ORDER[..=rank].contains(&&*part), "{path:?} uses {part}");
            uses += 1;
        }
        let depth = path.components().count() - usize::from(path.ends_with("mod.rs"));
        assert!(
            !text.contains(&"super::".repeat(depth)),
            "{path:?} reaches past its part"
        );
    }
    assert!(uses > 30, "{uses}");
}
