//! `pravo state log`.

use super::open::warn;
use super::{Target, open_as_far_as_possible, opener};
use crate::cli::{Context, Exit, Outcome, Text, Tone, on_one_line};
use crate::state::{LogEntry, SignatureStatus, Status};

pub async fn run(target: &Target, context: &Context) -> Outcome {
    let opener = opener(context)?;
    let state = open_as_far_as_possible(&opener, &target.location(context)?).await?;
    let state = warn(context, state);
    let mut log = state.log().await?;
    if context.withholds() {
        let (tags, secrets) = (target.find_secrets(context)?, state.known_secrets());
        (log.iter_mut()).for_each(|entry| entry.withhold(secrets, |name| tags.contains(name)));
    }
    if context.json() {
        context.out_json(&log);
    } else if log.is_empty() {
        context.out("No transactions.");
    } else {
        log.iter().for_each(|entry| context.out(text(entry)));
    }
    log.iter().try_for_each(LogEntry::require_intact)?;
    Ok(Exit::Success)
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
