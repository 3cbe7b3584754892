//! A provider's schemas, kept on disk and decoded one type at a time.
//!
//! The aws provider needs seconds to describe its thousands of types, and a root uses a dozen.
//! So the answer is stored once per package: a line of JSON that lists the byte range of each
//! type, then the types. A run reads that line and the ranges it needs.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pravo_cue::nearest;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::SchemaProblem;
use super::plugin::{LaunchOptions, Plugin, Rpc};
use super::wire::messages::{IdentitySchemasResponse, SchemaResponse, Severity};
use super::{Error, built_in, wire};
use crate::atomic_file::StagedFile;
use crate::model::{Block, Function, Mode, ProviderSchema, Schema};

/// Part of a cache file's name. Raise it when the layout or the model's schemas change.
pub(super) const CACHE_FORMAT: u32 = 1;

pub struct Schemas {
    provider: String,
    header: Header,
    file: File,
    body_start: u64,
    decoded: Mutex<HashMap<u64, Arc<Schema>>>,
}

/// The schema of a type, or the signature of a function.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Definition {
    Type(Arc<Schema>),
    Function(Arc<Function>),
}

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(rename = "abilities")]
    capabilities: ProviderCapabilities,
    provider: Block,
    /// The offset in the body and the length of each type and function.
    ranges: BTreeMap<Mode, BTreeMap<String, (u64, u32)>>,
    body_length: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ProviderCapabilities {
    pub plans_destroy: bool,
    /// Whether it works without first being asked for its schema.
    pub schema_optional: bool,
    pub moves_state: bool,
    /// Whether it has a schema for `provider_meta`.
    pub takes_meta: bool,
}

impl Schemas {
    /// Starts the provider only if `cache` is missing or damaged.
    pub(super) fn load(
        provider: String,
        executable: Option<&Path>,
        cache: &Path,
    ) -> Result<Schemas, Error> {
        if let Ok(cached) = Schemas::cached(&provider, cache) {
            return Ok(cached);
        }
        let unusable = |cause| unusable(&provider, cause);
        let (schema, capabilities) = match executable {
            Some(executable) => {
                super::block_on(fetch_from_provider(&provider, executable)).map_err(unusable)??
            }
            None => (built_in::SCHEMA.clone(), built_in::CAPABILITIES),
        };
        let file = store(&schema, capabilities, cache).map_err(unusable)?;
        Schemas::read(&provider, file).map_err(unusable)
    }

    pub fn cached(provider: &str, cache: &Path) -> io::Result<Schemas> {
        Schemas::read(provider, File::open(cache)?)
    }

    fn read(provider: &str, mut file: File) -> io::Result<Schemas> {
        file.rewind()?;
        let mut line = String::new();
        let body_start = BufReader::new(&file).read_line(&mut line)? as u64;
        let header: Header = serde_json::from_str(&line)?;
        if file.metadata()?.len().checked_sub(body_start) != Some(header.body_length) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Schemas {
            provider: provider.to_owned(),
            header,
            file,
            body_start,
            decoded: Mutex::default(),
        })
    }

    /// The provider's own configuration.
    pub fn provider(&self) -> &Block {
        &self.header.provider
    }

    pub(super) fn capabilities(&self) -> ProviderCapabilities {
        self.header.capabilities
    }

    /// The names of the types or functions of one mode, sorted.
    pub fn names(&self, mode: Mode) -> impl Iterator<Item = &str> {
        let ranges = self.header.ranges.get(&mode).into_iter();
        ranges.flat_map(|ranges| ranges.keys().map(String::as_str))
    }

    pub fn has(&self, mode: Mode, name: &str) -> bool {
        (self.header.ranges.get(&mode)).is_some_and(|all| all.contains_key(name))
    }

    pub fn get(&self, mode: Mode, name: &str) -> Result<Arc<Schema>, Error> {
        let range = self.range(mode, name)?;
        let mut decoded = self.decoded.lock();
        if let Some(schema) = decoded.get(&range.0) {
            return Ok(schema.clone());
        }
        let schema: Arc<Schema> = self.decode(range)?;
        decoded.insert(range.0, schema.clone());
        Ok(schema)
    }

    pub fn function(&self, name: &str) -> Result<Arc<Function>, Error> {
        self.decode(self.range(Mode::Call, name)?)
    }

    /// Decodes one definition without caching it, so that going through every type takes little
    /// memory.
    pub fn member(&self, mode: Mode, name: &str) -> Result<Definition, Error> {
        let range = self.range(mode, name)?;
        match mode {
            Mode::Call => self.decode(range).map(Definition::Function),
            _ => self.decode(range).map(Definition::Type),
        }
    }

    /// Decodes everything, which for a large provider is megabytes.
    pub fn all(&self) -> Result<ProviderSchema, Error> {
        Ok(ProviderSchema {
            provider: self.provider().clone(),
            resources: self.decode_all(Mode::Managed)?,
            data_sources: self.decode_all(Mode::Data)?,
            ephemeral: self.decode_all(Mode::Ephemeral)?,
            functions: self.decode_all(Mode::Call)?,
        })
    }

    fn range(&self, mode: Mode, name: &str) -> Result<(u64, u32), Error> {
        let range = self.header.ranges.get(&mode).and_then(|all| all.get(name));
        range.copied().ok_or_else(|| Error::UnknownType {
            provider: self.provider.clone(),
            mode,
            name: name.to_owned(),
            nearest: nearest(name, self.names(mode)).map(str::to_owned),
        })
    }

    fn decode_all<T: DeserializeOwned>(&self, mode: Mode) -> Result<BTreeMap<String, T>, Error> {
        let ranges = self.header.ranges.get(&mode).into_iter().flatten();
        let decoded = ranges.map(|(name, &range)| Ok((name.clone(), self.decode(range)?)));
        decoded.collect()
    }

    fn decode<T: DeserializeOwned>(&self, (offset, length): (u64, u32)) -> Result<T, Error> {
        let mut bytes = vec![0; length as usize];
        let read = self
            .file
            .read_exact_at(&mut bytes, self.body_start + offset);
        let decoded = read.and_then(|()| Ok(serde_json::from_slice(&bytes)?));
        decoded.map_err(|cause| unusable(&self.provider, SchemaProblem::DamagedCache(cause)))
    }
}

