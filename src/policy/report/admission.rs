//! Writes a report as the response to an AdmissionReview.

use serde_json::{Value, json};

use super::{Consequence, Report, ReportEntry};
use crate::model::text::one_line;
use crate::policy::input::AdmissionRequest;

impl Report {
    pub fn to_admission(&self, review: &AdmissionRequest) -> Value {
        let lines = |consequence: Consequence| -> Vec<String> {
            let entries = self.findings.iter();
            let entries = entries.filter(|entry| entry.consequence() == consequence);
            entries.map(ReportEntry::to_line).collect()
        };
        let mut response = json!({"uid": review.uid, "allowed": !self.refuses()});
        if self.refuses() {
            let message = lines(Consequence::Deny).join("\n");
            response["status"] = json!({"code": 403, "reason": "Forbidden", "message": message});
        }
        let warnings = lines(Consequence::Warn);
        if !warnings.is_empty() {
            response["warnings"] = warnings.into();
        }
        // An annotation's key must be a short name, so the policies' names go in its value.
        for consequence in [Consequence::Dryrun, Consequence::Waived] {
            let lines = lines(consequence);
            if !lines.is_empty() {
                response["auditAnnotations"][consequence.as_str()] = lines.join("; ").into();
            }
        }
        json!({"apiVersion": review.api_version, "kind": "AdmissionReview", "response": response})
    }
}

impl ReportEntry {
    pub fn to_line(&self) -> String {
        format!("[{}] {}", one_line(&self.policy), self.described())
    }
}
