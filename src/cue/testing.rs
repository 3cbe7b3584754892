//! Helpers for the property tests that compare a fast path with the general one.

use std::cell::Cell;
use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const CASES: u32 = 1500;

/// Asserts that a fast path gives the same answers as the general one. `both` returns the two
/// answers, and whether the fast path was taken. More than a tenth of the programs must take it.
pub fn agree<T: PartialEq + Debug>(
    programs: impl Strategy<Value = String>,
    both: impl Fn(&str) -> (T, T, bool),
) {
    let mut runner = TestRunner::new(Config {
        cases: CASES,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    });
    let taken = Cell::new(0);
    let outcome = runner.run(&programs, |text| {
        let (quick, general, is_taken) = both(&text);
        prop_assert_eq!(quick, general, "\n{}", text);
        taken.set(taken.get() + u32::from(is_taken));
        Ok(())
    });
    outcome.unwrap();
    assert!(taken.get() > CASES / 10, "only {taken:?} took it");
}
