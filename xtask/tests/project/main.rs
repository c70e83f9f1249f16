//! Checks of the workspace's structure and of the manual.

mod imports;
mod layering;
mod manual;
mod modules;
mod sources;
mod structure;
mod workspace;
