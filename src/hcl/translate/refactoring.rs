//! Translates `moved`, `removed` and `import` blocks.

use super::Translator;
use super::cue::{self, Clause, Decl, Kind as Cue, Label, StringPiece, hcl};
use super::lifecycle::constant_step;
use super::reference::{EACH_KEY, EACH_VALUE};
use super::scope::Repetition;
use crate::hcl::syntax::{Block, Expr, TraversalStep};
use crate::model::{self, Address};

impl Translator<'_> {
    pub(super) fn moved(&mut self, block: &Block) -> Option<Decl> {
        self.allow_only(block, &["from", "to"], &[]);
        let [from, to] = ["from", "to"].map(|name| self.fixed_address(block, name));
        Some(
            Decl::field(&from?, cue::Expr::string(&to?))
                .within("$moved")
                .at(&block.at),
        )
    }

    /// Unless the block says so, OpenTofu forgets the objects and does not destroy them.
    pub(super) fn removed(&mut self, block: &Block) -> Option<Decl> {
        self.allow_only(block, &["from"], &["lifecycle"]);
        let mut destroys = cue::Expr::literal(false);
        for lifecycle in block.body.blocks_of("lifecycle") {
            self.allow_only(lifecycle, &["destroy"], &[]);
            destroys = self
                .required_argument(lifecycle, "destroy")
                .map(|it| self.operand(it).into_bool())?;
        }
        let entry = Decl::field(
            &self.fixed_address(block, "from")?,
            Decl::field("destroy", destroys).into_struct(),
        );
        Some(entry.within("$removed").at(&block.at))
    }

    pub(super) fn import(&mut self, block: &Block) -> Option<Decl> {
        // A resource's own block says which provider it has.
        self.allow_only(
            block,
            &["to", "id", "identity", "for_each", "provider"],
            &[],
        );
        let (body, to) = (&block.body, self.required_argument(block, "to")?);
        let source = body
            .value("for_each")
            .map(|it| self.operand(it).into_items());
        self.repetition = if source.is_some() {
            Repetition::Each
        } else {
            Repetition::One
        };
        self.has_any_keys = true;
        let id = match body.value("identity") {
            Some(identity) => Some(self.value(identity)),
            None => self
                .required_argument(block, "id")
                .map(|it| self.operand(it).into_string()),
        };
        let label = self.address(to);
        (self.repetition, self.has_any_keys) = (Repetition::One, false);
        let mut entry = Decl::labelled(label?, id?);
        if let Some(source) = source {
            let clause = Clause::For(Some(EACH_KEY.into()), EACH_VALUE.into(), source);
            entry = Decl::comprehension(vec![clause], cue::Expr::structure([entry]));
        }
        Some(entry.within("$imports").at(&block.at))
    }

    fn fixed_address(&mut self, block: &Block, name: &str) -> Option<String> {
        let written = self.required_argument(block, name)?;
        match self.address(written)? {
            Label::Data(address, _) => Some(address),
            _ => self.refuse_with("this address must be spelled out", &written.at),
        }
    }

    /// An address as pravo writes it. A key that is computed is written in brackets, as JSON.
    fn address(&mut self, written: &Expr) -> Option<Label> {
        let Some((first, steps)) = written.as_reference() else {
            return self.refuse_with("this is no address", &written.at);
        };
        let constants = [Some(first.into())]
            .into_iter()
            .chain(steps.iter().map(constant_step));
        let fixed: Vec<model::AttrStep> = constants.map_while(|it| it).collect();
        let (rest, start) = (&steps[fixed.len() - 1..], Address::new(fixed)?.to_string());
        if rest.is_empty() {
            return Some(Label::Data(start, ""));
        }
        let mut pieces = vec![StringPiece::Text(start)];
        for step in rest {
            match step {
                TraversalStep::Attribute(name) => pieces.push(StringPiece::Text(format!(
                    ".{}",
                    model::AttrStep::from(&**name)
                ))),
                TraversalStep::Index(key) => {
                    let key = StringPiece::Value(hcl("jsonencode", [self.argument(key)]));
                    pieces.extend([
                        StringPiece::Text("[".into()),
                        key,
                        StringPiece::Text("]".into()),
                    ]);
                }
                TraversalStep::Splat(_) => {
                    return self.refuse_with("this is no address", &written.at);
                }
            }
        }
        Some(Label::Computed(Cue::String(pieces).into()))
    }
}
