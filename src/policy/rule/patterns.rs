//! Takes apart regular expressions that are only a choice among plain words.

use std::sync::LazyLock;

use regex::Regex;

/// Expands each choice among plain words: `^(create|update)$` gives `^(create)$` and `^(update)$`.
pub fn expand_choices(pattern: &str) -> Vec<String> {
    static CHOICE: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"(?:^|[(:])([\w^$-]+(?:\|[\w^$-]+)+)(?:$|\))"));
    let choices = CHOICE.iter().flat_map(|it| it.captures_iter(pattern));
    let cases = choices.filter_map(|it| it.get(1)).flat_map(|choice| {
        let (before, after) = (&pattern[..choice.start()], &pattern[choice.end()..]);
        (choice.as_str().split('|')).map(move |word| [before, word, after].concat())
    });
    cases.collect()
}

/// Every string that matches, for a pattern of the form `^word$` or `^(word|word)$`.
pub fn all_matches(pattern: &str) -> Option<Vec<&str>> {
    let inner = pattern.strip_prefix('^')?.strip_suffix('$')?;
    let group = (inner.strip_prefix("(?:").or(inner.strip_prefix('(')))
        .and_then(|group| group.strip_suffix(')'));
    let words = group.map_or(vec![inner], |group| group.split('|').collect());
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    (words.iter().all(|word| word.chars().all(is_plain))).then_some(words)
}
