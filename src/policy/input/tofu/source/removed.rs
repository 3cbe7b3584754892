//! `removed` blocks, whose provisioners run when what they name is deleted. A plan leaves them out.

use hcl_edit::expr::TraversalOperator;
use hcl_edit::structure::Block;
use serde_json::Value as Json;

use crate::policy::input::tofu::address::{InstanceAddress, steps};

pub struct RemovedBlock {
    /// The names in the address of a resource or a call, from the block's own module.
    from: Vec<String>,
    /// The types of its provisioners.
    pub provisioners: Vec<String>,
}

impl RemovedBlock {
    pub(super) fn of_block(block: &Block) -> Option<RemovedBlock> {
        let from = block.body.get_attribute("from")?.value.as_traversal()?;
        let names = from.operators.iter().filter_map(|it| match it.value() {
            TraversalOperator::GetAttr(name) => Some(name.as_str()),
            _ => None,
        });
        let names = [from.expr.as_variable()?.as_str()].into_iter().chain(names);
        let provisioners = block.body.get_blocks("provisioner");
        let types = provisioners.flat_map(|it| &it.labels);
        Some(RemovedBlock {
            from: names.map(str::to_owned).collect(),
            provisioners: types.map(|it| it.as_str().to_owned()).collect(),
        })
    }

    /// The `removed` blocks of a `.tf.json` file.
    pub(super) fn in_json(file: &Json) -> impl Iterator<Item = RemovedBlock> {
        let blocks = bodies(file).iter().flat_map(|it| bodies(&it["removed"]));
        blocks.filter_map(|block| {
            let names = steps(block["from"].as_str()?.trim()).into_iter();
            let names = names.filter(|step| !step.starts_with('['));
            let provisioners = bodies(&block["provisioner"]).iter();
            let types = provisioners
                .flat_map(Json::as_object)
                .flat_map(|it| it.keys());
            Some(RemovedBlock {
                from: names.map(str::to_owned).collect(),
                provisioners: types.cloned().collect(),
            })
        })
    }

    /// Whether this block names the instance, given that it is in the module which the instance's
    /// first `depth` calls lead to.
    pub fn covers(&self, instance: &InstanceAddress, depth: usize) -> bool {
        let calls = instance.modules[depth..].iter();
        let names = calls.flat_map(|(name, _)| ["module", name]);
        let names = names.chain(instance.block.split('.'));
        names.take(self.from.len()).eq(&self.from)
    }
}

/// In JSON, one body may stand for a list of one.
fn bodies(json: &Json) -> &[Json] {
    json.as_array()
        .map_or(std::slice::from_ref(json), |all| all)
}
