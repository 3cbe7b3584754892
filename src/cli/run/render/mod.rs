//! A plan, for people. Many of these lines are a compatibility promise.

mod diff;

pub use diff::{Diff, one_line};

use crate::cli::{Text, Tone, counted, listed, on_one_line};
use crate::engine::run::{Detail, PolicyChange, PolicyEffect, Progress, SavedPlan};
use crate::model::plan::{Change, Plan};
use crate::model::{Action, Address, SENSITIVE, Value};
use crate::state::Digest;

/// From the first line to the outputs, with no newline at the end.
pub fn plan(plan: &SavedPlan, progress: Option<&Progress>, withholds: bool) -> Text {
    let document = &plan.document;
    let mut text = Text::from("\n");
    if plan.has_actions() {
        let shown = |change: &&Change| is_shown(change, plan.details.get(&change.addr));
        let changes: Vec<_> = document.changes.iter().filter(shown).collect();
        if !changes.is_empty() || document.stats.rewritten > 0 {
            text.push(Tone::Plain, "pravo will perform the following actions:\n\n");
        }
        for change in changes {
            block(&mut text, change, plan, progress, withholds);
        }
        rewrites(&mut text, plan);
        text.push(Tone::Strong, totals(document));
        for hint in &document.hints {
            text = text.with(Tone::Note, "\nHint: ").plain(hint);
        }
        policy_changes(&mut text, &plan.policies);
    } else if plan.has_changes() {
        text.push(Tone::Strong, "Only outputs change.");
    } else {
        text = text
            .with(Tone::Good, "No changes. ")
            .plain(why_nothing(plan));
    }
    text.push(Tone::Faint, graph(document));
    outputs(&mut text, plan, withholds);
    text
}

fn is_shown(change: &Change, detail: Option<&Detail>) -> bool {
    change.is_pending() && !change.drops_data()
        || change.action == Action::Move
        || detail.is_some_and(|d| d.import.is_some())
}

/// `web: id: {`
pub fn opening(address: &Address) -> String {
    let labels = address.steps().iter().map(|step| format!("{step}: "));
    labels.chain(["{".to_owned()]).collect()
}

fn block(
    text: &mut Text,
    change: &Change,
    plan: &SavedPlan,
    progress: Option<&Progress>,
    withholds: bool,
) {
    let address = &change.addr;
    let detail = plan.details.get(address);
    let creates_first = detail.is_some_and(|detail| detail.deposed.is_some());
    let (fate, marker, tone) = match change.action {
        Action::Create if change.forgets => (
            "must be replaced, and the old object will be forgotten but not destroyed",
            "./+",
            Tone::Caution,
        ),
        Action::Forget => ("will be forgotten but not destroyed", "  .", Tone::Caution),
        Action::Create => ("will be created", "  +", Tone::Good),
        Action::Update => ("will be updated in-place", "  ~", Tone::Caution),
        Action::Replace if creates_first => ("must be replaced", "+/-", Tone::Bad),
        Action::Replace => ("must be replaced", "-/+", Tone::Bad),
        Action::Delete => ("will be destroyed", "  -", Tone::Bad),
        Action::Read => (
            "will be read (configuration depends on values known after apply)",
            " <=",
            Tone::Note,
        ),
        _ => ("matches the specification", "", Tone::Plain),
    };
    let origin = plan
        .moves
        .get(address)
        .filter(|_| change.action == Action::Move);
    let header = match (origin, detail.and_then(|detail| detail.import.as_ref())) {
        (Some(from), _) => {
            format!("{from} will be moved to {address} (record renamed; no change to the object)")
        }
        (_, Some(target)) => {
            let by = if target.as_str().is_some() {
                "id"
            } else {
                "identity"
            };
            let fate = fate.trim_end_matches(" in-place");
            format!(
                "{address} will be imported from {by} {} and {fate}",
                one_line(target)
            )
        }
        _ => format!("{address} ({}) {fate}", change.type_name),
    };
    text.push(Tone::Strong, format!("  # {header}"));
    if let Some(transaction) = progress.and_then(|progress| progress.finished_in(address)) {
        text.push(
            Tone::Faint,
            format!(" (already applied in txn {transaction})"),
        );
    }
    text.push(Tone::Plain, "\n");
    if change.is_pending() {
        // A diff would show every attribute going, when the object keeps them all.
        let before = change.before.as_ref();
        let after = change
            .after
            .as_ref()
            .or(before.filter(|_| change.action == Action::Forget));
        if change.drifted {
            text.push(Tone::Caution, "  # (it has changed outside pravo)\n");
        }
        text.push(tone, marker);
        text.push(Tone::Plain, format!(" {}\n", opening(address)));
        let mut diff = Diff {
            text,
            sensitive: if withholds { &change.sensitive } else { &[] },
            forcing: &change.requires_replace,
        };
        diff.object(before, after);
        text.push(Tone::Plain, "    }\n");
    }
    text.push(Tone::Plain, "\n");
}

