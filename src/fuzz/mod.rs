//! Seeded mutation fuzzing: valid inputs are damaged at random, with no coverage feedback.
//!
//! Each target is a test that runs one round of inputs. `scripts/fuzz` runs more, with other seeds.
//! The targets whose parsers are private are in modules named `fuzz` beside those parsers.

mod cue;
pub mod mutate;
mod plans;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use rand::SeedableRng;
pub use rand::rngs::StdRng as FuzzRng;

/// How many smaller inputs are tried for each finding.
const SHRINKING_TRIES: usize = 600;

/// Runs `check` on `cases` inputs from `make`. `check` panics if it finds a bug, and otherwise
/// returns whether the parser accepted the input. Each distinct panic is reported with a shrunk
/// input.
pub fn run_round(
    cases: usize,
    make: impl Fn(&mut FuzzRng) -> Vec<u8>,
    check: impl Fn(&[u8]) -> bool,
) {
    let seed = std::env::var("PRAVO_FUZZ_SEED").map_or(0, |seed| seed.parse().unwrap());
    // Each input is first written to this file, since a stack overflow or an endless loop leaves no
    // message.
    let last_input_file = std::env::var_os("PRAVO_FUZZ_WITNESS");
    let attempt = |input: &[u8]| {
        if let Some(path) = &last_input_file {
            std::fs::write(path, input).unwrap();
        }
        catch_unwind(AssertUnwindSafe(|| check(input))).map_err(|panic| {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let message = formatted.or(panic.downcast_ref::<&str>().copied());
            let first_line = message.and_then(|message| message.lines().next());
            first_line.unwrap_or_default().replace(char::is_numeric, "")
        })
    };

    let mut rng = FuzzRng::seed_from_u64(seed);
    let (mut accepted, mut findings) = (0, BTreeMap::new());
    for _ in 0..cases {
        let input = make(&mut rng);
        match attempt(&input) {
            Ok(was_accepted) => accepted += usize::from(was_accepted),
            Err(fault) => drop(findings.entry(fault).or_insert(input)),
        }
    }
    println!("fuzzed {cases} inputs, of which {accepted} were accepted");
    let report = findings.iter().map(|(fault, input)| {
        let input = shrink(input, |smaller| {
            attempt(smaller).err().as_ref() == Some(fault)
        });
        format!("finding: {fault}\n  input: b\"{}\"\n", input.escape_ascii())
    });
    let report: String = report.collect();
    assert!(report.is_empty(), "with seed {seed}:\n{report}");
    // A round must exercise both the accepting and the rejecting paths of the parser.
    assert!(0 < accepted && accepted < cases, "{accepted} of {cases}");
}

/// Minimises a failing input by cutting out ever smaller pieces for as long as it still fails.
fn shrink(input: &[u8], still_fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let mut input = input.to_vec();
    let (mut width, mut at) = (input.len().div_ceil(2), 0);
    for _ in 0..SHRINKING_TRIES {
        if at + width > input.len() {
            (width, at) = (width / 2, 0);
        } else if width == 0 {
            break;
        } else {
            let smaller = [&input[..at], &input[at + width..]].concat();
            match still_fails(&smaller) {
                true => input = smaller,
                false => at += width,
            }
        }
    }
    input
}

/// The project's files with this extension, below a folder and in a fixed order.
fn samples(folder: &str, extension: &str) -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name();
    let paths = entries.into_iter().map(|entry| entry.unwrap().into_path());
    let wanted = paths.filter(|path| path.extension().is_some_and(|found| found == extension));
    wanted.flat_map(std::fs::read_to_string).collect()
}
