//! Hints for the syntax errors that habits from other languages lead to.
//!
//! ```cue
//! after: tags owner: "x"
//! low: high high: 9
//! ```
//!
//! The first line lacks a colon and the second a comma, and no token tells them apart. So a hint is
//! given only where its fix would parse, and where two fixes would, it names both.

use std::sync::Arc;

use super::ast::{Expr, ExprKind, LabelKind, Spacing};
use super::lexer::Lexer;
use super::scanner::Scanner;
use super::token::{Kind, Token};
use crate::{Source, Span};

/// Names of types and constants. They could be labels, but are far more likely to be values.
const VALUES: [&str; 10] = [
    "_", "string", "bytes", "bool", "int", "float", "number", "null", "true", "false",
];

/// Keywords of other languages, which are seldom meant as labels.
const FOREIGN_WORDS: [&str; 9] = [
    "else", "elif", "then", "not", "and", "or", "return", "var", "const",
];

/// The tokens so far of the current member of one open bracket. A nested bracketed group is
/// represented by its closing bracket alone.
#[derive(Default)]
struct PartialMember {
    opener: Option<Kind>,
    tokens: Vec<Token>,
}

/// The tokens around one that the grammar cannot accept.
struct ErrorContext<'s> {
    text: &'s str,
    token: &'s Token,
    member: PartialMember,
    /// The members that `member` is inside of, outermost first.
    outer: Vec<PartialMember>,
    /// What follows the token in its member. Only the opening bracket of a group is kept.
    rest: Vec<Token>,
}

/// A hint for an unexpected token. The text is lexed again, since the parser keeps no tokens.
/// `start` is the lexer's first token.
pub fn for_token(source: &Arc<Source>, start: Kind, token: &Token) -> Option<String> {
    let context = ErrorContext::around(source, start, token)?;
    (context.word_for_operator())
        .or_else(|| context.equals_in_condition())
        .or_else(|| context.missing_colon())
}

/// For a number such as `0600` or `30s`.
pub fn for_number(text: &str) -> String {
    let digits = text.trim_start_matches('0');
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        format!("if it is text, put it in quotes: \"{text}\"")
    } else if digits.contains(['8', '9']) {
        format!("write \"{text}\" for text, or {digits} for a number")
    } else {
        format!("write \"{text}\" for text such as a file mode, or 0o{digits} for an octal number")
    }
}

/// For an expression that stands before a colon.
pub fn for_label(expr: &Expr) -> String {
    let (mut names, mut base) = (Vec::new(), expr);
    while let ExprKind::Selector(inner, label, _) = &base.kind
        && let LabelKind::Ident(name) = &label.kind
    {
        names.push(&**name);
        base = inner;
    }
    match &base.kind {
        ExprKind::Ident(head) if !names.iter().any(|name| name.starts_with('#')) => {
            names.push(head);
            names.reverse();
            let (nested, dotted) = (names.join(": "), names.join("."));
            format!(
                "write `{nested}:` for a field inside a field, or `\"{dotted}\":` for one name with a dot"
            )
        }
        ExprKind::Index(..) => {
            "a label is one name: write `a: b:` for a field inside a field, and `a: [...{b: c}]` for the elements of a list".to_owned()
        }
        _ => "quote the name, or put an expression in parentheses".to_owned(),
    }
}

fn opens(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, OpenBrace | OpenBracket | OpenParen | StringHead)
}

fn closes(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, CloseBrace | CloseBracket | CloseParen | StringTail)
}

/// Whether a token can begin an operand, and cannot continue one.
fn starts_operand(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Name | Literal(_) | String | StringHead | OpenBrace)
}

impl PartialMember {
    /// Whether it is a comprehension that has not had its body yet.
    fn is_in_clauses(&self) -> bool {
        let kind = |token: Option<&Token>| token.map(|token| token.kind);
        matches!(kind(self.tokens.first()), Some(Kind::If | Kind::For))
            && kind(self.tokens.last()) != Some(Kind::CloseBrace)
    }

    fn is_in_condition(&self) -> bool {
        let mut kinds = self.tokens.iter().map(|token| token.kind);
        let clause = kinds.rfind(|kind| matches!(kind, Kind::If | Kind::For | Kind::Let));
        self.is_in_clauses() && clause == Some(Kind::If)
    }

    /// The last label of `a: b?: c`, here `c`, if the member is in a struct and has only labels so
    /// far.
    fn open_label(&self) -> Option<&Token> {
        matches!(self.opener, None | Some(Kind::OpenBrace)).then_some(())?;
        let labels = self.tokens.split(|token| token.kind == Kind::Colon);
        let labels = labels.map(|tokens| match tokens {
            [label] => Some(label),
            [label, mark] if matches!(mark.kind, Kind::Question | Kind::Bang) => Some(label),
            _ => None,
        });
        let last = labels.collect::<Option<Vec<_>>>()?.pop()?;
        matches!(last.kind, Kind::Name | Kind::String).then_some(last)
    }
}

