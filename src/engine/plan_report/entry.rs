//! What a plan does at one address.

use std::sync::Arc;

use pravo_cue::{Data, Diagnostic};

use super::{DiffKind, DiffNode, Leaf, Secrecy, Sides, compare};
use crate::model::{Action, AttrStep, Mode};
use crate::state::TxnId;

/// Produces an entry's values on demand, so that they are read only if it is rendered.
type LazyValues = Arc<dyn Fn() -> Result<Sides<Data>, Diagnostic> + Send + Sync>;

#[derive(Clone)]
pub struct ReportEntry {
    pub addr: String,
    /// The address as the labels of a CUE field.
    pub labels: Vec<String>,
    pub mode: Mode,
    pub type_name: String,
    pub operation: Operation,
    pub moved_from: Option<String>,
    /// What identifies the imported object, such as `id "vpc-1"`. Empty if the plan does not say.
    pub imported_from: Option<String>,
    /// The parts of the record that change although the object does not.
    pub rewrites: Vec<String>,
    pub causes: Vec<String>,
    /// Whether the action alone implies the cause, as for a new resource, so that a renderer may
    /// leave the cause out.
    pub has_obvious_cause: bool,
    /// Whether it destroys an object that was last applied with `prevent_destroy`.
    pub is_protected: bool,
    /// The summaries of its provider's warnings.
    pub warnings: Vec<String>,
    pub applied_in: Option<TxnId>,
    /// The paths of the attributes that force a replacement.
    pub(super) replace_paths: Vec<String>,
    pub(super) values: LazyValues,
}

/// What happens to an object, from the most severe to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Destroy,
    Replace,
    ReplaceCreatingFirst,
    /// A new object is created, and the old one is left in place and removed from the state.
    ReplaceForgetting,
    Forget,
    /// The object is not touched, although its record may change.
    Keep,
    Update,
    Create,
    /// A data source is read during the apply.
    Read,
}

impl Operation {
    pub(super) fn of(action: Action, creates_first: bool, forgets: bool) -> Operation {
        match action {
            Action::Create if forgets => Operation::ReplaceForgetting,
            Action::Create => Operation::Create,
            Action::Update => Operation::Update,
            Action::Replace if creates_first => Operation::ReplaceCreatingFirst,
            Action::Replace => Operation::Replace,
            Action::Delete => Operation::Destroy,
            Action::Forget => Operation::Forget,
            Action::Read => Operation::Read,
            Action::NoOp | Action::Move | Action::Open | Action::Call => Operation::Keep,
        }
    }

    pub fn destroys(self) -> bool {
        self <= Operation::ReplaceCreatingFirst
    }

    pub(super) fn creates(self) -> bool {
        self == Operation::Create
            || (Operation::Replace..=Operation::ReplaceForgetting).contains(&self)
    }

    pub(super) fn forgets(self) -> bool {
        matches!(self, Operation::Forget | Operation::ReplaceForgetting)
    }
}

impl ReportEntry {
    /// An entry with no values, causes or warnings.
    pub(super) fn new(
        addr: String,
        mode: Mode,
        type_name: &str,
        operation: Operation,
    ) -> ReportEntry {
        ReportEntry {
            labels: vec![pravo_cue::format::quote(&addr)],
            addr,
            mode,
            type_name: type_name.to_owned(),
            operation,
            moved_from: None,
            imported_from: None,
            rewrites: Vec::new(),
            causes: Vec::new(),
            has_obvious_cause: false,
            is_protected: false,
            warnings: Vec::new(),
            applied_in: None,
            replace_paths: Vec::new(),
            values: Arc::new(|| Ok([None, None])),
        }
    }

    /// Whether it does anything at all, if only to a record.
    pub(super) fn has_effect(&self) -> bool {
        self.operation != Operation::Keep
            || self.moved_from.is_some()
            || self.imported_from.is_some()
            || !self.rewrites.is_empty()
    }

    /// What it does, in a word or a few.
    pub fn action(&self) -> &'static str {
        match self.operation {
            Operation::Destroy => "destroy",
            Operation::Replace => "replace",
            Operation::ReplaceCreatingFirst => "replace, creating first",
            Operation::ReplaceForgetting => "replace, forgetting the old",
            Operation::Forget => "forget",
            Operation::Update => "update",
            Operation::Create => "create",
            Operation::Read => "read",
            Operation::Keep if self.imported_from.is_some() => "import",
            Operation::Keep if self.moved_from.is_some() => "move",
            Operation::Keep if !self.rewrites.is_empty() => "record",
            Operation::Keep => "no-op",
        }
    }

    /// Lines that explain the entry: any move, import or rewrite, its causes, and where it was
    /// applied.
    pub fn explanation(&self) -> Vec<String> {
        let moved = self.moved_from.iter().map(|it| format!("moved from {it}"));
        let imported = self.imported_from.iter().map(|it| match it.is_empty() {
            true => "imported".to_owned(),
            false => format!("imported from {it}"),
        });
        let rewritten = (!self.rewrites.is_empty())
            .then(|| format!("recorded anew: {}", self.rewrites.join(", ")));
        let applied = (self.applied_in.iter()).map(|it| format!("already applied in txn {it}"));
        (moved.chain(imported).chain(rewritten))
            .chain(self.causes.iter().cloned())
            .chain(applied)
            .collect()
    }

    /// A note that the apply needs `--allow-destroy`, if the change destroys a protected object and
    /// has not been applied yet.
    pub fn protection(&self) -> Option<String> {
        (self.is_protected && self.applied_in.is_none()).then(|| {
            format!(
                "protected by prevent_destroy: the apply needs --allow-destroy {}",
                self.addr
            )
        })
    }

    pub fn diff(&self, secrecy: Secrecy) -> Result<Vec<DiffNode>, Diagnostic> {
        self.diff_of(|values| values, secrecy)
    }

    /// The diff of its values once each side has been through `redact`.
    pub fn diff_of(
        &self,
        redact: impl Fn(Data) -> Data,
        secrecy: Secrecy,
    ) -> Result<Vec<DiffNode>, Diagnostic> {
        let [before, after] = (self.values)()?.map(|side| side.map(&redact));
        // A forgotten object keeps all its attributes.
        let is_forgotten = self.operation == Operation::Forget;
        let after = after.as_ref().or(before.as_ref().filter(|_| is_forgotten));
        let mut nodes = compare([before.as_ref(), after], &self.replace_paths, secrecy);
        for node in &mut nodes {
            node.identifies |= is_forgotten && node.step == AttrStep::from("id");
            // Older providers record "" for an unset attribute, and plan null for it in a new
            // object. That is no real change, so do not show it as removed.
            let was_unset =
                node.sides[0] == Some(Leaf::String("".into())) && !node.forces_replacement;
            if was_unset && node.mark == DiffKind::Removed && self.operation.creates() {
                node.mark = DiffKind::Same;
            }
        }
        Ok(nodes)
    }
}
