//! Formats the members of files, structs and lists.

use std::iter::successors;

use super::literal::quote;
use super::printer::{Break, Printer};
use crate::syntax::ast::*;
use crate::syntax::descend;

/// A declaration's trailing comment. The code that writes it leaves `None`, so it is written only
/// once.
type TrailingComment<'a> = Option<&'a str>;

impl Printer {
    pub fn structure(&mut self, block: &Block, trailing: &mut TrailingComment) {
        self.open_struct();
        if !block.decls.is_empty() || !block.close.comments.is_empty() {
            let first_line = self.line_number();
            self.indented(|printer| {
                printer.declarations(&block.decls, &block.close);
                // `trailing` is set only for a struct that had no braces in the source.
                if let Some(text) = trailing.take() {
                    printer.comment(text);
                }
            });
            let ends_in_bracket = matches!(self.last_character(), Some('}' | ']'));
            if block.close.spacing == Spacing::Free
                || self.line_number() > first_line && !ends_in_bracket
            {
                self.request(Break::Line);
            }
            self.keep_line_break(block.close.spacing);
            if !ends_in_bracket {
                self.drop_blank_line();
            }
        }
        self.close("}");
    }

    /// Writes declarations, and then the comments of `close`. The line break before the closing
    /// bracket is left to the caller.
    pub fn declarations(&mut self, decls: &[Decl], close: &Gap) {
        let mut previous: Option<&Decl> = None;
        let mut labels_above = None;
        for (index, decl) in decls.iter().enumerate() {
            let following = decls.get(index + 1).map(|next| &next.gap);
            let is_commented = has_comments(decl, following, close);
            if previous.is_some_and(|previous| needs_blank_line(previous, decl, is_commented)) {
                self.request(Break::BlankLine);
            } else if decl.gap.spacing == Spacing::Free {
                self.request(Break::Line);
            } else if previous.is_some()
                && decl.gap.spacing < Spacing::Line
                && !self.at_line_start()
            {
                self.write(",");
                self.request(Break::Space);
            }
            self.leading_comments(&decl.gap);
            let labels = leading_labels(decl);
            let joins_columns = previous.is_some_and(|previous| match self.follows_cue() {
                true => shares_columns(previous, decl),
                false => labels.is_some() && labels == labels_above && !ends_in_struct(previous),
            });
            if !joins_columns {
                self.end_columns();
            }
            labels_above = labels.or(labels_above);
            let mut trailing = decl.trailing_comment.as_deref();
            self.member(&decl.kind, &mut trailing);
            if let Some(text) = trailing {
                self.comment(text);
            }
            previous = Some(decl);
        }
        if previous.is_some_and(|last| last.trailing_comment.is_some())
            && !close.comments.is_empty()
        {
            self.request(Break::BlankLine);
        }
        self.closing_comments(close);
    }

    /// Writes the comments before a declaration. One on the line of the opening brace is separated
    /// from any further comment by a blank line.
    fn leading_comments(&mut self, gap: &Gap) {
        let mut after_trailing = false;
        for comment in &gap.comments {
            self.keep_line_break(comment.spacing);
            self.end_columns();
            if after_trailing {
                self.request(Break::BlankLine);
            }
            after_trailing = !self.at_line_start();
            self.comment(&comment.text);
        }
        self.keep_line_break(gap.spacing);
    }

    fn closing_comments(&mut self, close: &Gap) {
        for comment in &close.comments {
            self.keep_line_break(comment.spacing);
            self.comment(&comment.text);
        }
    }

    pub fn list(&mut self, block: &Block) {
        self.write("[");
        if !block.decls.is_empty() || !block.close.comments.is_empty() {
            self.indented(|printer| {
                for (index, element) in block.decls.iter().enumerate() {
                    if index > 0 {
                        printer.request(Break::Space);
                    }
                    printer.gap(&element.gap);
                    printer.member(&element.kind, &mut None);
                    let is_last = index + 1 == block.decls.len();
                    if !is_last
                        || block.close.spacing >= Spacing::Line
                        || element.trailing_comment.is_some()
                    {
                        printer.write(",");
                    }
                    if let Some(text) = &element.trailing_comment {
                        printer.comment(text);
                    }
                }
                printer.closing_comments(&block.close);
            });
            self.keep_line_break(block.close.spacing);
        }
        self.close("]");
    }

