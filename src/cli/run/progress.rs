//! Shows a run's events as they happen: redrawn in place on a terminal, as lines in a pipe, or as
//! JSON.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use parking_lot::Mutex;
use serde::Serialize;

use crate::cli::{Context, Text, Tone, escape_controls, escape_newlines};
use crate::engine::run::{Event, ProviderCall};
use crate::model::Address;

const TICK: Duration = Duration::from_millis(200);
const PLANNING_AGAIN: &str = "Another run changed the state meanwhile. Planning again.";
const MAX_LIVE_LINES: usize = 12;

/// For each piece of work under way, its opening line and when it began.
type ActiveWork = IndexMap<(Address, ProviderCall), (String, Instant)>;

pub struct Progress {
    context: Context,
    mode: ProgressMode,
    /// The warnings printed so far. A plan and its apply raise the same ones, which are shown once.
    warned: RefCell<HashSet<String>>,
    active: Arc<Mutex<ActiveWork>>,
    /// The live display. It exists only while work is under way, so that no other output is printed
    /// over it.
    display: RefCell<Option<ProgressBar>>,
}

#[derive(Clone, Copy, PartialEq)]
enum ProgressMode {
    /// A line as each piece of work starts and ends.
    Lines,
    /// The work under way is redrawn in place.
    Live,
    /// A line of JSON for each event.
    Events,
    WarningsOnly,
}

/// One line of `apply --json`.
#[derive(Serialize)]
pub struct JsonEvent<T = ()> {
    time: jiff::Timestamp,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    addr: Option<Address>,
    phase: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elapsed_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub txn: Option<String>,
    #[serde(flatten)]
    rest: T,
}

impl<T> JsonEvent<T> {
    pub fn new(kind: &'static str, phase: &'static str, rest: T) -> JsonEvent<T> {
        JsonEvent {
            time: jiff::Timestamp::now(),
            kind,
            addr: None,
            phase,
            message: None,
            id: None,
            elapsed_ms: None,
            txn: None,
            rest,
        }
    }
}

/// For a kind of work: the `kind` of its JSON events, the verb shown when it starts, and the noun
/// shown when it is complete, if any is.
fn wording(work: ProviderCall) -> (&'static str, &'static str, Option<&'static str>) {
    match work {
        ProviderCall::Refresh => ("refresh", "Refreshing state", None),
        ProviderCall::Import => ("refresh", "Importing", None),
        ProviderCall::Read => ("read", "Reading", Some("Read")),
        ProviderCall::Open => ("open", "Opening", None),
        ProviderCall::Call => ("call", "Calling", None),
        ProviderCall::Create => ("create", "Creating", Some("Creation")),
        ProviderCall::Update => ("update", "Modifying", Some("Modifications")),
        ProviderCall::Replace => ("replace", "Creating replacement", Some("Replacement")),
        ProviderCall::Destroy => ("destroy", "Destroying", Some("Destruction")),
        ProviderCall::DestroyPrevious => (
            "destroy",
            "Destroying previous instance",
            Some("Destruction"),
        ),
    }
}

fn with_id(text: String, id: Option<&str>) -> String {
    match id {
        Some(id) => format!("{text} [id={}]", escape_newlines(id)),
        None => text,
    }
}

/// What an event says after `ADDR: `.
fn sentence(event: &Event) -> Option<String> {
    match event {
        Event::Started { work, id, .. } => {
            Some(with_id(format!("{}...", wording(*work).1), id.as_deref()))
        }
        Event::Finished {
            work, id, elapsed, ..
        } => {
            let text = format!(
                "{} complete after {}s",
                wording(*work).2?,
                elapsed.as_secs()
            );
            Some(with_id(text, id.as_deref()))
        }
        _ => None,
    }
}

impl Progress {
    pub fn new(context: &Context) -> Progress {
        Progress::with_mode(
            context,
            if context.is_live() {
                ProgressMode::Live
            } else {
                ProgressMode::Lines
            },
        )
    }

    /// Reports progress as JSON events under `--json`, and otherwise like `new`.
    pub fn with_json_events(context: &Context) -> Progress {
        match context.json() {
            true => Progress::with_mode(context, ProgressMode::Events),
            false => Progress::new(context),
        }
    }

    /// Prints no lines of progress, for a command whose short answer would be lost among them.
    pub fn quiet(context: &Context) -> Progress {
        Progress::with_mode(
            context,
            if context.is_live() {
                ProgressMode::Live
            } else {
                ProgressMode::WarningsOnly
            },
        )
    }

