//! Keeps the hidden fields of different packages apart.
//!
//! ```cue
//! // package shared
//! #Few: {_most: *3 | int, summary: destroy: <=_most}
//! // package main
//! rule: shared.#Few & {_most: 100}
//! ```
//!
//! These are two fields, since a hidden name belongs to its package. In one text they would be one
//! field, and the limit would become 100. So the second package to use a name has it renamed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pravo_cue::syntax::ast::Expr;

use crate::policy::rule::text::scope;
use crate::policy::rule::text::sources::MAIN;

pub struct HiddenNames {
    /// The name in the stored text, by package and by the name as it was written there.
    given: HashMap<(usize, Arc<str>), Arc<str>>,
    taken: HashSet<Arc<str>>,
}

impl Default for HiddenNames {
    /// `--data` fills the `_data` of the rule's own package.
    fn default() -> HiddenNames {
        let data: Arc<str> = "_data".into();
        HiddenNames {
            given: HashMap::from([((MAIN, data.clone()), data.clone())]),
            taken: HashSet::from([data]),
        }
    }
}

impl HiddenNames {
    /// Renames the hidden fields in an expression of `package`. Its free names must already be
    /// placeholders.
    pub fn separate(&mut self, expr: &mut Expr, package: usize) {
        scope::each_name(expr, &mut |name| {
            // `__int` and its like are predeclared.
            if name.starts_with('_') && !name.starts_with("__") && &**name != "_" {
                *name = self.name_for(name, package);
            }
        });
    }

    fn name_for(&mut self, written: &Arc<str>, package: usize) -> Arc<str> {
        let key = (package, written.clone());
        if let Some(name) = self.given.get(&key) {
            return name.clone();
        }
        let (mut name, mut number) = (written.clone(), 1);
        while self.taken.contains(&name) {
            number += 1;
            name = format!("{written}_{number}").into();
        }
        self.taken.insert(name.clone());
        self.given.insert(key, name.clone());
        name
    }
}