impl<'s> ErrorContext<'s> {
    fn around(source: &'s Arc<Source>, start: Kind, token: &'s Token) -> Option<ErrorContext<'s>> {
        let end = u32::try_from(source.text().len()).ok()?;
        let scanner = Scanner::new(source, Span { start: 0, end }, &[]);
        let mut tokens = Lexer::new(source, scanner, start).map_while(|it| Some(it.ok()?.1));
        let (mut member, mut outer) = (PartialMember::default(), Vec::new());
        member.opener = (start == Kind::StartOfExpression).then_some(Kind::OpenParen);
        tokens.next();
        loop {
            let next = tokens.next()?;
            match next.kind {
                kind if kind == token.kind && next.span == token.span => break,
                Kind::Comma | Kind::Newline if member.is_in_clauses() => {}
                Kind::Comma | Kind::Newline => member.tokens.clear(),
                kind if opens(kind) => {
                    outer.push(std::mem::take(&mut member));
                    member.opener = Some(kind);
                }
                kind => {
                    if closes(kind) {
                        member = outer.pop()?;
                    }
                    member.tokens.push(next);
                }
            }
        }
        let (mut rest, mut depth) = (Vec::new(), usize::from(opens(token.kind)));
        for next in tokens {
            let kind = next.kind;
            if depth == 0 {
                if closes(kind) || matches!(kind, Kind::Comma | Kind::Newline | Kind::End) {
                    break;
                }
                rest.push(next);
            }
            depth = depth + usize::from(opens(kind)) - usize::from(closes(kind));
        }
        let text = source.text();
        Some(ErrorContext {
            text,
            token,
            member,
            outer,
            rest,
        })
    }

    fn text_of(&self, token: &Token) -> &'s str {
        &self.text[token.span.range()]
    }

    fn is_word(&self, token: &Token, word: &str) -> bool {
        token.kind == Kind::Name && self.text_of(token).eq_ignore_ascii_case(word)
    }

    fn is_in_condition(&self) -> bool {
        let mut members = self.outer.iter().chain([&self.member]);
        let own = members.rfind(|member| member.opener != Some(Kind::OpenParen));
        own.is_some_and(PartialMember::is_in_condition)
    }

    /// A hint for `and`, `or`, `not` or `in` used as an operator.
    fn word_for_operator(&self) -> Option<String> {
        let (last, earlier) = self.member.tokens.split_last()?;
        let (next, is_in_condition) = (self.rest.first(), self.is_in_condition());
        let is_in = |token: &Token| token.kind == Kind::In;
        if is_in_condition && is_in(self.token) && !self.is_word(last, "not") {
            return Some("in place of `x in values`, write `list.Contains(values, x)`".into());
        }
        if is_in_condition && self.is_word(self.token, "not") && next.is_some_and(is_in) {
            return Some("in place of `x not in values`, write `!list.Contains(values, x)`".into());
        }
        // Before one of these tokens the word is a name, as in a label or a call, so the real
        // mistake is a missing comma.
        let is_name = |next: &Token| match next.kind {
            Kind::Colon | Kind::Question | Kind::Dot => true,
            Kind::OpenParen => next.gap.spacing == Spacing::Adjacent,
            _ => false,
        };
        let joins = is_in_condition || next.is_some_and(|next| !is_name(next));
        for (word, symbol) in [("and", "&"), ("or", "|")] {
            if joins && last.kind.ends_operand() && self.is_word(self.token, word) {
                let place = match self.token.gap.spacing >= Spacing::Line {
                    true => ", at the end of the line before",
                    false => "",
                };
                return Some(match is_in_condition {
                    true => format!("write `{symbol}{symbol}` in place of `{word}`{place}"),
                    false => format!(
                        "in place of `{word}`, write `{symbol}{symbol}` between conditions, or `{symbol}` between constraints"
                    ),
                });
            }
        }
        let is_prefix = match earlier.last().map(|token| token.kind) {
            Some(Kind::Dot) => false,
            Some(_) => true,
            None => self.member.opener == Some(Kind::OpenParen),
        };
        let is_label = next.is_some_and(|next| next.kind == Kind::Colon);
        (self.is_word(last, "not") && is_prefix && !is_label && starts_operand(self.token.kind))
            .then(|| match is_in_condition {
                true => "write `!` in place of `not`, as in `!writes` or `!(a == b)`".into(),
                false => "in place of `not`, write `!` before a condition, or `!=` before a value to rule out".into(),
            })
    }

    fn equals_in_condition(&self) -> Option<String> {
        let after_operand = self.member.tokens.last()?.kind.ends_operand();
        let before_operand =
            (self.rest.first()).is_some_and(|next| starts_operand(next.kind) || opens(next.kind));
        (self.token.kind == Kind::Bind && after_operand && before_operand && self.is_in_condition())
            .then(|| "a comparison is written `==`".into())
    }

    fn missing_colon(&self) -> Option<String> {
        // In `changes [...{}]` the bracket was taken for an index.
        if self.token.kind == Kind::Ellipsis && self.member.opener == Some(Kind::OpenBracket) {
            return self.colon_after(self.outer.last()?);
        }
        let kinds = [self.token].into_iter().chain(&self.rest);
        let kinds = Vec::from_iter(kinds.map(|token| token.kind));
        let is_whole = |kind: Kind| kind.ends_operand() || opens(kind);
        let lacks_more = (kinds.windows(2)).any(|it| is_whole(it[0]) && starts_operand(it[1]));
        (starts_operand(self.token.kind) && !lacks_more).then(|| self.colon_after(&self.member))?
    }

    fn colon_after(&self, member: &PartialMember) -> Option<String> {
        let label = member.open_label()?;
        let is_first = label.span == member.tokens[0].span;
        // A string may be a secret, and after a colon it is far more likely a value.
        if label.kind == Kind::String {
            return is_first.then(|| "if the string is a label, put a colon after it".into());
        }
        let name = self.text_of(label);
        let written = &self.text[label.span.to(member.tokens.last()?.span).range()];
        if VALUES.contains(&name) || FOREIGN_WORDS.contains(&name) {
            return None;
        }
        Some(match self.token.kind {
            Kind::OpenBrace if !is_first || name.contains('#') => format!(
                "write `{written}: {{` if {name} is a label, or `{name} & {{` to add fields to its value"
            ),
            _ if is_first => format!("put a colon after the label: `{written}:`"),
            _ => format!("put a colon after {name} if it is a label, or a comma if it is a value"),
        })
    }
}