    fn member(&mut self, kind: &DeclKind, trailing: &mut TrailingComment) {
        match kind {
            DeclKind::Package(name) => self.write(&format!("package {}", name.name)),
            DeclKind::Imports(imports) => self.imports(imports),
            DeclKind::Field(field) => self.field(field, self.at_line_start(), trailing),
            DeclKind::Embedding(expr) => self.operand(expr),
            DeclKind::Let(binding) => self.binding(binding),
            DeclKind::Comprehension(comprehension) => self.comprehension(comprehension),
            DeclKind::Ellipsis(element) => {
                self.write("...");
                let is_top =
                    |expr: &Expr| matches!(&expr.kind, ExprKind::Ident(name) if &**name == "_");
                if let Some(element) = element.as_ref().filter(|element| !is_top(element)) {
                    if element.gap.spacing == Spacing::Space {
                        self.request(Break::Space);
                    }
                    self.operand(element);
                }
            }
            DeclKind::Attribute(attribute) => self.attribute(attribute),
        }
    }

    fn imports(&mut self, imports: &Imports) {
        let is_grouped = imports.close.is_some() || imports.specs.len() != 1;
        self.write(if is_grouped { "import (" } else { "import " });
        self.indented(|printer| {
            for (index, spec) in imports.specs.iter().enumerate() {
                if is_grouped && spec.gap.spacing == Spacing::Free {
                    printer.request(Break::Line);
                } else if index > 0 && spec.gap.spacing < Spacing::Line {
                    printer.write(", ");
                }
                if is_grouped {
                    printer.gap(&spec.gap);
                }
                if let Some(name) = &spec.name {
                    printer.write(&format!("{} ", name.name));
                }
                printer.write(&quote(&spec.path));
                if let Some(text) = &spec.trailing_comment {
                    printer.comment(text);
                }
            }
            if let Some(close) = &imports.close {
                printer.closing_comments(close);
            }
        });
        if is_grouped {
            match imports.close.as_ref().map(|close| close.spacing) {
                None | Some(Spacing::Free) => self.request(Break::Line),
                Some(spacing) => self.keep_line_break(spacing),
            }
            self.write(")");
        }
    }

    /// Writes a field. cue aligns its value with its neighbours' unless a struct opens before it on
    /// its line. The stable style aligns only the value of a field that begins a line.
    fn field(&mut self, field: &Field, aligned: bool, trailing: &mut TrailingComment) {
        if let Some(alias) = &field.alias {
            self.write(&format!("{}=", alias.name));
        }
        self.label(&field.label);
        self.write(match field.presence {
            Presence::Regular => ":",
            Presence::Optional => "?:",
            Presence::Required => "!:",
        });
        self.request(Break::Space);

        let value = &field.value;
        let starts_line = value.gap.spacing >= Spacing::Line;
        let aligned = match self.follows_cue() {
            true => !self.line_opens_struct() && is_flat(value),
            false => aligned && !starts_line,
        };
        let inner_field = |printer: &mut Printer, inner, trailing: &mut TrailingComment| {
            printer.gap(&value.gap);
            printer.end_columns();
            descend(|| printer.field(inner, aligned, trailing));
        };
        match (&value.kind, shorthand(value)) {
            (_, Some(inner)) if self.follows_cue() && starts_line => {
                self.indented_keeping_offer(|printer| inner_field(printer, inner, trailing));
            }
            (_, Some(inner)) if self.follows_cue() => inner_field(self, inner, trailing),
            (_, Some(inner)) => self.indented(|printer| inner_field(printer, inner, trailing)),
            (ExprKind::Struct(block), _) if block.braceless => {
                let mut block = block.clone();
                block.decls[0].gap.comments = value.gap.comments.clone();
                self.structure(&block, trailing);
            }
            (ExprKind::Struct(_) | ExprKind::List(_), _) => self.operand(value),
            _ => self.indented(|printer| {
                if aligned && is_flat(value) {
                    printer.request(Break::Cell);
                }
                printer.gap(&value.gap);
                printer.end_columns();
                printer.expression(value);
            }),
        }
        for (index, attribute) in field.attributes.iter().enumerate() {
            self.request(if index == 0 && aligned {
                Break::Cell
            } else {
                Break::Space
            });
            self.attribute(attribute);
        }
    }

