//! One seed's steps, each applied by both tools, until they differ.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::compare::Expected;
use super::config::{Config, Step};
use super::generator::Generator;
use super::letting_go::Uses;
use super::pravo::{self, Pravo};
use super::tofu::{self, Tofu};

/// How much was compared, and how much could not be.
pub type Counts = BTreeMap<String, usize>;

/// Ends a sequence whose state leads to a cycle whatever the edit.
const ATTEMPTS_PER_STEP: usize = 3;

/// An error is a report, whose first line says what differs.
pub fn run(program: &Path, seed: u64, steps: usize, counts: &mut Counts) -> Result<(), String> {
    let (tofu, pravo) = (Tofu::new(program), Pravo::new());
    let mut generator = Generator::new(seed);
    let mut schedule = StdRng::seed_from_u64(seed);
    let mut count = |what: &str, number| *counts.entry(what.into()).or_default() += number;
    let mut history = String::new();
    let mut uses = Uses::default();
    let mut follows_a_part = false;
    let mut agreed = 0;
    for number in 1..=steps * ATTEMPTS_PER_STEP {
        let step = generator.step();
        history += &format!("  s{number}: {}\n", summary(&step));
        for cloud in [tofu.cloud(), pravo.cloud()] {
            cloud.begin_step(number, step.drift.as_ref());
        }
        let Some(mut expected) = tofu.apply(&step) else {
            history += "    only its drift took place: tofu finds a cycle\n";
            count("steps dropped for a cycle in tofu", 1);
            continue;
        };

        // `-target` does not renew what OpenTofu stores, `moved` does not rename it, and `destroy`
        // overwrites it with dependencies that were never applied.
        let applied = generator.applied();
        let causes = [
            ("after a -target", follows_a_part),
            ("for a move", applied.strands_a_dependent(&step.config)),
            (
                "in a destroy",
                step.destroy && applied.contradicts(&step.config),
            ),
        ];
        if let Some((cause, _)) = causes.iter().find(|(_, holds)| *holds) {
            count(
                &format!("pairs left out {cause}"),
                expected.forget_stored_order(),
            );
        }
        let awaited: BTreeSet<_> = expected.order.iter().map(|pair| &*pair.0).collect();
        let mut held = Vec::from_iter(awaited);
        held.shuffle(&mut schedule);
        pravo.cloud().hold(&held);
        let difference = match pravo.apply(&step) {
            Ok(outcome) => {
                let early = uses.excuse(&mut expected, &outcome.journal);
                count("updates that let go of a removed object first", early);
                expected.difference(&outcome)
            }
            Err(ran) => {
                let headline = ran.stderr.lines().find(|line| line.starts_with("Error"));
                Some(format!("failure: {}\n{ran}", headline.unwrap_or_default()))
            }
        };
        if let Some(difference) = difference {
            let journal = pravo.cloud().journal().0.join(", ");
            let details = details(generator.applied(), &step.config, &expected);
            return Err(format!(
                "seed {seed}, s{number}: {difference}\n--- steps\n{history}{details}\
                 --- pravo's journal\n{journal}\n"
            ));
        }

        count("steps that agree", 1);
        count("ordered pairs", expected.order.len());
        for (_, action) in &expected.outcome.actions {
            count(&format!("{action}s"), 1);
        }
        follows_a_part = !step.only.is_empty();
        uses.note(&step.config);
        generator.accept(step);
        agreed += 1;
        if agreed == steps {
            break;
        }
    }
    Ok(())
}

fn summary(step: &Step) -> String {
    let drift = step.drift.iter().map(|drift| match drift.attribute {
        Some(attribute) => format!("edit the {attribute} of {} outside", drift.key),
        None => format!("delete {} outside", drift.key),
    });
    let events = step.edits.iter().cloned().chain(drift);
    let events: Vec<_> = events.chain([pravo::arguments(step)]).collect();
    events.join("; ")
}

fn details(before: &Config, after: &Config, expected: &Expected) -> String {
    let sections = [
        ("HCL before", tofu::hcl(before)),
        ("HCL after", tofu::hcl(after)),
        ("CUE before", pravo::cue(before)),
        ("CUE after", pravo::cue(after)),
        (
            "tofu's actions",
            format!("{:?}\n", expected.outcome.actions),
        ),
        ("tofu's order", format!("{:?}\n", expected.order)),
    ];
    sections
        .map(|(title, text)| format!("--- {title}\n{text}"))
        .concat()
}
