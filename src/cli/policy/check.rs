//! `pravo check`, which judges plans, manifests, admission reviews and data files by rules from
//! files, with no root or state.

use std::path::{Path, PathBuf};

use pravo_cue::load::Tags;

use super::flags::{ClockFlags, DataFlags, FormFlags, ReportFlags, SchemaFlags};
use crate::cli::providers::installer;
use crate::cli::state::git;
use crate::cli::{CommandResult, Context, Failure, Level};
use crate::engine::catalog::TofuSchemas;
use crate::engine::plan_report::PlanReport;
use crate::policy::{
    CandidateFile, Catalog, CheckRun, Checker, Input, InputError, InputKind, InputSearch,
    ReadOptions, TerraformFiles, WorkCounts, display_path, selection,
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
    /// Leave out the files and directories that match, such as "charts" or "**/*-patch.yaml"
    #[arg(long, value_name = "GLOB")]
    ignore: Vec<String>,
    /// Where the .tf files are, so that references are exact and findings name their lines
    #[arg(long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// For the change at this address, show each guard with the values that decided it
    #[arg(long, value_name = "ADDR")]
    explain: Option<String>,
    #[command(flatten)]
    form: FormFlags,
    #[command(flatten)]
    schemas: SchemaFlags,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    clock: ClockFlags,
}

pub fn run(arguments: Arguments, context: &Context) -> CommandResult {
    arguments.report.apply_to(context)?;
    if arguments.explain.is_some() && !arguments.report.can_explain() {
        return Err(Failure::error("--explain needs --format text or json"));
    }
    let catalog = arguments.schemas.add_to(arguments.form.catalog())?;
    let rule_loader = arguments.data.rule_loader(Tags::default());
    let rules = rule_loader.load(&arguments.rules, &Catalog::empty())?;
    let policies: Vec<_> = rules.into_iter().map(|rule| rule.policy).collect();

    let source = (arguments.source.as_deref().map(TerraformFiles::open)).transpose()?;
    let options = &ReadOptions {
        audit: arguments.audit,
        source: source.map(Into::into),
        reads: selection(&policies),
        ..arguments.form.read_options(arguments.clock.now())
    };
    let mut checker = Checker::new(&policies);
    checker.baseline = arguments.report.baseline(&policies)?;
    checker.explain = arguments.explain.clone();
    checker.terraform_files = options.source.clone();
    let mut schemas = TofuSchemas::new(&policies, &catalog);
    let mut run = CheckRun::new(checker, catalog);

    let search = InputSearch::new(&arguments.ignore, options)?;
    let mut files = Vec::new();
    for path in arguments.inputs.iter().cloned() {
        match path == Path::new(STANDARD_INPUT) {
            true => files.push(CandidateFile {
                path,
                is_named: true,
            }),
            false => files.extend(search.find(&path)?),
        }
    }
    let (mut review, mut plans) = (None, Vec::new());
    let read = |file: &CandidateFile| match file.path == Path::new(STANDARD_INPUT) {
        true => Input::from_reader(STANDARD_INPUT.to_owned(), std::io::stdin().lock(), options)
            .map(Some),
        false => search.read(file),
    };
    for batch in CandidateFile::batches(&files) {
        for (file, judged) in batch.iter().zip(run.judge_files(batch, read)) {
            let Some(judged) = judged? else {
                let path = display_path(&file.path);
                context.log(Level::Info, format!("passed over {path}"));
                run.checker.report.summary.passed_over += 1;
                continue;
            };
            let input = &judged.input;
            match &input.kind {
                InputKind::Admission(only) if files.len() == 1 => review = Some(only.clone()),
                InputKind::Tofu => {
                    find_schemas(&mut schemas, &mut run.catalog, file, &arguments, context)?
                }
                _ => {}
            }
            if context.markdown() && matches!(input.kind, InputKind::Tofu | InputKind::Pravo) {
                let plan_report = PlanReport::of_document(&input.name, &input.document);
                plans.push(plan_report.map_err(InputError::from)?);
            }
            let input = run.add(judged)?;
            if files.len() == 1 {
                // The process is about to exit, which is faster than dropping a large plan change
                // by change.
                std::mem::forget(input);
            }
        }
    }
    if run.checker.report.summary.inputs == 0 {
        let places = Vec::from_iter(arguments.inputs.iter().map(|path| display_path(path)));
        let why = "every file is ignored, or is no plan or manifest; --input data judges any file";
        return Err(InputError::NoInput(places.join(", "), why.to_owned()).into());
    }
    let checker = run.finish()?;
    let WorkCounts {
        flat_steps,
        evaluated,
        evaluated_resources,
    } = checker.work;
    let work = format!(
        "flat checks took {flat_steps} steps; evaluated {evaluated} changes and {evaluated_resources} resources"
    );
    context.log(Level::Info, work);
    (arguments.report).print(&checker.report, review.as_ref(), &plans, context)
}

/// Adds the provider schemas of an OpenTofu plan to the catalog, looking in the directories that
/// may be its root. Reading a schema may run the provider, so none is taken from among the files
/// being judged: not beside a plan that a directory search found, and not if it came with the
/// checkout.
fn find_schemas(
    schemas: &mut TofuSchemas,
    catalog: &mut Catalog,
    plan: &CandidateFile,
    arguments: &Arguments,
    context: &Context,
) -> Result<(), Failure> {
    let here = Path::new(".");
    let beside = plan.path.parent().filter(|it| *it != Path::new(""));
    let roots = match &arguments.source {
        Some(source) => vec![source.as_path()],
        None => Vec::from_iter(beside.into_iter().chain([here])),
    };
    for root in roots {
        if !schemas.should_search(root) {
            continue;
        }
        let data = Path::new(context.variable("TF_DATA_DIR").unwrap_or(".terraform"));
        let is_pointed_at = plan.is_named || arguments.source.is_some();
        let is_own = is_pointed_at && (data.is_absolute() || !git::may_be_committed(root, data));
        let installed = is_own.then(|| root.join(data).join("providers"));
        for error in schemas.add(catalog, &installer(context)?, root, installed) {
            context.warn(format_args!(
                "{error}; names are checked against the plan alone"
            ));
        }
    }
    Ok(())
}
