//! Translates resources, data sources and ephemeral resources, and the bodies of blocks that a
//! provider's schema describes.

use indexmap::IndexMap;
use pravo_cue::syntax::descend;

use super::Translator;
use super::cue::{self, Clause, Decl, Kind as Cue, Label, hcl};
use super::reference::{COUNT_INDEX, EACH_KEY, EACH_VALUE};
use super::scope::{Address, Repetition};
use crate::hcl::syntax::{Attribute, Block, Body, Kind};

const META_ARGUMENTS: [&str; 4] = ["count", "for_each", "provider", "depends_on"];
const META_BLOCKS: [&str; 3] = ["lifecycle", "provisioner", "connection"];

/// The block whose arguments are the provider's even if they are named like OpenTofu's own.
const ESCAPING: &str = "_";

/// Sorts declarations into the order of the HCL that they came from.
pub fn in_source_order(mut decls: Vec<Decl>) -> Vec<Decl> {
    decls.sort_by_key(|it| it.origin.as_ref().map_or(u32::MAX, |it| it.span.start));
    decls
}

impl Translator<'_> {
    /// `is_optional` is for the data source of a check, whose failure is a warning.
    pub(super) fn resource(&mut self, block: &Block, is_optional: bool) -> Decl {
        for it in block
            .body
            .blocks
            .iter()
            .filter(|it| matches!(&*it.kind, "provisioner" | "connection"))
        {
            let message = format!(
                "a {} block has no translation, since pravo runs no provisioners",
                it.kind
            );
            self.refuse(message, &it.at);
        }
        self.mentioned.clear();
        let table = match &*block.kind {
            "resource" => "#Resource",
            "data" => "#Data",
            _ => "#Ephemeral",
        };
        let instances = self.repeated(&block.labels[1], block, |this| {
            let schema = this
                .provider_of(block)
                .member(table)
                .select(&block.labels[0]);
            let mut fields = this.members(&block.body, &META_ARGUMENTS, &META_BLOCKS);
            fields.extend(this.resource_dependencies(block));
            fields.extend(this.lifecycle(block, is_optional));
            let body = cue::Expr::structure(in_source_order(fields)).at(&block.at);
            schema.binary("&", hcl("block", [body])).at(&block.at)
        });
        let Address(steps) = Address::of(block);
        let within = match &steps[..] {
            [kind, type_name, _] => Decl::field(type_name, instances.into_struct()).within(kind),
            _ => instances.within(&cue::label(&steps[0])),
        };
        within.at(&block.at)
    }

    /// The `$depends_on` field. A data source also depends on the managed resources that it refers
    /// to.
    fn resource_dependencies(&mut self, block: &Block) -> Option<Decl> {
        let written = block.body.attribute("depends_on");
        let mut entries = written
            .map(|it| self.dependency_entries(it))
            .unwrap_or_default();
        let mentioned = self
            .mentioned
            .iter()
            .filter(|it| block.kind == "data" && it.is_managed());
        entries.extend(mentioned.map(|it| self.dependency_on(it)));
        let list = (!entries.is_empty()).then(|| cue::Expr::from(Cue::List(entries)))?;
        Some(match written {
            Some(written) => Decl::field("$depends_on", list.at(&written.value.at)).at(&written.at),
            None => Decl::field("$depends_on", list),
        })
    }

    pub(super) fn dependencies(&mut self, depends_on: &Attribute) -> cue::Expr {
        cue::Expr::from(Cue::List(self.dependency_entries(depends_on))).at(&depends_on.value.at)
    }

    fn dependency_entries(&mut self, depends_on: &Attribute) -> Vec<Decl> {
        self.list_elements(depends_on)
            .iter()
            .map(|it| self.dependency(it))
            .collect()
    }

    /// Declares the field `name` with the block's instances: one, a list for `count`, or a struct
    /// for `for_each`.
    pub(super) fn repeated(
        &mut self,
        name: &str,
        block: &Block,
        instance: impl FnOnce(&mut Self) -> cue::Expr,
    ) -> Decl {
        let body = &block.body;
        let enabled = body
            .blocks_of("lifecycle")
            .find_map(|it| it.body.attribute("enabled"));
        let mut written = [body.attribute("count"), body.attribute("for_each"), enabled]
            .into_iter()
            .flatten();
        let (first, repetition) = (written.next(), Repetition::of(block));
        if let Some(second) = written.next() {
            self.refuse(
                "a block takes only one of count, for_each and enabled",
                &second.at,
            );
        }
        let given = first.map(|it| (self.argument(&it.value), &it.at));
        self.repetition = repetition;
        let instance = instance(self);
        self.repetition = Repetition::One;
        let Some((given, at)) = given else {
            return Decl::field(name, instance);
        };
        let all = match repetition {
            Repetition::Count => {
                let clause = Clause::For(None, COUNT_INDEX.into(), hcl("count", [given]).at(at));
                Cue::List(vec![Decl::comprehension(vec![clause], instance)])
            }
            Repetition::Each => {
                let clause = Clause::For(
                    Some(EACH_KEY.into()),
                    EACH_VALUE.into(),
                    hcl("each", [given]).at(at),
                );
                let field = Decl::labelled(Label::Computed(cue::Expr::name(EACH_KEY)), instance);
                Cue::Struct(vec![Decl::comprehension(
                    vec![clause],
                    cue::Expr::structure([field]),
                )])
            }
            Repetition::One | Repetition::Optional => {
                let clause = Clause::If(hcl("enabled", [given]).at(at));
                return Decl::comprehension(
                    vec![clause],
                    cue::Expr::structure([Decl::field(name, instance)]),
                );
            }
        };
        Decl::field(name, all.into())
    }

    /// Translates the arguments and nested blocks of a body, except the listed ones, which are
    /// OpenTofu's own.
    pub(super) fn members(
        &mut self,
        body: &Body,
        own_arguments: &[&str],
        own_blocks: &[&str],
    ) -> Vec<Decl> {
        let attributes = body
            .attributes
            .iter()
            .filter(|it| !own_arguments.contains(&&*it.name));
        let mut fields = Vec::from_iter(
            attributes.map(|it| Decl::field(&it.name, self.value(&it.value)).at(&it.at)),
        );
        let mut by_name = IndexMap::<_, Vec<_>>::new();
        for block in body
            .blocks
            .iter()
            .filter(|it| !own_blocks.contains(&&*it.kind))
        {
            match &*block.kind {
                ESCAPING => fields.extend(descend(|| self.members(&block.body, &[], &[]))),
                _ => by_name.entry(block.name()).or_default().push(block),
            }
        }
        for (name, blocks) in by_name {
            if let Some(attribute) = body
                .attribute(name)
                .filter(|_| !own_arguments.contains(&name))
            {
                self.refuse(
                    format!("{name} is both an argument and a block"),
                    &attribute.at,
                );
            }
            fields.push(Decl::field(name, descend(|| self.nested(&blocks))).at(&blocks[0].at));
        }
        in_source_order(fields)
    }

    /// Translates all the nested blocks of one name to one value.
    fn nested(&mut self, blocks: &[&Block]) -> cue::Expr {
        let is_dynamic = |it: &&Block| it.kind == "dynamic";
        let is_labelled = |it: &&Block| match is_dynamic(it) {
            true => it.body.attribute("labels").is_some(),
            false => !it.labels.is_empty(),
        };
        if let [only] = blocks
            && !is_dynamic(only)
            && !is_labelled(only)
        {
            return self.content(only);
        }
        let elements = blocks
            .iter()
            .map(|block| match (is_dynamic(block), &block.labels[..]) {
                (true, _) => self.dynamic(block),
                (false, []) => Decl::value(self.content(block)),
                (false, [label]) => Decl::value(cue::Expr::list([
                    cue::Expr::string(label),
                    self.content(block),
                ]))
                .at(&block.at),
                (false, _) => Decl::value(
                    self.refuse("a nested block takes one label at most", &block.at)
                        .expr,
                ),
            });
        let list = Cue::List(elements.collect()).into();
        match blocks {
            _ if blocks.iter().any(is_labelled) => hcl("object", [list]),
            _ if blocks.iter().all(is_dynamic) => hcl("blocks", [list]),
            _ => list,
        }
    }

    fn content(&mut self, block: &Block) -> cue::Expr {
        cue::Expr::structure(self.members(&block.body, &[], &[])).at(&block.at)
    }

    fn dynamic(&mut self, block: &Block) -> Decl {
        self.allow_only(block, &["for_each", "iterator", "labels"], &["content"]);
        let (Some(source), [content]) = (
            self.required_argument(block, "for_each"),
            &block.body.blocks[..],
        ) else {
            return Decl::value(
                self.refuse(
                    "a dynamic block takes for_each and one content block",
                    &block.at,
                )
                .expr,
            );
        };
        let iterator = block
            .body
            .value("iterator")
            .and_then(|it| it.as_reference());
        let name = iterator.map_or(block.name(), |(name, _)| name);
        let (clause, body) = self.in_dynamic_block(name, source, |this| {
            let content = this.content(content);
            match block.body.value("labels") {
                None => content,
                Some(labels) => match &labels.kind {
                    Kind::Tuple(all) if let [label] = &all[..] => {
                        cue::Expr::list([this.value(label), content])
                    }
                    _ => {
                        this.refuse("a nested block takes one label at most", &labels.at)
                            .expr
                    }
                },
            }
        });
        Decl::comprehension(vec![clause], body).at(&block.at)
    }
}
