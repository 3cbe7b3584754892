//! Generated programs, exported by pravo and by cue.
//!
//! About one in a hundred has no single answer in cue: the answer changes when operands change
//! places, or when the program is spelled in another way that means the same. pravo keeps the laws
//! of the language (`laws`), so on those it must give one of cue's answers.

use std::cell::Cell;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::exported;
use super::programs::{PRELUDE, Term, check, structure};
use crate::support::{Ran, Scratch, need, program};

const SPELLINGS: u64 = 256;

/// cue counts only the first use of a definition in a struct, embedded or not.
const TWIN: &str = "#Twin: {a?: int, b: *1 | int, s?: {a?: int, b?: int}}\n";

/// Pairs that mean the same. `x | _|_` is `x`, but cue comes to it later.
const SYNONYMS: &[(&str, &str)] = &[
    ("#Closed", "#Twin"),
    ("(_n + 1)", "2"),
    ("_sum", "{a: *1 | int, c: a + 1}"),
    ("close(@)", "{close({}), @}"),
    ("(\"b\"): @", "b: @"),
    ("[=~\"^[ab]\"]: @", "a?: @, b?: @"),
    ("a: @", "a: _, ({a: @} | _|_)"),
    ("b: @", "b: _, ({b: @} | _|_)"),
    ("c: @", "c: _, ({c: @} | _|_)"),
];

struct Speller {
    random: StdRng,
    /// cue forgets a default inside an arm once its last rival is gone. So each default may get a
    /// rival that lasts as long as it does. That can take a value away, but cannot change one.
    adds_rivals: bool,
}

impl Speller {
    fn toss(&mut self) -> bool {
        self.random.gen_bool(0.5)
    }

    fn synonym(&mut self, text: &'static str) -> String {
        let pair = SYNONYMS.iter().find(|(own, _)| {
            (text.strip_prefix(own)).is_some_and(|rest| rest.is_empty() || rest.starts_with(','))
        });
        match pair {
            Some((own, other)) if self.toss() => text.replacen(own, other, 1),
            _ => text.into(),
        }
    }

    fn joined(&mut self, mut parts: Vec<String>, separator: &str) -> String {
        parts.shuffle(&mut self.random);
        parts.join(separator)
    }

    fn spell(&mut self, term: &Term) -> String {
        match term {
            Term::Plain("_n") if self.toss() => self.spell(&Term::Preferred(
                [Term::Plain("1"), Term::Plain("2")].into(),
            )),
            Term::Plain(text) => self.synonym(text),
            Term::Around(text, inner) => self.synonym(text).replace('@', &self.spell(inner)),
            Term::Literal(members) => {
                let members = members.iter().map(|member| self.spell(member)).collect();
                format!("{{{}}}", self.joined(members, ", "))
            }
            Term::Both(pair) => {
                let operands = pair.iter().map(|operand| match self.spell(operand) {
                    text if text.starts_with(['{', '#']) && self.toss() => {
                        format!("({text} | _|_)")
                    }
                    text => text,
                });
                let operands = operands.collect();
                format!("({})", self.joined(operands, " & "))
            }
            Term::Either(_) | Term::Preferred(_) => {
                let arms = self.arms(term);
                format!("({})", self.joined(arms, " | "))
            }
        }
    }

    fn arms(&mut self, term: &Term) -> Vec<String> {
        match term {
            Term::Either(pair) => match &**pair {
                [inner @ Term::Preferred(_), Term::Plain(other)]
                | [Term::Plain(other), inner @ Term::Preferred(_)]
                    if *other != "_n" && self.toss() =>
                {
                    [self.arms(inner), vec![self.synonym(other)]].concat()
                }
                arms => arms.iter().map(|arm| self.spell(arm)).collect(),
            },
            Term::Preferred(pair) => {
                let default = self.spell(&pair[0]);
                let mut arms = vec![format!("*{default}"), self.spell(&pair[1])];
                if self.adds_rivals && self.toss() {
                    arms.push(format!("({default} & {{_, _rival: 1}})"));
                }
                arms
            }
            other => vec![self.spell(other)],
        }
    }
}

/// cue does not finish on every program, so it is given up on after a while.
fn unless_stuck(command: &mut Command) -> Option<Ran> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(3);
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    output
        .status
        .code()
        .map(|_| Ran::from_output(command, output))
}

#[test]
fn generated_programs_export_as_they_do_in_cue() {
    let cue = need!(program("cue"));
    let scratch = Scratch::new();
    let in_cue = |text: &str| {
        scratch.write("x.cue", format!("{PRELUDE}{TWIN}x: {text}\n"));
        let ran = unless_stuck(scratch.program(&cue).args(["export", "x.cue"]));
        ran.as_ref().map(exported)
    };
    let (tried, respelled) = (Cell::new(0), Cell::new(0));
    let programs = [structure(), structure()].prop_map(|pair| Term::Both(pair.into()));
    check(programs, |term| {
        let Some(theirs) = in_cue(&term.to_string()) else {
            return Ok(false);
        };
        let ours = exported(&scratch.run("cue export x.cue"));
        tried.set(tried.get() + 1);
        if ours != theirs {
            respelled.set(respelled.get() + 1);
            let agrees = (0..SPELLINGS).any(|seed| {
                let mut speller = Speller {
                    random: StdRng::seed_from_u64(seed),
                    adds_rivals: ours.is_some() && seed % 2 == 1,
                };
                in_cue(&speller.spell(&term)).as_ref() == Some(&ours)
            });
            prop_assert!(agrees, "pravo gives {:?}, cue {:?}", ours, theirs);
        }
        Ok(ours.is_some())
    });
    assert!(
        respelled.get() <= 6 + tried.get() / 30,
        "{respelled:?} of {tried:?} agreed only in another spelling"
    );
}
