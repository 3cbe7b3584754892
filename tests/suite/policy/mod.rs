//! Rules and their verdicts, on every gate.

mod applies;
mod cost;
mod examples;
mod fixtures;
mod inputs;
mod kit;
mod loading;
mod moves;
mod pack;
mod reading;
mod reports;
mod sharing;
mod stored;
mod tofu;
mod unknowns;
mod verdicts;
mod webhook;
