//! The context of a series of provider calls about one object. It encodes requests, checks
//! responses, collects warnings, and masks secrets in whatever the provider says.

use std::borrow::Cow;
use std::sync::Arc;

use prost::Message;

use super::validated::RequestDigest;
use super::{Object, Provider};
use crate::model::{
    AttrPath, Block, DeclaredTypes, DynamicEncoding, Mode, Schema, Secrets, Type, Value,
};
use crate::providers::plugin::Rpc;
use crate::providers::rules::{
    ValueWithTypes, carry_marks, conform, fill_blocks, fit, inherited_marks, outside_secrets,
    outside_sets,
};
use crate::providers::wire::messages::{
    self, ClientCapabilities, ConfigRequest, Deferred, DynamicValue, Severity, Verdict,
};
use crate::providers::{
    Diagnostic, Error, MarkedValue, ProviderResult, WithWarnings, built_in, wire,
};

pub const CAPABILITIES: Option<ClientCapabilities> = Some(ClientCapabilities {
    deferral_allowed: false,
    write_only_attributes_allowed: true,
});

pub struct CallContext {
    pub provider: Provider,
    pub type_name: String,
    pub schema: Arc<Schema>,
    /// The secrets sent and received, any fragment of which a provider's message may quote.
    secrets: Secrets,
    secret_paths: Vec<AttrPath>,
    pub warnings: Vec<Diagnostic>,
}

impl Provider {
    pub(super) fn call_context(&self, mode: Mode, type_name: &str) -> Result<CallContext, Error> {
        Ok(CallContext::new(
            self,
            type_name,
            self.schemas.get(mode, type_name)?,
        ))
    }
}

