//! From RE2's syntax, which is CUE's, to that of the `regex` crate.
//!
//! The crate reads nearly the same syntax, and the differences change verdicts: its `\d`
//! matches `٣`, its `[a&&b]` is an intersection, its `\<` is a word boundary and its `a{` is an
//! error. So a pattern is rewritten token by token, with every literal spelled as a code point.

use std::fmt::Write;

use super::width::Width;

const MAX_REPEAT: u32 = 1000;

/// The pattern in the crate's syntax, for each group its name or "", and its width.
pub fn rewrite(source: &str) -> Result<(String, Vec<String>, Width), &'static str> {
    let mut rewriter = Rewriter {
        rest: source,
        out: String::new(),
        names: Vec::new(),
        width: Width::default(),
    };
    rewriter.pattern()?;
    Ok((rewriter.out, rewriter.names, rewriter.width))
}

struct Rewriter<'a> {
    rest: &'a str,
    out: String,
    names: Vec<String>,
    width: Width,
}

type RewriteResult<T = ()> = Result<T, &'static str>;

impl Rewriter<'_> {
    fn pattern(&mut self) -> RewriteResult {
        while !self.rest.is_empty() {
            if self.repetition()? {
                if self.eat("?") {
                    self.out.push('?');
                }
                if self.repetition()? {
                    return Err("invalid nested repetition operator");
                }
            } else if self.eat("(") {
                let before = self.out.len();
                self.group()?;
                // A group that only sets flags, such as `(?i)`, is already closed.
                if self.out[before..].ends_with(['(', ':']) {
                    self.width.open_group();
                }
            } else if self.eat(")") {
                self.out.push(')');
                self.width.close_group();
            } else if self.eat("[") {
                self.class()?;
                self.width.add_position();
            } else if self.eat(r"\Q") {
                let (quoted, rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
                self.rest = rest;
                for c in quoted.chars() {
                    self.literal(c);
                    self.width.add_position();
                }
            } else {
                if !self.operator() && !self.named_class()? {
                    let c = self.character()?;
                    self.literal(c);
                }
                self.width.add_position();
            }
        }
        Ok(())
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn copy(&mut self, length: usize) {
        let (token, rest) = self.rest.split_at(length);
        self.out.push_str(token);
        self.rest = rest;
    }

    fn replace(&mut self, table: &[(&str, &str)]) -> bool {
        let found = table.iter().find(|(from, _)| self.eat(from));
        found.map(|(_, to)| self.out.push_str(to)).is_some()
    }

    fn literal(&mut self, c: char) {
        let _ = write!(self.out, r"\x{{{:x}}}", u32::from(c));
    }

    fn operator(&mut self) -> bool {
        self.replace(&[
            (".", "."),
            ("^", "^"),
            ("$", "$"),
            ("|", "|"),
            (r"\A", r"\A"),
            (r"\z", r"\z"),
            (r"\b", r"(?-u:\b)"),
            (r"\B", r"(?-u:\B)"),
        ])
    }

    /// A brace that does not start a well-formed count is a literal.
    fn repetition(&mut self) -> RewriteResult<bool> {
        if self.rest.starts_with(['*', '+', '?']) {
            self.copy(1);
            return Ok(true);
        }
        let Some(inside) = self.rest.strip_prefix('{') else {
            return Ok(false);
        };
        let after = inside.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let counts = &inside[..inside.len() - after.len()];
        let (min, max) = match counts.split_once(',') {
            Some((min, "")) => (min, min),
            bounds => bounds.unwrap_or((counts, counts)),
        };
        let is_count =
            |n: &str| n == "0" || !(n.is_empty() || n.starts_with('0') || n.contains(','));
        if !after.starts_with('}') || !is_count(min) || !is_count(max) {
            return Ok(false);
        }
        match (min.parse::<u32>(), max.parse::<u32>()) {
            (Ok(min), Ok(max)) if min <= max && max <= MAX_REPEAT => {
                self.copy(counts.len() + 2);
                self.width.repeat(max as usize);
            }
            _ => return Err("invalid repeat count"),
        }
        Ok(true)
    }

    fn group(&mut self) -> RewriteResult {
        let mut name = "";
        if self.eat("?P<") || self.eat("?<") {
            let is_name = |name: &str| {
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            };
            let named = self.rest.split_once('>').filter(|(name, _)| is_name(name));
            (name, self.rest) = named.ok_or("invalid named capture")?;
        } else if self.eat("?") {
            return self.flags().ok_or("invalid or unsupported Perl syntax");
        }
        self.names.push(name.to_owned());
        self.out.push('(');
        Ok(())
    }

    /// RE2 lets a flag repeat, and lets there be none.
    fn flags(&mut self) -> Option<()> {
        const FLAGS: [char; 4] = ['i', 'm', 's', 'U'];
        let written;
        (written, self.rest) = self.rest.split_at(self.rest.find([':', ')'])?);
        let (on, off) = written.split_once('-').unwrap_or((written, ""));
        if written.ends_with('-') || !on.chars().chain(off.chars()).all(|c| FLAGS.contains(&c)) {
            return None;
        }
        let set = FLAGS
            .iter()
            .filter(|&&flag| on.contains(flag) && !off.contains(flag));
        let cleared = FLAGS.iter().filter(|&&flag| off.contains(flag));
        // The `regex` crate rejects an empty list of flags, so `x`, which is never set, is always
        // cleared.
        self.out.push_str("(?");
        self.out.extend(set.chain(&['-', 'x']).chain(cleared));
        self.copy(1);
        Some(())
    }

    fn class(&mut self) -> RewriteResult {
        self.out.push('[');
        if self.eat("^") {
            self.out.push('^');
        }
        loop {
            if !self.posix_class()? && !self.named_class()? {
                let low = self.character()?;
                self.literal(low);
                if !self.rest.starts_with("-]") && self.eat("-") {
                    self.out.push('-');
                    let high = self.character()?;
                    self.literal(high);
                }
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn posix_class(&mut self) -> RewriteResult<bool> {
        const NAMES: [&str; 14] = [
            "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print",
            "punct", "space", "upper", "word", "xdigit",
        ];
        let inside = self.rest.strip_prefix("[:").unwrap_or_default();
        let after = inside.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '^');
        if !after.starts_with(":]") {
            return Ok(false);
        }
        let name = &inside[..inside.len() - after.len()];
        if !NAMES.contains(&name.strip_prefix('^').unwrap_or(name)) {
            return Err("invalid character class range");
        }
        self.copy(name.len() + 4);
        Ok(true)
    }

    fn named_class(&mut self) -> RewriteResult<bool> {
        let mut negated = self.eat(r"\P");
        if !negated && !self.eat(r"\p") {
            return Ok(self.replace(&[
                (r"\d", "[0-9]"),
                (r"\D", "[^0-9]"),
                (r"\w", "[0-9A-Za-z_]"),
                (r"\W", "[^0-9A-Za-z_]"),
                (r"\s", r"[\t\n\f\r ]"),
                (r"\S", r"[^\t\n\f\r ]"),
            ]));
        }
        let name = if self.eat("{") {
            negated ^= self.eat("^");
            self.rest.split_once('}')
        } else {
            self.rest.split_at_checked(1)
        };
        let (name, rest) = name.ok_or("invalid character class range")?;
        self.rest = rest;
        let _ = write!(self.out, r"\{}{{{name}}}", if negated { 'P' } else { 'p' });
        Ok(true)
    }

    fn character(&mut self) -> RewriteResult<char> {
        match self.next().ok_or("missing closing ]")? {
            '\\' => self.escape().ok_or("invalid escape sequence"),
            c => Ok(c),
        }
    }

    fn escape(&mut self) -> Option<char> {
        let is_octal = |c: &u8| matches!(c, b'0'..=b'7');
        let octal = self.rest.bytes().take(3).take_while(is_octal).count();
        // A lone `\1` would be a back-reference, which RE2 does not have.
        let (radix, (digits, rest)) = if octal > 1 || self.rest.starts_with('0') {
            (8, self.rest.split_at(octal))
        } else if self.eat("x{") {
            (16, self.rest.split_once('}')?)
        } else if self.eat("x") {
            (16, self.rest.split_at_checked(2)?)
        } else {
            return match self.next()? {
                'a' => Some('\x07'),
                'f' => Some('\x0c'),
                'n' => Some('\n'),
                'r' => Some('\r'),
                't' => Some('\t'),
                'v' => Some('\x0b'),
                c => (c.is_ascii() && !c.is_ascii_alphanumeric()).then_some(c),
            };
        };
        self.rest = rest;
        let code = u32::from_str_radix(digits, radix).ok()?;
        char::from_u32(code).filter(|_| !digits.starts_with('+'))
    }
}
