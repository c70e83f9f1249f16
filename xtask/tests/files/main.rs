//! Model files: those of earlier releases open, and no file makes a loader or its model misbehave.
//!
//! `format-1` holds files that the first release wrote, each with the answers that it gave. Together
//! they contain every kind, every enum variant that can be saved, and a value for every optional field.
//! No later release can write format 1, so never regenerate them.

mod container;
mod damage;
mod data;
mod fixtures;
mod keys;
mod migration;
mod mutations;
mod queries;
mod recordings;
mod tickets;
mod user_types;
