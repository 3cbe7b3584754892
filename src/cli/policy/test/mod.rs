//! `pravo policy test`, which tries policies on stored plans, plan files or test cases, and writes
//! nothing.

mod report;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pravo_cue::load::has_extension;
use pravo_cue::nearest;

use super::flags::{ClockFlags, DataFlags, FormFlags, SchemaFlags};
use crate::cli::run::setup;
use crate::cli::{CommandResult, Context, Exit, Failure, TagFlags};
use crate::engine::run::judge::in_force;
use crate::engine::run::{PlanFile, SavedPlan, stored};
use crate::policy::{
    Catalog, JudgingStage, Policy, PolicyTest, ReadOptions, RuleLoader, display_path,
};
use crate::state::{OpenMode, State};

#[derive(clap::Args)]
pub struct Arguments {
    /// Declared policies, or files that hold policies or a bare rule [default: all declared]
    #[arg(value_name = "NAME|FILE.cue")]
    policies: Vec<String>,
    /// Judge this stored plan or plan file [default: the stored plans that can still be applied]
    #[arg(long = "plan", value_name = "ID|FILE")]
    plans: Vec<PathBuf>,
    /// Judge applied, stale and expired stored plans too
    #[arg(long, conflicts_with = "plans")]
    all: bool,
    /// Use the state's versions, not the root's text
    #[arg(long)]
    in_force: bool,
    /// Judge fixtures: DIR/NAME/pass/* must hold, and DIR/NAME/fail/* must be refused
    #[arg(long, value_name = "DIR", conflicts_with_all = ["plans", "all"])]
    cases: Option<PathBuf>,
    /// Fail for a guard that was never true, and for a policy that no case made refuse
    #[arg(long)]
    coverage: bool,
    #[command(flatten)]
    form: FormFlags,
    #[command(flatten)]
    schemas: SchemaFlags,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    clock: ClockFlags,
    #[command(flatten)]
    tags: TagFlags,
}

pub fn run(arguments: Arguments, context: &Context) -> CommandResult {
    let rule_loader = arguments.data.rule_loader(arguments.tags.resolve()?);
    let now = arguments.clock.now();
    context.block_on(async {
        let tags = rule_loader.tags.clone();
        let (state, catalog) = match &arguments.cases {
            Some(_) if !arguments.in_force => (None, arguments.form.catalog()),
            Some(_) => (
                Some(
                    setup::state(context, &tags, OpenMode::Structure)
                        .await?
                        .into(),
                ),
                arguments.form.catalog(),
            ),
            // A root whose rules need `--data` does not load for planning, so only the state is
            // opened.
            None if arguments.in_force || !rule_loader.data.is_empty() => (
                Some(setup::state(context, &tags, OpenMode::Values).await?.into()),
                arguments.form.catalog(),
            ),
            None => {
                let runner = setup::runner(context, tags, OpenMode::Values).await?;
                let catalog = runner.pool.catalog()?;
                (Some(runner.state), catalog)
            }
        };
        let versions = state.as_deref().filter(|_| arguments.in_force);
        let mut catalog = arguments.schemas.add_to(catalog)?;
        let mut tests = load_tests(&arguments.policies, versions, &rule_loader, context)?;
        if arguments.coverage {
            tests.iter_mut().for_each(PolicyTest::track_guards);
        }
        if let Some(directory) = &arguments.cases {
            let options = &arguments.form.read_options(now);
            run_cases(
                &mut tests,
                directory,
                arguments.policies.is_empty(),
                options,
                &mut catalog,
            )?;
        } else if let Some(state) = &state {
            run_plans(&mut tests, state, &arguments, now).await?;
        }
        // A case may define a kind that a rule names. Versions in force are not checked again.
        for test in tests.iter().filter(|test| test.policy.seq.is_none()) {
            test.policy.vet_names(&catalog)?;
        }
        report::print_results(&tests, &arguments, context)
    })
}

