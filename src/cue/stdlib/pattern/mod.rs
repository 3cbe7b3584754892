//! Compiles regular expressions, and remembers them within a bound on memory.

mod rewrite;
mod width;

use std::cell::RefCell;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use super::CallError;
use super::function::{CallResult, failure};
use super::size::{MAX_PATTERN_MIB, at_most_mib};

/// The size limits to try in turn. The `regex` crate does not report a compiled pattern's size, so
/// the first limit that it fits stands in for that. The last is high because each repetition of a
/// Unicode class is a copy of it, and `[\pL\pN]{1,256}` is an everyday rule.
const COMPILED_MIB: [usize; 3] = [1, 16, 128];
const MAX_CACHE_MIB: usize = 512;
/// Each Unicode class expands to thousands of ranges before the size limit applies, so their number
/// is limited too.
const MAX_UNICODE_CLASSES: usize = 10_000;

#[derive(Debug)]
pub struct Pattern {
    pub regex: Regex,
    /// For each group from the first, its name or "". RE2 lets names repeat.
    pub names: Vec<String>,
    steps_per_kib: usize,
    /// The cost of compiling it, in the evaluator's steps.
    pub steps: usize,
}

impl Pattern {
    pub fn source(&self) -> &str {
        self.regex.as_str()
    }

    /// The worst-case cost in steps of searching `bytes` of text, beyond that of reading the text.
    pub fn steps_to_search(&self, bytes: usize) -> usize {
        self.steps_per_kib.saturating_mul(bytes) >> 10
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }
}

#[derive(Default)]
struct Cache {
    patterns: FxHashMap<String, Arc<Pattern>>,
    mib: usize,
}

/// Each thread remembers the patterns that it has compiled, so calling this in a loop is cheap.
pub fn compile_regex(source: &str) -> Result<Arc<Pattern>, CallError> {
    thread_local! {
        static CACHE: RefCell<Cache> = RefCell::default();
    }
    CACHE.with_borrow_mut(|cache| {
        if let Some(pattern) = cache.patterns.get(source) {
            return Ok(pattern.clone());
        }
        let (pattern, mib) = compile(source)?;
        if cache.mib + mib > MAX_CACHE_MIB {
            *cache = Cache::default();
        }
        let pattern = Arc::new(pattern);
        cache.patterns.insert(source.to_owned(), pattern.clone());
        cache.mib += mib;
        Ok(pattern)
    })
}

/// Compiles a pattern, and returns the size in MiB that it counts for in the cache.
fn compile(source: &str) -> CallResult<(Pattern, usize)> {
    let invalid = |cause: &str| failure(format!("error parsing regexp: {cause}: `{source}`"));
    let too_large = || CallError::Limit("regular expression is too large".into());
    let source = at_most_mib(MAX_PATTERN_MIB, source).map_err(|_| too_large())?;
    let (rewritten, names, width) = rewrite::rewrite(source).map_err(invalid)?;
    let classes = rewritten.matches(r"\p").chain(rewritten.matches(r"\P"));
    let steps_per_position = match classes.count() {
        0 => 16,
        1..=MAX_UNICODE_CLASSES => 2048,
        _ => return Err(too_large()),
    };
    for mib in COMPILED_MIB {
        match RegexBuilder::new(&rewritten).size_limit(mib << 20).build() {
            Ok(regex) => {
                let pattern = Pattern {
                    regex,
                    names,
                    steps_per_kib: width.steps_per_kib(),
                    steps: 256
                        + width
                            .unrolled()
                            .saturating_mul(steps_per_position)
                            .min(mib << 16),
                };
                return Ok((pattern, mib));
            }
            // The lines before the last one quote the rewritten pattern, which the user never saw.
            Err(regex::Error::Syntax(report)) => {
                let cause = report.lines().last().unwrap_or_default();
                return Err(invalid(cause.trim_start_matches("error: ")));
            }
            Err(_) => {}
        }
    }
    Err(too_large())
}
