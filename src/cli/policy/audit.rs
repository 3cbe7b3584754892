//! `pravo policy audit`, which judges what exists already: the records of a state, or the objects
//! of a Kubernetes cluster.

use std::path::PathBuf;

use super::cluster::ClusterFlags;
use super::flags::{ClockFlags, DataFlags, ReportFlags};
use crate::cli::run::setup;
use crate::cli::{self, CommandResult, Context, Exit, Failure, PlainTagFlags};
use crate::cluster::AuditScope;
use crate::engine::root::Root;
use crate::engine::run::infer_references;
use crate::engine::run::judge::{in_force, recorded_resources};
use crate::policy::{Catalog, Checker, Document, Input, InputKind, Policy};
use crate::state::OpenMode;

#[derive(clap::Args)]
#[command(mut_arg("data", |data| data.requires("in_cluster")))]
pub struct Arguments {
    /// Use the root's text, not the versions in force
    #[arg(long)]
    declared: bool,
    /// Judge the objects of a Kubernetes cluster by the rules of -p, with no root or state
    #[arg(
        long,
        group = "in_cluster",
        requires = "rules",
        conflicts_with = "declared"
    )]
    cluster: bool,
    /// With --cluster: a .cue file of rules, or a directory of them
    #[arg(
        short = 'p',
        long = "policy",
        value_name = "PATH",
        requires = "in_cluster"
    )]
    rules: Vec<PathBuf>,
    /// With --cluster: a kind to judge [default: each that could fail a rule]
    #[arg(long, value_name = "KIND", requires = "in_cluster")]
    kind: Vec<String>,
    #[command(flatten)]
    access: ClusterFlags,
    #[command(flatten)]
    data: DataFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    clock: ClockFlags,
    #[command(flatten)]
    tags: PlainTagFlags,
}

pub fn run(arguments: Arguments, context: &Context) -> CommandResult {
    arguments.report.apply_to(context)?;
    match arguments.cluster {
        true => audit_cluster(arguments, context),
        false => audit_state(arguments, context),
    }
}

fn audit_cluster(arguments: Arguments, context: &Context) -> CommandResult {
    let rule_loader = arguments.data.rule_loader(arguments.tags.resolve()?);
    let rules = rule_loader.load(&arguments.rules, &Catalog::empty())?;
    let policies = Vec::from_iter(rules.into_iter().map(|rule| rule.policy));
    let mut checker = Checker::new(&policies);
    checker.baseline = arguments.report.baseline(&policies)?;
    context.block_on(async {
        let cluster = arguments.access.access().connect().await?;
        let discovery = cluster.discover().await?;
        let mut catalog = Catalog::for_cluster();
        cluster
            .add_schemas(discovery.named_by(&policies), &mut catalog)
            .await?;
        policies
            .iter()
            .try_for_each(|policy| policy.vet_names(&catalog))?;
        let mut scope = AuditScope::new(&discovery, &arguments.kind, &policies)?;
        let input = cluster
            .audit(&mut scope, &policies, arguments.clock.now())
            .await?;
        let kinds = Vec::from_iter(scope.audited.iter().map(ToString::to_string));
        context.log(cli::Level::Info, format!("auditing {}", kinds.join(", ")));
        checker.check(&input)?;
        arguments.report.print(&checker.report, None, &[], context)
    })
}

fn audit_state(arguments: Arguments, context: &Context) -> CommandResult {
    let tags = arguments.tags.resolve()?;
    let functions = cli::providers::functions(context);
    context.block_on(async {
        let snapshot = setup::state(context, &tags, OpenMode::Values)
            .await?
            .snapshot();
        let (policies, none) = if arguments.declared {
            let mut policies = Vec::new();
            for declared in Root::load(context.directory(), &tags, &functions)?.policies()? {
                declared.policy.vet(&Catalog::default())?;
                policies.push(declared.policy);
            }
            (policies, "the root declares no policy")
        } else {
            let none = "no policy is in force; --declared uses the root's";
            let mut versions = in_force(&snapshot)?;
            // The root only supplies the policies' descriptions, so the audit goes on without it if
            // it does not load.
            let root = Root::load(context.directory(), &tags, &functions);
            let declared = root
                .and_then(|mut root| root.policies())
                .unwrap_or_default();
            for version in &mut versions {
                version.describe_from(declared.iter().map(|it| &it.policy));
            }
            (versions, none)
        };
        if policies.is_empty() {
            return Err(Failure::new(Exit::Invalid, none));
        }
        let mut checker = Checker::new(&policies);
        checker.baseline = arguments.report.baseline(&policies)?;
        cli::root::find_secrets(context, &tags, Some(&snapshot));
        let (directory, variables) = (context.directory(), context.variables());
        let is_read = policies.iter().any(Policy::reads_references);
        let inferred = infer_references(directory, &tags, &functions, variables, &snapshot, |_| {
            is_read
        });
        let mut resources = recorded_resources(&snapshot, &inferred);
        for resource in &mut resources {
            (context.secrets()).mark_copies(&[&resource.values], &mut resource.sensitive);
        }
        checker.check(&Input {
            name: "state".to_owned(),
            kind: InputKind::Pravo,
            document: Document::of_records(resources, arguments.clock.now()),
        })?;
        arguments.report.print(&checker.report, None, &[], context)
    })
}
