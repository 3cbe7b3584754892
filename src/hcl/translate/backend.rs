//! The `terraform` block, and where the state of a migrated root goes.
//!
//! OpenTofu's state is never touched. pravo's goes beside it: in the same bucket below `KEY.pravo`,
//! or in the root's directory.

use super::cue::{self, Decl, Kind as Cue, StringPiece, hcl};
use super::resources::in_source_order;
use super::{DEFAULT_WORKSPACE, Translator};
use crate::hcl::syntax::{Attribute, Block, Expr, Kind, TemplatePart};

pub const STATE_SUFFIX: &str = ".pravo";

/// Where a root with no bucket keeps the states of its workspaces other than the default one.
pub const WORKSPACE_STATES: &str = "pravo.workspaces";

/// The S3 backend's settings that pravo has too, each with pravo's name for it.
const SETTINGS: [(&str, &str); 10] = [
    ("bucket", "bucket"),
    ("region", "region"),
    ("endpoint", "endpoint"),
    ("use_path_style", "path_style"),
    ("force_path_style", "path_style"),
    ("profile", "profile"),
    ("access_key", "access_key"),
    ("secret_key", "secret_key"),
    ("kms_key_id", "kms_key_id"),
    ("assume_role", "assume_role"),
];

/// The older top-level settings that now belong in `assume_role`.
const ROLE_SETTINGS: [&str; 3] = ["role_arn", "session_name", "external_id"];

/// Settings for what pravo does in its own way, such as locking, initial checks and retries. They
/// become comments.
const UNNEEDED: [&str; 9] = [
    "dynamodb_table",
    "dynamodb_endpoint",
    "use_lockfile",
    "encrypt",
    "acl",
    "max_retries",
    "retry_mode",
    "iam_endpoint",
    "sts_endpoint",
];

/// Keeps the first line of some HCL that has no counterpart, as a comment with the reason.
fn as_comment(reason: &str, at: &pravo_cue::Position) -> Decl {
    let text = at.source.text().get(at.span.range()).unwrap_or_default();
    let first_line = text
        .lines()
        .next()
        .unwrap_or_default()
        .trim_end_matches(['{', ' ']);
    Decl::comment(&format!("{reason}: {first_line}")).at(at)
}

impl Translator<'_> {
    /// Translates a `terraform` block. The second list has the declarations that locate the state.
    pub(super) fn settings(&mut self, block: &Block) -> (Vec<Decl>, Vec<Decl>) {
        let nested = [
            "required_providers",
            "provider_meta",
            "backend",
            "cloud",
            "encryption",
        ];
        self.allow_only(block, &["required_version"], &nested);
        let mut decls = Vec::from_iter(
            block
                .body
                .attributes
                .iter()
                .map(|it| as_comment("Of OpenTofu", &it.at)),
        );
        let mut state = Vec::new();
        for nested in &block.body.blocks {
            match (&*nested.kind, nested.labels.first().map(String::as_str)) {
                ("required_providers", _) => decls.extend(self.required_providers(nested)),
                ("provider_meta", _) => {
                    decls.push(as_comment("Not sent to the provider", &nested.at))
                }
                // OpenTofu also ignores these blocks outside the root.
                _ if !self.scope.is_root => {
                    decls.push(as_comment("Of no effect in a module", &nested.at))
                }
                ("backend", Some("s3")) => state.push(self.bucket(nested)),
                _ => state.push(as_comment("Of OpenTofu's state", &nested.at)),
            }
        }
        (in_source_order(decls), state)
    }

    fn bucket(&mut self, backend: &Block) -> Decl {
        let (mut fields, mut role) = (
            vec![Decl::field("backend", cue::Expr::string("s3"))],
            Vec::new(),
        );
        for Attribute { name, value, at } in &backend.body.attributes {
            let setting = SETTINGS.iter().find(|(known, _)| known == name);
            fields.push(match (&**name, setting, &value.kind) {
                ("key", ..) => Decl::field("prefix", self.prefix(backend, value)).at(at),
                ("workspace_key_prefix", ..) => continue,
                ("endpoints", _, Kind::Object(all)) => {
                    match all.iter().find(|it| it.0.as_text() == Some("s3")) {
                        Some((_, url)) => Decl::field("endpoint", self.value(url)).at(at),
                        None => as_comment("Not needed", at),
                    }
                }
                (_, Some((_, "path_style")), _) => {
                    Decl::field("path_style", self.operand(value).into_bool()).at(at)
                }
                (_, Some((_, label)), _) => Decl::field(label, self.value(value)).at(at),
                _ if ROLE_SETTINGS.contains(&&**name) => {
                    role.push(Decl::field(name, self.value(value)).at(at));
                    continue;
                }
                _ if UNNEEDED.contains(&&**name) || name.starts_with("skip_") => {
                    as_comment("Not needed", at)
                }
                _ => Decl::value(
                    self.refuse(format!("pravo's state has no setting like {name}"), at)
                        .expr,
                ),
            });
        }
        self.allow_only(
            backend,
            &Vec::from_iter(backend.body.attributes.iter().map(|it| &*it.name)),
            &["assume_role"],
        );
        role.extend(
            backend
                .body
                .blocks
                .iter()
                .flat_map(|it| self.members(&it.body, &[], &[]))
                .collect::<Vec<_>>(),
        );
        fields.extend(
            (!role.is_empty()).then(|| Decl::field("assume_role", cue::Expr::structure(role))),
        );
        for name in ["bucket", "key"]
            .into_iter()
            .filter(|it| backend.body.attribute(it).is_none())
        {
            let message = format!(
                "the backend has no {name}; run \"tofu init\" with its -backend-config first"
            );
            self.refuse(message, &backend.at);
        }
        Decl::field("state", cue::Expr::structure(fields).at(&backend.at))
            .within("$settings")
            .at(&backend.at)
    }

    fn prefix(&mut self, backend: &Block, key: &Expr) -> cue::Expr {
        let text = |text: &str| TemplatePart::Text(text.to_owned());
        let parts = |value: &Expr| match &value.kind {
            Kind::Template(parts) => parts.clone(),
            _ => vec![TemplatePart::Value(value.clone())],
        };
        let plain = self.template(&[parts(key), vec![text(STATE_SUFFIX)]].concat());
        if !self.options.has_workspaces {
            return plain;
        }
        let folder = backend
            .body
            .value("workspace_key_prefix")
            .map_or_else(|| vec![text("env:")], parts);
        let (folder, slash) = (self.template(&folder), || StringPiece::Text("/".into()));
        let pieces = |it: &cue::Expr| match &it.kind {
            Cue::String(pieces) => pieces.clone(),
            _ => Vec::new(),
        };
        let other = [
            pieces(&folder),
            vec![slash(), StringPiece::Value(self.workspace()), slash()],
            pieces(&plain),
        ];
        self.by_workspace(plain, other.concat())
    }

    /// The state settings of a root that has workspaces and no bucket.
    pub(super) fn local_state(&mut self) -> Decl {
        let other = vec![
            StringPiece::Text(format!("{WORKSPACE_STATES}/")),
            StringPiece::Value(self.workspace()),
        ];
        let path = self.by_workspace(cue::Expr::string("pravo.state"), other);
        Decl::field("state", Decl::field("path", path).into_struct()).within("$settings")
    }

    fn by_workspace(&mut self, default: cue::Expr, other: Vec<StringPiece>) -> cue::Expr {
        let is_default = self
            .workspace()
            .binary("==", cue::Expr::string(DEFAULT_WORKSPACE));
        hcl("cond", [is_default, default, Cue::String(other).into()])
    }
}