async fn fetch_from_provider(
    provider: &str,
    executable: &Path,
) -> Result<(ProviderSchema, ProviderCapabilities), Error> {
    let launch = LaunchOptions {
        directory: ".".into(),
        log: None,
        secrets: Default::default(),
    };
    let plugin = Plugin::start(provider.to_owned(), executable, &launch).await?;
    let mut response: SchemaResponse = plugin.call(Rpc::Schema, ()).await?;
    let identities: IdentitySchemasResponse = plugin.call(Rpc::IdentitySchemas, ()).await?;
    plugin.shutdown().await;

    let mut diagnostics = response.diagnostics.iter().chain(&identities.diagnostics);
    if let Some(error) = diagnostics.find(|found| found.severity() != Severity::Warning) {
        return Err(unusable(
            provider,
            SchemaProblem::Refused(error.clone().into()),
        ));
    }
    let declared = response.capabilities.take().unwrap_or_default();
    let capabilities = ProviderCapabilities {
        plans_destroy: declared.plan_destroy,
        schema_optional: declared.get_provider_schema_optional,
        moves_state: declared.move_resource_state,
        takes_meta: (response.provider_meta.as_ref()).is_some_and(|meta| meta.block.is_some()),
    };
    let schema = wire::schema::provider_schema(response, identities.schemas, plugin.protocol);
    Ok((
        schema.map_err(|cause| unusable(provider, cause))?,
        capabilities,
    ))
}

fn store(
    schema: &ProviderSchema,
    capabilities: ProviderCapabilities,
    cache: &Path,
) -> io::Result<File> {
    let mut body = Vec::new();
    let ranges = [
        (Mode::Managed, append(&mut body, &schema.resources)?),
        (Mode::Data, append(&mut body, &schema.data_sources)?),
        (Mode::Ephemeral, append(&mut body, &schema.ephemeral)?),
        (Mode::Call, append(&mut body, &schema.functions)?),
    ];
    let header = Header {
        capabilities,
        provider: schema.provider.clone(),
        ranges: ranges.into(),
        body_length: body.len() as u64,
    };
    let write = |file: &File| {
        let mut out = BufWriter::new(file);
        serde_json::to_writer(&mut out, &header)?;
        out.write_all(b"\n")?;
        out.write_all(&body)?;
        out.flush()
    };
    let cached = || {
        let draft = StagedFile::beside(cache)?;
        write(draft.as_file())?;
        draft.replace_and_keep_open(cache)
    };
    // If the cache cannot be written, a temporary file serves for this run.
    cached().or_else(|_| tempfile::tempfile().and_then(|file| write(&file).map(|()| file)))
}

fn append<T: Serialize>(
    body: &mut Vec<u8>,
    items: &BTreeMap<String, T>,
) -> io::Result<BTreeMap<String, (u64, u32)>> {
    let ranges = items.iter().map(|(name, item)| {
        let start = body.len();
        serde_json::to_writer(&mut *body, item)?;
        Ok((name.clone(), (start as u64, (body.len() - start) as u32)))
    });
    ranges.collect()
}

fn unusable(provider: &str, cause: impl Into<SchemaProblem>) -> Error {
    Error::Schema {
        provider: provider.to_owned(),
        cause: Arc::new(cause.into()),
    }
}
