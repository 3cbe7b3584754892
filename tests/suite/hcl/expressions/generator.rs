//! Fills in the forms of `grammar.txt`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use regex::{Captures, Regex};

/// How often an expression of any kind stands where one kind belongs.
const MISTYPED: f64 = 0.03;

static SECTIONS: LazyLock<BTreeMap<&str, Vec<&str>>> = LazyLock::new(|| {
    let sections = include_str!("grammar.txt").split("\n== ").skip(1);
    let sections = sections.map(|section| {
        let mut lines = section.lines().filter(|line| !line.is_empty());
        (lines.next().unwrap(), lines.collect())
    });
    sections.chain([("nothing", vec![""])]).collect()
});

pub struct Generator {
    random: StdRng,
    has_unknowns: bool,
}

impl Generator {
    pub fn new(seed: u64, has_unknowns: bool) -> Generator {
        let random = StdRng::seed_from_u64(seed);
        Generator {
            random,
            has_unknowns,
        }
    }

    /// Every form of expression: once filled plainly, and then at random.
    pub fn expressions(&mut self, of_each_form: usize) -> Vec<String> {
        let kinds = SECTIONS
            .keys()
            .filter_map(|name| name.strip_suffix(".leaf"));
        let mut all = Vec::new();
        for form in kinds.flat_map(|kind| &SECTIONS[kind]) {
            all.push(self.fill(form, None));
            all.extend((0..of_each_form).map(|round| self.fill(form, Some(round % 3))));
        }
        all.sort();
        all.dedup();
        all
    }

    /// With no depth, each choice is the first.
    fn fill(&mut self, form: &str, depth: Option<usize>) -> String {
        static HOLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"@(?:\{([a-z_]+)\}|([a-z_]+(?:64)?))").unwrap());
        let filled = HOLE.replace_all(form, |hole: &Captures| {
            self.choose(hole.extract::<1>().1[0], depth)
        });
        filled.replace('¶', "\n")
    }

    fn choose(&mut self, name: &str, depth: Option<usize>) -> String {
        let part = |suffix| SECTIONS.get(format!("{name}.{suffix}").as_str());
        let (own, leaves) = (&SECTIONS[name], part("leaf"));
        let Some(depth) = depth else {
            return self.fill(leaves.unwrap_or(own)[0], None);
        };
        let (forms, depth) = match (leaves, part("later")) {
            (None, _) => (own, depth),
            _ if name != "any" && self.random.gen_bool(MISTYPED) => {
                return self.choose("any", Some(0));
            }
            (_, Some(later)) if self.has_unknowns && self.random.gen_bool(0.2) => (later, 0),
            (Some(leaves), _) if depth == 0 || self.random.gen_bool(0.2) => (leaves, 0),
            _ => (own, depth - 1),
        };
        let form = forms.choose(&mut self.random).unwrap();
        self.fill(form, Some(depth))
    }

    /// Stretches that repeat and stretches that do not, long enough for many blocks of gzip.
    pub fn large_text(&mut self) -> String {
        let mut text = String::new();
        while text.len() < 400_000 {
            let length = 1 << self.random.gen_range(2..15);
            let letters = 1 << self.random.gen_range(0..7);
            if text.len() > length && self.random.gen_bool(0.6) {
                let start = self
                    .random
                    .gen_range(text.len().saturating_sub(40_000)..text.len());
                text.extend_from_within(start..text.len().min(start + length % 1000));
            } else {
                text.extend(
                    (0..length).map(|_| char::from(b'0' + self.random.gen_range(0..letters))),
                );
            }
        }
        text
    }
}
