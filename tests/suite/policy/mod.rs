//! Rules and their verdicts, on every gate.

mod applies;
mod baselines;
mod cost;
mod examples;
mod explain;
mod fixtures;
mod inputs;
mod kit;
mod loading;
mod moves;
mod pack;
mod reading;
mod references;
mod reports;
mod sharing;
mod stored;
mod tofu;
mod unknowns;
mod verdicts;
mod webhook;
mod wording;
