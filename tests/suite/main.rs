//! Every test that drives the `pravo` binary, linked once.

mod engine;
mod files;
mod hcl;
mod language;
mod limits;
mod manual;
mod modules;
mod policy;
mod providers;
mod root;
mod state;
mod stdlib;
mod support;
mod syntax;
mod viewer;
