//! Reads JSON other than plans into documents, each with its line and the lines of its `items`.

use std::sync::{Arc, LazyLock};

use pravo_cue::encoding::json::{self, Reader, Selection};
use pravo_cue::encoding::{MAX_VALUES, yaml};
use pravo_cue::{Data, Diagnostic, Source};
use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::outline::Outline;
use super::span_of;

/// How an item opens in what `kubectl get -o json` prints.
static ITEM_OPENING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\{\s*"apiVersion""#).expect("a constant pattern"));

#[derive(Deserialize)]
struct List<Items> {
    items: Items,
}

/// Consecutive items, each with its offset in the text.
#[derive(Default)]
struct ItemRun {
    items: Vec<(u32, Data)>,
    values: usize,
    reader: Reader,
}

/// Reads any number of values, one after another.
pub fn read(source: &Arc<Source>) -> Result<Vec<yaml::Document>, Diagnostic> {
    if let Some(list) = read_long_list(source) {
        return Ok(vec![list]);
    }
    let line_of = |value: &RawValue| source.line_and_column(span_of(value, source).start).0;
    let texts = serde_json::Deserializer::from_str(source.text()).into_iter::<&RawValue>();
    let values = json::read_stream(source)?.into_iter().zip(texts.flatten());
    let documents = values.map(|(data, text)| {
        let list = data.get("items");
        let list = list.and_then(|_| serde_json::from_str::<List<Vec<_>>>(text.get()).ok());
        let items = list.into_iter().flat_map(|list| list.items);
        yaml::Document {
            line: line_of(text),
            item_lines: items.map(line_of).collect(),
            data,
        }
    });
    Ok(documents.collect())
}

/// Reads the items of one long `List` on all cores. `None` for any other text, or one with a fault.
fn read_long_list(source: &Arc<Source>) -> Option<yaml::Document> {
    let text = source.text();
    // Each run of items gets a share of the limit, so that the total stays within it.
    let share = |bytes: u32| (MAX_VALUES as u64 * u64::from(bytes) / text.len() as u64) as usize;
    let outline = Outline::new(text, &ITEM_OPENING, |element, run: &mut ItemRun| {
        let span = span_of(element.parse()?, source);
        let item = run.reader.read(source, span, &Selection::All).ok()?;
        run.items.push((span.start, item));
        run.values += run.reader.values_read();
        (run.values <= share(span.end - run.items[0].0)).then_some(())
    });
    (outline.cuts() == 1).then_some(())?;
    let list: List<&RawValue> = outline.skim(outline.text()).ok()?;
    let runs = outline.take_runs(list.items)?;
    let line_of = |offset| source.line_and_column(offset).0;
    let items = runs.into_iter().flat_map(|run| run.items);
    let (item_lines, items): (_, Vec<_>) = items.map(|(at, item)| (line_of(at), item)).unzip();
    let items = Data::List(items.into());
    let rest = json::read(&Source::new(source.name(), outline.text())).ok()?;
    let fields = rest.as_struct()?.iter().map(|(key, value)| {
        let value = if &**key == "items" { &items } else { value };
        (key.clone(), value.clone())
    });
    Some(yaml::Document {
        line: line_of((text.len() - text.trim_start().len()) as u32),
        data: fields.collect(),
        item_lines,
    })
}