    pub fn label(&mut self, label: &Label) {
        match &label.kind {
            LabelKind::Ident(name) => self.write(name),
            LabelKind::String(Text { raw: Some(raw), .. })
                if !raw.starts_with('#') && !raw.contains('\n') =>
            {
                self.write(raw);
            }
            LabelKind::String(text) => self.write(&quote(&text.value)),
            LabelKind::Dynamic(expr) => self.expression(expr),
            LabelKind::Pattern { alias, filter } => {
                self.write("[");
                if let Some(alias) = alias {
                    self.alias(alias, filter);
                }
                self.indented(|printer| printer.operand(filter));
                self.write("]");
            }
        }
    }

    fn attribute(&mut self, attribute: &Attribute) {
        self.write(&format!("@{}({})", attribute.name, attribute.body));
    }

    fn binding(&mut self, binding: &Let) {
        self.write(&format!("let {}", binding.name.name));
        self.spaced("=");
        self.operand(&binding.value);
    }

    fn comprehension(&mut self, comprehension: &Comprehension) {
        for clause in &comprehension.clauses {
            self.gap(&clause.gap);
            match &clause.kind {
                ClauseKind::For { key, value, source } => {
                    let key = key.as_ref().map(|key| format!("{}, ", key.name));
                    self.write(&format!(
                        "for {}{} in ",
                        key.unwrap_or_default(),
                        value.name
                    ));
                    self.indented(|printer| printer.operand(source));
                }
                ClauseKind::If(condition) => {
                    self.write("if ");
                    self.indented(|printer| printer.operand(condition));
                }
                ClauseKind::Let(binding) => self.indented(|printer| printer.binding(binding)),
            }
            self.request(Break::Space);
        }
        if !comprehension.body.gap.comments.is_empty() {
            self.gap(&comprehension.body.gap);
        }
        self.expression(&comprehension.body);
    }
}

/// The field `b: 1` of `a: b: 1`. It is `None` if that field has an attribute or a comment, and so
/// must be written in braces.
fn shorthand(value: &Expr) -> Option<&Field> {
    let ExprKind::Struct(Block {
        decls,
        braceless: true,
        ..
    }) = &value.kind
    else {
        return None;
    };
    let [
        Decl {
            kind: DeclKind::Field(field),
            ..
        },
    ] = decls.as_slice()
    else {
        return None;
    };
    let is_documented = value
        .gap
        .comments
        .iter()
        .any(|comment| comment.spacing >= Spacing::Line);
    (field.attributes.is_empty() && !is_documented).then_some(field)
}

/// The innermost value of `a: b: value`, and the number of labels before it.
fn final_value(decl: &Decl) -> Option<(&Expr, usize)> {
    let DeclKind::Field(first) = &decl.kind else {
        return None;
    };
    let fields = successors(Some(&**first), |field| shorthand(&field.value));
    let (index, last) = fields.enumerate().last()?;
    Some((&last.value, index + 1))
}

/// The number of a field's labels, since values align only among fields with equally many. `None`
/// if the value is a struct or a list, which ends the alignment.
fn leading_labels(decl: &Decl) -> Option<usize> {
    let (value, labels) = final_value(decl)?;
    (!matches!(value.kind, ExprKind::Struct(_) | ExprKind::List(_))).then_some(labels)
}

