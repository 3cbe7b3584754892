//! `pravo check`.

use std::path::{Path, PathBuf};

use pravo_cue::load::Tags;

use super::flags::{ClockFlags, DataFlags, ReportFlags, read_json};
use crate::cli::{Context, Failure, Level, Outcome};
use crate::policy::{
    Catalog, Checker, Effort, Form, Input, Reading, TerraformFiles, find_inputs, selection,
};

const STANDARD_INPUT: &str = "-";

#[derive(clap::Args)]
pub struct Arguments {
    /// A .cue file of rules, or a directory of them
    #[arg(short = 'p', long = "policy", value_name = "PATH", required = true)]
    rules: Vec<PathBuf>,
    /// Files, directories of .json, .yaml and .yml files, or - for standard input
    #[arg(value_name = "FILE", required = true)]
    inputs: Vec<PathBuf>,
    /// Judge unchanged resources too, each as an update to its present values
    #[arg(long)]
    audit: bool,
    /// The output of "tofu providers schema -json", to refuse misspelt types and attributes
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// Where the .tf files are, so that findings name their lines
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// For the change at this address, show each guard with the values that decided it
    #[arg(long, value_name = "ADDR")]
    explain: Option<String>,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    clock: ClockFlags,
}

pub fn run(arguments: Arguments, context: &Context) -> Outcome {
    if arguments.explain.is_some() && !arguments.report.can_explain() {
        return Err(Failure::error("--explain needs --format text or json"));
    }
    let mut catalog = Catalog::default();
    if let Some(path) = &arguments.schema {
        let wanted = "the output of \"tofu providers schema -json\"";
        read_json(path, wanted, |text| catalog.add_listing(text))?;
    }
    let library = arguments.data.library(Tags::default());
    let rules = library.load(&arguments.rules, &catalog)?;
    let policies: Vec<_> = rules.into_iter().map(|rule| rule.policy).collect();

    let mut checker = Checker::new(&policies);
    checker.baseline = arguments.report.baseline(&policies)?;
    checker.explain = arguments.explain;
    let source = (arguments.source.as_deref().map(TerraformFiles::open)).transpose()?;
    let reading = &Reading {
        now: arguments.clock.now(),
        audit: arguments.audit,
        source: source.map(Into::into),
        reads: selection(&policies),
    };
    checker.terraform_files = reading.source.clone();
    let mut files = Vec::new();
    for path in arguments.inputs {
        match path == Path::new(STANDARD_INPUT) {
            true => files.push(path),
            false => files.extend(find_inputs(&path)?),
        }
    }
    let mut review = None;
    for file in &files {
        let input = match file == Path::new(STANDARD_INPUT) {
            true => Input::from_reader(STANDARD_INPUT.to_owned(), std::io::stdin(), reading)?,
            false => Input::from_file(file, reading)?,
        };
        checker.check(&input)?;
        if let (Form::Admission(only), 1) = (&input.form, files.len()) {
            review = Some(only.clone());
        }
        if files.len() == 1 {
            // Exiting frees a large plan at once, where dropping it goes change by change.
            std::mem::forget(input);
        }
    }
    checker.require_explanation()?;
    let Effort {
        flat_steps,
        evaluated,
        evaluated_resources,
    } = checker.effort;
    let work = format!(
        "flat checks took {flat_steps} steps; evaluated {evaluated} changes and {evaluated_resources} resources"
    );
    context.log(Level::Info, work);
    (arguments.report).print(&checker.report, review.as_ref(), context)
}
