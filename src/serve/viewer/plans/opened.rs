//! A plan of any kind, ready to be shown and judged.

use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::Data;

use crate::engine::plan_report::ReportEntry;
use crate::engine::run::LoadedPlan;
use crate::policy::{self, Document, Input, InputKind, JudgingStage, Policy, ReadOptions, Verdict};
use crate::serve::viewer::Result;
use crate::serve::viewer::memo::Memo;
use crate::serve::viewer::redaction::{Redactor, SecretAccess, ValueSource, hide_secrets};
use crate::serve::viewer::verdict::VerdictView;
use crate::serve::viewer::workspace::StateView;

pub struct OpenedPlan {
    pub name: String,
    /// What sort of file it is, in words.
    pub form: &'static str,
    /// The document with its secrets marked sensitive by `redactor`.
    pub document: Document,
    /// Knows the secrets of this plan, as well as those of the root and the state.
    pub redactor: Redactor,
    /// The document as it was read. Its values must go through `redact` before they are shown.
    pub unredacted: Document,
    origin: ValueSource,
    /// Set if pravo could apply it.
    pub saved: Option<LoadedPlan>,
    /// The document with `resources`, which a saved plan has to take from the state. It is built on
    /// demand, since few rules read that.
    with_resources: Memo<(), Document>,
    /// The document that a draft is given, or `None` if there is no secret to hide. The key says
    /// whether it was made from `with_resources`.
    without_secrets: Memo<bool, Option<Document>>,
}

impl OpenedPlan {
    pub(super) fn of_state(view: &StateView) -> Result<OpenedPlan> {
        let document = Document::clone(&*view.audit()?);
        Ok(OpenedPlan {
            name: "the state".to_owned(),
            form: "state",
            unredacted: document.clone(),
            document,
            origin: ValueSource::Providers,
            redactor: view.redactor.clone(),
            saved: None,
            with_resources: Memo::default(),
            without_secrets: Memo::default(),
        })
    }

    pub(super) fn of_saved(name: &str, loaded: LoadedPlan, view: &StateView) -> Result<OpenedPlan> {
        let document = Document::of_plan(&loaded.plan.document, Timestamp::now());
        let opened = OpenedPlan::new(name, "pravo plan", &document, ValueSource::Providers, view)?;
        let saved = Some(loaded);
        Ok(OpenedPlan { saved, ..opened })
    }

    pub(super) fn of_foreign(name: &str, bytes: &[u8], view: &StateView) -> Result<OpenedPlan> {
        let now = Timestamp::now();
        let input = Input::from_reader(name.to_owned(), bytes, &ReadOptions::at(now))?;
        let form = match input.kind {
            InputKind::Pravo => "pravo plan, as JSON",
            InputKind::Tofu => "OpenTofu plan",
            InputKind::Manifest(_) => "Kubernetes manifest",
            InputKind::Admission(_) => "AdmissionReview",
            InputKind::Data(_) => "data",
        };
        OpenedPlan::new(name, form, &input.document, ValueSource::Foreign, view)
    }

    fn new(
        name: &str,
        form: &'static str,
        document: &Document,
        origin: ValueSource,
        view: &StateView,
    ) -> Result<OpenedPlan> {
        let redactor = view.redactor.with_secrets_of(document, origin)?;
        Ok(OpenedPlan {
            name: name.to_owned(),
            form,
            document: redactor.redact_document(document, origin)?,
            unredacted: document.clone(),
            origin,
            redactor,
            saved: None,
            with_resources: Memo::default(),
            without_secrets: Memo::default(),
        })
    }

    /// Redacts the old or the new values of an entry.
    pub fn redact(&self, entry: &ReportEntry, values: &Data) -> Data {
        (self.redactor).redact_values(Some((entry.mode, &entry.type_name)), self.origin, values)
    }

    /// The policy's verdict as the page shows it. `None` if there is nothing to judge.
    pub fn judge(
        &self,
        policy: &Policy,
        access: SecretAccess,
        view: &StateView,
    ) -> Result<Option<VerdictView>> {
        let found = self.verdict(policy, access, view)?;
        Ok(found.map(|(verdict, full_document)| {
            VerdictView::new(&verdict, &self.redactor, full_document.as_deref())
        }))
    }

    /// Judges a saved plan as an apply would, and anything else as `check` and `audit` would. If
    /// the rule was given the document without its secrets, the full document is returned too.
    pub fn verdict(
        &self,
        policy: &Policy,
        access: SecretAccess,
        view: &StateView,
    ) -> Result<Option<(Verdict, Option<Arc<Document>>)>> {
        let (now, policies) = (Timestamp::now(), std::slice::from_ref(policy));
        if self.document.has_nothing_to_judge() {
            return Ok(None);
        }
        let joined = self.saved.as_ref().filter(|_| policy.reads_resources());
        let whole = match joined {
            None => Arc::new(self.document.clone()),
            Some(LoadedPlan { plan, .. }) => self.with_resources.get((), || {
                let document = plan.judged_document(policies, &view.snapshot, now);
                self.redactor
                    .redact_document(&document, ValueSource::Providers)
            })?,
        };
        let stripped = match access {
            SecretAccess::Granted => Arc::new(None),
            SecretAccess::Denied => self
                .without_secrets
                .get(joined.is_some(), || hide_secrets(&whole))?,
        };
        let document = Option::as_ref(&stripped).unwrap_or(&whole).at(now);
        let verdicts = match &self.saved {
            Some(LoadedPlan { plan, .. }) => {
                let waits = &plan.can_recheck();
                policy::judge(policies, &document, JudgingStage::BeforeApply { waits })
            }
            None => {
                let input = Input {
                    name: self.name.clone(),
                    kind: InputKind::Pravo,
                    document,
                };
                input.judge(policies)?
            }
        };
        let full_document = stripped.is_some().then_some(whole);
        Ok((verdicts.0.into_iter().next()).map(|verdict| (verdict, full_document)))
    }
}
