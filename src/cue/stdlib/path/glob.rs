//! Shell patterns, matched as regular expressions so that no pattern takes exponential time.

use std::iter::Peekable;
use std::str::Chars;

use super::Os;
use crate::stdlib::compile_regex;
use crate::stdlib::function::{CallResult, failure};
use crate::stdlib::size::{MAX_PATTERN_MIB, at_most_mib};

const NOTHING: &str = r"\P{Any}";

pub fn matches(pattern: &str, name: &str, os: Os) -> CallResult<bool> {
    let mut glob = Glob {
        rest: at_most_mib(MAX_PATTERN_MIB, pattern)?.chars().peekable(),
        escapes: os != Os::Windows,
    };
    let malformed = || failure(format!("syntax error in pattern {pattern:?}"));
    let in_name = format!("[^\\{}]", os.separator());
    let mut regex = String::from("^");
    while let Some(c) = glob.rest.next() {
        regex += &match c {
            '*' if glob.rest.peek() == Some(&'*') => return Err(failure("'**' is not supported")),
            '*' => format!("{in_name}*"),
            '?' => in_name.clone(),
            '[' => glob.class().ok_or_else(malformed)?,
            _ => code_point(glob.unescaped(c).ok_or_else(malformed)?),
        };
    }
    Ok(compile_regex(&(regex + "$"))?.is_match(name))
}

struct Glob<'a> {
    rest: Peekable<Chars<'a>>,
    escapes: bool,
}

impl Glob<'_> {
    fn unescaped(&mut self, c: char) -> Option<char> {
        if c == '\\' && self.escapes {
            self.rest.next()
        } else {
            Some(c)
        }
    }

    fn class(&mut self) -> Option<String> {
        let negation = self.rest.next_if_eq(&'^').map_or("", |_| "^");
        let mut ranges = String::from(NOTHING);
        loop {
            let low = self.bound()?;
            let high = match self.rest.next_if_eq(&'-') {
                Some(_) => self.bound()?,
                None => low,
            };
            if low <= high {
                ranges += &format!("{}-{}", code_point(low), code_point(high));
            }
            if self.rest.next_if_eq(&']').is_some() {
                return Some(format!("[{negation}{ranges}]"));
            }
        }
    }

    fn bound(&mut self) -> Option<char> {
        let c = self.rest.next_if(|c| !matches!(c, '-' | ']'))?;
        self.unescaped(c)
    }
}

fn code_point(c: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(c))
}
