//! Random edits to random graphs, applied by pravo and by OpenTofu through the test provider.
//!
//! | Variable | Default | Meaning |
//! |---|---|---|
//! | `BESIDE_TOFU_SEEDS` | `0..4` | One sequence of steps for each seed |
//! | `BESIDE_TOFU_STEPS` | `8` | The length of a sequence |
//! | `BESIDE_TOFU_KEEP_GOING` | unset | If set, the other seeds still run after one has failed |
//!
//! `--nocapture` shows how much was compared.

mod cloud;
mod compare;
mod config;
mod generator;
mod letting_go;
mod lifecycle;
mod pravo;
mod refactoring;
mod sequence;
mod tofu;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{env, thread};

use serde_json::Value;

use self::sequence::Counts;
use crate::support::{Ran, need, program};

#[test]
#[ignore = "slow"]
fn random_edits_give_the_same_actions_order_and_objects() {
    let tofu = need!(program("tofu"));
    let steps = env::var("BESIDE_TOFU_STEPS").map_or(8, |steps| steps.parse().unwrap());
    let keeps_going = env::var_os("BESIDE_TOFU_KEEP_GOING").is_some();
    let seeds = Mutex::new(seeds());
    let failures = Mutex::new(BTreeMap::new());
    let next_seed = || {
        let goes_on = keeps_going || failures.lock().unwrap().is_empty();
        seeds.lock().unwrap().next().filter(|_| goes_on)
    };
    let work = || {
        let mut counts = Counts::new();
        while let Some(seed) = next_seed() {
            let run = AssertUnwindSafe(|| sequence::run(&tofu, seed, steps, &mut counts));
            let panicked = |_| Err(format!("seed {seed}: the panic above"));
            if let Err(report) = catch_unwind(run).unwrap_or_else(panicked) {
                println!("{report}");
                let headline = report.lines().next().unwrap().to_owned();
                failures.lock().unwrap().insert(seed, headline);
            }
        }
        counts
    };

    let mut totals = Counts::new();
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        for (what, number) in workers.into_iter().flat_map(|w| w.join().unwrap()) {
            *totals.entry(what).or_default() += number;
        }
    });
    println!("{totals:#?}");
    let failures: Vec<_> = failures.into_inner().unwrap().into_values().collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    assert!(totals.contains_key("steps that agree"));
}

fn seeds() -> Range<u64> {
    env::var("BESIDE_TOFU_SEEDS").map_or(0..4, |range| {
        let (from, to) = range.split_once("..").expect("a range such as 0..100");
        from.parse().unwrap()..to.parse().unwrap()
    })
}

/// Of the JSON events that a command printed, one a line, those with this value under `key`.
fn events(ran: &Ran, key: &str, value: &str) -> Vec<Value> {
    let lines = ran.stdout.lines();
    let events = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.filter(|event| event[key] == value).collect()
}