fn rewrites(text: &mut Text, plan: &SavedPlan) {
    for (address, detail) in plan
        .details
        .iter()
        .filter(|(_, it)| !it.rewrites.is_empty())
    {
        let what = listed(&detail.rewrites);
        let header =
            format!("  # {address} will be recorded anew ({what}; no change to the object)");
        text.push(Tone::Strong, header);
        text.push(Tone::Plain, "\n\n");
    }
}

fn totals(Plan { summary, stats, .. }: &Plan) -> String {
    let always = [
        (summary.add, "add"),
        (summary.change, "change"),
        (summary.destroy, "destroy"),
    ];
    let at_times = [
        (summary.forget, "forget"),
        (stats.imported, "import"),
        (stats.moved, "move"),
        (stats.rewritten, "record"),
    ];
    let parts = always
        .into_iter()
        .chain(at_times.into_iter().filter(|&(count, _)| count > 0));
    format!(
        "Plan: {}.",
        listed(parts.map(|(count, verb)| format!("{count} to {verb}")))
    )
}

fn why_nothing(plan: &SavedPlan) -> String {
    const MATCHES: &str = "The specification matches the state.";
    let stats = &plan.document.stats;
    match stats.fresh + stats.not_read {
        _ if plan.document.destroy => "The state holds nothing to destroy.".into(),
        _ if plan.part.is_some() => "Only a part of the root was planned.".into(),
        _ if plan.unread => format!("{MATCHES} Nothing was read from the infrastructure."),
        0 if stats.skipped > 0 => MATCHES.into(),
        0 => "Your infrastructure matches the configuration.".into(),
        unread => {
            let (records, them) = if unread == 1 {
                ("record was", "it")
            } else {
                ("records were", "them")
            };
            format!(
                "{MATCHES} {unread} {records} not read; \
                 run pravo drift to compare {them} with the infrastructure."
            )
        }
    }
}

pub fn policy_counts(changes: &[PolicyChange]) -> String {
    let [new, changed, removed] = [
        PolicyEffect::New,
        PolicyEffect::Changed,
        PolicyEffect::Removed,
    ]
    .map(|effect| {
        changes
            .iter()
            .filter(|change| change.effect == effect)
            .count()
    });
    format!("Policies: +{new} new, ~{changed} changed, -{removed} removed.")
}

fn policy_changes(text: &mut Text, changes: &[PolicyChange]) {
    if !changes.is_empty() {
        text.push(Tone::Strong, format!("\n{}", policy_counts(changes)));
    }
    for PolicyChange { effect, seq, edit } in changes {
        let (name, digest) = (&edit.name, Digest::of(edit.text.as_bytes()).short());
        let (tone, line) = match effect {
            PolicyEffect::New => (Tone::Good, format!("+ {name} (sha256:{digest})")),
            PolicyEffect::Changed => (
                Tone::Caution,
                format!("~ {name} (version {seq}, sha256:{digest})"),
            ),
            PolicyEffect::Removed => (Tone::Bad, format!("- {name} (version {seq})")),
        };
        text.push(tone, format!("\n  {line}"));
    }
}

fn graph(plan: &Plan) -> String {
    let stats = &plan.stats;
    let first = match plan.destroy {
        true => Some(format!(
            "{} resources in state",
            plan.summary.destroy + plan.summary.forget
        )),
        false => (stats.total > 0).then(|| format!("planned {}", stats.reached)),
    };
    let rest = [
        ("skipped", stats.skipped),
        ("removed", stats.removed),
        ("refreshed", stats.refreshed),
        ("drifted", stats.drifted),
        ("within refresh age", stats.fresh),
        ("not read", stats.not_read),
        ("opened", stats.opened),
        ("called", stats.called),
        ("to import", stats.imported),
        ("to move", stats.moved),
    ];
    let rest = rest.into_iter().filter(|&(_, count)| count > 0);
    let parts: Vec<_> = first
        .into_iter()
        .chain(rest.map(|(what, n)| format!("{what} {n}")))
        .collect();
    match parts.is_empty() {
        true => String::new(),
        false => format!("\nGraph: {}", parts.join(" · ")),
    }
}

fn outputs(text: &mut Text, plan: &SavedPlan, withholds: bool) {
    if !plan.outputs.is_empty() {
        text.push(Tone::Strong, "\nOutputs:");
    }
    for output in &plan.outputs {
        let show = |value: &Value| {
            if output.sensitive && withholds {
                SENSITIVE.into()
            } else {
                one_line(value)
            }
        };
        let old = output.before.as_ref().map(|old| show(old) + " → ");
        let new = output
            .after
            .as_ref()
            .map_or_else(|| "(removed)".into(), show);
        text.push(
            Tone::Plain,
            format!(
                "\n  {}: {}{new}",
                on_one_line(&output.name),
                old.unwrap_or_default()
            ),
        );
    }
    let changed = plan.outputs.iter().filter(|output| output.after.is_some());
    let unchanged = plan.planned_outputs().saturating_sub(changed.count());
    if unchanged > 0 {
        text.push(
            Tone::Plain,
            format!("\nOutputs: {} unchanged.", counted(unchanged, "output")),
        );
    }
}
