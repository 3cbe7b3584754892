//! The answer to an AdmissionReview.

use serde_json::{Value, json};

use super::{Entry, Report};
use crate::model::text::one_line;
use crate::policy::input::Review;

impl Report {
    pub fn to_admission(&self, review: &Review) -> Value {
        let lines = |consequence: &str| -> Vec<String> {
            let entries = self.findings.iter();
            let entries = entries.filter(|entry| entry.consequence() == consequence);
            entries.map(Entry::to_line).collect()
        };
        let mut response = json!({"uid": review.uid, "allowed": !self.refuses()});
        if self.refuses() {
            let message = lines("deny").join("\n");
            response["status"] = json!({"code": 403, "reason": "Forbidden", "message": message});
        }
        let warnings = lines("warn");
        if !warnings.is_empty() {
            response["warnings"] = warnings.into();
        }
        // A key must be a short name, which a policy's need not be.
        for consequence in ["dryrun", "waived"] {
            let lines = lines(consequence);
            if !lines.is_empty() {
                response["auditAnnotations"][consequence] = lines.join("; ").into();
            }
        }
        json!({"apiVersion": review.api_version, "kind": "AdmissionReview", "response": response})
    }
}

impl Entry {
    pub fn to_line(&self) -> String {
        format!("[{}] {}", one_line(&self.policy), self.described())
    }
}
