//! miette gives a diagnostic one source, while a conflict often lies in two files. So the files are
//! given offsets as if they were laid end to end.

use std::sync::Arc;

use miette::{LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use crate::eval::REDACTED;
use crate::{Diagnostic, Mark, Source};

const MAX_LABELS: usize = 24;
/// Minified JSON is one line, and drawing it would bury the error.
const MAX_LINE_LEN: usize = 300;

#[derive(Clone, Default)]
pub struct Snippets {
    /// Each with the offset of its start.
    files: Vec<(usize, Arc<Source>)>,
    pub labels: Vec<LabeledSpan>,
}

impl Snippets {
    pub fn of(diagnostics: &[Diagnostic]) -> Snippets {
        // Of a failed disjunction, the first alternative is the one most likely meant.
        let chains = diagnostics
            .iter()
            .flat_map(|each| std::iter::successors(Some(each), |e| e.causes.first()));
        // If a message is redacted, its source lines may contain the secret, so they are not shown.
        let shown = chains.filter(|each| !each.message.contains(REDACTED));
        let marks = shown.flat_map(|each| each.marks.iter().map(move |mark| (each, mark)));
        let mut snippets = Snippets::default();
        for (Diagnostic { path, .. }, mark) in marks.take(MAX_LABELS) {
            let label = match diagnostics.len() > 1 && !path.0.is_empty() {
                true => format!("{path}: {}", mark.role),
                false => mark.role.clone(),
            };
            snippets.add(mark, label);
        }
        snippets
    }

    fn add(&mut self, mark: &Mark, label: String) -> Option<()> {
        let (source, span) = (&mark.position.source, mark.position.span.range());
        let rest = source
            .text()
            .get(span.start..)?
            .lines()
            .next()
            .unwrap_or_default();
        let column = mark.position.line_and_column().1 as usize;
        (column + rest.len() <= MAX_LINE_LEN).then_some(())?;
        let known = self
            .files
            .iter()
            .find(|(_, file)| Arc::ptr_eq(file, source));
        let start = known.map(|(start, _)| *start).unwrap_or_else(|| {
            // The gap leaves room for a mark at the very end of a file.
            let start = self
                .files
                .last()
                .map_or(0, |(start, file)| start + file.text().len() + 2);
            self.files.push((start, source.clone()));
            start
        });
        let length = span.len().min(rest.len());
        self.labels
            .push(LabeledSpan::new(Some(label), start + span.start, length));
        Some(())
    }
}

impl SourceCode for Snippets {
    /// A span over two files is refused, which makes miette draw a frame for each. No lines around
    /// it are given: they may be very long, or hold a secret.
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let file = self
            .files
            .iter()
            .rfind(|(start, _)| *start <= span.offset());
        let (start, source) = file.ok_or(MietteError::OutOfBounds)?;
        let (text, from) = (source.text(), span.offset() - start);
        let to = from.saturating_add(span.len());
        let marked = text.get(from..to).ok_or(MietteError::OutOfBounds)?;
        let (line, column) = source.line_and_column(from as u32);
        let first = from + 1 - column as usize;
        let last = text[to..].find('\n').map_or(text.len(), |at| to + at + 1);
        Ok(Box::new(MietteSpanContents::new_named(
            source.name().to_owned(),
            &text.as_bytes()[first..last],
            (start + first..start + last).into(),
            line as usize - 1,
            column as usize - 1,
            marked.matches('\n').count() + 1,
        )))
    }
}
