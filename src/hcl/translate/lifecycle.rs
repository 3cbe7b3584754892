//! Translates `lifecycle` blocks, conditions and checks.

use super::Translator;
use super::cue::{self, Decl};
use super::resources::in_source_order;
use super::scope::Repetition;
use crate::hcl::syntax::{Attribute, Block, Body, Expr, Kind, TraversalStep};
use crate::model::{self, AttrPath};

/// Converts a step of an address or of an attribute's path. `None` unless it is a literal.
pub fn constant_step(step: &TraversalStep) -> Option<model::AttrStep> {
    match step {
        TraversalStep::Index(Expr {
            kind: Kind::Number(index),
            ..
        }) => Some(index.parse::<usize>().ok()?.into()),
        other => Some(other.name()?.into()),
    }
}

impl Translator<'_> {
    pub(super) fn lifecycle(&mut self, of: &Block, is_optional: bool) -> Option<Decl> {
        let mut fields =
            Vec::from_iter(is_optional.then(|| Decl::field("optional", cue::Expr::literal(true))));
        let mut blocks = of.body.blocks_of("lifecycle");
        let Some(block) = blocks.next() else {
            return Some(Decl::field("$lifecycle", fields.pop()?.into_struct()));
        };
        if let Some(second) = blocks.next() {
            self.refuse("there is a lifecycle block already", &second.at);
        }
        let known = [
            "enabled",
            "create_before_destroy",
            "prevent_destroy",
            "destroy",
            "ignore_changes",
            "replace_triggered_by",
        ];
        self.allow_only(
            block,
            if of.kind == "resource" {
                &known
            } else {
                &known[..1]
            },
            &["precondition", "postcondition"],
        );
        for setting in &block.body.attributes {
            let value = match &*setting.name {
                "enabled" => continue,
                "ignore_changes" => self.ignored(setting),
                "replace_triggered_by" => cue::Expr::list(
                    self.list_elements(setting)
                        .iter()
                        .map(|it| self.trigger(it)),
                ),
                _ => self.operand(&setting.value).into_bool(),
            };
            fields.push(Decl::field(&setting.name, value.at(&setting.value.at)).at(&setting.at));
        }
        fields.extend(
            ["precondition", "postcondition"]
                .into_iter()
                .filter_map(|kind| self.conditions(&block.body, kind)),
        );
        let settings =
            (!fields.is_empty()).then(|| cue::Expr::structure(in_source_order(fields)))?;
        Some(Decl::field("$lifecycle", settings.at(&block.at)).at(&block.at))
    }

    fn ignored(&mut self, setting: &Attribute) -> cue::Expr {
        if matches!(&setting.value.kind, Kind::Name(name) if name == "all") {
            return cue::Expr::list([cue::Expr::string("*")]);
        }
        let paths = self.list_elements(setting).iter().map(|entry| {
            let path = entry.as_reference().and_then(|(name, steps)| {
                let steps = [Some(name.into())]
                    .into_iter()
                    .chain(steps.iter().map(constant_step));
                Some(AttrPath(steps.collect::<Option<_>>()?).to_string())
            });
            // Modules in the legacy syntax write the path in quotes.
            match path.as_deref().or(entry.as_text()) {
                Some(path) => cue::Expr::string(path).at(&entry.at),
                None => {
                    self.refuse("ignore_changes takes the paths of attributes", &entry.at)
                        .expr
                }
            }
        });
        cue::Expr::list(paths)
    }

    /// Translates an entry of `replace_triggered_by`. A resource or an instance becomes a reference
    /// to the node itself, and an attribute to its value.
    fn trigger(&mut self, entry: &Expr) -> cue::Expr {
        let reference = entry.as_reference();
        let named = reference
            .and_then(|(name, steps)| Some((self.scope.declared(name, steps).ok()?, steps)));
        let Some(((address, repetition, used), steps)) = named else {
            return self.argument(entry);
        };
        let whole = self.scope.reference(&address);
        let (instance, rest) = match (&steps[used..], repetition) {
            ([TraversalStep::Index(key), rest @ ..], Repetition::Count | Repetition::Each) => {
                (self.instance(whole, key, repetition), rest)
            }
            (rest, _) => (whole, rest),
        };
        self.traverse(super::expression::Shape::Nodes.with_expr(instance), rest)
            .expr
            .at(&entry.at)
    }

    /// The field that lists a body's blocks of this kind, each a condition with its message.
    pub(super) fn conditions(&mut self, body: &Body, kind: &str) -> Option<Decl> {
        let first = body.blocks_of(kind).next()?;
        self.has_self = kind == "postcondition";
        let entries = body.blocks_of(kind).filter_map(|block| {
            let [condition, message] = self.condition(block)?;
            let mut fields = Vec::from_iter(
                self.has_self
                    .then(|| Decl::bound("self", cue::Expr::literal("_"))),
            );
            fields.push(Decl::field(
                "condition",
                self.operand(condition).into_bool(),
            ));
            fields.push(Decl::field(
                "error_message",
                self.operand(message).into_string(),
            ));
            Some(cue::Expr::structure(fields).at(&block.at))
        });
        let list = cue::Expr::list(entries);
        self.has_self = false;
        Some(Decl::field(kind, list).at(&first.at))
    }

    pub(super) fn condition<'b>(&mut self, block: &'b Block) -> Option<[&'b Expr; 2]> {
        self.allow_only(block, &["condition", "error_message"], &[]);
        Some([
            self.required_argument(block, "condition")?,
            self.required_argument(block, "error_message")?,
        ])
    }

    pub(super) fn check(&mut self, block: &Block) -> Vec<Decl> {
        self.allow_only(block, &[], &["data", "assert"]);
        let mut decls = Vec::from_iter(
            block
                .body
                .blocks_of("data")
                .map(|it| self.resource(it, true)),
        );
        let fields = [Decl::field("$hcl", cue::Expr::literal(true))]
            .into_iter()
            .chain(self.conditions(&block.body, "assert"));
        let check = cue::Expr::name("pravo")
            .member("#Check")
            .binary("&", cue::Expr::structure(fields).at(&block.at));
        decls.push(
            Decl::field(&block.labels[0], check)
                .within("check")
                .at(&block.at),
        );
        decls
    }
}
