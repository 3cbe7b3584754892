//! The standard library, as pure functions of concrete data.
//!
//! The members that must see unevaluated values, such as `list.Sort` and all of `struct`, belong
//! to the evaluator.

mod crypto;
mod encoding;
mod function;
pub mod go;
mod html;
mod list;
mod math;
mod net;
mod path;
mod pattern;
mod regexp;
mod size;
mod strconv;
mod strings;
mod tabwriter;
mod template;
mod time;
mod uuid;

use super::Data;

pub use encoding::json::document as json_document;
pub use encoding::yaml::documents as yaml_documents;
pub use function::{CallError, Function};
pub(crate) use path::matches_glob;
pub use pattern::{Pattern, compile_regex};
pub use size::{MAX_BYTES, MAX_ELEMENTS, footprint};

type Constants = &'static [(&'static str, fn() -> Data)];

#[derive(Debug)]
pub struct Package {
    pub path: &'static str,
    constants: Constants,
    functions: &'static [Function],
}

#[derive(Clone, Debug)]
pub enum Member {
    Constant(Data),
    Function(&'static Function),
}

macro_rules! packages {
    ($($path:literal => $($module:ident)::+,)*) => {
        &[$(Package {
            path: $path,
            constants: $($module)::+::CONSTANTS,
            functions: $($module)::+::FUNCTIONS,
        }),*]
    };
}

pub static PACKAGES: &[Package] = packages! {
    "crypto/ed25519" => crypto::ed25519,
    "crypto/hmac" => crypto::hmac,
    "crypto/md5" => crypto::md5,
    "crypto/sha1" => crypto::sha1,
    "crypto/sha256" => crypto::sha256,
    "crypto/sha512" => crypto::sha512,
    "encoding/base64" => encoding::base64,
    "encoding/csv" => encoding::csv,
    "encoding/hex" => encoding::hex,
    "encoding/json" => encoding::json,
    "encoding/toml" => encoding::toml,
    "encoding/yaml" => encoding::yaml,
    "html" => html,
    "list" => list,
    "math" => math,
    "math/bits" => math::bits,
    "net" => net,
    "path" => path,
    "regexp" => regexp,
    "strconv" => strconv,
    "strings" => strings,
    "text/tabwriter" => tabwriter,
    "text/template" => template,
    "time" => time,
    "uuid" => uuid,
};

pub fn package(path: &str) -> Option<&'static Package> {
    PACKAGES.iter().find(|package| package.path == path)
}

impl Package {
    pub fn member(&self, name: &str) -> Option<Member> {
        if let Some(function) = self.functions.iter().find(|f| f.name == name) {
            return Some(Member::Function(function));
        }
        let (_, make) = self.constants.iter().find(|(known, _)| *known == name)?;
        Some(Member::Constant(make()))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let constants = self.constants.iter().map(|(name, _)| *name);
        constants.chain(self.functions.iter().map(|function| function.name))
    }
}
