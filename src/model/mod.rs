//! Plain data that the other modules share.

mod action;
mod address;
pub mod api_version;
mod attr_path;
mod data;
pub mod duration;
mod dynamics;
mod number;
pub mod plan;
mod references;
mod schema;
mod secrets;
mod source;
pub mod text;
mod types;
mod value;

pub use action::{Action, Mode};
pub use address::{Address, AddressError};
pub use attr_path::{AttrPath, AttrStep};
pub use dynamics::{DeclaredTypes, DynamicEncoding};
pub use number::{Number, NumberError};
pub use references::{References, Targets};
pub use schema::{
    Attribute, Block, Function, Identity, NestedBlock, Nesting, Parameter, ProviderSchema, Schema,
    Shape,
};
pub use secrets::{SENSITIVE, Secrets, is_sensitive};
pub use source::{ProviderSource, SourceError, identifier};
pub use types::Type;
pub use value::{Value, common_ends};
