//! A run's events as they happen: redrawn on a terminal, lines in a pipe, or JSON.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use serde::Serialize;

use crate::cli::{Context, Text, Tone, harmless, on_one_line};
use crate::engine::run::{Event, Work};
use crate::model::Address;

const TICK: Duration = Duration::from_millis(200);
const PLANNING_AGAIN: &str = "Another run changed the state meanwhile. Planning again.";
const MOST_LIVE_LINES: usize = 12;

/// For each piece of work under way, its opening line and when it began.
type Underway = IndexMap<(Address, Work), (String, Instant)>;

pub struct Progress {
    context: Context,
    form: Form,
    /// A plan and its apply hear the same warnings.
    warned: RefCell<HashSet<String>>,
    underway: Arc<Mutex<Underway>>,
    /// There is one only while work is under way, so that nothing else is printed over it.
    display: RefCell<Option<ProgressBar>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Lines,
    Live,
    Events,
    WarningsOnly,
}

/// One line of `apply --json`.
#[derive(Serialize)]
pub struct Line<T = ()> {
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

impl<T> Line<T> {
    pub fn new(kind: &'static str, phase: &'static str, rest: T) -> Line<T> {
        Line {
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

/// The kind of its events, what is said when it starts, and what is complete when it ends.
fn words(work: Work) -> (&'static str, &'static str, Option<&'static str>) {
    match work {
        Work::Refresh => ("refresh", "Refreshing state", None),
        Work::Import => ("refresh", "Importing", None),
        Work::Read => ("read", "Reading", Some("Read")),
        Work::Open => ("open", "Opening", None),
        Work::Call => ("call", "Calling", None),
        Work::Create => ("create", "Creating", Some("Creation")),
        Work::Update => ("update", "Modifying", Some("Modifications")),
        Work::Replace => ("replace", "Creating replacement", Some("Replacement")),
        Work::Destroy => ("destroy", "Destroying", Some("Destruction")),
        Work::DestroyPrevious => (
            "destroy",
            "Destroying previous instance",
            Some("Destruction"),
        ),
    }
}

fn with_id(text: String, id: Option<&str>) -> String {
    match id {
        Some(id) => format!("{text} [id={}]", on_one_line(id)),
        None => text,
    }
}

/// What an event says after `ADDR: `.
fn sentence(event: &Event) -> Option<String> {
    match event {
        Event::Started { work, id, .. } => {
            Some(with_id(format!("{}...", words(*work).1), id.as_deref()))
        }
        Event::Finished {
            work, id, elapsed, ..
        } => {
            let text = format!("{} complete after {}s", words(*work).2?, elapsed.as_secs());
            Some(with_id(text, id.as_deref()))
        }
        _ => None,
    }
}

impl Progress {
    pub fn new(context: &Context) -> Progress {
        Progress::in_form(
            context,
            if context.is_live() {
                Form::Live
            } else {
                Form::Lines
            },
        )
    }

    /// For a command whose JSON is a stream of events.
    pub fn or_events(context: &Context) -> Progress {
        match context.json() {
            true => Progress::in_form(context, Form::Events),
            false => Progress::new(context),
        }
    }

    /// For a command whose answer would be lost among lines of progress.
    pub fn unobtrusive(context: &Context) -> Progress {
        Progress::in_form(
            context,
            if context.is_live() {
                Form::Live
            } else {
                Form::WarningsOnly
            },
        )
    }

    fn in_form(context: &Context, form: Form) -> Progress {
        Progress {
            context: context.clone(),
            form,
            warned: RefCell::default(),
            underway: Arc::default(),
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
        match self.form {
            Form::Lines => self.print(&event),
            Form::Live => self.redraw(event),
            Form::Events => self.context.out_json_line(&line(event)),
            Form::WarningsOnly => {}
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
                let entry = (harmless(&text), Instant::now());
                lock(&self.underway).insert((address.clone(), *work), entry);
                self.display
                    .borrow_mut()
                    .get_or_insert_with(|| display(self.underway.clone()));
            }
            Event::Finished { address, work, .. } | Event::Failed { address, work, .. } => {
                lock(&self.underway).shift_remove(&(address.clone(), *work));
                let idle = lock(&self.underway).is_empty();
                if let Some(display) = self.display.borrow_mut().take_if(|_| idle) {
                    display.finish_and_clear();
                }
                self.print(&event);
            }
            Event::Locked { .. } | Event::PlanningAgain | Event::Warning(_) => {}
        }
    }
}

fn lock(underway: &Mutex<Underway>) -> MutexGuard<'_, Underway> {
    underway.lock().unwrap_or_else(PoisonError::into_inner)
}

fn display(underway: Arc<Mutex<Underway>>) -> ProgressBar {
    let draw = move |_: &ProgressState, screen: &mut dyn Write| {
        let underway = lock(&underway);
        let shown = underway.values().take(MOST_LIVE_LINES);
        let lines = shown.map(|(text, since)| format!("{text} {}s", since.elapsed().as_secs()));
        let hidden = underway.len().saturating_sub(MOST_LIVE_LINES);
        let rest = (hidden > 0).then(|| format!("and {hidden} more"));
        // The screen is a string.
        let _ = screen.write_str(&lines.chain(rest).collect::<Vec<_>>().join("\n"));
    };
    let style =
        ProgressStyle::with_template("{work}").unwrap_or_else(|_| ProgressStyle::default_spinner());
    let display = ProgressBar::new_spinner().with_style(style.with_key("work", draw));
    display.enable_steady_tick(TICK);
    display
}

fn line(event: Event) -> Line {
    let message = sentence(&event);
    let of_work = |phase, address, work, id, elapsed: Option<Duration>| Line {
        addr: Some(address),
        message,
        id,
        elapsed_ms: elapsed.and_then(|time| time.as_millis().try_into().ok()),
        ..Line::new(words(work).0, phase, ())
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
        Event::Locked { transaction } => Line {
            txn: Some(transaction),
            ..Line::new("lock", "done", ())
        },
        Event::PlanningAgain => line(Event::Warning(PLANNING_AGAIN.into())),
        Event::Warning(text) => Line {
            message: Some(text),
            ..Line::new("note", "done", ())
        },
    }
}
