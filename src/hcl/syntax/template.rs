//! Lowers templates, and applies HCL's rules for stripping white space.
//!
//! ```hcl
//! <<-EOT
//!   %{ for name in names ~}
//!     ${name}
//!   %{ endfor ~}
//!   EOT
//! ```
//!
//! Outside quotes, HCL works line by line. A `~` strips no further than the end of the adjacent
//! line. After that, `<<-` removes the smallest indentation from all the text that still begins a
//! line. Directives nest, but both steps see the template as one flat list of tokens.

use hcl_edit::template::{Directive, Element, HeredocTemplate, Strip};
use hcl_edit::{Span as _, parser};
use pravo_cue::syntax::descend;
use pravo_cue::{Diagnostics, Position};

use super::native::Lowering;
use super::{Expr, Kind, Loop, TemplatePart};

enum Token {
    Text(String),
    Value(Expr),
    If(Expr),
    Else,
    For(Loop),
    End,
}

/// A template flattened to tokens, for stripping white space.
struct FlatTemplate {
    tokens: Vec<Token>,
    is_by_line: bool,
    strips_next: bool,
}

impl Lowering<'_> {
    /// Parses the whole text as a template. `is_flush` removes indentation, as `<<-` does.
    pub fn whole_template(mut self, is_flush: bool) -> Result<Expr, Diagnostics> {
        let (parsed, at) = (self.parse(parser::parse_template)?, self.whole.clone());
        let mut flat = FlatTemplate::new(true);
        self.read(parsed.iter(), &at, &mut flat);
        if is_flush {
            flat.dedent();
        }
        self.finish(Expr {
            kind: flat.into_kind(),
            at,
        })
    }

    pub fn quoted(&mut self, template: &hcl_edit::template::StringTemplate, at: &Position) -> Kind {
        let mut flat = FlatTemplate::new(false);
        self.read(template.iter(), at, &mut flat);
        flat.into_kind()
    }

    /// The parser has dedented the text by rules of its own, so it is read again.
    pub fn heredoc(&mut self, heredoc: &HeredocTemplate) -> Kind {
        let range = heredoc.template.span().unwrap_or_default();
        let opening = self.text.get(..range.start).unwrap_or_default().trim_end();
        let is_flush = opening
            .trim_end_matches(heredoc.delimiter.as_str())
            .ends_with("<<-");
        let text = self.text.get(range.clone()).unwrap_or_default();
        let inner = Lowering::new(
            text,
            self.position(Some(range), &self.whole),
            self.is_verbatim,
        );
        inner
            .whole_template(is_flush)
            .map(|it| it.kind)
            .unwrap_or_else(|errors| {
                self.errors.extend(errors.0);
                Kind::Null
            })
    }

    fn read<'e>(
        &mut self,
        elements: impl Iterator<Item = &'e Element>,
        at: &Position,
        flat: &mut FlatTemplate,
    ) {
        for element in elements {
            match element {
                Element::Literal(text) => flat.text(text),
                Element::Interpolation(it) => {
                    flat.push_with_strip(Token::Value(self.expression(&it.expr, at)), it.strip)
                }
                Element::Directive(it) => descend(|| self.directive(it, at, flat)),
            }
        }
    }

    fn directive(&mut self, directive: &Directive, at: &Position, flat: &mut FlatTemplate) {
        match directive {
            Directive::If(it) => {
                flat.push_with_strip(
                    Token::If(self.expression(&it.if_expr.cond_expr, at)),
                    it.if_expr.strip,
                );
                self.read(it.if_expr.template.iter(), at, flat);
                if let Some(otherwise) = &it.else_expr {
                    flat.push_with_strip(Token::Else, otherwise.strip);
                    self.read(otherwise.template.iter(), at, flat);
                }
                flat.push_with_strip(Token::End, it.endif_expr.strip);
            }
            Directive::For(it) => {
                let over = Loop {
                    key: it
                        .for_expr
                        .key_var
                        .as_ref()
                        .map(|name| name.as_str().to_owned()),
                    value: it.for_expr.value_var.as_str().to_owned(),
                    source: self.expression(&it.for_expr.collection_expr, at),
                };
                flat.push_with_strip(Token::For(over), it.for_expr.strip);
                self.read(it.for_expr.template.iter(), at, flat);
                flat.push_with_strip(Token::End, it.endfor_expr.strip);
            }
        }
    }
}

impl FlatTemplate {
    fn new(is_by_line: bool) -> FlatTemplate {
        FlatTemplate {
            tokens: Vec::new(),
            is_by_line,
            strips_next: false,
        }
    }

    fn text(&mut self, text: &str) {
        for line in text.split_inclusive(|c| c == '\n' && self.is_by_line) {
            let strips = std::mem::take(&mut self.strips_next);
            self.tokens.push(Token::Text(
                if strips { line.trim_start() } else { line }.to_owned(),
            ));
        }
    }

    /// Adds an interpolation or a directive, and applies its `~` markers to the text around it.
    fn push_with_strip(&mut self, token: Token, strip: Strip) {
        if let (Some(Token::Text(last)), true) = (self.tokens.last_mut(), strip.strip_start()) {
            last.truncate(last.trim_end().len());
        }
        self.strips_next = strip.strip_end();
        self.tokens.push(token);
    }

    /// Removes the common indentation. Blank lines are neither measured nor changed.
    fn dedent(&mut self) {
        let (mut lines, mut least, mut is_first) = (Vec::new(), usize::MAX, true);
        for token in &mut self.tokens {
            let begins_line = is_first;
            is_first = matches!(token, Token::Text(text) if text.ends_with('\n'));
            match token {
                _ if !begins_line => {}
                Token::Text(text) if is_first && text.trim().is_empty() => {}
                Token::Text(text) => {
                    least = least.min(text.chars().take_while(|c| c.is_whitespace()).count());
                    lines.push(text);
                }
                _ => least = 0,
            }
        }
        for line in lines {
            *line = line.chars().skip(least).collect();
        }
    }

    fn into_kind(mut self) -> Kind {
        if let [Token::Value(_)] = self.tokens[..]
            && let Some(Token::Value(only)) = self.tokens.pop()
        {
            return only.kind;
        }
        Kind::Template(parts(&mut self.tokens.into_iter()).0)
    }
}

/// The parts up to the end of a directive or of its branch, and whether an `else` ended them.
fn parts(tokens: &mut std::vec::IntoIter<Token>) -> (Vec<TemplatePart>, bool) {
    let mut found = Vec::new();
    while let Some(token) = tokens.next() {
        let part = match (token, found.last_mut()) {
            (Token::Text(more), Some(TemplatePart::Text(text))) => {
                text.push_str(&more);
                continue;
            }
            (Token::Text(text), _) => TemplatePart::Text(text),
            (Token::Value(value), _) => TemplatePart::Value(value),
            (Token::If(condition), _) => {
                let (then, has_else) = descend(|| parts(tokens));
                let otherwise = has_else.then(|| descend(|| parts(tokens)).0);
                TemplatePart::If(condition, then, otherwise.unwrap_or_default())
            }
            (Token::For(over), _) => TemplatePart::For(over, descend(|| parts(tokens)).0),
            (Token::Else, _) => return (found, true),
            (Token::End, _) => break,
        };
        found.push(part);
    }
    (found, false)
}
