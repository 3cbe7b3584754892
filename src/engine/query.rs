//! Evaluates a CUE expression over a state's records and outputs.

use pravo_cue::load::{Importer, PackageFiles, ParsedFile};
use pravo_cue::{
    Class, Data, Diagnostic, Diagnostics, Evaluator, Path, Program, Selector, Source, syntax,
};

use crate::model::Secrets;
use crate::state::{Record, Snapshot};

/// The fields that a query can refer to. The state is filled in as a node's result, so that it need
/// not be printed as CUE and parsed again.
const SCOPE: &str = r#"
state: {$kind: "state", resources: _, edges: _, outputs: _}
resources: state.resources
edges:     state.edges
outputs:   state.outputs
"#;

struct NoImports;

impl Importer for NoImports {
    fn import(&mut self, path: &str) -> Result<PackageFiles, Diagnostics> {
        let message = format!("a query cannot import {path:?}");
        Err(Diagnostic::new(Class::Source, message).into())
    }
}

/// Evaluates `expression`. Recorded secrets and copies of `secrets` are marked in the answer.
pub fn query(
    snapshot: &Snapshot,
    expression: &str,
    secrets: &Secrets,
) -> Result<Data, Diagnostics> {
    let source = Source::new("query", expression);
    let parsed = syntax::parse_expression(&source)?;
    let scope = PackageFiles {
        import_path: String::new(),
        name: String::new(),
        files: vec![ParsedFile::parse(Source::new("state", SCOPE))?],
    };
    let program = Program::compile(&scope, &mut NoImports)?;
    let mut evaluator = Evaluator::with_nodes(program, "$kind", &["state"]);
    evaluator.fill(
        &Path(vec![Selector::Field("state".into())]),
        state(snapshot, secrets),
    );
    let value = evaluator.expression(&source, &parsed)?;
    evaluator.export(value)
}

fn state(snapshot: &Snapshot, secrets: &Secrets) -> Data {
    let resources = snapshot
        .records()
        .map(|record| (record.address.to_string(), resource(record, secrets)));
    let edges = snapshot.records().flat_map(|record| {
        let dependencies = record.resource.facts.dependencies.iter();
        dependencies.map(|to| Data::from_iter([("from", text(&record.address)), ("to", text(to))]))
    });
    let outputs = snapshot.outputs().iter().map(|(name, output)| {
        let value = output.value.to_data(&[]);
        (
            name.as_str(),
            if output.holds_secret(secrets) {
                Data::Sensitive(value.into())
            } else {
                value
            },
        )
    });
    Data::from_iter([
        ("resources", Data::from_iter(resources)),
        ("edges", Data::from_iter(edges)),
        ("outputs", Data::from_iter(outputs)),
    ])
}

fn resource(record: &Record, secrets: &Secrets) -> Data {
    let (facts, values) = (&record.resource.facts, &record.resource.values);
    let mut sensitive = values.sensitive.clone();
    secrets.mark_copies(&[&values.attributes], &mut sensitive);
    Data::from_iter([
        ("addr", text(&record.address)),
        ("mode", text(facts.mode)),
        ("type", text(&facts.type_name)),
        ("name", text(record.address.name())),
        ("provider", text(&facts.provider_key)),
        ("tainted", facts.tainted.into()),
        (
            "dependencies",
            facts.dependencies.iter().map(text).collect(),
        ),
        ("attributes", values.attributes.to_data(&sensitive)),
    ])
}

fn text(value: impl ToString) -> Data {
    value.to_string().into()
}
