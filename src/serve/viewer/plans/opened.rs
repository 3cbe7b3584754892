//! A plan of any kind, ready to be shown and judged.

use std::sync::Arc;

use jiff::Timestamp;
use pravo_cue::Data;

use crate::engine::account::Entry;
use crate::engine::run::Loaded;
use crate::policy::{self, Document, Form, Gate, Input, Policy, Reading, Verdict};
use crate::serve::viewer::Result;
use crate::serve::viewer::memo::Memo;
use crate::serve::viewer::veil::{Origin, Sight, Veil, blinded};
use crate::serve::viewer::verdict::Judged;
use crate::serve::viewer::workspace::Estate;

pub struct Opened {
    pub name: String,
    /// What sort of file it is, in words.
    pub form: &'static str,
    /// Has been through the veil.
    pub document: Document,
    pub veil: Veil,
    /// As it was read. Its values must go through [`Opened::cover`].
    pub bare: Document,
    origin: Origin,
    /// Set if pravo could apply it.
    pub saved: Option<Loaded>,
    /// Few rules name `resources`, which a saved plan has to take from the state.
    with_resources: Memo<(), Document>,
    /// By whether it is made from `with_resources`.
    blinded: Memo<bool, Option<Document>>,
}

impl Opened {
    pub(super) fn of_state(estate: &Estate) -> Result<Opened> {
        let document = Document::clone(&*estate.audit()?);
        Ok(Opened {
            name: "the state".to_owned(),
            form: "state",
            bare: document.clone(),
            document,
            origin: Origin::Providers,
            veil: estate.veil.clone(),
            saved: None,
            with_resources: Memo::default(),
            blinded: Memo::default(),
        })
    }

    pub(super) fn of_saved(name: &str, loaded: Loaded, estate: &Estate) -> Result<Opened> {
        let document = Document::of_plan(&loaded.plan.document, Timestamp::now());
        let opened = Opened::new(name, "pravo plan", &document, Origin::Providers, estate)?;
        let saved = Some(loaded);
        Ok(Opened { saved, ..opened })
    }

    pub(super) fn of_foreign(name: &str, bytes: &[u8], estate: &Estate) -> Result<Opened> {
        let now = Timestamp::now();
        let input = Input::from_reader(name.to_owned(), bytes, &Reading::at(now))?;
        let form = match input.form {
            Form::Pravo => "pravo plan, as JSON",
            Form::Tofu => "OpenTofu plan",
            Form::Manifest(_) => "Kubernetes manifest",
            Form::Admission(_) => "AdmissionReview",
            Form::Data(_) => "data",
        };
        Opened::new(name, form, &input.document, Origin::Foreign, estate)
    }

    fn new(
        name: &str,
        form: &'static str,
        document: &Document,
        origin: Origin,
        estate: &Estate,
    ) -> Result<Opened> {
        let veil = estate.veil.with_secrets_of(document, origin)?;
        Ok(Opened {
            name: name.to_owned(),
            form,
            document: veil.cover_document(document, origin)?,
            bare: document.clone(),
            origin,
            veil,
            saved: None,
            with_resources: Memo::default(),
            blinded: Memo::default(),
        })
    }

    /// One side of an entry, without what the page may not have.
    pub fn cover(&self, entry: &Entry, values: &Data) -> Data {
        (self.veil).cover_values(Some((entry.mode, &entry.type_name)), self.origin, values)
    }

    /// `None` if there is nothing to judge.
    pub fn judge(&self, policy: &Policy, sight: Sight, estate: &Estate) -> Result<Option<Judged>> {
        let found = self.verdict(policy, sight, estate)?;
        Ok(found.map(|(verdict, unseen)| Judged::new(&verdict, &self.veil, unseen.as_deref())))
    }

    /// As an apply would judge a saved plan, and as `check` and `audit` would anything else. It
    /// comes with the whole document, if the rule was given one without its secrets.
    pub fn verdict(
        &self,
        policy: &Policy,
        sight: Sight,
        estate: &Estate,
    ) -> Result<Option<(Verdict, Option<Arc<Document>>)>> {
        let (now, policies) = (Timestamp::now(), std::slice::from_ref(policy));
        if self.document.has_nothing_to_judge() {
            return Ok(None);
        }
        let joined = self.saved.as_ref().filter(|_| policy.reads_resources());
        let whole = match joined {
            None => Arc::new(self.document.clone()),
            Some(Loaded { plan, .. }) => self.with_resources.get((), || {
                let document = plan.judged_document(policies, &estate.snapshot, now);
                self.veil.cover_document(&document, Origin::Providers)
            })?,
        };
        let blind = match sight {
            Sight::Whole => Arc::new(None),
            Sight::Blind => self.blinded.get(joined.is_some(), || blinded(&whole))?,
        };
        let document = Option::as_ref(&blind).unwrap_or(&whole).at(now);
        let verdicts = match &self.saved {
            Some(Loaded { plan, .. }) => {
                let waits = &plan.waits();
                policy::judge(policies, &document, Gate::Plan { waits })
            }
            None => {
                let input = Input {
                    name: self.name.clone(),
                    form: Form::Pravo,
                    document,
                };
                input.judge(policies)?
            }
        };
        let unseen = blind.is_some().then_some(whole);
        Ok((verdicts.0.into_iter().next()).map(|verdict| (verdict, unseen)))
    }
}
