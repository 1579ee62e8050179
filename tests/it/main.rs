//! Tests that run the command line. They share one binary, since linking is slow.

mod bugle;
mod cache;
mod clang;
mod command_line;
mod conditions;
mod configuration;
mod damage;
mod editor;
mod fixes;
mod host;
mod host_pointers;
mod inspect;
mod layers;
mod limits;
mod lowering;
mod markers;
mod programs;
mod recovery;
mod reports;
mod snapshots;
mod steady;
mod suite;
mod support;
mod transform;
mod trusted;
mod warnings;
