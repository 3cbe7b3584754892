//! Merges `override.tf` and `*_override.tf` into the blocks that they override.

use pravo_cue::{Diagnostic, Diagnostics, Position};

use super::{Attribute, Block, Body, Expr, File, source_error, split_name};

pub fn merge(files: Vec<File>) -> Result<Vec<File>, Diagnostics> {
    let (overrides, mut files): (Vec<_>, Vec<_>) = files.into_iter().partition(is_override);
    for block in overrides.into_iter().flat_map(|file| file.body.blocks) {
        apply(&mut files, block)?;
    }
    Ok(files)
}

fn is_override(file: &File) -> bool {
    let name = file.source.name().rsplit('/').next().unwrap_or_default();
    split_name(name).is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}

fn blocks<'a>(files: &'a mut [File], kind: &'a str) -> impl Iterator<Item = &'a mut Block> {
    let all = files.iter_mut().flat_map(|file| &mut file.body.blocks);
    all.filter(move |block| block.kind == kind)
}

fn apply(files: &mut [File], block: Block) -> Result<(), Diagnostic> {
    let missing =
        |at: &Position| source_error("this overrides something that no other file declares", at);
    if block.kind == "locals" {
        for local in block.body.attributes {
            let mut declared = blocks(files, "locals").flat_map(|it| &mut it.body.attributes);
            let base = declared
                .find(|it| it.name == local.name)
                .ok_or_else(|| missing(&local.at))?;
            base.value = local.value;
        }
        return Ok(());
    }
    if block.kind == "terraform" {
        blocks(files, "terraform")
            .for_each(|base| remove_overridden_settings(&mut base.body, &block.body));
    } else {
        let alias = |it: &Block| {
            it.body
                .value("alias")
                .and_then(Expr::as_text)
                .map(str::to_owned)
        };
        let is_same = |it: &Block| {
            it.labels == block.labels && (it.kind != "provider" || alias(it) == alias(&block))
        };
        let kind = block.kind.clone();
        if let Some(base) = blocks(files, &kind).find(|it| is_same(it)) {
            merge_body(&mut base.body, block.body);
            return Ok(());
        }
        // A provider that has no block has an empty configuration, which can be overridden.
        if block.kind != "provider" || alias(&block).is_some() {
            return Err(missing(&block.at));
        }
    }
    let last = files.last_mut().ok_or_else(|| missing(&block.at))?;
    last.body.blocks.push(block);
    Ok(())
}

/// Removes from a `terraform` block the settings that the overriding block `new` sets again.
fn remove_overridden_settings(base: &mut Body, new: &Body) {
    let is_backend = |it: &Block| matches!(&*it.kind, "backend" | "cloud");
    base.attributes
        .retain(|it| new.attribute(&it.name).is_none());
    base.blocks
        .retain(|it| !(is_backend(it) && new.blocks.iter().any(is_backend)));
    let is_required_anew = |it: &Attribute| {
        new.blocks_of("required_providers")
            .any(|new| new.body.attribute(&it.name).is_some())
    };
    for required in base
        .blocks
        .iter_mut()
        .filter(|it| it.kind == "required_providers")
    {
        required.body.attributes.retain(|it| !is_required_anew(it));
    }
}

/// Merges an override into `base`. An attribute or a nested block replaces all those of its name,
/// except that `lifecycle` is merged recursively.
fn merge_body(base: &mut Body, new: Body) {
    let is_replaced = |name: &str| {
        name != "lifecycle"
            && (new.attribute(name).is_some() || new.blocks.iter().any(|it| it.name() == name))
    };
    base.attributes.retain(|it| !is_replaced(&it.name));
    base.blocks.retain(|it| !is_replaced(it.name()));
    base.attributes.extend(new.attributes);
    for block in new.blocks {
        match base.blocks.iter_mut().find(|it| it.kind == "lifecycle") {
            Some(lifecycle) if block.kind == "lifecycle" => {
                merge_body(&mut lifecycle.body, block.body)
            }
            _ => base.blocks.push(block),
        }
    }
}
