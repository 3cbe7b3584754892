//! Flags that several policy commands share.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use pravo_cue::load::{Tags, read_source};

use crate::cli::plan_report::{DiffOptions, markdown};
use crate::cli::{CommandResult, Context, Exit, Failure};
use crate::engine::plan_report::PlanReport;
use crate::engine::root::pravo_package;
use crate::policy::{
    AdmissionRequest, Baseline, Catalog, Policy, ReadOptions, Report, RuleLoader,
    describe_json_error, display_path,
};

#[derive(clap::Args)]
pub struct DataFlags {
    /// Give rules the JSON or YAML in FILE as _data.NAME
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    data: Vec<(String, PathBuf)>,
}

impl DataFlags {
    pub fn rule_loader(&self, tags: Tags) -> RuleLoader {
        RuleLoader {
            pravo_package: pravo_package(),
            data: self.data.clone(),
            tags,
        }
    }
}

fn named_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    match text.split_once('=') {
        Some((name, file)) if !name.is_empty() && !file.is_empty() => {
            Ok((name.to_owned(), file.into()))
        }
        _ => Err("it takes NAME=FILE"),
    }
}

#[derive(clap::Args)]
pub struct SchemaFlags {
    /// CRDs, a cluster's OpenAPI or "tofu providers schema -json", to check the rules' names against
    #[arg(long = "schema", value_name = "PATH")]
    schemas: Vec<PathBuf>,
}

impl SchemaFlags {
    pub fn add_to(&self, mut catalog: Catalog) -> Result<Catalog, Failure> {
        for path in &self.schemas {
            catalog.add_schemas(path)?;
        }
        Ok(catalog)
    }
}

#[derive(clap::Args)]
pub struct FormFlags {
    /// What the files are
    #[arg(long = "input", value_name = "FORM", default_value = "auto")]
    form: InputForm,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum InputForm {
    /// Plans, manifests or admission requests, as their content tells
    Auto,
    /// Any JSON, YAML or TOML, each document as a created object
    Data,
}

impl FormFlags {
    pub fn read_options(&self, now: Timestamp) -> ReadOptions {
        ReadOptions {
            as_data: self.form == InputForm::Data,
            ..ReadOptions::at(now)
        }
    }

    /// The type names that rules are checked against. Plain data has none that pravo could know.
    pub fn catalog(&self) -> Catalog {
        match self.form {
            InputForm::Auto => Catalog::default(),
            InputForm::Data => Catalog::empty(),
        }
    }
}

#[derive(clap::Args)]
pub struct ClockFlags {
    /// Judge as if it were this time, such as 2027-03-01T09:00:00Z
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
}

impl ClockFlags {
    pub fn now(&self) -> Timestamp {
        self.at.unwrap_or_else(Timestamp::now)
    }
}

#[derive(clap::Args)]
pub struct ReportFlags {
    /// The form of the report [default: text, or json with --json]
    #[arg(long, value_name = "FORMAT")]
    format: Option<Format>,
    /// Print Markdown for a comment on a pull request; the same as --format markdown
    #[arg(long, conflicts_with = "format")]
    markdown: bool,
    /// Waive the findings that this earlier JSON report has
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Junit,
    Github,
    Markdown,
    Admission,
}

impl ReportFlags {
    /// Reserves stdout for Markdown if that is the format. Call it before anything can fail, since
    /// a failure must then be printed as Markdown too.
    pub fn apply_to(&self, context: &Context) -> Result<(), Failure> {
        match self.markdown || self.format == Some(Format::Markdown) {
            true => context.reserve_for_markdown(),
            false => Ok(()),
        }
    }

    pub fn baseline(&self, policies: &[Policy]) -> Result<Baseline, Failure> {
        let Some(path) = &self.baseline else {
            return Ok(Baseline::default());
        };
        let name = display_path(path);
        let source = read_source(path, &name).map_err(Failure::error)?;
        Baseline::read(source.text(), policies).map_err(|error| {
            let why = describe_json_error(&error);
            Failure::error(format!("{name} is not a report of --format json: {why}"))
        })
    }

    /// Whether the format can show the output of `--explain`.
    pub fn can_explain(&self) -> bool {
        !self.markdown && matches!(self.format, None | Some(Format::Text | Format::Json))
    }

    /// Prints the report in the chosen format. `review` is set if the only input is an
    /// AdmissionReview. Only Markdown shows the `plans`.
    pub fn print(
        &self,
        report: &Report,
        review: Option<&AdmissionRequest>,
        plans: &[PlanReport],
        context: &Context,
    ) -> CommandResult {
        let default_format = match (context.json(), context.markdown()) {
            (true, _) => Format::Json,
            (_, true) => Format::Markdown,
            _ => Format::Text,
        };
        let out = &mut BufWriter::with_capacity(1 << 16, Stdout(context));
        match (self.format.unwrap_or(default_format), review) {
            (Format::Text, _) => context.out(report.to_text()),
            (Format::Json, _) => {
                serde_json::to_writer_pretty(&mut *out, report).map_err(Failure::error)?;
                writeln!(out)?;
            }
            (Format::Sarif, _) => report.write_sarif(out)?,
            (Format::Junit, _) => report.write_junit(out)?,
            (Format::Github, _) => report.write_github(out)?,
            (Format::Markdown, _) => {
                context.out_markdown(|| markdown::check(report, plans, DiffOptions::of(context)));
            }
            (Format::Admission, Some(review)) => context.out_json(&report.to_admission(review)),
            (Format::Admission, None) => {
                let why = "--format admission answers one AdmissionReview, as the only input";
                return Err(Failure::error(why));
            }
        }
        out.flush()?;
        Ok(if report.refuses() {
            Exit::Refused
        } else {
            Exit::Success
        })
    }
}

/// Streams a report to stdout, since it may be too long to build in memory. A write error is kept
/// by the context, and not returned.
struct Stdout<'a>(&'a Context);

impl Write for Stdout<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.out_exact(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