/// Makes a `PolicyTest` for each policy that `wanted` names, by name or by file. If `versions` is
/// given, names mean the versions in force in that state, and otherwise the policies that the root
/// declares.
fn load_tests(
    wanted: &[String],
    versions: Option<&State>,
    rule_loader: &RuleLoader,
    context: &Context,
) -> Result<Vec<PolicyTest>, Failure> {
    let catalog = &Catalog::empty();
    let (files, names): (Vec<_>, Vec<_>) =
        wanted.iter().partition(|word| has_extension(word, "cue"));
    let mut tests = Vec::new();
    if files.is_empty() || !names.is_empty() {
        let (known, origin, holder) = match versions {
            Some(state) => (in_force(&state.snapshot())?, "in force", "the state"),
            None => (
                rule_loader.declared(context.directory())?,
                "the specification",
                "the root",
            ),
        };
        let declared = versions.and_then(|_| rule_loader.declared(context.directory()).ok());
        for mut policy in select_by_name(known, &names, holder)? {
            match versions {
                Some(_) => policy.describe_from(declared.iter().flatten()),
                None => policy.vet(catalog)?,
            }
            tests.push(PolicyTest::new(policy, origin.to_owned()));
        }
    }
    if !files.is_empty() {
        let files: Vec<_> = files.into_iter().map(PathBuf::from).collect();
        let rules = rule_loader.load(&files, catalog)?.into_iter();
        tests.extend(rules.map(|rule| PolicyTest::new(rule.policy, rule.file)));
    }
    Ok(tests)
}

/// Keeps the named policies, or all if there are no names. `holder` is where they are from, for
/// errors.
fn select_by_name(
    mut known: Vec<Policy>,
    names: &[&String],
    holder: &str,
) -> Result<Vec<Policy>, Failure> {
    let all = || known.iter().map(|policy| policy.name.as_str());
    if let Some(name) = names.iter().find(|name| all().all(|known| known != **name)) {
        let guess = nearest(name, all()).map(|guess| format!("; did you mean {guess}?"));
        let message = format!("{holder} has no policy {name}{}", guess.unwrap_or_default());
        return Err(Failure::new(Exit::Invalid, message));
    }
    if known.is_empty() {
        return Err(Failure::new(
            Exit::Invalid,
            format!("{holder} has no policy"),
        ));
    }
    known.retain(|policy| names.is_empty() || names.contains(&&policy.name));
    known.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(known)
}

/// Runs each policy's cases from the folder of its name. When all policies are being tested, a
/// folder of cases that matches none is an error: its name is misspelt, and it would never run.
fn run_cases(
    tests: &mut [PolicyTest],
    directory: &Path,
    all_policies: bool,
    options: &ReadOptions,
    catalog: &mut Catalog,
) -> Result<(), Failure> {
    for entry in fs_err::read_dir(directory)? {
        let (name, folder) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        let owner = tests.iter_mut().find(|test| name == *test.policy.name);
        if let Some(test) = owner {
            test.cases(&folder, options, catalog)?;
        } else if all_policies
            && ["pass", "fail"]
                .iter()
                .any(|kind| folder.join(kind).exists())
        {
            let message = format!(
                "{} holds cases, and no policy has its name",
                display_path(&folder)
            );
            return Err(Failure::new(Exit::Invalid, message));
        }
    }
    if tests.iter().all(|test| test.results.is_empty()) {
        let example = directory.join(tests.first().map_or("NAME", |test| &test.policy.name));
        let example = display_path(&example);
        return Err(Failure::error(format!(
            "no case found; put them in {example}/pass and {example}/fail"
        )));
    }
    Ok(())
}

async fn run_plans(
    tests: &mut [PolicyTest],
    state: &State,
    arguments: &Arguments,
    now: Timestamp,
) -> Result<(), Failure> {
    let judge = |tests: &mut [PolicyTest], name: &str, status: &str, plan: &SavedPlan| {
        let policies: Vec<_> = tests.iter().map(|test| test.policy.clone()).collect();
        let document = plan.judged_document(&policies, &state.snapshot(), now);
        let waits = &plan.can_recheck();
        for test in tests {
            test.plan(name, status, &document, JudgingStage::BeforeApply { waits });
        }
    };
    for name in &arguments.plans {
        if setup::is_plan_id(name) {
            let (listed, loaded) = stored::open(state, &name.to_string_lossy()).await?;
            judge(
                tests,
                listed.plan.id.as_str(),
                listed.status.as_str(),
                &loaded.plan,
            );
        } else {
            let loaded = PlanFile::read(name)?.open(state).await?;
            judge(tests, &display_path(name), "file", &loaded.plan);
        }
    }
    if arguments.plans.is_empty() {
        let mut listed = stored::list(state).await?;
        listed.retain(|listed| arguments.all || listed.status.is_open());
        for listed in listed {
            let (id, status) = (listed.plan.id.as_str(), listed.status.as_str());
            match stored::open(state, id).await {
                Ok((_, loaded)) => judge(tests, id, status, &loaded.plan),
                Err(error) => {
                    let why = format!("unreadable: {error}");
                    (tests.iter_mut()).for_each(|test| test.skip(id, status, &why));
                }
            }
        }
    }
    Ok(())
}