/// Building requests.
impl CallContext {
    pub fn new(provider: &Provider, type_name: &str, schema: Arc<Schema>) -> CallContext {
        let secrets = Secrets::default();
        if let Some(settings) = provider.settings.get() {
            secrets.add_seen(&settings.value, &settings.sensitive);
        }
        CallContext {
            provider: provider.clone(),
            type_name: type_name.to_owned(),
            schema,
            secrets,
            secret_paths: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn block(&self) -> &Block {
        &self.schema.block
    }

    /// Registers a value's secrets, so that they are masked in the provider's messages. Call it for
    /// every value before sending it.
    pub fn register_secrets(&mut self, value: &Value, sensitive: &[AttrPath]) {
        let mut paths = (self.block()).paths_where(value, &|a| a.sensitive || a.write_only);
        paths.extend_from_slice(sensitive);
        paths.retain(|path| value.at(path).is_some());
        self.secrets.add_seen(value, &paths);
        self.provider.plugin.secrets.add_seen(value, &paths);
        self.secret_paths.extend(paths);
    }

    pub fn secret_paths(&self) -> &[AttrPath] {
        &self.secret_paths
    }

    /// Conforms a configuration to the schema, and registers its secrets.
    pub fn fit(&mut self, config: &MarkedValue) -> Result<MarkedValue, Error> {
        let fitted = fit(self.block(), config)?;
        self.register_secrets(&fitted.value, &fitted.sensitive);
        Ok(fitted)
    }

    /// Encodes a value with no declared types, which is right if no part of it came from the
    /// provider.
    pub fn encode(&self, value: &Value) -> Option<DynamicValue> {
        self.encode_typed(value, DeclaredTypes::none())
    }

    pub fn encode_typed(&self, value: &Value, types: &DeclaredTypes) -> Option<DynamicValue> {
        wire::encode(value, self.schema.ty(), types)
    }

    /// Encodes an object with the types that the provider declared for it, or a null if there is no
    /// object.
    pub fn encode_state(&self, object: Option<&Object>) -> Option<DynamicValue> {
        match object {
            Some(object) => self.encode_typed(&object.value, object.dynamic_types.types()),
            None => self.encode(&Value::Null),
        }
    }

    pub fn identity_type(&self) -> Option<Type> {
        Some(Type::Object(
            self.schema.identity.as_ref()?.attributes.clone(),
        ))
    }

    pub fn encode_identity(&self, object: &Object) -> Option<messages::Identity> {
        let ty = self.identity_type()?;
        let identity = conform(object.identity.as_ref()?, &ty).ok()?;
        let data = wire::encode(&identity, &ty, DeclaredTypes::none());
        Some(messages::Identity { data })
    }

    /// pravo sets no `provider_meta`, but a provider that has a schema for it expects a null.
    pub fn meta(&self) -> Option<DynamicValue> {
        let expected = self.provider.schemas.capabilities().takes_meta;
        expected.then(|| self.encode(&Value::Null)).flatten()
    }

    pub fn config_request(&self, config: &Value) -> ConfigRequest {
        ConfigRequest {
            type_name: self.type_name.clone(),
            config: self.encode(config),
            capabilities: CAPABILITIES,
        }
    }

    pub async fn call<R>(&self, rpc: Rpc, request: impl Message + 'static) -> Result<R, Error>
    where
        R: Message + Default + 'static,
    {
        self.provider.plugin.call(rpc, request).await
    }

    /// Fits a configuration to the schema and has the provider check it, unless it already has.
    pub async fn validate(
        &mut self,
        mode: Mode,
        config: &MarkedValue,
    ) -> Result<MarkedValue, Error> {
        let rpc = match mode {
            Mode::Data => Rpc::ValidateData,
            Mode::Ephemeral => Rpc::ValidateEphemeral,
            Mode::Managed | Mode::Call => Rpc::ValidateResource,
        };
        let config = self.fit(config)?;
        let request = self.config_request(&config.value);
        let is_final = config.value.is_known() && self.provider.is_fully_configured();
        let digest = is_final.then(|| RequestDigest::of(rpc, &request));
        let validated = &self.provider.validated;
        if digest.as_ref().is_some_and(|it| validated.contains(it)) {
            return Ok(config);
        }
        let response: Verdict = self.call(rpc, request).await?;
        if let Some(digest) = digest.filter(|_| response.diagnostics.is_empty()) {
            validated.insert(digest);
        }
        self.take_diagnostics(response.diagnostics)?;
        Ok(config)
    }
}

/// Handling responses.
impl CallContext {
    /// Keeps the warnings and fails on the errors. A call can succeed and still carry errors.
    pub fn take_diagnostics(
        &mut self,
        diagnostics: Vec<messages::Diagnostic>,
    ) -> Result<(), Error> {
        let mut errors = Vec::new();
        for diagnostic in diagnostics {
            let severity = diagnostic.severity();
            let masked = self.mask(diagnostic.into());
            let list = match severity {
                Severity::Warning => &mut self.warnings,
                Severity::Error | Severity::Unspecified => &mut errors,
            };
            list.push(masked);
        }
        if errors.is_empty() {
            Ok(())
        } else {
            Err(Error::Rejected(errors))
        }
    }

    /// Masks secrets in a diagnostic. A provider does not know which of its inputs are sensitive,
    /// and quotes them freely.
    pub fn mask(&self, diagnostic: Diagnostic) -> Diagnostic {
        let mask = |text| (self.provider.plugin.secrets).mask_with_fragments(text, &self.secrets);
        Diagnostic {
            summary: mask(&diagnostic.summary),
            detail: mask(&diagnostic.detail),
            path: self.mask_path(diagnostic.path),
        }
    }

    pub fn mask_path(&self, path: AttrPath) -> AttrPath {
        outside_secrets(path, &self.secret_paths)
    }

    pub fn refuse_deferral(&self, deferred: Option<Deferred>) -> Result<(), Error> {
        match deferred {
            None => Ok(()),
            Some(_) => Err(self.protocol_violation(Diagnostic::new(
                "it put off its answer after being told that it may not",
            ))),
        }
    }

    pub fn protocol_violation(&self, problem: Diagnostic) -> Error {
        let provider = &self.provider.plugin.name;
        Error::ProtocolViolation(Diagnostic {
            summary: format!("provider {provider} is at fault: {}", problem.summary),
            detail: problem.detail,
            path: self.mask_path(problem.path),
        })
    }

    pub fn decode_as(
        &self,
        encoded: Option<&DynamicValue>,
        ty: &Type,
    ) -> Result<ValueWithTypes, Error> {
        wire::decode(encoded, ty).map_err(|problem| {
            let summary = format!("its reply does not fit its schema: {}", problem.summary);
            self.protocol_violation(Diagnostic { summary, ..problem })
        })
    }

    /// Decodes an object and registers its secrets, since an error in the same response may quote
    /// them.
    pub fn decode(&mut self, encoded: Option<&DynamicValue>) -> Result<ValueWithTypes, Error> {
        let decoded = self.decode_as(encoded, self.schema.ty())?;
        self.register_secrets(&decoded.value, &[]);
        Ok(decoded)
    }

    pub fn decode_identity(
        &self,
        identity: Option<messages::Identity>,
    ) -> Result<Option<Value>, Error> {
        let (Some(identity), Some(ty)) = (identity, self.identity_type()) else {
            return Ok(None);
        };
        let identity = self.decode_as(identity.data.as_ref(), &ty)?.value;
        Ok(Some(identity).filter(|identity| !identity.is_null() && identity.is_known()))
    }

    pub fn require_known(&self, value: &Value) -> Result<(), Error> {
        let Some(path) = value.unknown_paths().into_iter().next() else {
            return Ok(());
        };
        Err(self.protocol_violation(Diagnostic::at(path, "it left a value unknown")))
    }

    pub fn require_no_write_only(&self, value: &Value) -> Result<(), Error> {
        let mut paths = self
            .block()
            .paths_where(value, &|a| a.write_only)
            .into_iter();
        match paths.find(|path| value.at(path).is_some_and(|found| !found.is_null())) {
            None => Ok(()),
            Some(path) => {
                Err(self.protocol_violation(Diagnostic::at(path, "it returned a write-only value")))
            }
        }
    }

    /// Decodes an object that exists now, and so must be wholly known. `None` for null.
    pub fn decode_existing(
        &mut self,
        encoded: Option<&DynamicValue>,
        sent: &MarkedValue,
    ) -> Result<Option<Object>, Error> {
        let found = self.decode(encoded)?;
        self.require_known(&found.value)?;
        self.require_no_write_only(&found.value)?;
        if found.value.is_null() {
            return Ok(None);
        }
        let filled = fill_blocks(self.block(), &found.value);
        Ok(Some(
            self.object(found.with_value(filled, self.schema.ty()), sent),
        ))
    }

    /// The type of an object, with its dynamic parts resolved. This shows which lists in those
    /// parts are sets.
    pub fn type_of<'a>(&'a self, object: &'a ValueWithTypes) -> Cow<'a, Type> {
        object.types.resolve(&object.value, self.schema.ty())
    }

    /// The sensitive paths of a reply to `sent`.
    pub fn marks(&self, sent: &MarkedValue, reply: &ValueWithTypes) -> Vec<AttrPath> {
        let mut sent = sent.clone();
        if !reply.types.is_empty() && !sent.sensitive.is_empty() {
            let ty = self.type_of(reply);
            (sent.sensitive.iter_mut()).for_each(|path| *path = outside_sets(path, &ty));
        }
        if self.provider.is_built_in() {
            built_in::mark_copies(&mut sent.sensitive);
        }
        carry_marks(self.block(), &sent, &reply.value)
    }

    /// Builds an object from a reply. The caller adds its private data and identity.
    pub fn object(&self, reply: ValueWithTypes, sent: &MarkedValue) -> Object {
        Object {
            sensitive: self.marks(sent, &reply),
            value: reply.value,
            dynamic_types: DynamicEncoding::Declared(reply.types),
            schema_version: self.schema.version,
            private: Vec::new(),
            identity: None,
            identity_version: self.schema.identity.as_ref().map_or(0, |id| id.version),
        }
    }

    /// The sensitive paths of `after`, including those that it inherits from `prior`.
    pub fn marks_after(
        &self,
        prior: Option<&Object>,
        config: &Value,
        mut after: MarkedValue,
    ) -> Vec<AttrPath> {
        if let Some(prior) = prior {
            let inherited = inherited_marks(&prior.value, &prior.sensitive, config, &after.value);
            after.sensitive.extend(inherited);
        }
        carry_marks(self.block(), &after, &after.value)
    }

    pub fn finish<T>(self, value: T) -> ProviderResult<T> {
        let warnings = self.warnings;
        Ok(WithWarnings { value, warnings })
    }
}
