//! `pravo state log`.

use super::open::warn;
use super::{Target, open_as_far_as_possible, opener};
use crate::cli::{Context, Exit, Failure, Outcome, Text, Tone, on_one_line};
use crate::state::{LogEntry, SignatureStatus, State, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// List only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    target: Target,
}

pub async fn run(arguments: &Arguments, context: &Context) -> Outcome {
    let opener = opener(context)?;
    let state =
        open_as_far_as_possible(&opener, &arguments.target.location_to_read(context)?).await?;
    let state = warn(context, state);
    let mut printed = 0;
    let outcome = print_entries(&state, arguments, &mut printed, context).await;
    // The array is closed even after a failure, so that what was printed can be parsed.
    match (context.json(), printed) {
        (true, 1..) => context.out_exact("\n]\n"),
        (true, 0) if outcome.is_ok() => context.out_exact("[]\n"),
        (false, 0) if outcome.is_ok() && arguments.limit != Some(0) => {
            context.out("No transactions.");
        }
        _ => {}
    }
    outcome
}

/// An entry whose signatures do not hold is printed like the others, and fails the command.
async fn print_entries(
    state: &State,
    arguments: &Arguments,
    printed: &mut usize,
    context: &Context,
) -> Outcome {
    let withheld = match context.withholds() {
        true => Some((
            arguments.target.find_secrets(&state.snapshot(), context)?,
            state.known_secrets(),
        )),
        false => None,
    };
    let mut log = state.read_log(arguments.limit)?;
    let mut intact = Ok(());
    while !context.is_output_lost()
        && let Some(mut entry) = log.next().await?
    {
        if let Some((tags, secrets)) = &withheld {
            entry.withhold(secrets, |name| tags.contains(name));
        }
        match context.json() {
            true => context.out_exact(array_item(&entry, *printed)?),
            false => context.out(text(&entry)),
        }
        *printed += 1;
        intact = intact.and(entry.require_intact());
    }
    intact?;
    Ok(Exit::Success)
}

/// With what precedes it in the array.
fn array_item(entry: &LogEntry, index: usize) -> Result<String, Failure> {
    let json = serde_json::to_string_pretty(entry).map_err(Failure::error)?;
    let before = if index == 0 { '[' } else { ',' };
    Ok(format!("{before}\n{json}").replace('\n', "\n  "))
}

fn text(entry: &LogEntry) -> Text {
    let tone = match entry.status {
        Status::Applied => Tone::Good,
        Status::Planned | Status::Running => Tone::Note,
        Status::Rejected | Status::Failed | Status::Interrupted => Tone::Bad,
    };
    let signature = &entry.signature;
    let claimed = signature.claimed.as_deref().unwrap_or("?");
    let signed = match signature.status {
        SignatureStatus::Verified => {
            format!("  signed by {}", signature.signer.as_deref().unwrap_or("?"))
        }
        SignatureStatus::KeyNotInFile => format!("  signed as {claimed}, by a key not in the file"),
        SignatureStatus::Invalid => "  INVALID SIGNATURE".into(),
        SignatureStatus::Unsigned => String::new(),
    };
    let mut text = Text::toned(Tone::Strong, &entry.id)
        .plain(format_args!("  {:7}  ", entry.kind.name()))
        .with(tone, format_args!("{:8}", entry.status))
        .plain(on_one_line(&format!(
            "  {}@{}{signed}",
            entry.user, entry.host
        )));
    let changes = (entry.changes.iter()).map(|change| format!("{} {}", change.action, change.addr));
    let policy_changes = (entry.policy_changes.iter())
        .map(|it| format!("{} policy {}@{}", it.action.name(), it.name, it.version));
    let labelled = [
        ("actor", &entry.actor),
        ("reason", &entry.reason),
        ("error", &entry.error),
    ]
    .into_iter()
    .filter_map(|(label, value)| Some(format!("{label}: {}", value.as_ref()?)));
    let details = [entry.command.clone(), entry.summary.clone()].into_iter();
    for detail in details
        .chain(labelled)
        .chain(entry.notes.clone())
        .chain(policy_changes)
        .chain(changes)
    {
        // A second line of a reason must not pass for a change.
        for (index, line) in detail.lines().enumerate() {
            let indent = if index == 0 { "" } else { "  " };
            text.push(Tone::Plain, format_args!("\n    {indent}{line}"));
        }
    }
    text
}
