//! `pravo state log`, which prints the state's transactions, newest first.

use super::open::warn;
use super::{StateFlags, open_as_far_as_possible, opener};
use crate::cli::{CommandResult, Context, Exit, Failure, Text, Tone, escape_newlines};
use crate::state::{LogEntry, SignatureStatus, State, TxnStatus};

#[derive(clap::Args)]
pub struct Arguments {
    /// List only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    target: StateFlags,
}

pub async fn run(arguments: &Arguments, context: &Context) -> CommandResult {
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

/// Prints the entries as they are read. One with an invalid signature is printed like the others,
/// and fails the command at the end.
async fn print_entries(
    state: &State,
    arguments: &Arguments,
    printed: &mut usize,
    context: &Context,
) -> CommandResult {
    let withheld = match context.withholds_secrets() {
        true => Some((
            arguments.target.find_secrets(&state.snapshot(), context)?,
            state.known_secrets(),
        )),
        false => None,
    };
    let mut log = state.log().reader(arguments.limit)?;
    let mut intact = Ok(());
    while !context.is_output_lost()
        && let Some(mut entry) = log.next().await?
    {
        if let Some((tags, secrets)) = &withheld {
            entry.redact(secrets, |name| tags.contains(name));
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

/// Formats an entry as an element of a JSON array, with the `[` or `,` that precedes it.
fn array_item(entry: &LogEntry, index: usize) -> Result<String, Failure> {
    let json = serde_json::to_string_pretty(entry).map_err(Failure::error)?;
    let before = if index == 0 { '[' } else { ',' };
    Ok(format!("{before}\n{json}").replace('\n', "\n  "))
}

fn text(entry: &LogEntry) -> Text {
    let tone = match entry.status {
        TxnStatus::Applied => Tone::Good,
        TxnStatus::Planned | TxnStatus::Running => Tone::Note,
        TxnStatus::Rejected | TxnStatus::Failed | TxnStatus::Interrupted => Tone::Bad,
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
        .plain(escape_newlines(&format!(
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
        // Continuation lines are indented further, so that a reason cannot imitate a change.
        for (index, line) in detail.lines().enumerate() {
            let indent = if index == 0 { "" } else { "  " };
            text.push(Tone::Plain, format_args!("\n    {indent}{line}"));
        }
    }
    text
}