fn ends_in_struct(decl: &Decl) -> bool {
    final_value(decl).is_none_or(|(value, _)| matches!(value.kind, ExprKind::Struct(_)))
}

/// Whether cue aligns two fields: they nest equally deep, the upper one ends in a flat value or a
/// comment, and the lower one opens no bracket straight after its first label.
fn shares_columns(above: &Decl, below: &Decl) -> bool {
    let (DeclKind::Field(upper), DeclKind::Field(lower)) = (&above.kind, &below.kind) else {
        return false;
    };
    let opens_bracket = match &lower.value.kind {
        ExprKind::Struct(block) => !block.braceless,
        other => matches!(other, ExprKind::List(_)),
    };
    let ends_flat = above.trailing_comment.is_some()
        || final_value(above).is_some_and(|(value, _)| is_flat(value));
    ends_flat && !opens_bracket && nesting(upper) > 0 && nesting(upper) == nesting(lower)
}

/// The depth of a field through structs of one member. It is 0 for a field whose value is a struct
/// with more members or none.
fn nesting(field: &Field) -> usize {
    let ExprKind::Struct(block) = &field.value.kind else {
        return 1;
    };
    match block.decls.as_slice() {
        [
            Decl {
                kind: DeclKind::Field(inner),
                ..
            },
        ] => 1 + descend(|| nesting(inner)),
        members => usize::from(members.len() == 1),
    }
}

/// Whether a value is *flat*: it has no struct, list or multiline string.
fn is_flat(value: &Expr) -> bool {
    descend(|| match &value.kind {
        ExprKind::Struct(_) | ExprKind::List(_) => false,
        ExprKind::String(Text { raw: Some(raw), .. }) | ExprKind::Bytes(Fragment { raw, .. }) => {
            !raw.contains('\n')
        }
        ExprKind::Paren(inner, _)
        | ExprKind::Unary(_, inner)
        | ExprKind::Selector(inner, ..)
        | ExprKind::Index(inner, _) => is_flat(inner),
        ExprKind::Call(_, arguments, _) => arguments.iter().all(is_flat),
        ExprKind::Binary(first, rest) => {
            is_flat(first) && rest.iter().all(|operation| is_flat(&operation.operand))
        }
        _ => true,
    })
}

/// Whether all the gap's comments lie directly above the next declaration.
fn is_doc(gap: &Gap) -> bool {
    let [_, below @ ..] = &*gap.comments else {
        return false;
    };
    let mut spacings = below
        .iter()
        .map(|comment| comment.spacing)
        .chain([gap.spacing]);
    spacings.all(|spacing| spacing != Spacing::BlankLine)
}

/// Whether a declaration has comments of its own. One directly below it counts, unless it documents
/// the next declaration.
fn has_comments(decl: &Decl, following: Option<&Gap>, close: &Gap) -> bool {
    let below = following.unwrap_or(close).comments.first();
    let has_comment_below = below.is_some_and(|comment| comment.spacing == Spacing::Line)
        && !following.is_some_and(is_doc);
    is_doc(&decl.gap)
        || decl.gap.comments.is_empty() && (decl.trailing_comment.is_some() || has_comment_below)
}

/// Whether a blank line goes between two declarations, whatever the source has there.
fn needs_blank_line(previous: &Decl, next: &Decl, is_commented: bool) -> bool {
    if previous.trailing_comment.is_some() && !next.gap.comments.is_empty() && !is_doc(&next.gap) {
        return true;
    }
    match &previous.kind {
        DeclKind::Package(_) => previous.trailing_comment.is_none() || is_commented,
        DeclKind::Imports(_) => next.gap.comments.is_empty() || is_commented,
        DeclKind::Field(field) => match &field.label.kind {
            LabelKind::Ident(name) => is_commented && name.contains('#'),
            _ => false,
        },
        _ => is_commented,
    }
}
