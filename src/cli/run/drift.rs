//! `pravo drift`

use serde_json::json;

use super::progress::Progress;
use super::render::{self, Diff};
use super::setup;
use crate::cli::{Context, Exit, Outcome, TagFlags, Text, Tone};
use crate::engine::run::{Drift, Finding, Purpose, Refresh, Survey, values};
use crate::state::Need;

#[derive(clap::Args)]
pub struct Arguments {
    /// Read only the resources past their refresh age, the longest unread first
    #[arg(long)]
    due: bool,
    /// Read at most this many
    #[arg(long, value_name = "N", requires = "due")]
    limit: Option<usize>,
    #[command(flatten)]
    tags: TagFlags,
}

pub async fn run(arguments: Arguments, context: &Context) -> Outcome {
    let tags = setup::tags_of(&arguments.tags, Purpose::Survey)?;
    let progress = Progress::unobtrusive(context);
    let runner = setup::watched_runner(context, tags, Need::Values, progress).await?;
    setup::catch_signals(context, &runner)?;
    let limit = arguments.limit.unwrap_or(usize::MAX);
    let refresh = match arguments.due {
        true => Refresh::Only(runner.due().into_iter().take(limit).collect()),
        false => Refresh::All,
    };
    let survey = runner.survey(refresh).await?;
    let (document, pending) = (&survey.plan.document, survey.pending);
    if context.json() {
        context.out_json(&json!({
            "time": document.created,
            "root": std::env::current_dir()?.display().to_string(),
            "actor": document.actor,
            "drifted": survey.drift.iter().map(entry).collect::<Vec<_>>(),
            "pending_changes": pending,
            "summary": {
                "refreshed": survey.refreshed,
                "drifted": survey.drift.len(),
                "pending_changes": pending,
            },
        }));
    } else {
        context.out(text(&survey, context.withholds()));
    }
    Ok(if survey.drift.is_empty() {
        Exit::Success
    } else {
        Exit::Changes
    })
}

fn entry(drift: &Drift) -> serde_json::Value {
    let sides = drift.sides.iter();
    let attributes = sides.flat_map(|(before, after)| values::changed_attributes(before, after));
    json!({
        "addr": drift.address, "type": drift.type_name, "gone": drift.finding == Finding::Gone,
        "attributes": attributes.collect::<Vec<_>>(),
    })
}

fn text(survey: &Survey, withholds: bool) -> Text {
    let (drifted, refreshed) = (survey.drift.len(), survey.refreshed);
    let pending = format!("{} pending changes from the specification.", survey.pending);
    if drifted == 0 {
        return Text::toned(Tone::Good, "No drift. ")
            .plain(format!("{refreshed} resources refreshed; {pending}"));
    }
    let mut text = Text::toned(Tone::Caution, "Drift. ");
    text.push(
        Tone::Plain,
        format!("{drifted} of {refreshed} resources changed outside pravo:\n\n"),
    );
    for drift in &survey.drift {
        let fate = match drift.finding {
            Finding::Gone | Finding::Elsewhere => "no longer exists",
            Finding::Changed => "has changed",
            Finding::Same => "is as recorded, but its provider plans a change",
        };
        text.push(
            Tone::Strong,
            format!("  # {} ({}) {fate}\n", drift.address, drift.type_name),
        );
        if let Some((before, after)) = &drift.sides {
            text.push(Tone::Caution, "  ~");
            text.push(
                Tone::Plain,
                format!(" {}\n", render::opening(&drift.address)),
            );
            let mut diff = Diff {
                text: &mut text,
                sensitive: if withholds { &drift.sensitive } else { &[] },
                forcing: &[],
            };
            diff.object(Some(before), Some(after));
            text.push(Tone::Plain, "    }\n");
        }
        text.push(Tone::Plain, "\n");
    }
    text.plain(format!(
        "{pending} Run \"pravo plan\" to see what an apply would do."
    ))
}
