//! Rules and their verdicts, on every gate.

mod applies;
mod baselines;
mod cost;
mod examples;
mod explain;
mod fixtures;
mod folders;
mod inputs;
mod kit;
mod kubernetes;
mod loading;
mod moves;
mod names;
mod pack;
mod reading;
mod references;
mod reports;
mod sharing;
mod stored;
mod tofu;
mod unknowns;
mod unmatched;
mod verdicts;
mod webhook;
mod wording;
mod yaml;
