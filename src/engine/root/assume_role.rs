//! The `assume_role` of a state's settings. Its keys are those of OpenTofu's s3 backend.

use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::SignedDuration;
use pravo_cue::{Data, Value};

use super::RootError;
use super::error::listed;
use super::specification::Specification;
use crate::state::AssumeRole;

const KEYS: [&str; 9] = [
    "role_arn",
    "session_name",
    "external_id",
    "source_identity",
    "duration",
    "policy",
    "policy_arns",
    "tags",
    "transitive_tag_keys",
];
/// The session durations that AWS STS allows.
const DURATIONS: RangeInclusive<Duration> = Duration::from_mins(15)..=Duration::from_hours(12);
const A_DURATION: &str = r#"a duration from "15m" to "12h""#;

impl Specification {
    /// Reads the `assume_role` of a `#StateSettings`. `state_name` names that struct in messages.
    pub(super) fn assume_role(
        &mut self,
        state: Value,
        state_name: &str,
    ) -> Result<Option<AssumeRole>, RootError> {
        let Some(block) = self.field(state, "assume_role") else {
            return Ok(None);
        };
        let name = &format!("{state_name}.assume_role");
        self.check_keys(block, name, &KEYS, &listed(KEYS))?;
        let Some(role_arn) = self.nonempty_setting(block, name, "role_arn")? else {
            let message = format!("{name}.role_arn is required");
            return Err(RootError::invalid(message, self.position(block)));
        };
        let mut list = |key| self.setting(block, name, key, "a list of strings", strings);
        let (policy_arns, transitive) = (list("policy_arns")?, list("transitive_tag_keys")?);
        let tags = self.setting(block, name, "tags", "a struct of strings", tags)?;
        let duration = self.setting(block, name, "duration", A_DURATION, duration)?;
        let mut text = |key| self.nonempty_setting(block, name, key);
        Ok(Some(AssumeRole {
            role_arn,
            session_name: text("session_name")?,
            external_id: text("external_id")?.map(Into::into),
            source_identity: text("source_identity")?,
            duration,
            policy: text("policy")?,
            policy_arns: policy_arns.unwrap_or_default(),
            tags: tags.unwrap_or_default(),
            transitive_tag_keys: transitive.unwrap_or_default(),
        }))
    }
}

fn strings(data: &Data) -> Option<Vec<String>> {
    let elements = data.as_list()?.iter();
    elements.map(|it| it.as_str().map(Into::into)).collect()
}

fn tags(data: &Data) -> Option<Vec<(String, String)>> {
    let fields = data.as_struct()?.iter();
    (fields.map(|(key, value)| Some((key.to_string(), value.as_str()?.into())))).collect()
}

fn duration(data: &Data) -> Option<Duration> {
    let signed: SignedDuration = data.as_str()?.parse().ok()?;
    signed.try_into().ok().filter(|it| DURATIONS.contains(it))
}