    fn with_mode(context: &Context, mode: ProgressMode) -> Progress {
        Progress {
            context: context.clone(),
            mode,
            warned: RefCell::default(),
            active: Arc::default(),
            display: RefCell::default(),
        }
    }

    pub fn show(&self, event: Event) {
        if let Event::Warning(text) = &event {
            if !self.warned.borrow_mut().insert(text.clone()) {
                return;
            }
            self.above_display(|| self.context.warn(text));
        }
        if let Event::PlanningAgain = event {
            self.context.progress(format!("{PLANNING_AGAIN}\n"));
        }
        match self.mode {
            ProgressMode::Lines => self.print(&event),
            ProgressMode::Live => self.redraw(event),
            ProgressMode::Events => self.context.out_json_line(&json_event(event)),
            ProgressMode::WarningsOnly => {}
        }
    }

    fn print(&self, event: &Event) {
        if let Event::Started { address, .. } | Event::Finished { address, .. } = event
            && let Some(sentence) = sentence(event)
        {
            let text = Text::toned(Tone::Strong, format!("{address}: ")).plain(sentence);
            self.above_display(|| self.context.progress(text));
        }
    }

    /// Hides the live display while `print` runs.
    fn above_display(&self, print: impl FnOnce()) {
        match &*self.display.borrow() {
            Some(display) => display.suspend(print),
            None => print(),
        }
    }

    fn redraw(&self, event: Event) {
        match &event {
            Event::Started { address, work, .. } => {
                let text = format!("{address}: {}", sentence(&event).unwrap_or_default());
                let entry = (escape_controls(&text), Instant::now());
                self.active.lock().insert((address.clone(), *work), entry);
                self.display
                    .borrow_mut()
                    .get_or_insert_with(|| display(self.active.clone()));
            }
            Event::Finished { address, work, .. } | Event::Failed { address, work, .. } => {
                self.active.lock().shift_remove(&(address.clone(), *work));
                let idle = self.active.lock().is_empty();
                if let Some(display) = self.display.borrow_mut().take_if(|_| idle) {
                    display.finish_and_clear();
                }
                self.print(&event);
            }
            Event::Locked { .. } | Event::PlanningAgain | Event::Warning(_) => {}
        }
    }
}

fn display(active: Arc<Mutex<ActiveWork>>) -> ProgressBar {
    let draw = move |_: &ProgressState, screen: &mut dyn Write| {
        let active = active.lock();
        let shown = active.values().take(MAX_LIVE_LINES);
        let lines = shown.map(|(text, since)| format!("{text} {}s", since.elapsed().as_secs()));
        let hidden = active.len().saturating_sub(MAX_LIVE_LINES);
        let rest = (hidden > 0).then(|| format!("and {hidden} more"));
        // `screen` is a string buffer, so writing to it cannot fail.
        let _ = screen.write_str(&lines.chain(rest).collect::<Vec<_>>().join("\n"));
    };
    let style =
        ProgressStyle::with_template("{work}").unwrap_or_else(|_| ProgressStyle::default_spinner());
    let display = ProgressBar::new_spinner().with_style(style.with_key("work", draw));
    display.enable_steady_tick(TICK);
    display
}

fn json_event(event: Event) -> JsonEvent {
    let message = sentence(&event);
    let of_work = |phase, address, work, id, elapsed: Option<Duration>| JsonEvent {
        addr: Some(address),
        message,
        id,
        elapsed_ms: elapsed.and_then(|time| time.as_millis().try_into().ok()),
        ..JsonEvent::new(wording(work).0, phase, ())
    };
    match event {
        Event::Started { address, work, id } => of_work("start", address, work, id, None),
        Event::Finished {
            address,
            work,
            id,
            elapsed,
        } => of_work("done", address, work, id, Some(elapsed)),
        Event::Failed {
            address,
            work,
            elapsed,
        } => of_work("error", address, work, None, Some(elapsed)),
        Event::Locked { transaction } => JsonEvent {
            txn: Some(transaction),
            ..JsonEvent::new("lock", "done", ())
        },
        Event::PlanningAgain => json_event(Event::Warning(PLANNING_AGAIN.into())),
        Event::Warning(text) => JsonEvent {
            message: Some(text),
            ..JsonEvent::new("note", "done", ())
        },
    }
}
